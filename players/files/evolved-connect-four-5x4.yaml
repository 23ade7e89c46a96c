# Never loses at 5 by 4 Connect Four, evolved with all facts at once
format: 2
name: evolved-connect-four-5x4
game: connect-four:columns=5,rows=4
first: X
ties: [most lines_through]
contexts:
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1 >= 1
    threads:
      - name: block a line
        steps:
          - {request: [O(cell)], priority: 10}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 2
    threads:
      - name: spoil two lines with two X's
        steps:
          - {request: [O(cell)], priority: 9}
  - slots: [cell]
    instances: every move
    when:
      - odd_row == true
      - X_under >= 1
      - X_lines_lacking_1_above == 0
    threads:
      - name: take an odd row
        steps:
          - {request: [O(cell)], priority: 8}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_4 >= 1
    threads:
      - name: spoil a line with two X's
        steps:
          - {request: [O(cell)], priority: 7}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3 >= 3
    threads:
      - name: spoil three lines with one X
        steps:
          - {request: [O(cell)], priority: 6}
  - slots: [cell]
    instances: every move
    when:
      - lines_through >= 3
      - odd_row == false
    threads:
      - name: take an even row
        steps:
          - {request: [O(cell)], priority: 5}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3 >= 2
    threads:
      - name: spoil two lines with one X
        steps:
          - {request: [O(cell)], priority: 4}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_3_two_above >= 1
    threads:
      - name: play two cells under a line with one O
        steps:
          - {request: [O(cell)], priority: 3}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3_above >= 1
    threads:
      - name: play under a line with one X
        steps:
          - {request: [O(cell)], priority: 2}
  - slots: [cell]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(cell)], priority: 1}
