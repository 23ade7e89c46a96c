# A short Connect Four player that never loses on 5 by 4 cells, and mostly beats a random X.
format: 1
game: connect-four:columns=5,rows=4
generations: 100000
grammar: {rules: facts, ties: [most lines_through]}
# Without a reward, the search often settles on a strategy that can only draw most games.
fitness: {win_reward: 25, enough_wins: 0.8, size_cost: 0.2}
# Greedy repair finds a proof sooner, but a longer player.
variation: {greedy: 0.1}
stop: {target: never-loses}
