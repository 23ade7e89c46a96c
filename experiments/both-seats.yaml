# One optimal tic-tac-toe player for either side opening, with rules that list cells.
format: 1
first: both
grammar: {contexts: 24}
