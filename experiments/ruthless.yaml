# An optimal tic-tac-toe player that also beats a random X as often as can be: 866 in 945.
format: 1
grammar: {contexts: 40, priorities: 30}
fitness: {win_reward: 0.5, size_cost: 0.00002}
stop: {win_probability: 0.9164}
