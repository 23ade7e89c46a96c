format: 3
name: answers
game: connect-four:columns=4,rows=4
contexts:
  - slots: [last, cell]
    instances: on top of X's move
    when:
      - side_distance == 0
    threads:
      - steps:
          - wait: [X(last)]
          - {request: [O(cell)], priority: 3}
  - slots: [last, cell]
    instances: mirror image of X's move
    when:
      - row % 3 == 1
    threads:
      - steps:
          - wait: [X(last)]
          - {request: [O(cell)], priority: 2}
  - slots: [move]
    instances: every move
    when:
      - row * side_distance == 3
    threads:
      - steps:
          - block: [O(move)]
  - slots: [move]
    instances: every move
    threads:
      - steps:
          - {request: [O(move)], priority: 1}
