"""A board's rules in a sentence."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bpfiles import counted

if TYPE_CHECKING:
    from games.game import Game


def board_in_words(game: Game) -> str:
    """Say how the sides move, and how the game ends."""
    return f"X and O take turns to {_move(game)}; {_ending(game)}."


def _move(game: Game) -> str:
    cells = len(game.cells)
    board = f"a board of {counted(cells, 'cell')}"
    if not game.definition:
        board = f"a board of {len(game.layout[0])} by {len(game.layout)} cells"
    if not game.below and not game.pops:
        return f"mark a free cell on {board}"
    if sum(map(len, game.stacks)) < cells:
        return f"mark a free cell on {board}, where a stack of cells fills from the bottom"
    popping = ", or to pop one of their own from the bottom row" if game.pops else ""
    return f"drop a disc into a column of {board}{popping}"


def _ending(game: Game) -> str:
    length = len(game.lines[0])
    line, lines = f"{length} in a row, across, down or diagonally,", f"lines of {length}"
    if game.definition:
        line = f"all the cells of one of its {len(game.lines):,} lines"
        line, lines = line if len(game.lines) > 1 else "all the cells of its line", "lines"
    if game.scoring == "most-lines":
        return f"when it is full, the side with more complete {lines} wins, or else it is a draw"
    first = f"the first to have {line} {'loses' if game.scoring == 'misere' else 'wins'}"
    if not game.pops:
        return f"{first}, and otherwise a full board is a draw"
    fate = "wins" if game.popper_wins_double else "loses"
    return (
        f"{first}, a pop that completes lines of both sides {fate}, and it is a draw "
        f"after {counted(game.longest, 'move')} or when no move is left"
    )
