# Optimal whoever opens: bpevo evolve both-seats --seed 5
format: 1
name: evolved-both-seats
game: tic-tac-toe
first: both
contexts:
  - slots: [a, b, c]
    instances: [[3, 9, 6], [4, 5, 6], [4, 7, 1]]
    symmetric: true
    when: [O(a), O(b)]
    threads:
      - name: complete a line, like O6 after O3 O9
        steps:
          - {request: [O(c)], priority: 6}
  - slots: [a, b, c]
    instances: [[5, 6, 4], [1, 5, 9], [1, 7, 4]]
    symmetric: true
    when: [X(a), X(b)]
    threads:
      - name: block a line
        steps:
          - {request: [O(c)], priority: 5}
  - slots: [a]
    instances: [[5]]
    symmetric: true
    threads:
      - name: take the centre
        steps:
          - {request: [O(a)], priority: 4}
  - slots: [a, b, c, d, e]
    instances: [[9, 1, 8, 4, 3]]
    symmetric: true
    when: [O(a), X(b), X(c), empty(d)]
    threads:
      - name: take a corner, like O3 after X1 X8 O9
        steps:
          - {request: [O(e)], priority: 4}
  - slots: [a, b]
    instances: [[9, 1]]
    symmetric: true
    when: [O(a)]
    threads:
      - name: complete a line and take a corner
        steps:
          - {request: [O(b)], priority: 3}
  - slots: [a, b]
    instances: [[4, 7], [5, 1]]
    symmetric: true
    when: [X(a)]
    threads:
      - name: take a corner, like O7 after X4
        steps:
          - {request: [O(b)], priority: 2}
  - slots: [a]
    instances: [[6]]
    symmetric: true
    threads:
      - name: take an edge
        steps:
          - {request: [O(a)], priority: 1}
