"""Which labels go on which cells of a small board, for the terminal and the report alike."""

from __future__ import annotations

from typing import Any, NamedTuple

from games import Game
from players import Context, Thread, without_unused_slots
from verification import Mistake


class Diagram(NamedTuple):
    """A board with a label on some cells. A label that starts with X or O is that side's mark."""

    game: Game
    labels: dict[int, str]
    highlighted: list[int]
    title: str = ""
    text: str | None = None
    """What stands in the place of a board, for a game without cells."""


def of_position(position: Any, last: Any = None, title: str = "") -> Diagram:
    """Return a position's marks, with the cell of the last move highlighted."""
    if not position.game.cells:
        return Diagram(position.game, {}, [], title, str(position))
    marks = {cell: str(mark) for cell in position.game.cells if (mark := position.mark(cell))}
    return Diagram(position.game, marks, [last.cell] if last else [], title)


def of_rule(game: Game, context: Context, thread: Thread) -> Diagram | None:
    """Return a rule's first instance: its slots, the marks it needs, and the cells it requests."""
    if not context.instances:
        return None  # Many positions meet conditions on facts, and no one of them is the rule.
    context, thread = without_unused_slots(context, thread)
    cells = context.instances[0]
    requested = [cells[slot] for step in thread.steps for _, slot in step.request]
    awaited = [
        term for step in thread.steps for term in step.wait if cells[term.slot] not in requested
    ]
    sides: dict[int, set[str]] = {}
    for kind, slot in (*context.when, *awaited):
        sides.setdefault(cells[slot], set()).update({kind} & {"X", "O"})
    labels: dict[int, str] = {}
    for cell, slot_name in zip(cells, context.slots, strict=True):
        side = min(sides[cell]) if len(sides.get(cell, ())) == 1 else ""
        labels.setdefault(cell, side + slot_name[:2].lower())
    return Diagram(game, labels, requested)


def of_mistake(mistake: Mistake) -> list[Diagram]:
    """Return one board for each move of a counterexample."""
    frames = [of_position(position, move, str(move)) for move, position in mistake.boards]
    if move := mistake.move:
        title = f"{move} ?" if mistake.position.turn == "O" else f"{move} !"
        return [*frames, of_position(mistake.position.after(move), move, title)]
    return [*frames, of_position(mistake.position, None, "stall")]
