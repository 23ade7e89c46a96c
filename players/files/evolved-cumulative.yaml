# Optimal at cumulative, and wins: bpevo evolve cumulative --seed 2
format: 1
name: evolved-cumulative
game: cumulative-tic-tac-toe
first: X
contexts:
  - slots: [a, b, c]
    instances: [[5, 8, 2], [5, 7, 3]]
    symmetric: true
    when: [X(a), X(b)]
    threads:
      - name: block a line, like O2 after X5 X8
        steps:
          - {request: [O(c)], priority: 5}
  - slots: [a]
    instances: [[5]]
    symmetric: true
    threads:
      - name: take the centre
        steps:
          - {request: [O(a)], priority: 4}
  - slots: [a, b, c]
    instances: [[1, 2, 3], [1, 3, 2]]
    symmetric: true
    when: [X(a), X(b)]
    threads:
      - name: block a line, like O3 after X1 X2
        steps:
          - {request: [O(c)], priority: 4}
  - slots: [a, b]
    instances: [[3, 1]]
    symmetric: true
    when: [X(a)]
    threads:
      - name: spoil a line
        steps:
          - {request: [O(b)], priority: 3}
  - slots: [a, b, c, d]
    instances: [[1, 3, 4, 8]]
    symmetric: true
    when: [X(a), X(b), X(c)]
    threads:
      - name: complete a line
        steps:
          - {request: [O(d)], priority: 3}
  - slots: [a]
    instances: [[7]]
    symmetric: true
    threads:
      - name: take a corner
        steps:
          - {request: [O(a)], priority: 2}
  - slots: [a]
    instances: [[6]]
    symmetric: true
    threads:
      - name: take an edge
        steps:
          - {request: [O(a)], priority: 1}
