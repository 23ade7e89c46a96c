"""A player file as real b-threads: instances are entities, and `when` is the query."""

from __future__ import annotations

import re
from functools import partial

from bp import Behaviour, Entity, Event, Program, current_context, sync
from games import Game
from players.model import Player, Term, Thread


def player_program(player: Player) -> Program:
    """Return the player's own b-threads, to be run beside a game's rules."""
    program = Program()
    for index, context in enumerate(player.contexts):
        kind = f"context {index + 1}"
        for cells in context.all_instances(player.game):
            program.entity(f"{index + 1}: {', '.join(map(str, cells))}", kind, cells=cells)
        program.query(kind, partial(_all_hold, context.when) if context.when else None, kind=kind)
        for number, thread in enumerate(context.threads):
            program.bind(kind, _follow, thread, player.game, name=player.thread_name(index, number))
    return program


def readable_name(copy: str) -> str:
    """Return `stop the line (1, 5, 9)` for the live copy that the runtime names by its entity."""
    return re.sub(r"\['\d+: ([\d, ]+)'\]$", r" (\1)", copy)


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
