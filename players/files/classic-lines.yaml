# The textbook player with a defence against X's forks, with no cells listed.
format: 2
name: classic-lines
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
  # X's second mark prepares a fork, which a corner next to X's marks prevents.
  - name: corner next to X
    slots: [cell]
    instances: every move
    when: [marks == 3, lines_through == 3, X_around >= 1]
    threads:
      - name: take a corner on that side
        steps:
          - {request: [O(cell)], priority: 30}
  # If no corner is next to them, X has two opposite corners, and a third would lose.
  - name: opposite corners
    slots: [cell]
    instances: every move
    when: [marks == 3, lines_through == 2]
    threads:
      - name: answer on a side
        steps:
          - {request: [O(cell)], priority: 25}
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
