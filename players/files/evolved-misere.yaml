# Optimal at misere: bpevo evolve misere --seed 3
format: 1
name: evolved-misere
game: misere-tic-tac-toe
first: X
contexts:
  - slots: [a, b, c]
    instances: [[9, 5, 1]]
    symmetric: true
    when: [O(a), X(b)]
    threads:
      - name: take a corner, like O1 after X5 O9
        steps:
          - {request: [O(c)], priority: 5}
  - slots: [a, b, c]
    instances: [[1, 4, 8]]
    symmetric: true
    when: [X(a), X(b)]
    threads:
      - name: take an edge, like O8 after X1 X4
        steps:
          - {request: [O(c)], priority: 5}
  - slots: [a, b, c, d, e]
    instances: [[9, 1, 2, 5, 3], [6, 1, 4, 8, 5]]
    symmetric: true
    when: [O(a), X(b), X(c), X(d)]
    threads:
      - name: use up a safe cell or keep off a line
        steps:
          - {request: [O(e)], priority: 5}
  - slots: [a, b, c, d]
    instances: [[4, 2, 6, 9]]
    symmetric: true
    when: [O(a), X(b), X(c)]
    threads:
      - name: take a corner, like O9 after X2 X6 O4
        steps:
          - {request: [O(d)], priority: 4}
  - slots: [a, b, c]
    instances: [[2, 3, 9]]
    symmetric: true
    when: [X(a), X(b)]
    threads:
      - name: take a corner, like O9 after X2 X3
        steps:
          - {request: [O(c)], priority: 4}
  - slots: [a, b]
    instances: [[8, 6]]
    symmetric: true
    when: [X(a)]
    threads:
      - name: take an edge, like O6 after X8
        steps:
          - {request: [O(b)], priority: 3}
  - slots: [a]
    instances: [[2]]
    symmetric: true
    threads:
      - name: take an edge
        steps:
          - {request: [O(a)], priority: 2}
  - slots: [a]
    instances: [[1]]
    symmetric: true
    threads:
      - name: take a corner
        steps:
          - {request: [O(a)], priority: 1}
