# One Connect Four player that never loses on three small boards.
format: 1
game:
  - connect-four:columns=5,rows=4
  - connect-four:columns=4,rows=4
  - connect-four:columns=4,rows=5
generations: 100000
grammar: {rules: facts, ties: [most lines_through]}
fitness: {size_cost: 0.03}
stop: {target: never-loses}
