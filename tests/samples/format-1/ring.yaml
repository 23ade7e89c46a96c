format: 1
name: ring
cells: 5
lines: [[1, 2], [2, 3], [3, 4], [4, 5], [5, 1]]
scoring: first-line
