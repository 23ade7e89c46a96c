"""A board's rules as b-threads.

The context holds one entity for each cell (`mark`, `playable`), one for each line (`cells`),
and `"board"` (`position`). The rules only ever block moves, so no priority can override them.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

from bp import Behaviour, Constant, Context, Entity, Event, Program, current_context, sync
from bp.values import plain
from games.arena import DRAW, MOVES, RESULTS, SIDES, Side, current_position, other
from games.board.game import Game, Move, Position


@dataclass(frozen=True)
class BoardReferee(Constant):
    """The `Referee` of a board. The entity of a cell stands for O's move there."""

    game: Game

    move_kind = "cell"
    entity_kinds = ("board", "cell", "line")

    def rules(self, first: Side = "X") -> Program:
        """Return a new program with the rules and no players."""
        return _rules(self.game, first)

    def add_free_player(self, program: Program, side: Side) -> None:
        """Add a side that requests all its moves. The rules block the illegal ones."""
        program.add(play_anything, self.events(side), name=f"{side} plays anything")

    def offer(self, entity: Entity) -> tuple[Position, Move] | None:
        """Return the position and O's move on a cell, if there is one. A taken cell is popped."""
        can_pop = entity.mark == "O" and entity.id in self.game.pop_cells
        if not can_pop and not entity.playable:
            return None
        # The board is read last, so that a change to it concerns only the cells that can be played.
        position: Position = current_context()["board"].position
        if position.turn != "O":
            return None
        return position, Move("O", entity.id, can_pop)

    def offered_move(self, entity: Entity) -> Move:
        """Return the move of a cell that has an `offer`."""
        return Move("O", entity.id, pop=entity.mark == "O")

    def events(self, side: Side) -> tuple[Event, ...]:
        """Return every move that a side could ever make."""
        return self.game.events(side)

    def is_move(self, event: Event) -> bool:
        """Return whether either side could ever make this move."""
        return event in self._all_events and type(plain(event.data)) is int

    @cached_property
    def _all_events(self) -> frozenset[Event]:
        return frozenset(self.events("X") + self.events("O"))


def _rules(game: Game, first: Side) -> Program:
    program = Program()
    start = Position(game, first)
    program.entity("board", "board", position=start)
    for cell in game.cells:
        program.entity(cell, "cell", mark=None, playable=start.playable(cell))
    for line in game.lines:
        program.entity(f"line {'-'.join(map(str, line))}", "line", cells=line)
    program.effect(MOVES, make_move)
    program.end_on(list(RESULTS))

    program.add(take_turns, game.events(first), game.events(other(first)), name="take turns")
    program.query("playable cells", _is_playable, kind="cell")
    program.query("closed cells", _is_closed, kind="cell")
    program.bind("closed cells", keep_off, name="keep off")
    program.query("no more moves", _has_no_moves, kind="board")
    for side in SIDES:
        program.query(f"lines of {side}", partial(_is_complete, side), kind="line")
        if game.scoring != "most-lines":
            program.bind(f"lines of {side}", end_with_line, game, side, name=f"line of {side}")
        if game.pops:
            program.query(f"closed to pop_{side}", partial(_cannot_pop, game, side), kind="cell")
            program.bind(f"closed to pop_{side}", pop_own_only, side, name=f"no pop_{side}")
    if game.scoring == "most-lines":
        program.bind("no more moves", count_lines, name="count the lines")
    else:
        program.bind("no more moves", declare_draw, name="declare a draw")
    return program


def play_anything(events: tuple[Event, ...]) -> Behaviour:
    """A free player: always request all of a side's moves."""
    while True:
        yield sync(request=events)


def make_move(context: Context, event: Event) -> None:
    """The effect of a move: bring the board and the cells that it touches up to date."""
    move = Move.of(event)
    position = context["board"].position.after(move)
    context.update("board", position=position)
    stacks = [stack for stack in position.game.stacks if move.cell in stack]
    for cell in stacks[0] if stacks else [move.cell]:
        mark, playable = position.mark(cell), position.playable(cell)
        if (context[cell].mark, context[cell].playable) != (mark, playable):
            context.update(cell, mark=mark, playable=playable)


def take_turns(opener: tuple[Event, ...], second: tuple[Event, ...]) -> Behaviour:
    """Block each side's moves while it is the other's turn."""
    while True:
        yield sync(wait_for=opener, block=second)
        yield sync(wait_for=second, block=opener)


def keep_off(cell: Entity) -> Behaviour:
    """Block marking a cell that is taken, or has no support."""
    moves = [Move(side, cell.id).event for side in SIDES]
    del cell  # Who took the cell makes no difference here, so it should not make another state.
    yield sync(block=moves)


def pop_own_only(cell: Entity, side: Side) -> Behaviour:
    """Block a side from popping a cell that does not hold its disc."""
    move = Move(side, cell.id, pop=True).event
    del cell
    yield sync(block=move)


def end_with_line(line: Entity, game: Game, side: Side) -> Behaviour:
    """End the game, since a side has completed a line."""
    winner = other(side) if game.scoring == "misere" else side
    # Only a pop can complete lines for both sides, and then the priority decides.
    moved_last = current_position().turn != side
    yield sync(
        request=Event(f"{winner} wins"),
        block=MOVES | DRAW,
        priority=1 if moved_last == game.popper_wins_double else 0,
    )


def declare_draw(board: Entity) -> Behaviour:
    """End the game in a draw, since no move is left."""
    del board
    yield sync(request=DRAW, block=MOVES)


def count_lines(board: Entity) -> Behaviour:
    """End the game in favour of the side with more lines."""
    del board
    crosses, noughts = (len(current_context().query(f"lines of {side}")) for side in SIDES)
    winner = "X" if crosses > noughts else "O"
    yield sync(request=DRAW if crosses == noughts else Event(f"{winner} wins"), block=MOVES)


def _is_playable(cell: Entity) -> bool:
    return bool(cell.playable)


def _is_closed(cell: Entity) -> bool:
    return not cell.playable


def _cannot_pop(game: Game, side: Side, cell: Entity) -> bool:
    return cell.id in game.pop_cells and cell.mark != side


def _is_complete(side: Side, line: Entity) -> bool:
    context = current_context()
    return all(context[cell].mark == side for cell in line.cells)


def _has_no_moves(board: Entity) -> bool:
    position = board.position
    return position.plies >= position.game.longest or not position.open_moves()
