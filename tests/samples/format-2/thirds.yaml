format: 2
name: thirds
game: {name: take one or two, fingerprint: db97551409f54a90}
first: O
contexts:
  - slots: [move]
    instances: every move
    when:
      - after("left mod 3") == 0
    threads:
      - name: leave a multiple of three
        steps:
          - {request: [O(move)], priority: 2}
  - slots: [move]
    instances: every move
    threads:
      - name: otherwise
        steps:
          - {request: [O(move)], priority: 1}
