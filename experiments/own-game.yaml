# A proven optimal player of the game in Python, or of OpenSpiel, that --game names.
format: 1
grammar: {rules: facts}
# Such a player may need dozens of rules, which a whole population finds sooner than one parent.
population: 60
restart_after: 0
selection: {method: tournament, elitism: 2}
variation: {crossover: 0.1}
fitness:
  scale: linear
  size_cost: 0.004
  size_half_life: 0
  weighting: relative
  weight_rise: 0.3
  floor: 0
