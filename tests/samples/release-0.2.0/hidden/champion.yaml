format: 1
name: controller-1
controllable: [load]
rules:
  - when:
      - bay.crates == 1
