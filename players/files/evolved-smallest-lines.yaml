# The smallest optimal player found: bpevo evolve smallest --seed 1
format: 2
name: evolved-smallest-lines
game: tic-tac-toe
first: X
contexts:
  - slots: [cell]
    instances: every move
    when:
      - O_lines_lacking_1 >= 1
    threads:
      - name: complete a line
        steps:
          - {request: [O(cell)], priority: 6}
  - slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1 >= 1
    threads:
      - name: block a line
        steps:
          - {request: [O(cell)], priority: 5}
  - slots: [cell]
    instances: every move
    when:
      - side_distance >= 1
    threads:
      - name: take the centre
        steps:
          - {request: [O(cell)], priority: 4}
  - slots: [cell]
    instances: every move
    when:
      - lines_through >= 3
      - X_around >= 1
    threads:
      - name: play where three or more lines meet
        steps:
          - {request: [O(cell)], priority: 3}
  - slots: [cell]
    instances: every move
    when:
      - X_around >= 1
    threads:
      - name: stay close to X
        steps:
          - {request: [O(cell)], priority: 2}
  - slots: [cell]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(cell)], priority: 1}
