format: 1
game: ring.yaml
population: 4
generations: 1
sweep: {grammar.symmetry: [true, false]}
