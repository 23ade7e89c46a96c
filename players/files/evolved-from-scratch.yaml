# Optimal, in the paper's grammar: bpevo evolve from-scratch --seed 10
format: 1
name: evolved-from-scratch
game: tic-tac-toe
first: X
contexts:
  - slots: [a, b, c]
    instances: [[1, 5, 9], [1, 7, 4], [1, 3, 2]]
    threads:
      - name: complete a line, like O9 after O1 O5
        steps:
          - wait: [O(a), O(b)]
          - wait: [O(a), O(b)]
          - {request: [O(c)], priority: 7}
  - slots: [a, b, c]
    instances: [[5, 6, 4], [4, 5, 6], [1, 4, 7], [5, 7, 3], [1, 2, 3], [7, 8, 9]]
    threads:
      - name: complete a line, like O4 after O5 O6
        steps:
          - wait: [O(a), O(b)]
          - wait: [O(a), O(b)]
          - {request: [O(c)], priority: 7}
      - name: block a line, like O4 after X5 X6
        steps:
          - wait: [X(a), X(b)]
          - wait: [X(a), X(b)]
          - {request: [O(c)], priority: 5}
  - slots: [a, b]
    instances: [[8, 2], [2, 8]]
    threads:
      - name: complete a line and take an edge
        steps:
          - wait: [O(a)]
          - {request: [O(b)], priority: 6}
      - name: take an edge, like O2 after X8
        steps:
          - wait: [X(a)]
          - {request: [O(b)], priority: 3}
  - slots: [a, b, c]
    instances: [[9, 6, 1], [3, 9, 7], [9, 3, 1]]
    threads:
      - name: complete a line and take a corner
        steps:
          - wait: [O(a), X(b)]
          - wait: [O(a), X(b)]
          - {request: [O(c)], priority: 6}
  - slots: [a]
    instances: [[5]]
    threads:
      - name: take the centre
        steps:
          - {request: [O(a)], priority: 5}
  - slots: [a, b, c]
    instances: [[3, 6, 9], [6, 9, 3], [1, 7, 4], [3, 5, 7], [1, 3, 2], [3, 9, 6]]
    threads:
      - name: block a line, like O9 after X3 X6
        steps:
          - wait: [X(a), X(b)]
          - wait: [X(a), X(b)]
          - {request: [O(c)], priority: 5}
      - name: take cell 1, 3 or 6
        steps:
          - {request: [O(a)], priority: 1}
  - slots: [a, b, c]
    instances: [[5, 2, 1], [5, 8, 7], [3, 2, 7], [5, 4, 1], [3, 4, 9]]
    threads:
      - name: take a corner, like O1 after O5 X2
        steps:
          - wait: [O(a), X(b)]
          - wait: [O(a), X(b)]
          - {request: [O(c)], priority: 4}
  - slots: [a, b]
    instances: [[5, 1]]
    threads:
      - name: take a corner, like O1 after X5
        steps:
          - wait: [X(a)]
          - {request: [O(b)], priority: 3}
  - slots: [a, b, c]
    instances: [[1, 9, 7]]
    threads:
      - name: take a corner, like O7 after O1 X9
        steps:
          - wait: [O(a), X(b)]
          - wait: [O(a), X(b)]
          - {request: [O(c)], priority: 3}
  - slots: [a]
    instances: [[8]]
    threads:
      - name: take an edge, like O8
        steps:
          - {request: [O(a)], priority: 2}
