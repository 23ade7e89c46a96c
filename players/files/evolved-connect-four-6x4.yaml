# Always wins at 6 by 4 Connect Four: bpevo evolve connect-four-6x4 --seed 2
format: 2
name: evolved-connect-four-6x4
game: connect-four:columns=6,rows=4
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
          - {request: [O(cell)], priority: 39}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1 >= 1
    threads:
      - name: block a line
        steps:
          - {request: [O(cell)], priority: 38}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2 >= 2
      - row < 3
    threads:
      - name: build on two lines with two O's
        steps:
          - {request: [O(cell)], priority: 37}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 2
      - X_lines_lacking_3 >= 2
    threads:
      - name: spoil two lines with two X's and two lines with one X
        steps:
          - {request: [O(cell)], priority: 36}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2 >= 1
      - O_lines_lacking_3 >= 2
      - X_lines_lacking_2_two_above >= 1
    threads:
      - name: build on a line with two O's and two lines with one O
        steps:
          - {request: [O(cell)], priority: 35}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - X_lines_lacking_3_above >= 1
      - row < 2
      - side_distance < 2
    threads:
      - name: spoil a line with two X's and play under a line with one X
        steps:
          - {request: [O(cell)], priority: 34}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_3 >= 3
      - O_lines_lacking_4 >= 2
    threads:
      - name: build on three lines with one O
        steps:
          - {request: [O(cell)], priority: 33}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_3 >= 1
      - lines_through >= 6
      - X_lines_lacking_1_above == 0
      - O_beside == 0
    threads:
      - name: build on a line with one O
        steps:
          - {request: [O(cell)], priority: 32}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2 >= 1
      - O_lines_lacking_3 >= 1
      - X_lines_lacking_2_two_above >= 1
      - X_around >= 2
    threads:
      - name: build on a line with two O's and a line with one O
        steps:
          - {request: [O(cell)], priority: 31}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - room_above == 0
      - X_around < 2
    threads:
      - name: spoil a line with two X's and fill a column
        steps:
          - {request: [O(cell)], priority: 30}
  - slots: [cell]
    instances: every move
    when:
      - side_distance >= 2
      - room_above == 0
      - X_around == 0
    threads:
      - name: keep off the side
        steps:
          - {request: [O(cell)], priority: 29}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 2
      - O_lines_lacking_3_two_above >= 1
    threads:
      - name: spoil two lines with two X's and play two cells under a line with one O
        steps:
          - {request: [O(cell)], priority: 28}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2 >= 1
      - X_lines_lacking_3 >= 2
      - row < 3
      - X_around < 3
    threads:
      - name: build on a line with two O's and spoil two lines with one X
        steps:
          - {request: [O(cell)], priority: 27}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 2
      - lines_through < 4
    threads:
      - name: spoil two lines with two X's and take an outer column
        steps:
          - {request: [O(cell)], priority: 26}
  - slots: [cell]
    instances: every move
    when:
      - X_under >= 1
      - O_lines_lacking_4 >= 2
      - row < 3
      - lines_through < 6
    threads:
      - name: play on top of X and start a line
        steps:
          - {request: [O(cell)], priority: 25}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2_two_above >= 1
      - side_distance < 2
      - O_lines_lacking_3 == 0
      - X_around == 0
    threads:
      - name: play two cells under a line with two O's
        steps:
          - {request: [O(cell)], priority: 24}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2 >= 1
      - X_around >= 2
      - odd_row == false
    threads:
      - name: build on a line with two O's and take an even row
        steps:
          - {request: [O(cell)], priority: 23}
  - slots: [cell]
    instances: every move
    when:
      - side_distance >= 2
      - X_under >= 1
      - O_around >= 1
      - O_lines_lacking_4 >= 1
      - X_lines_lacking_3_two_above == 0
    threads:
      - name: take a middle column
        steps:
          - {request: [O(cell)], priority: 22}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_4 >= 2
    threads:
      - name: spoil a line with two X's and start a line
        steps:
          - {request: [O(cell)], priority: 21}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - X_lines_lacking_3 >= 1
      - side_distance < 2
      - X_lines_lacking_3_two_above == 0
    threads:
      - name: spoil a line with two X's and a line with one X
        steps:
          - {request: [O(cell)], priority: 20}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_3 >= 2
      - odd_row == false
    threads:
      - name: build on two lines with one O
        steps:
          - {request: [O(cell)], priority: 19}
  - slots: [cell]
    instances: every move
    when:
      - row >= 4
      - O_beside >= 1
    threads:
      - name: play outside the bottom three rows
        steps:
          - {request: [O(cell)], priority: 18}
  - slots: [cell]
    instances: every move
    when:
      - lines_through >= 5
      - O_around >= 1
      - odd_row == false
      - X_around < 2
    threads:
      - name: take an even row and play where five or more lines meet
        steps:
          - {request: [O(cell)], priority: 17}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2 >= 1
      - X_lines_lacking_1_above == 0
      - row < 3
      - O_lines_lacking_2_above == 0
      - lines_through < 5
    threads:
      - name: build on a line with two O's and play under no threat of X's
        steps:
          - {request: [O(cell)], priority: 16}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_3_two_above >= 1
      - row < 2
      - lines_through < 4
      - X_lines_lacking_3 == 0
      - X_beside == 0
    threads:
      - name: play two cells under a line with one O
        steps:
          - {request: [O(cell)], priority: 15}
  - slots: [cell]
    instances: every move
    when:
      - lines_through == 4
      - X_lines_lacking_3 >= 1
      - odd_row == false
    threads:
      - name: spoil a line with one X
        steps:
          - {request: [O(cell)], priority: 14}
  - slots: [cell]
    instances: every move
    when:
      - row == 3
      - O_lines_lacking_4 >= 1
      - O_under == 0
    threads:
      - name: play in row 3 from the bottom
        steps:
          - {request: [O(cell)], priority: 13}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3 >= 2
      - O_lines_lacking_3_two_above >= 1
    threads:
      - name: spoil two lines with one X and play two cells under a line with one O
        steps:
          - {request: [O(cell)], priority: 12}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2_above >= 1
      - X_under >= 1
      - X_lines_lacking_3_above >= 2
      - X_lines_lacking_3 == 0
    threads:
      - name: play on top of X and play under a line with two O's
        steps:
          - {request: [O(cell)], priority: 11}
  - slots: [cell]
    instances: every move
    when:
      - lines_through >= 5
      - X_lines_lacking_3 >= 2
    threads:
      - name: spoil two lines with one X and take a middle column
        steps:
          - {request: [O(cell)], priority: 10}
  - slots: [cell]
    instances: every move
    when:
      - room_above == 0
      - O_lines_lacking_4 == 0
    threads:
      - name: fill a column if it lies on no empty line
        steps:
          - {request: [O(cell)], priority: 9}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_3_two_above >= 1
      - O_lines_lacking_3_above == 0
    threads:
      - name: spoil a line with two X's and play two cells under a line with one O
        steps:
          - {request: [O(cell)], priority: 8}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3_above >= 1
      - O_lines_lacking_2_above == 0
      - lines_through < 5
      - O_under == 0
      - X_around == 0
    threads:
      - name: play under a line with one X
        steps:
          - {request: [O(cell)], priority: 7}
  - slots: [cell]
    instances: every move
    when:
      - room_above == 0
    threads:
      - name: fill a column
        steps:
          - {request: [O(cell)], priority: 6}
  - slots: [cell]
    instances: every move
    when:
      - O_around >= 1
      - odd_row == false
    threads:
      - name: take an even row and stay close to O
        steps:
          - {request: [O(cell)], priority: 5}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_4 >= 2
    threads:
      - name: start a line
        steps:
          - {request: [O(cell)], priority: 4}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3_above >= 2
    threads:
      - name: play under two lines with one X
        steps:
          - {request: [O(cell)], priority: 3}
  - slots: [cell]
    instances: every move
    when:
      - odd_row == false
    threads:
      - name: take an even row
        steps:
          - {request: [O(cell)], priority: 2}
  - slots: [cell]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(cell)], priority: 1}
