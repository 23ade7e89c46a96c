"""What a move does, told from the board. Only explanations use this; evolution never does."""

from __future__ import annotations

from games import Move, Position
from games.game import Side

QUIET = "fill in"


def purpose(position: Position, move: Move) -> str:
    """Return the most telling thing that a move of O's does."""
    after, scoring = position.after(move), position.game.scoring
    if after.lines("O") > position.lines("O"):
        return "complete a line"
    if position.plies < 2:
        return "open"
    if scoring == "misere":
        return "keep off a line" if _completing(position, "O") else QUIET
    if _completing(position, "X") - _completing(after, "X"):
        return "block a line"
    threats = _completing(after, "O")
    if len(threats) > 1:
        return "make a fork"
    # X must answer a threat, so only a fork on that very cell would still work.
    if _forks(position) and not (_forks(after) & threats if threats else _forks(after)):
        return "prevent a fork"
    return "threaten a line" if threats else "pop a disc" if move.pop else QUIET


def _completing(position: Position, side: Side) -> set[int]:
    """Return the playable cells that would complete one of a side's lines."""
    marks = position.marks(side)
    gaps = [line & ~marks for line in position.game.line_masks]
    cells = {gap.bit_length() for gap in gaps if gap.bit_count() == 1}
    return set(filter(position.playable, cells))


def _forks(position: Position) -> set[int]:
    """Return the cells on which X would threaten two lines at once."""
    playable = filter(position.playable, position.game.cells)
    return {c for c in playable if len(_completing(position.after(Move("X", c)), "X")) > 1}
