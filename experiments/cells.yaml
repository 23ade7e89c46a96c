# An optimal tic-tac-toe player whose rules list cells. The search is not given the lines.
format: 1
game: tic-tac-toe
first: X
