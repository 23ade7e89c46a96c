# A proven optimal tic-tac-toe player, in a few seconds.
format: 1
game: tic-tac-toe
first: X
