# Gravity, lines of two lengths and a board of one's own each bring tests, and together over 64.
format: 1
name: wide
cells: 12
lines: [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12], [1, 5, 9], [2, 6, 10], [3, 7, 11], [4, 8, 12],
        [1, 6, 11], [2, 7, 12], [3, 6, 9], [4, 7, 10]]
gravity: [[9, 5, 1], [10, 6, 2], [11, 7, 3], [12, 8, 4]]
layout: [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]
