format: 3
name: own-game-1
game:
  name: heaps of (1, 2, 3)
  fingerprint: 04394e5c9bb8822d
first: X
contexts:
  - slots: [move]
    instances: every move
    when:
      - after(xor(heaps)) == 0
    threads:
      - name: leave xor(heaps) at 0
        steps:
          - {request: [O(move)], priority: 2}
  - slots: [move]
    instances: every move
    threads:
      - name: play anything
        steps:
          - {request: [O(move)], priority: 1}
