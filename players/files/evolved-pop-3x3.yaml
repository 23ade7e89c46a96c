# Optimal at 3 by 3 with pops: bpevo evolve pop-3x3 --seed 4
format: 1
name: evolved-pop-3x3
game: connect-four-pop:columns=3,rows=3,connect=3
first: X
contexts:
  - slots: [a, b]
    instances: [[7, 3]]
    symmetric: true
    when: [X(a)]
    threads:
      - name: take an outer column
        steps:
          - {request: [O(b)], priority: 5}
  - slots: [a, b]
    instances: [[6, 2]]
    symmetric: true
    when: [O(a)]
    threads:
      - name: play on top of X
        steps:
          - {request: [O(b)], priority: 4}
  - slots: [a]
    instances: [[1], [5]]
    symmetric: true
    threads:
      - name: take cell 1, 3 or 5
        repeat: true
        steps:
          - {request: [O(a)], priority: 3}
  - slots: [a]
    instances: [[7]]
    symmetric: true
    threads:
      - name: start a column
        steps:
          - {request: [O(a)], priority: 2}
  - slots: [a, b]
    instances: [[2, 6]]
    symmetric: true
    when: [X(a)]
    threads:
      - name: threaten a line
        repeat: true
        steps:
          - {request: [O(b)], priority: 2}
  - slots: [a, b]
    instances: [[2, 8]]
    symmetric: true
    when: [O(a)]
    threads:
      - name: pop a disc
        steps:
          - {request: [pop_O(b)], priority: 2}
  - slots: [a]
    instances: [[9]]
    symmetric: true
    threads:
      - name: complete a line
        steps:
          - {request: [pop_O(a)], priority: 1}
