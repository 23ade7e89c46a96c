format: 1
name: study-1
game:
  format: 1
  name: ring
  cells: 5
  lines: [[1, 2], [2, 3], [3, 4], [4, 5], [5, 1]]
first: X
contexts:
  - slots: [a]
    instances: [[2]]
    threads:
      - name: open 1
        steps:
          - {request: [O(a)], priority: 4}
  - slots: [a]
    instances: [[1]]
    threads:
      - name: open 2
        steps:
          - {request: [O(a)], priority: 3}
  - slots: [a, b, c]
    instances: [[1, 3, 4]]
    threads:
      - name: block a line
        steps:
          - {request: [O(c)], priority: 2}
      - name: complete a line
        steps:
          - {request: [O(b), O(a)], priority: 1}
