"""The limits of the solver, and a quick estimate of whether a game is within them."""

from __future__ import annotations

from math import comb

from bpfiles import InputError
from games.game import Game

MAX_CELLS = 31
MAX_POSITIONS = 20_000_000
_BOARD_LIMIT = f"{MAX_POSITIONS:,} positions and {MAX_CELLS} cells"


class TooLarge(InputError):
    """A game cannot be solved, so nothing about it can be verified exhaustively."""

    def __init__(self, game: object, limit: str = _BOARD_LIMIT) -> None:
        super().__init__(
            f"{game} is too large to solve: the limit is {limit}. "
            "`bpevo compare` can still play it, by sampling"
        )
        self.game, self.limit = game, limit

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return TooLarge, (str(self.game), self.limit)


def refuse_if_hopeless(game: Game) -> None:
    """Raise `TooLarge` for a game that is not worth starting on."""
    if len(game.cells) > MAX_CELLS or _estimate(game) > 2 * MAX_POSITIONS:
        raise TooLarge(game)


def _estimate(game: Game) -> float:
    """Count the ways to lay out marks, discounted by the chance that a line came earlier."""
    # shapes[n] is the number of ways to choose n taken cells that gravity allows.
    shapes = [1]
    loose = len(game.cells) - sum(map(len, game.stacks))
    for height in [*map(len, game.stacks), *[1] * loose]:
        shapes = [sum(shapes[max(0, n - height) : n + 1]) for n in range(len(shapes) + height)]
    cells, total = len(game.cells), 0.0
    for marks, count in enumerate(shapes[: game.longest + 1]):
        still_open = 1.0
        if game.scoring != "most-lines":
            for line in game.lines:
                chance = comb(max(marks - 1, 0) // 2, len(line)) / comb(cells, len(line))
                still_open *= (1 - chance) ** 2
        # Each pop and the drop that makes up for it bring the same boards back later.
        returns = (game.longest - marks) // 2 + 1 if game.pops else 1
        total += count * comb(marks, marks // 2) * still_open * returns
    return total
