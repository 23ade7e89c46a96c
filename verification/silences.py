"""Why a rule has nothing to say on one of O's turns."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

from games import SIDES, State
from players import AnyPlayer, Condition, Context, rule_names, strongest_first
from verification.lines import Silence, Turn
from verification.move_graphs import faults_as_input_errors, open_move_graph

_EVENTS_NAMED = 4


def with_silences(player: AnyPlayer, turns: Sequence[Turn]) -> list[Turn]:
    """Return a line in which O's turns list each rule that bids for no legal move."""
    if not turns:
        return []
    names, rules, found = rule_names(player), player.rules, []
    order = strongest_first(rules) or range(len(names))
    opened = open_move_graph(player, turns[0].position.turn, audited=False)
    with faults_as_input_errors(player), contextlib.closing(opened):
        move_graph: Any = opened
        node = move_graph.start
        for previous, turn in zip([None, *turns], turns, strict=False):
            if previous:
                node = move_graph.after(node, previous.move)
            bids: dict[int, list[Any]] = {rule: [] for rule in order if turn.bids}
            for rule, bid in move_graph.bids_by_rule(node) if turn.bids else ():
                bids[rule].append(bid)
            silent = [
                Silence(rule, names[rule], reason)
                for rule, own in bids.items()
                if (reason := _reason(turn.position, own, rules[rule][0] if rules else None))
            ]
            found.append(turn._replace(silent=tuple(silent)))
    return found


def _reason(position: Any, bids: list[Any], context: Context | None) -> str | None:
    legal = [move.event for move in position.moves()]
    if any(event in bid.request or event in bid.block for bid in bids for event in legal):
        return None
    if not bids:
        return _why_no_copy(position, context) if context else "it has finished, or is not live"
    game, reasons = position.game, []
    if wanted := [position.move_of(event) for bid in bids for event in bid.request]:
        if game.cells and all(not move.pop and position.mark(move.cell) for move in wanted):
            reasons.append("its cells are taken")
        else:
            reasons.append(f"{_some(wanted)} cannot be played now")
    events = [event for side in SIDES for event in game.events(side)]
    waiting = [bid for bid in bids if not bid.request]
    awaited = [position.move_of(e) for e in events if any(e in bid.wait_for for bid in waiting)]
    if game.cells and not game.pops:
        awaited = [move for move in awaited if not position.mark(move.cell)]
    if awaited:
        reasons.append(f"still waiting for {_some(awaited)}")
    return "; ".join(reasons) or "it waits for, or blocks, only what cannot happen now"


def _why_no_copy(position: Any, context: Context) -> str:
    if not context.instances:
        unmet = _unmet(position, context.conditions)
        return f"no legal move meets {' and '.join(map(str, unmet))}{' at once' * (len(unmet) > 1)}"

    def holds(kind: str, cell: int) -> bool:
        is_met = (position.mark(cell) or "empty") == kind
        return bool(position.playable(cell)) if kind == "playable" else is_met

    for cells in context.all_instances(position.game):
        if all(holds(kind, cells[slot]) for kind, slot in context.when):
            return "it has finished"
    return f"no instance meets {' and '.join(map(context.spell, context.when))}"


def _unmet(position: State, conditions: Sequence[Condition]) -> list[Condition]:
    """Return conditions that no move meets together, none of which can be left out."""

    def can_be_met(some: Sequence[Condition]) -> bool:
        return any(all(c.holds(position, move) for c in some) for move in position.moves())

    if alone := [condition for condition in conditions if not can_be_met([condition])]:
        return alone[:1]
    needed = list(conditions)
    for index in reversed(range(len(needed))):
        if not can_be_met(fewer := needed[:index] + needed[index + 1 :]):
            needed = fewer
    return needed


def _some(moves: list[Any]) -> str:
    names = list(dict.fromkeys(map(str, moves)))
    more = f" or {len(names) - _EVENTS_NAMED} more" if len(names) > _EVENTS_NAMED else ""
    return (", " if more else " or ").join(names[:_EVENTS_NAMED]) + more
