# An optimal player of Connect Four on 4 by 4 cells, with rules that list cells.
format: 1
game: connect-four:columns=4,rows=4
restart_after: 150
grammar: {contexts: 40}
