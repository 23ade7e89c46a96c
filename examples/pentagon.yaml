# Sim on five points. The cells are the ten edges between the points A to E, and whoever
# completes a triangle of their own loses.
#   1 AB   2 AC   3 AD   4 AE
#          5 BC   6 BD   7 BE
#                 8 CD   9 CE
#                       10 DE
format: 1
name: pentagon
cells: 10
scoring: misere
lines:
  - [1, 2, 5]
  - [1, 3, 6]
  - [1, 4, 7]
  - [2, 3, 8]
  - [2, 4, 9]
  - [3, 4, 10]
  - [5, 6, 8]
  - [5, 7, 9]
  - [6, 7, 10]
  - [8, 9, 10]
layout:
  - [1, 2, 3, 4]
  - [0, 5, 6, 7]
  - [0, 0, 8, 9]
  - [0, 0, 0, 10]
