format: 2
name: own-game-1
game:
  name: mnk:columns=3,rows=2 with is_low
  fingerprint: 81e1a381792c2c13
  facts:
    - is_low
first: X
contexts:
  - slots: [move]
    instances: every move
    when:
      - X_beside >= 1
    threads:
      - name: play beside X
        steps:
          - {request: [O(move)], priority: 2}
  - slots: [move]
    instances: every move
    threads:
      - name: play anywhere
        steps:
          - {request: [O(move)], priority: 1}
