# Self-play on cumulative tic-tac-toe from the triplet-coverage start of Li and Zhu (2026).
format: 1
game: cumulative-tic-tac-toe
first: both
method: td-self-play
start: tcd
learning_rate: 0.5
exploration: 0.05
stop: stable
