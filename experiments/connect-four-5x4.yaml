# A short Connect Four player that never loses on 5 by 4 cells, and mostly beats a random X.
format: 1
game: connect-four:columns=5,rows=4
generations: 100000
grammar: {rules: facts, answers: true, blocks: true, families: drawn}
fitness:
  # Small samples and weights that rise fast suit restarts that are short.
  floor: 0.05
  below_floor: sample
  weight_rise: 0.5
  # Without a reward, the search now and then settles on a strategy that draws most games.
  win_reward: 25
  enough_wins: 0.8
stop: {target: never-loses}
