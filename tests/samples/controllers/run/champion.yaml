format: 1
name: controller-1
controllable: [start1, start2]
rules:
  - block: [start2]
    when:
      - surplus(finish1, finish2) == 0
  - when:
      - after(since(finish1, start2))
