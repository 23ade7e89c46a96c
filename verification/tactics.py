"""What a move does, told from the board. Only explanations use this; evolution never does."""

from __future__ import annotations

from typing import Any

from games import Move, Position, Side, State

QUIET = "fill in"


def purpose(position: Any, move: Any) -> str:
    """Return the most telling thing that a move of O's does."""
    if not position.game.cells:
        return _purpose_in_any_game(position.after(move))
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


def _purpose_in_any_game(after: State) -> str:
    if result := after.result():
        return {"O": "win at once", "X": "lose at once"}.get(result, "end in a draw")
    if after.turn == "O":
        return "move again"
    return {"O": "play for a win", "draw": "hold the draw"}.get(
        after.game.solve().value(after), "play on"
    )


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
