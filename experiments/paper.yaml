# The method of Poliansky, Sipper and Elyasaf (2022): sampled games and blame-guided variation.
format: 1
first: both
population: 100
generations: 400
restart_after: 0
simplify: false
opponents: [random, classic]
grammar:
  {contexts: 10, instances: 9, slots: 9, threads: 5, waits: 2, events: 4, priorities: 11,
   symmetry: false, conditions: false, draws: uniform}
fitness: {method: paper, games: 100, weight_rise: 0}
selection: {tournament_size: 3, elitism: 0}
variation:
  method: blame
  crossover: 0.05
  mutation: 0.7
  repair: 0
  levels: {context: 5, instance: 40, thread: 15, step: 40}
stop: {target: none}
