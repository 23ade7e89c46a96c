# A few rules that never lose Connect Four on 6 by 6 cells, a board too large for the oracle.
format: 1
game: connect-four:columns=6,rows=6
generations: 100000
grammar: {rules: facts, answers: true, blocks: true, families: drawn}
# Small samples and weights that rise fast suit restarts that are short.
fitness: {floor: 0.05, below_floor: sample, weight_rise: 0.5}
stop: {target: never-loses}
