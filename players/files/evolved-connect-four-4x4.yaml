# Optimal at 4 by 4 Connect Four: bpevo evolve connect-four-4x4 --seed 1
format: 1
name: evolved-connect-four-4x4
game: connect-four:columns=4,rows=4
first: X
contexts:
  - slots: [a, b]
    instances: [[14, 4]]
    symmetric: true
    threads:
      - name: start a column and take a middle column
        steps:
          - {request: [O(a)], priority: 2}
      - name: play on top of X and take an outer column
        steps:
          - {request: [O(b)], priority: 6}
  - slots: [a, b]
    instances: [[3, 13]]
    symmetric: true
    when: [X(a)]
    threads:
      - name: start a column and take an outer column
        steps:
          - {request: [O(b)], priority: 6}
  - slots: [a]
    instances: [[2]]
    symmetric: true
    threads:
      - name: take a middle column, like O2
        steps:
          - {request: [O(a)], priority: 5}
  - slots: [a, b]
    instances: [[6, 11]]
    symmetric: true
    when: [O(a)]
    threads:
      - name: take a middle column, like O11 after O6
        steps:
          - {request: [O(b)], priority: 4}
  - slots: [a]
    instances: [[9]]
    symmetric: true
    threads:
      - name: take an outer column
        steps:
          - {request: [O(a)], priority: 3}
  - slots: [a]
    instances: [[6]]
    symmetric: true
    threads:
      - name: play on top of X and take a middle column
        steps:
          - {request: [O(a)], priority: 1}
