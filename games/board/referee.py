"""A board's rules as b-threads.

The context holds one entity for each cell (`mark`, `playable`), one for each line (`cells`),
and `"board"` (`position`). The rules only ever block moves, so no priority can override them.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from bp import Behaviour, Context, Entity, Event, Program, current_context, sync
from games.arena import DRAW, MOVES, RESULTS, SIDES, Side, other
from games.board.move import Move
from games.board.position import Position

if TYPE_CHECKING:
    from games.board.game import Game


def board_rules(game: Game, first: Side) -> Program:
    """Return a new program with the rules and no players."""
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


def current_position() -> Any:
    """Return the position, from inside a b-thread that runs beside any game's rules."""
    return current_context()["board"].position


def play_anything(events: tuple[Event, ...]) -> Behaviour:
    """A free player: always request all of a side's moves."""
    while True:
        yield sync(request=events)


def make_move(context: Context, event: Event) -> None:
    move = Move.of(event)
    position = context["board"].position.after(move)
    context.update("board", position=position)
    for cell in next((s for s in position.game.stacks if move.cell in s), (move.cell,)):
        mark, playable = position.mark(cell), position.playable(cell)
        if (context[cell].mark, context[cell].playable) != (mark, playable):
            context.update(cell, mark=mark, playable=playable)


def take_turns(opener: tuple[Event, ...], second: tuple[Event, ...]) -> Behaviour:
    while True:
        yield sync(wait_for=opener, block=second)
        yield sync(wait_for=second, block=opener)


def keep_off(cell: Entity) -> Behaviour:
    moves = [Move(side, cell.id).event for side in SIDES]
    del cell  # Who took the cell makes no difference here, so it should not make another state.
    yield sync(block=moves)


def pop_own_only(cell: Entity, side: Side) -> Behaviour:
    move = Move(side, cell.id, pop=True).event
    del cell
    yield sync(block=move)


def end_with_line(line: Entity, game: Game, side: Side) -> Behaviour:
    winner = other(side) if game.scoring == "misere" else side
    # Only a pop can complete lines for both sides, and then the priority decides.
    moved_last = current_position().turn != side
    yield sync(
        request=Event(f"{winner} wins"),
        block=MOVES | DRAW,
        priority=int(moved_last == game.popper_wins_double),
    )


def declare_draw(board: Entity) -> Behaviour:
    del board
    yield sync(request=DRAW, block=MOVES)


def count_lines(board: Entity) -> Behaviour:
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
