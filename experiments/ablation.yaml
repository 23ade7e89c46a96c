# What each part of the search for cells contributes, with one part taken out at a time.
format: 1
seeds: 1-10
stop: {candidates: 40000}
variants:
  full:
  sampled fitness: {fitness.method: sampled}
  no repair: {variation.repair: 0}
  no rising weights: {fitness.weight_rise: 0}
  no symmetry: {grammar.symmetry: false}
  no conditions: {grammar.conditions: false}
