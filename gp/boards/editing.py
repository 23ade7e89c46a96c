"""Small pure edits of the player model, shared by all operators."""

from __future__ import annotations

from collections.abc import Callable
from string import ascii_lowercase

from players import Context, Player, Step, Term, Thread


def slot_names(count: int) -> tuple[str, ...]:
    """Return `a`, `b` and so on."""
    return (*ascii_lowercase[:count], *[f"s{number + 1}" for number in range(26, count)])


def with_contexts(player: Player, contexts: tuple[Context, ...]) -> Player:
    """Return a player for the same game and seat."""
    return Player(player.game, contexts, None, player.first)


def edited(
    context: Context,
    *,
    instances: tuple[tuple[int, ...], ...] | None = None,
    threads: tuple[Thread, ...] | None = None,
    when: tuple[Term, ...] | None = None,
) -> Context:
    """Return a context with some parts exchanged. It loses its names, which may no longer fit."""
    instances = instances or context.instances
    return Context(
        slot_names(len(instances[0])),
        instances,
        threads or context.threads,
        context.when if when is None else when,
        context.symmetric,
    )


def renumbered(thread: Thread, new_slot: Callable[[int], int]) -> Thread:
    """Return a thread that refers to other slots."""
    steps = [
        Step(
            _renumbered(step.request, new_slot),
            _renumbered(step.wait, new_slot),
            _renumbered(step.block, new_slot),
            step.priority,
        )
        for step in thread.steps
    ]
    return Thread(tuple(steps), thread.repeat)


def without_idle_slots(context: Context) -> Context:
    """Return the context without slots that nothing names, and with equal slots made one."""
    used = {slot for _, slot in context.when}
    for thread in context.threads:
        for step in thread.steps:
            used.update([slot for _, slot in step.request + step.wait + step.block])
    columns = list(zip(*context.instances, strict=True))
    kept = list(dict.fromkeys([columns[slot] for slot in sorted(used)]))
    if len(kept) == len(columns):
        return context
    new_slot = {slot: kept.index(columns[slot]) for slot in used}.__getitem__
    return edited(
        context,
        instances=tuple(dict.fromkeys(zip(*kept, strict=True))),
        threads=tuple([renumbered(thread, new_slot) for thread in context.threads]),
        when=_renumbered(context.when, new_slot),
    )


def _renumbered(terms: tuple[Term, ...], new_slot: Callable[[int], int]) -> tuple[Term, ...]:
    return terms and tuple(dict.fromkeys([Term(kind, new_slot(slot)) for kind, slot in terms]))
