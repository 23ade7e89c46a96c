"""Python's own numbers for a player that was built with NumPy's."""

from __future__ import annotations

from dataclasses import replace

from bp.lowlevel import plain, real_number
from players.conditions import Condition
from players.player import Context, Player, Step, Term, Thread


def with_plain_numbers(player: Player) -> Player:
    """Return the player as a file would hold it. What is no number is left for validation."""
    return replace(player, contexts=tuple(map(_context, player.contexts)), name=plain(player.name))


def _context(context: Context) -> Context:
    return Context(
        tuple(map(plain, context.slots)),
        tuple(tuple(map(plain, cells)) for cells in context.instances),
        tuple(map(_thread, context.threads)),
        _terms(context.when),
        bool(context.symmetric),
        plain(context.name),
        tuple(map(_condition, context.conditions)),
    )


def _condition(condition: Condition) -> Condition:
    terms = tuple((plain(weight), fact) for weight, fact in condition.terms)
    return Condition(terms, condition.comparison, plain(condition.value))


def _thread(thread: Thread) -> Thread:
    return Thread(tuple(map(_step, thread.steps)), bool(thread.repeat), plain(thread.name))


def _step(step: Step) -> Step:
    number = real_number(step.priority)
    # The sign turns a truth value into 0 or 1.
    priority = step.priority if number is None else +number
    return Step(_terms(step.request), _terms(step.wait), _terms(step.block), priority)


def _terms(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    return tuple(Term(plain(kind), plain(slot)) for kind, slot in terms)
