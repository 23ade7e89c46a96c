# A short Connect Four player that never loses on 5 by 4 cells.
format: 1
game: connect-four:columns=5,rows=4
generations: 100000
grammar: {rules: facts, ties: [most lines_through]}
stop: {target: never-loses}
