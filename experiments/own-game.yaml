# A proven optimal player of the game in Python, or of OpenSpiel, that --game names.
format: 1
population: 60
restart_after: 0
grammar: {contexts: 1000}
fitness: {size_cost: 0.004}
variation: {repair: 0.6}
