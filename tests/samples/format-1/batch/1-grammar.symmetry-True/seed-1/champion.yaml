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
    instances: [[4]]
    symmetric: true
    threads:
      - name: open
        steps:
          - {request: [O(a)], priority: 1}
