"""Repair from a counterexample: a new rule for one position in which the parent errs.

The rule reacts to a few marks of that position, drawn at random, and requests a move that the
solver calls right. It is told nothing about lines, threats or forks.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from games.board.game import Move, Position
from gp.cells.grammar import Builder, edited, slot_names, with_contexts
from gp.variation import Child, added, below, pick, replaced
from players.contexts import Context, Step, Term, Thread
from players.player import Player

EMPTY_CHANCE = 0.15
"""That an empty cell is among those which a rule may react to. A marked one always is."""
CELL_COUNTS = (1, 2, 2, 2, 3, 3, 4)
"""How many cells a rule reacts to is drawn from these."""
_JOIN = 0.6
"""The chance that a context of the same form takes the rule as an instance, if there is one."""
_UNCONDITIONAL = 0.6
"""The chance that the answer to a stall reacts to nothing."""
_JUST_ABOVE = 0.6
"""The chance that a rule's priority is at most three above the wrong request's."""


class Fault(NamedTuple):
    """A position in which a player can go wrong."""

    position: Position
    right_moves: list[Move]
    priority: float
    """That of the wrong request; minus infinity for a stall."""

    @property
    def is_stall(self) -> bool:
        """Whether the player requests no move at all."""
        return self.priority == -math.inf


def repair(player: Player, fault: Fault, builder: Builder) -> Child[Player]:
    """Return the player with a context, or an instance of a like one, that answers the fault."""
    random, grammar = builder.random, builder.grammar
    rule = _rule(fault, builder)
    alike = [n for n, context in enumerate(player.contexts) if _can_take(context, rule, fault)]
    if alike and (len(player.contexts) >= grammar.contexts or builder.chance(_JOIN)):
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
    seen = _cells_to_react_to(fault, move, builder)
    terms = tuple([Term(kind, slot) for slot, (kind, _) in enumerate(seen)])
    count, priority = len(seen), _priority_above(fault, builder)
    request = Step(request=(Term("pop_O" if move.pop else "O", count),), priority=priority)
    if grammar.conditions:
        when, waits = terms, []
    else:
        when, waits = (), waits_for(terms, builder)
    return Context(
        slot_names(count + 1),
        ((*[cell for _, cell in seen], move.cell),),
        (Thread((*waits, request), repeat=grammar.repeats and position.game.pops),),
        when,
        grammar.symmetry,
    )


def _cells_to_react_to(fault: Fault, move: Move, builder: Builder) -> list[tuple[str, int]]:
    """Draw a few of the position's other cells, each with what stands in it."""
    grammar, position = builder.grammar, fault.position
    options: list[tuple[str, int]] = []
    for cell in position.game.cells:
        if cell == move.cell:
            continue
        if mark := position.mark(cell):
            options.append((mark, cell))
        elif grammar.conditions and builder.chance(EMPTY_CHANCE):
            options.append(("empty", cell))
    if fault.is_stall and builder.chance(_UNCONDITIONAL):
        return []
    count = min(pick(CELL_COUNTS, builder.random), len(options), grammar.slots - 1)
    if not grammar.conditions:
        count = min(count, grammar.waits)
    return sorted(builder.random.sample(options, count))


def _priority_above(fault: Fault, builder: Builder) -> int:
    """Draw a priority that outbids the wrong request, as far as the grammar has one."""
    highest = builder.grammar.priorities
    floor = 0 if fault.is_stall else min(max(int(fault.priority), 0), highest - 1)
    headroom = highest - floor
    if builder.chance(_JUST_ABOVE):
        headroom = min(headroom, 3)
    return floor + 1 + below(headroom, builder.random)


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
