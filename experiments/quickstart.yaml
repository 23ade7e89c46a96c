# A proven optimal tic-tac-toe player, in a few rules about open lines.
format: 1
game: tic-tac-toe
first: X
generations: 20000
grammar: {rules: facts}
