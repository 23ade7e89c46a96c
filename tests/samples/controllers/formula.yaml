format: 2
name: formula
controllable: [start1, start2]
rules:
- name: wait for room
  block: start1
  when: surplus(finish1, start2) // 2 >= 1
- name: wait for a part
  block: start2
  when: after(surplus(finish1, start2)) < min(surplus(finish1, start2), 0)
