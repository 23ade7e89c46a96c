format: 1
name: guard
controllable: [start1, start2]
rules:
- name: wait for room
  block: start1
  when: since(finish1, start2)
- name: wait for a part
  block: start2
  when: not since(finish1, start2)
