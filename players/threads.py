"""A player file as real b-threads: instances are entities, and `when` is the query."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from bp import Behaviour, Constant, Entity, Event, Program, current_context, sync
from games import Action, Arena
from players.conditions import Condition
from players.model import Player, Step, Term, Thread
from players.ties import tie_bonuses


class _Script(Constant):
    """What all the live copies of one thread share."""

    def __init__(self, thread: Thread, game: Arena, bonus: Mapping[Event, float]) -> None:
        self.thread, self.game, self._bonus = thread, game, bonus

    def bid(
        self, step: Step, request: list[Event], wait: list[Event], block: list[Event]
    ) -> object:
        bonus = self._bonus.get(request[0], 0) if request else 0
        return sync(request=request, wait_for=wait, block=block, priority=step.priority + bonus)


def player_program(player: Player) -> Program:
    """Return the player's own b-threads, to be run beside a game's rules."""
    program, game = Program(), player.game
    bonus = {move.event: amount for move, amount in tie_bonuses(player.ties, game).items()}
    for index, context in enumerate(player.contexts):
        kind = f"context {index + 1}"
        if context.instances:
            for cells in context.all_instances(game):
                program.entity(f"{index + 1}: {', '.join(map(str, cells))}", kind, cells=cells)
            program.query(
                kind, partial(_all_hold, context.when) if context.when else None, kind=kind
            )
        else:
            program.query(kind, partial(_is_met, context.conditions, game), kind=game.move_kind)
        follow = _follow if context.instances else _follow_move
        for number, thread in enumerate(context.threads):
            script = _Script(thread, game, bonus)
            program.bind(kind, follow, script, name=player.thread_name(index, number))
    return program


def readable_name(copy: str) -> str:
    """Return `stop the line (1, 5, 9)` for the live copy that the runtime names by its entity."""
    return re.sub(r"""\['\d+: ([\d, ]+)'\]$|\[['"]O:(.*)['"]\]$|\[(\d+)\]$""", r" (\1\2\3)", copy)


def _follow(instance: Entity, script: _Script) -> Behaviour:
    while True:
        for step in script.thread.steps:
            yield script.bid(step, *[_events(role, instance, script.game) for role in step[:3]])
        if not script.thread.repeat:
            return


def _follow_move(entity: Entity, script: _Script) -> Behaviour:
    # A step that read the board would have to be worked out again in every position.
    move = script.game.offered_move(entity)
    del entity  # Its position is out of date if O moves again, and would make another state.
    while True:  # A move that is right twice in a row is still in the query, so nothing restarts.
        for step in script.thread.steps:
            yield script.bid(step, *[_own_or_theirs(role, move) for role in step[:3]])


def _own_or_theirs(terms: tuple[Term, ...], move: Action) -> list[Event]:
    return [(move if kind == "O" else move.swapped()).event for kind, _ in terms]


def _is_met(conditions: tuple[Condition, ...], game: Arena, entity: Entity) -> bool:
    if offer := game.offer(entity):
        for condition in conditions:
            if not condition.holds(*offer):
                return False
    return bool(offer)


def _events(terms: tuple[Term, ...], instance: Entity, game: Any) -> list[Event]:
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
