# Optimal first, then the most wins against a random X, up to the ceiling of 866/945.
format: 1
grammar: {contexts: 40, priorities: 30}
fitness: {win_reward: 0.5, size_cost: 0.00002}
stop: {win_probability: 0.9164}
