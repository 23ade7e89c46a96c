"""A player file as real b-threads: instances are entities, and `when` is the query."""

from __future__ import annotations

import re
from functools import partial

from bp import Behaviour, Entity, Event, Program, current_context, sync
from games import Arena, Game
from players.conditions import Condition
from players.model import Player, Term, Thread


def player_program(player: Player) -> Program:
    """Return the player's own b-threads, to be run beside a game's rules."""
    program = Program()
    for index, context in enumerate(player.contexts):
        kind = f"context {index + 1}"
        if context.instances:
            for cells in context.all_instances(player.game):
                program.entity(f"{index + 1}: {', '.join(map(str, cells))}", kind, cells=cells)
            program.query(
                kind, partial(_all_hold, context.when) if context.when else None, kind=kind
            )
        else:
            program.query(kind, partial(_is_met, context.conditions), kind="move")
        follow = _follow if context.instances else _follow_move
        for number, thread in enumerate(context.threads):
            program.bind(kind, follow, thread, player.game, name=player.thread_name(index, number))
    return program


def readable_name(copy: str) -> str:
    """Return `stop the line (1, 5, 9)` for the live copy that the runtime names by its entity."""
    return re.sub(r"""\['\d+: ([\d, ]+)'\]$|\[['"]O:(.*)['"]\]$""", r" (\1\2)", copy)


def _follow(instance: Entity, thread: Thread, game: Game) -> Behaviour:
    while True:
        for step in thread.steps:
            yield sync(
                request=_events(step.request, instance, game),
                wait_for=_events(step.wait, instance, game),
                block=_events(step.block, instance, game),
                priority=step.priority,
            )
        if not thread.repeat:
            return


def _follow_move(entity: Entity, thread: Thread, game: Arena) -> Behaviour:
    name = entity.move.name
    del entity  # Its position is out of date if O moves again, and would make another state.
    while True:  # A move that is right twice in a row is still in the query, so nothing restarts.
        for step in thread.steps:
            request, wait, block = ([Event(kind, name) for kind, _ in role] for role in step[:3])
            yield sync(request=request, wait_for=wait, block=block, priority=step.priority)


def _is_met(conditions: tuple[Condition, ...], entity: Entity) -> bool:
    return all(condition.holds(entity.position, entity.move) for condition in conditions)


def _events(terms: tuple[Term, ...], instance: Entity, game: Game) -> list[Event]:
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
        if not (cell.playable if kind == "playable" else (cell.mark or "empty") == kind):
            return False
    return True
