format: 3
name: study-1
game: connect-four:columns=3,rows=3,connect=3
first: X
contexts:
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1 >= 1
    threads:
      - name: block a line
        steps:
          - {request: [O(cell)], priority: 3}
  - slots: [last, cell]
    instances: on top of X's move
    threads:
      - name: answer on top of X
        steps:
          - wait: [X(last)]
          - {request: [O(cell)], priority: 2}
  - slots: [cell]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(cell)], priority: 1}
