"""The rules of a game in Python as b-threads.

Beside `"board"`, the context holds one entity of kind `turn`, and on O's turn one of kind `move`
for each legal move (`move`, `position`). The rules only ever block moves.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from bp import Behaviour, Context, Entity, Event, Program, named, sync
from games.arena import MOVES, RESULTS, Side

_ENDINGS = {result: event for event, result in RESULTS.items()}


def rules(start: Any) -> Program:
    """Return a new program that referees a game from a position."""
    program = Program()
    program.entity("board", "board", position=start)
    for id, kind, attributes in _entities(start):
        program.entity(id, kind, **attributes)
    program.effect(named("X", "O"), make_move)
    program.end_on(list(RESULTS))
    program.query("the turn", kind="turn")
    program.bind("the turn", allow_legal_moves, name="allow legal moves")
    return program


def add_free_player(program: Program, side: Side) -> None:
    """Add a side that requests each of its legal moves."""
    program.bind("the turn", play_anything, side, name=f"{side} plays anything")


def make_move(context: Context, event: Event) -> None:
    before = context["board"].position
    after = before.after(before.move_of(event))
    context.update("board", position=after)
    for id, _, _ in _entities(before):
        context.remove(id)
    for id, kind, attributes in _entities(after):
        context.add(id, kind, **attributes)


def allow_legal_moves(turn: Entity) -> Behaviour:
    if result := turn.position.result():
        yield sync(request=_ENDINGS[result], block=MOVES)
    else:
        yield sync(block=MOVES & ~(named() | [move.event for move in turn.position.moves()]))


def play_anything(turn: Entity, side: Side) -> Behaviour:
    yield sync(request=[move.event for move in turn.position.moves() if move.side == side])


def _entities(position: Any) -> Iterator[tuple[str, str, dict[str, Any]]]:
    # The id is the position's, so that each turn gets new live copies.
    yield f"turn {position.number}", "turn", {"position": position}
    for move in position.moves() if position.turn == "O" else ():
        yield str(move), "move", {"move": move, "position": position}
