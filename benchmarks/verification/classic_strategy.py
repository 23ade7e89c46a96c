"""The cells of the `classic` strategy, for the two programs that play it as plain generators."""

from games import load_game
from players import Player, load_player

CELLS = load_game("tic-tac-toe").cells
LINES = load_game("tic-tac-toe").lines

_classic = load_player("classic")
assert isinstance(_classic, Player)
FORKS = [
    (cells[:2], cells[2:])
    for context in _classic.contexts[4:]
    for cells in context.all_instances(_classic.game)
]
"""Two cells of X's, and the cells that answer them."""
PREFERENCES = [((5,), 35), ((1, 3, 7, 9), 20), ((2, 4, 6, 8), 10)]
