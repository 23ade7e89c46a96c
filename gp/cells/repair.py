"""Repair from a counterexample: a new rule for one position in which the parent errs.

The rule reacts to a few marks of that position, drawn at random, and requests a move that the
solver calls right. It is told nothing about lines, threats or forks.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from games import Move, Position
from gp.cells.grammar import Builder, edited, slot_names, with_contexts
from gp.variation import Child, added, below, pick, replaced
from players import Context, Player, Step, Term, Thread

EMPTY_CHANCE = 0.15
"""That an empty cell is among those which a rule may react to. A marked one always is."""
CELL_COUNTS = (1, 2, 2, 2, 3, 3, 4)
"""How many cells a rule reacts to is drawn from these."""


class Fault(NamedTuple):
    """A position in which a player can go wrong."""

    position: Position
    right_moves: list[Move]
    priority: float
    """That of the wrong request; minus infinity for a stall."""


def repair(player: Player, fault: Fault, builder: Builder) -> Child[Player]:
    """Return the player with a context, or an instance of a like one, that answers the fault."""
    random, grammar = builder.random, builder.grammar
    rule = _rule(fault, builder)
    alike = [n for n, context in enumerate(player.contexts) if _can_take(context, rule, fault)]
    if alike and (len(player.contexts) >= grammar.contexts or builder.chance(0.6)):
        index = pick(alike, random)
        host = player.contexts[index]
        instances = added(host.instances, rule.instances[0], grammar.instances, random)
        contexts = replaced(player.contexts, index, edited(host, instances=instances))
        return Child(with_contexts(player, contexts), "repair_with_instance")
    contexts = added(player.contexts, rule, grammar.contexts, random)
    return Child(with_contexts(player, contexts), "repair_with_context")


def _rule(fault: Fault, builder: Builder) -> Context:
    """Return a context that requests a right move where a few of the position's marks stand."""
    random, grammar, position = builder.random, builder.grammar, fault.position
    move = pick(fault.right_moves, random)
    stalled = fault.priority == -math.inf
    seen = [
        (position.mark(cell) or "empty", cell)
        for cell in position.game.cells
        if cell != move.cell
        and (position.mark(cell) or (grammar.conditions and builder.chance(EMPTY_CHANCE)))
    ]
    most = min(len(seen), grammar.slots - 1, 4 if grammar.conditions else grammar.waits)
    count = 0 if stalled and builder.chance(0.6) else min(most, pick(CELL_COUNTS, random))
    features = sorted(random.sample(seen, count))
    terms = tuple([Term(kind, slot) for slot, (kind, _) in enumerate(features)])
    floor = 0 if stalled else min(max(int(fault.priority), 0), grammar.priorities - 1)
    headroom = grammar.priorities - floor
    priority = floor + 1 + below(min(headroom, 3) if builder.chance(0.6) else headroom, random)
    request = Step(request=(Term("pop_O" if move.pop else "O", count),), priority=priority)
    if grammar.conditions:
        when, waits = terms, []
    else:
        when, waits = (), waits_for(terms, builder)
    return Context(
        slot_names(count + 1),
        ((*[cell for _, cell in features], move.cell),),
        (Thread((*waits, request), repeat=grammar.repeats and position.game.pops),),
        when,
        grammar.symmetry,
    )


def waits_for(marks: tuple[Term, ...], builder: Builder) -> list[Step]:
    """Return a wait for any of the marks, once for each, which sees them in any order."""
    return [Step(wait=marks[: builder.grammar.events])] * len(marks)


def _can_take(host: Context, rule: Context, fault: Fault) -> bool:
    """Return whether a context would answer the fault if it had the rule's instance."""
    if len(host.slots) != len(rule.slots) or host.when != rule.when:
        return False
    wanted = rule.threads[0].steps
    return any(
        thread.steps[:-1] == wanted[:-1]
        and thread.steps[-1].request == wanted[-1].request
        and thread.steps[-1].priority > fault.priority
        for thread in host.threads
    )
