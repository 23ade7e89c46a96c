# Optimal, and wins as often as is possible: bpevo evolve ruthless --seed 2
format: 1
name: evolved-ruthless
game: tic-tac-toe
first: X
contexts:
  - slots: [a, b, c]
    instances: [[1, 5, 9], [7, 9, 8], [2, 5, 8], [4, 7, 1]]
    symmetric: true
    when: [O(a), O(b)]
    threads:
      - name: complete a line
        steps:
          - {request: [O(c)], priority: 7}
  - slots: [a, b, c]
    instances: [[1, 4, 7], [1, 7, 4], [4, 5, 6]]
    symmetric: true
    when: [X(a), X(b)]
    threads:
      - name: block a line, like O7 after X1 X4
        steps:
          - {request: [O(c)], priority: 6}
  - slots: [a, b, c, d]
    instances: [[3, 9, 7, 1]]
    symmetric: true
    when: [O(a), X(b), empty(c)]
    threads:
      - name: block a line and take a corner
        steps:
          - {request: [O(d)], priority: 6}
  - slots: [a, b, c]
    instances: [[3, 2, 9]]
    symmetric: true
    when: [O(a), X(b)]
    threads:
      - name: take a corner, like O9 after X2 O3
        steps:
          - {request: [O(c)], priority: 5}
  - slots: [a, b, c]
    instances: [[2, 9, 4]]
    symmetric: true
    when: [X(a), X(b)]
    threads:
      - name: take an edge
        steps:
          - {request: [O(c)], priority: 4}
  - slots: [a]
    instances: [[5]]
    symmetric: true
    threads:
      - name: take the centre
        steps:
          - {request: [O(a)], priority: 3}
  - slots: [a, b, c]
    instances: [[5, 7, 4]]
    symmetric: true
    when: [O(a), X(b)]
    threads:
      - name: prevent a fork
        steps:
          - {request: [O(c)], priority: 2}
  - slots: [a, b]
    instances: [[2, 9]]
    symmetric: true
    when: [empty(a)]
    threads:
      - name: take a corner
        steps:
          - {request: [O(b)], priority: 1}
