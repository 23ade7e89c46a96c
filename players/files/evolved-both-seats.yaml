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
      - name: complete a line 1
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
      - name: open
        steps:
          - {request: [O(a)], priority: 4}
  - slots: [a, b, c, d, e]
    instances: [[9, 1, 8, 4, 3]]
    symmetric: true
    when: [O(a), X(b), X(c), empty(d)]
    threads:
      - name: take a corner 1
        steps:
          - {request: [O(e)], priority: 4}
  - slots: [a, b]
    instances: [[9, 1]]
    symmetric: true
    when: [O(a)]
    threads:
      - name: complete a line 2
        steps:
          - {request: [O(b)], priority: 3}
  - slots: [a, b]
    instances: [[4, 7], [5, 1]]
    symmetric: true
    when: [X(a)]
    threads:
      - name: take a corner 2
        steps:
          - {request: [O(b)], priority: 2}
  - slots: [a]
    instances: [[6]]
    symmetric: true
    threads:
      - name: threaten a line
        steps:
          - {request: [O(a)], priority: 1}
