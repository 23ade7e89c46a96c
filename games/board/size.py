"""The limits of the solver, and a quick estimate of whether a game is within them."""

from __future__ import annotations

from collections import Counter
from math import comb
from typing import TYPE_CHECKING

from bpfiles import InputError

if TYPE_CHECKING:
    from games.board.game import Game


MAX_CELLS = 31
MAX_POSITIONS = 20_000_000
MAX_COMPILED_CELLS = 56
"""For searching and walking without a solution. The oracle's table uses a word's other bits."""
_BOARD_LIMIT = f"{MAX_POSITIONS:,} positions and {MAX_CELLS} cells"


class TooLarge(InputError):
    """A game has too many positions to list them all."""

    def __init__(self, game: object, limit: str = _BOARD_LIMIT) -> None:
        super().__init__(
            f"{game} is too large to solve: the limit is {limit}. "
            "On a board, `bpevo verify` needs no solution, and `bpevo compare` samples games"
        )
        self.game, self.limit = game, limit

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return TooLarge, (str(self.game), self.limit)


def estimated_positions(game: Game) -> float:
    """Count the ways to lay out marks, discounted by the chance that a line came earlier."""
    # shapes[n] is the number of ways to choose n taken cells that gravity allows.
    shapes = [1]
    loose = len(game.cells) - sum(map(len, game.stacks))
    for height in [*map(len, game.stacks), *[1] * loose]:
        shapes = [sum(shapes[max(0, n - height) : n + 1]) for n in range(len(shapes) + height)]
    cells, total = len(game.cells), 0.0
    lengths = Counter(map(len, game.lines))
    for marks, count in enumerate(shapes[: game.longest + 1]):
        still_open = 1.0
        if game.scoring != "most-lines":
            for length, lines in lengths.items():
                chance = comb(max(marks - 1, 0) // 2, length) / comb(cells, length)
                still_open *= (1 - chance) ** (2 * lines)
        # Each pop and the drop that makes up for it bring the same boards back later.
        returns = (game.longest - marks) // 2 + 1 if game.pops else 1
        total += count * comb(marks, marks // 2) * still_open * returns
    return total
