format: 3
name: formulas
game:
  name: three heaps
  fingerprint: 8cf788e1e45fb7f2
first: O
contexts:
  - slots: [move]
    instances: every move
    when:
      - after(xor(heaps)) == 0
      - after(symmetric(stones, "top-bottom"))
    threads:
      - steps:
          - {request: [O(move)], priority: 3}
  - slots: [move]
    instances: every move
    when:
      - after(heaps[0] ^ heaps[1]) == after(heaps[-1])
    threads:
      - steps:
          - {request: [O(move)], priority: 2}
  - slots: [move]
    instances: every move
    when:
      - count(stones, 1) % 2 == 1
    threads:
      - steps:
          - {request: [O(move)], priority: 1}
  - slots: [move]
    instances: every move
    threads:
      - steps:
          - request: [O(move)]
