# The textbook player as rules about lines, with no cells listed.
format: 2
name: textbook-lines
game: tic-tac-toe
contexts:
  - name: winning cell
    slots: [cell]
    instances: every move
    when: [O_lines_lacking_1 >= 1]
    threads:
      - name: complete own line
        steps:
          - {request: [O(cell)], priority: 50}
  - name: their winning cell
    slots: [cell]
    instances: every move
    when: [X_lines_lacking_1 >= 1]
    threads:
      - name: stop their line
        steps:
          - {request: [O(cell)], priority: 40}
  - name: centre
    slots: [cell]
    instances: every move
    when: [lines_through == 4]
    threads:
      - name: take the centre
        steps:
          - {request: [O(cell)], priority: 35}
  - name: corner
    slots: [cell]
    instances: every move
    when: [lines_through == 3]
    threads:
      - name: take a corner
        steps:
          - {request: [O(cell)], priority: 20}
  - name: any cell
    slots: [cell]
    instances: every move
    threads:
      - name: take a side
        steps:
          - {request: [O(cell)], priority: 10}
