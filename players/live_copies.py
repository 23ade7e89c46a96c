"""The b-threads that a player stands for.

A context's instances are entities, its conditions are a query, and each of its threads is bound to
that query, with one live copy for each match. A copy that answers X's move must be waiting before
its conditions hold, so it tests them itself.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from bp import Behaviour, Constant, Entity, Event, EventSet, Program, current_context, sync
from bp.statements import Sync
from games.arena import MOVES, Action, Arena, Referee, current_position
from games.board.game import Game, Move
from games.board.relations import answering_cells
from games.catalogue import referee_of
from players.conditions import Condition
from players.contexts import Context, Step, Term, Thread

# The runtime names a live copy by its entity: an instance, a game's move, or a cell.
_ENTITY_OF_A_COPY = re.compile(r"""\['\d+: ([\d, ]+)'\]$|\[['"]O:(.*)['"]\]$|\[(\d+)\]$""")


class _Script(Constant):
    """What all the live copies of one thread share."""

    def __init__(
        self, context: Context, thread: Thread, game: Arena, bonuses: Mapping[Event, float]
    ) -> None:
        self.conditions, self.thread, self.game = context.conditions, thread, game
        self._bonuses = bonuses

    def bid(
        self, step: Step, request: list[Event], wait: list[Event] | EventSet, block: list[Event]
    ) -> Sync:
        bonus = self._bonuses.get(request[0], 0) if request else 0
        return sync(request=request, wait_for=wait, block=block, priority=step.priority + bonus)


def program_of(
    game: Arena,
    contexts: Sequence[Context],
    thread_name: Callable[[int, int], str],
    bonuses: Mapping[Event, float],
) -> Program:
    """Return a player's own b-threads. `bonuses` are what its order of ties adds to requests."""
    program, referee = Program(), referee_of(game)
    follow: Callable[[Entity, _Script], Behaviour]
    for index, context in enumerate(contexts):
        kind = f"context {index + 1}"
        if context.instances or context.answers:
            for cells in _instances_on(game, context):
                program.entity(f"{index + 1}: {', '.join(map(str, cells))}", kind, cells=cells)
            is_live = partial(_all_hold, context.when) if context.when else None
            program.query(kind, is_live, kind=kind)
            follow = _follow_answer if context.answers else _follow_instance
        else:
            is_live = partial(_is_met, context.conditions, referee)
            program.query(kind, is_live, kind=referee.move_kind)
            follow = _follow_move
        for number, thread in enumerate(context.threads):
            script = _Script(context, thread, game, bonuses)
            program.bind(kind, follow, script, name=thread_name(index, number))
    return program


def _instances_on(game: Arena, context: Context) -> Sequence[tuple[int, ...]]:
    assert isinstance(game, Game)
    if context.answers is None:
        return context.all_instances(game)
    table = answering_cells(game, context.answers)
    return [(last, cell) for last in table for cell in table[last]]


def readable_name(copy: str) -> str:
    """Return `stop the line (1, 5, 9)` for the live copy that the runtime names by its entity."""
    return _ENTITY_OF_A_COPY.sub(r" (\1\2\3)", copy)


def _follow_instance(instance: Entity, script: _Script) -> Behaviour:
    while True:
        for step in script.thread.steps:
            yield script.bid(step, *[_events(role, instance, script.game) for role in step.roles])
        if not script.thread.repeat:
            return


def _follow_answer(instance: Entity, script: _Script) -> Behaviour:
    """Wait for X's move on the first cell, bid on the second until O has moved, and wait again."""
    last, cell = instance.cells
    answer, step = Move("O", cell), script.thread.steps[-1]
    request, block = ([], [answer.event]) if step.block else ([answer.event], [])
    while True:
        yield sync(wait_for=Move("X", last).event)
        if _is_answer(answer, script.conditions):
            yield script.bid(step, request, MOVES, block)


def _is_answer(move: Move, conditions: tuple[Condition, ...]) -> bool:
    position = current_position()
    if move not in position.moves():
        return False
    return all(condition.holds(position, move) for condition in conditions)


def _follow_move(entity: Entity, script: _Script) -> Behaviour:
    # A step that read the board would have to be worked out again in every position.
    move = referee_of(script.game).offered_move(entity)
    del entity  # Its position is out of date if O moves again, and would make another state.
    while True:  # A move that is right twice in a row is still in the query, so nothing restarts.
        for step in script.thread.steps:
            yield script.bid(step, *[_own_or_theirs(role, move) for role in step.roles])


def _own_or_theirs(terms: tuple[Term, ...], move: Action) -> list[Event]:
    return [(move if kind == "O" else move.swapped()).event for kind, _ in terms]


def _is_met(conditions: tuple[Condition, ...], referee: Referee, entity: Entity) -> bool:
    offer = referee.offer(entity)
    if offer:
        for condition in conditions:
            if not condition.holds(*offer):
                return False
    return bool(offer)


def _events(terms: tuple[Term, ...], instance: Entity, game: Arena) -> list[Event]:
    assert isinstance(game, Game)
    # A pop from above the bottom row is no move at all, so the rules do not know it.
    return [
        Event(kind, instance.cells[slot])
        for kind, slot in terms
        if not kind.startswith("pop") or instance.cells[slot] in game.pop_cells
    ]


def _all_hold(conditions: tuple[Term, ...], instance: Entity) -> bool:
    context = current_context()
    for kind, slot in conditions:
        cell = context[instance.cells[slot]]
        if kind == "playable":
            if not cell.playable:
                return False
        elif (cell.mark or "empty") != kind:
            return False
    return True
