"""The rules of a game in Python as b-threads.

Beside `"board"`, the context holds one entity of kind `turn`, and on O's turn one of kind `move`
for each legal move (`move`, `position`). The rules only ever block moves.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from bp import Behaviour, Constant, Context, Entity, Event, Program, named, sync
from games.arena import MOVES, RESULTS, Side
from games.coded.answers import NamedMove
from games.coded.game import CodedGame, CodedPosition

_ENDINGS = {result: event for event, result in RESULTS.items()}


@dataclass(frozen=True)
class CodedReferee(Constant):
    """The `Referee` of a game in Python."""

    game: CodedGame

    move_kind = "move"
    entity_kinds = ("board", "turn", "move")

    def rules(self, first: Side = "X") -> Program:
        """Return a new program with the rules and no players."""
        start = self.game.start(first)
        program = Program()
        program.entity("board", "board", position=start)
        for id, kind, attributes in _entities(start):
            program.entity(id, kind, **attributes)
        program.effect(named("X", "O"), make_move)
        program.end_on(list(RESULTS))
        program.query("the turn", kind="turn")
        program.bind("the turn", allow_legal_moves, name="allow legal moves")
        return program

    def add_free_player(self, program: Program, side: Side) -> None:
        """Add a side that requests each of its legal moves."""
        program.bind("the turn", play_anything, side, name=f"{side} plays anything")

    def offer(self, entity: Entity) -> tuple[CodedPosition, NamedMove]:
        """Return the position and the move of an entity, which is there only while it is legal."""
        return entity.position, entity.move

    def offered_move(self, entity: Entity) -> NamedMove:
        """Return the move of an entity."""
        return self.offer(entity)[1]

    def events(self, side: Side) -> tuple[Event, ...]:
        """Return a side's event for each move that has been met: all, once the game is solved."""
        names = {move.name for record in self.game.known for move in record.moves}
        return tuple(Event(side, name) for name in sorted(names))

    def is_move(self, event: Event) -> bool:
        """Return whether an event has the form of a move: a side, and a name."""
        return event.name in ("X", "O") and isinstance(event.data, str)


def make_move(context: Context, event: Event) -> None:
    """The effect of a move: replace the entities of one position by those of the next."""
    before = context["board"].position
    after = before.after(before.move_of(event))
    context.update("board", position=after)
    for id, _, _ in _entities(before):
        context.remove(id)
    for id, kind, attributes in _entities(after):
        context.add(id, kind, **attributes)


def allow_legal_moves(turn: Entity) -> Behaviour:
    """Block all other moves, and end a game that is over."""
    if result := turn.position.result():
        yield sync(request=_ENDINGS[result], block=MOVES)
    else:
        yield sync(block=MOVES & ~(named() | [move.event for move in turn.position.moves()]))


def play_anything(turn: Entity, side: Side) -> Behaviour:
    """A free player: request all the legal moves, if it is this side's turn."""
    moves = [move.event for move in turn.position.moves() if move.side == side]
    while True:  # After a move that changes nothing, the turn and this live copy are still there.
        yield sync(request=moves)


def _entities(position: CodedPosition) -> Iterator[tuple[str, str, dict[str, object]]]:
    """Yield the id, kind and attributes of each entity that a position has beside the board."""
    # The id is the position's, so that each turn gets new live copies.
    yield f"turn {position.number}", "turn", {"position": position}
    if position.turn == "O":
        for move in position.moves():
            yield str(move), "move", {"move": move, "position": position}
