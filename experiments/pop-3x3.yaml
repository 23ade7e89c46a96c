# An optimal player of three in a row with pops, on 3 by 3 cells.
format: 1
game: connect-four-pop:columns=3,rows=3,connect=3
grammar: {contexts: 40, repeats: true}
