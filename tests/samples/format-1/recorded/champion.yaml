format: 1
name: experiment-1
game: mnk:columns=3,rows=2,connect=2
first: X
contexts:
  - slots: [a]
    instances: [[2]]
    symmetric: true
    threads:
      - name: open
        steps:
          - {request: [O(a)], priority: 1}
