format: 2
name: study-1
game: connect-four:columns=3,rows=3,connect=3
first: X
contexts:
  - slots: [cell]
    instances: every move
    when:
      - lines_through >= 4
    threads:
      - name: play where four or more lines meet
        steps:
          - {request: [O(cell)], priority: 5}
  - slots: [cell]
    instances: every move
    when:
      - row >= 2
      - lines_through >= 3
    threads:
      - name: play outside the bottom row
        steps:
          - {request: [O(cell)], priority: 4}
  - slots: [cell]
    instances: every move
    when:
      - lines_through >= 3
    threads:
      - name: play where three or more lines meet
        steps:
          - {request: [O(cell)], priority: 3}
  - slots: [cell]
    instances: every move
    when:
      - row < 3
      - side_distance == 0
    threads:
      - name: play in the bottom two rows
        steps:
          - {request: [O(cell)], priority: 2}
  - slots: [cell]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(cell)], priority: 1}
