# A few rules that never lose Connect Four on 6 by 6 cells, a board too large for the oracle.
format: 1
game: connect-four:columns=6,rows=6
generations: 100000
grammar: {rules: facts, answers: true, blocks: true, families: drawn}
fitness:
  # Small samples and weights that rise fast suit restarts that are short.
  floor: 0.05
  below_floor: sample
  weight_rise: 0.5
  # No rules are added for wins, since those that win more on this board can lose on others.
  size_in_wins: 1
stop: {target: never-loses}
