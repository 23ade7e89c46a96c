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
      - name: spoil a line and spread out 1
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
      - name: spoil a line and spread out 2
        steps:
          - {request: [O(cell)], priority: 27}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 2
    threads:
      - name: spoil two lines
        steps:
          - {request: [O(cell)], priority: 26}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_2_two_above >= 1
    threads:
      - name: spoil a line and play below O's lines 1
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
      - name: spoil a line and play below O's lines 2
        steps:
          - {request: [O(cell)], priority: 24}
  - slots: [cell]
    instances: every move
    when:
      - row >= 5
      - O_around == 0
      - O_lines_lacking_4 == 0
    threads:
      - name: spread out
        steps:
          - {request: [O(cell)], priority: 23}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_3_above >= 1
      - O_lines_lacking_2_two_above >= 1
      - O_around == 0
    threads:
      - name: play below O's lines and spread out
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
      - name: take an even row and stay together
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
      - name: spoil a line and play below O's lines 3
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
      - name: play below O's lines and play below X's lines
        steps:
          - {request: [O(cell)], priority: 19}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_2 >= 1
      - X_lines_lacking_2 >= 1
      - O_lines_lacking_3_above >= 1
    threads:
      - name: build a line
        steps:
          - {request: [O(cell)], priority: 18}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - lines_through >= 5
      - X_lines_lacking_2_above < 2
    threads:
      - name: spoil a line and take a cell on many lines
        steps:
          - {request: [O(cell)], priority: 17}
  - slots: [cell]
    instances: every move
    when:
      - row >= 5
      - O_lines_lacking_4 == 0
    threads:
      - name: play high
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
      - name: play below X's lines and keep away from X 1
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
      - name: avoid playing under a threat and spoil a line
        steps:
          - {request: [O(cell)], priority: 13}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2 >= 1
      - O_under >= 1
    threads:
      - name: spoil a line and play on top of O
        steps:
          - {request: [O(cell)], priority: 12}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3 >= 2
      - X_lines_lacking_3_two_above == 0
    threads:
      - name: spoil a line and play away from X's lines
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
      - name: spoil a line and build a line
        steps:
          - {request: [O(cell)], priority: 9}
  - slots: [cell]
    instances: every move
    when:
      - row >= 4
      - O_beside >= 1
    threads:
      - name: play beside O
        steps:
          - {request: [O(cell)], priority: 8}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_3 >= 1
      - row >= 4
      - X_beside >= 1
    threads:
      - name: spoil a line and play beside X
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
      - name: spoil a line and spread out 3
        steps:
          - {request: [O(cell)], priority: 6}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2_two_above >= 1
      - X_beside == 0
    threads:
      - name: play below X's lines and keep away from X 2
        steps:
          - {request: [O(cell)], priority: 5}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1_above == 0
      - X_lines_lacking_2_above == 0
      - X_lines_lacking_3_above < 2
    threads:
      - name: avoid playing under a threat and play away from X's lines
        steps:
          - {request: [O(cell)], priority: 4}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_2_two_above >= 1
      - lines_through < 4
    threads:
      - name: play below X's lines and take a cell on few lines
        steps:
          - {request: [O(cell)], priority: 3}
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_4 == 0
    threads:
      - name: keep off empty lines
        steps:
          - {request: [O(cell)], priority: 2}
  - slots: [cell]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(cell)], priority: 1}
