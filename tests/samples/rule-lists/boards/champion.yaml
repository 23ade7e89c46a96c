format: 2
name: connect-four-family-1
game: connect-four:columns=4,rows=3,connect=3
first: X
ties: [most lines_through]
contexts:
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1 >= 1
      - O_around >= 1
      - after(X_threats) == 0
    threads:
      - name: block a line
        steps:
          - {request: [O(cell)], priority: 4}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_2_above == 0
    threads:
      - name: spoil a line
        steps:
          - {request: [O(cell)], priority: 3}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_3 >= 1
    threads:
      - name: start a line
        steps:
          - {request: [O(cell)], priority: 2}
  - slots: [cell]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(cell)], priority: 1}
