# The best tic-tac-toe player of each size, by NSGA-II on errors against size.
format: 1
population: 100
generations: 600
grammar: {rules: facts}
fitness: {floor: 0}
selection: {method: nsga2}
variation: {crossover: 0.1, repair: 0.35}
stop: {target: none, size: 17}
