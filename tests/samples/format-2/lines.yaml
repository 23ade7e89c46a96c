format: 2
name: lines
game: connect-four:columns=4,rows=3,connect=3
first: X
ties: [most lines_through, least column]
contexts:
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_1 >= 1
    threads:
      - name: complete a line
        steps:
          - {request: [O(cell)], priority: 4}
  - slots: [cell]
    instances: every move
    when:
      - 2 * X_lines_lacking_1 + after(O_threats) >= 2
      - X_lines_lacking_1_above == 0
    threads:
      - steps:
          - {request: [O(cell)], priority: 3}
  - slots: [a, b]
    instances: [[9, 10]]
    symmetric: true
    when: [X(a)]
    threads:
      - steps:
          - {request: [O(b)], priority: 2}
  - slots: [cell]
    instances: every move
    threads:
      - steps:
          - {request: [O(cell)], priority: 1}
