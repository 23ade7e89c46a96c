# An optimal player of misere tic-tac-toe, where completing a line loses.
format: 1
game: misere-tic-tac-toe
grammar: {contexts: 24}
