# Connect Four of any size: win, block, make double threats, give nothing away.
format: 2
name: connect-four-lines
game: connect-four
ties: [most lines_through]
contexts:
  - name: winning cell
    slots: [cell]
    instances: every move
    when: [after(O_lines) >= 1]
    threads:
      - name: complete own line
        steps:
          - {request: [O(cell)], priority: 70}
  - name: their winning cell
    slots: [cell]
    instances: every move
    when: [X_lines_lacking_1 >= 1]
    threads:
      - name: stop their line
        steps:
          - {request: [O(cell)], priority: 60}
  # From here on, a good move is never under a cell where X would win.
  - name: two threats at once
    slots: [cell]
    instances: every move
    when: [X_lines_lacking_1_above == 0, after(O_threats) >= 2]
    threads:
      - name: make a double threat
        steps:
          - {request: [O(cell)], priority: 50}
  - name: one threat on another
    slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1_above == 0
      - after(O_lines_lacking_1_above) >= 1
      - after(O_lines_lacking_1_two_above) >= 1
    threads:
      - name: force X to play under a win
        steps:
          - {request: [O(cell)], priority: 50}
  - name: their double threat
    slots: [cell]
    instances: every move
    when:
      - X_lines_lacking_1_above == 0
      - O_lines_lacking_1_above == 0
      - X_lines_lacking_2 >= 2
    threads:
      - name: prevent a double threat
        steps:
          - {request: [O(cell)], priority: 40}
  # Under a cell where O would win, a disc only lets X block it.
  - name: quiet cell
    slots: [cell]
    instances: every move
    when: [X_lines_lacking_1_above == 0, O_lines_lacking_1_above == 0]
    threads:
      - name: keep own threats
        steps:
          - {request: [O(cell)], priority: 30}
  - name: safe cell
    slots: [cell]
    instances: every move
    when: [X_lines_lacking_1_above == 0]
    threads:
      - name: stay out from under their win
        steps:
          - {request: [O(cell)], priority: 20}
  - name: any cell
    slots: [cell]
    instances: every move
    threads:
      - name: play what is left
        steps:
          - {request: [O(cell)], priority: 10}
