# An optimal player of cumulative tic-tac-toe that also wins games.
format: 1
game: cumulative-tic-tac-toe
grammar: {contexts: 40, priorities: 30}
fitness: {win_reward: 0.5, size_cost: 0.00002}
stop: {win_probability: 0.4}
