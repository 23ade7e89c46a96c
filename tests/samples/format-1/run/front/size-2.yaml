format: 1
name: quickstart-1
game: connect-four:columns=3,rows=3,connect=3
first: X
contexts:
  - slots: [a]
    instances: [[2]]
    symmetric: true
    threads:
      - steps:
          - {request: [O(a)], priority: 1}
