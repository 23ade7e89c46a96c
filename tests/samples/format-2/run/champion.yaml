format: 2
name: own-game-1
game:
  name: four moves again
  fingerprint: a22857dd9a92bd41
first: both
contexts:
  - slots: [move]
    instances: every move
    when:
      - after("left mod 3") == 0
    threads:
      - name: fill in
        steps:
          - {request: [O(move)], priority: 2}
  - slots: [move]
    instances: every move
    when:
      - move == "take 2"
    threads:
      - name: move again
        steps:
          - {request: [O(move)], priority: 1}
