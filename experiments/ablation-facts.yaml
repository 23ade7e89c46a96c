# What each part of the search for rules over facts contributes, beside two baselines.
format: 1
seeds: 1-10
generations: 100000
simplify: false
grammar: {rules: facts}
stop: {candidates: 20000}
# What happens once a generation is scaled to the population, so that it keeps its pace per child.
variants:
  full:
  random search: {variation.fresh: 1}
  hill climber:
    population: 1
    restart_after: 24000
    fitness: {size_half_life: 12000, weight_rise: 0.0083, weight_decay: 0.0004}
  four survivors: {selection.elitism: 4}
  four survivors, crossover: {selection.elitism: 4, variation.crossover: 0.3}
  tournament of 100: &large
    population: 100
    restart_after: 240
    fitness: {size_half_life: 120, weight_rise: 0.83, weight_decay: 0.04}
    selection: {method: tournament, elitism: 2}
  tournament of 100, crossover:
    <<: *large
    variation.crossover: 0.3
  no repair: {variation.repair: 0}
  no greedy repair: {variation.greedy: 0}
  no rising weights: {fitness.weight_rise: 0}
