"""How rules are listed for a reader: the strongest first, and without slots that they never use."""

from __future__ import annotations

import math
from dataclasses import replace

from players.model import Context, Step, Term, Thread


def strength(thread: Thread) -> float:
    """Return its highest priority. A block overrules every request, and a wait alone none."""
    priorities = [step.priority for step in thread.steps if step.request]
    blocks = any(step.block for step in thread.steps)
    return max(priorities, default=math.inf if blocks else -math.inf)


def strongest_first(rules: tuple[tuple[Context, Thread], ...]) -> list[int]:
    """Return the indices of a player's rules. Those of equal strength keep their order."""
    return sorted(range(len(rules)), key=lambda index: -strength(rules[index][1]))


def without_unused_slots(context: Context, thread: Thread) -> tuple[Context, Thread]:
    """Return the same rule, over only the slots that its conditions and steps name."""
    named = [*context.when, *(term for step in thread.steps for role in step[:3] for term in role)]
    used = sorted({term.slot for term in named})

    def renumbered(terms: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(Term(kind, used.index(slot)) for kind, slot in terms)

    steps = [
        Step(renumbered(s.request), renumbered(s.wait), renumbered(s.block), s.priority)
        for s in thread.steps
    ]
    thread = thread._replace(steps=tuple(steps))
    instances = dict.fromkeys(tuple(cells[slot] for slot in used) for cells in context.instances)
    return replace(
        context,
        slots=tuple(context.slots[slot] for slot in used),
        instances=tuple(instances),
        when=renumbered(context.when),
        threads=(thread,),
    ), thread
