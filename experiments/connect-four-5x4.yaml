# A short Connect Four player that never loses on 5 by 4 cells.
format: 1
game: connect-four:columns=5,rows=4
generations: 100000
grammar: {rules: facts, ties: [most lines_through]}
# Size counts for longer than usual, which takes more time and gives shorter players.
fitness: {size_half_life: 5000}
stop: {target: never-loses}
