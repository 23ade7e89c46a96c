# One Connect Four player that never loses on three small boards.
format: 1
game:
  - connect-four:columns=5,rows=4
  - connect-four:columns=4,rows=4
  - connect-four:columns=4,rows=5
generations: 100000
grammar: {rules: facts, answers: true, blocks: true, families: drawn}
# Small samples and weights that rise fast suit restarts that are short.
fitness: {floor: 0.05, below_floor: sample, weight_rise: 0.5}
stop: {target: never-loses}
