# Never loses on 5 by 4, 4 by 4 and 4 by 5, evolved with all facts at once
format: 2
name: evolved-connect-four-family
game: connect-four:columns=5,rows=4
first: X
ties: [most lines_through]
contexts:
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_1 >= 1
    threads:
      - name: complete a line
        steps:
          - {request: [O(cell)], priority: 30}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1 >= 1
    threads:
      - name: block a line
        steps:
          - {request: [O(cell)], priority: 29}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - row >= 4
      - X_lines_lacking_2_above == 0
      - O_around == 0
    threads:
      - name: spoil a line with two X's and play outside the bottom three rows
        steps:
          - {request: [O(cell)], priority: 28}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - row >= 3
      - X_lines_lacking_2_above == 0
      - O_beside == 0
    threads:
      - name: spoil a line with two X's and play outside the bottom two rows
        steps:
          - {request: [O(cell)], priority: 27}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 2
    threads:
      - name: spoil two lines with two X's
        steps:
          - {request: [O(cell)], priority: 26}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_2_two_above >= 1
    threads:
      - name: spoil a line with two X's and play two cells under a line with two O's
        steps:
          - {request: [O(cell)], priority: 25}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_2_above >= 1
      - O_around == 0
      - X_lines_lacking_2_above < 2
    threads:
      - name: spoil a line with two X's and play under a line with two O's
        steps:
          - {request: [O(cell)], priority: 24}
  - slots: [cell]
    instances: every move
    when:
      - row >= 5
      - O_around == 0
      - O_lines_lacking_4 == 0
    threads:
      - name: play outside the bottom four rows and keep away from O
        steps:
          - {request: [O(cell)], priority: 23}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_3_above >= 1
      - O_lines_lacking_2_two_above >= 1
      - O_around == 0
    threads:
      - name: play under a line with one O
        steps:
          - {request: [O(cell)], priority: 22}
  - slots: [cell]
    instances: every move
    when:
      - row >= 3
      - side_distance >= 1
      - O_around >= 2
      - odd_row == false
      - O_lines_lacking_3 < 2
    threads:
      - name: take an even row and play outside the bottom two rows
        steps:
          - {request: [O(cell)], priority: 21}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_3_above >= 1
      - X_lines_lacking_3_two_above >= 1
      - side_distance == 0
    threads:
      - name: spoil a line with two X's and take an outer column
        steps:
          - {request: [O(cell)], priority: 20}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2_two_above >= 1
      - X_lines_lacking_2_two_above >= 1
      - X_lines_lacking_3_two_above >= 1
      - O_lines_lacking_2_above == 0
    threads:
      - name: play two cells under a line with two O's
        steps:
          - {request: [O(cell)], priority: 19}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2 >= 1
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_3_above >= 1
    threads:
      - name: build on a line with two O's
        steps:
          - {request: [O(cell)], priority: 18}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - lines_through >= 5
      - X_lines_lacking_2_above < 2
    threads:
      - name: spoil a line with two X's and play where five or more lines meet
        steps:
          - {request: [O(cell)], priority: 17}
  - slots: [cell]
    instances: every move
    when:
      - row >= 5
      - O_lines_lacking_4 == 0
    threads:
      - name: play outside the bottom four rows
        steps:
          - {request: [O(cell)], priority: 16}
  - slots: [cell]
    instances: every move
    when:
      - X_beside >= 2
      - odd_row == false
      - O_lines_lacking_4 == 0
    threads:
      - name: take an even row and play beside X
        steps:
          - {request: [O(cell)], priority: 15}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2_two_above >= 1
      - X_around >= 3
      - row < 2
      - X_beside < 2
    threads:
      - name: play two cells under a line with two X's and stay close to X
        steps:
          - {request: [O(cell)], priority: 14}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - X_under >= 1
      - X_lines_lacking_1_above == 0
      - row < 4
    threads:
      - name: spoil a line with two X's and play on top of X
        steps:
          - {request: [O(cell)], priority: 13}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_under >= 1
    threads:
      - name: spoil a line with two X's and play on top of O
        steps:
          - {request: [O(cell)], priority: 12}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3 >= 2
      - X_lines_lacking_3_two_above == 0
    threads:
      - name: spoil two lines with one X
        steps:
          - {request: [O(cell)], priority: 11}
  - slots: [cell]
    instances: every move
    when:
      - side_distance >= 2
    threads:
      - name: take the middle column
        steps:
          - {request: [O(cell)], priority: 10}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_3 >= 1
    threads:
      - name: build on a line with one O
        steps:
          - {request: [O(cell)], priority: 9}
  - slots: [cell]
    instances: every move
    when:
      - row >= 4
      - O_beside >= 1
    threads:
      - name: play outside the bottom three rows
        steps:
          - {request: [O(cell)], priority: 8}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3 >= 1
      - row >= 4
      - X_beside >= 1
    threads:
      - name: spoil a line with one X
        steps:
          - {request: [O(cell)], priority: 7}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - lines_through >= 3
      - O_lines_lacking_2 == 0
      - O_around == 0
    threads:
      - name: spoil a line with two X's and play where three or more lines meet
        steps:
          - {request: [O(cell)], priority: 6}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2_two_above >= 1
      - X_beside == 0
    threads:
      - name: play two cells under a line with two X's and play beside no X
        steps:
          - {request: [O(cell)], priority: 5}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1_above == 0
      - X_lines_lacking_2_above == 0
      - X_lines_lacking_3_above < 2
    threads:
      - name: play under no threat of X's
        steps:
          - {request: [O(cell)], priority: 4}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2_two_above >= 1
      - lines_through < 4
    threads:
      - name: play two cells under a line with two X's if it lies on at most three lines
        steps:
          - {request: [O(cell)], priority: 3}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_4 == 0
    threads:
      - name: play a cell if it lies on no empty line
        steps:
          - {request: [O(cell)], priority: 2}
  - slots: [cell]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(cell)], priority: 1}
