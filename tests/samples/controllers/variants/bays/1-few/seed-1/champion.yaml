format: 1
name: study-1
controllable: [load]
rules:
  - when:
      - bay.crates >= 1
