# A Connect Four player that always wins on 6 by 4 cells, although X opens.
format: 1
game: connect-four:columns=6,rows=4
generations: 100000
grammar: {rules: facts, ties: [most lines_through]}
stop: {target: always-wins}
