# The smallest optimal player found that lists cells: bpevo evolve smallest-cells --seed 1
format: 1
name: evolved-smallest
game: tic-tac-toe
first: X
contexts:
  - slots: [a]
    instances: [[5]]
    symmetric: true
    threads:
      - name: take the centre
        steps:
          - {request: [O(a)], priority: 4}
  - slots: [a, b, c]
    instances: [[5, 7, 3], [4, 5, 6], [4, 7, 1], [1, 7, 4]]
    symmetric: true
    when: [O(a), O(b)]
    threads:
      - name: complete a line
        steps:
          - {request: [O(c)], priority: 4}
  - slots: [a, b, c]
    instances: [[1, 3, 2], [5, 8, 2], [5, 9, 1], [8, 9, 7]]
    symmetric: true
    when: [X(a), X(b)]
    threads:
      - name: block a line
        steps:
          - {request: [O(c)], priority: 3}
  - slots: [a, b]
    instances: [[6, 3], [5, 9]]
    symmetric: true
    when: [X(a)]
    threads:
      - name: take a corner
        steps:
          - {request: [O(b)], priority: 2}
  - slots: [a]
    instances: [[8]]
    symmetric: true
    threads:
      - name: take an edge
        steps:
          - {request: [O(a)], priority: 1}
