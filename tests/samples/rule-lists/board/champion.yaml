format: 2
name: quickstart-1
game: tic-tac-toe
first: X
contexts:
  - slots: [cell]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(cell)], priority: 1}
