"""The published method's variation: a node or a subtree is replaced, at a point drawn by blame.

In sampled games, each live copy of a thread gains points for the wins and blocks that it requested,
and loses some for those that it missed. Mutation draws one node of a loser anew, and the nodes
under it stay as far as they fit. Crossover exchanges parts of those that gained.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from gp.cells.grammar import Builder, edited, renumbered, with_contexts
from gp.cells.variation import graft
from gp.score import Score
from gp.variation import below, pick, replaced
from players.contexts import ROLES, Context, Step, Term
from players.player import Player
from verification.kernel.simulator import GAINED, LOST

_Item = TypeVar("_Item")
Point = tuple[int, int, int]
"""The indexes of a live copy's context, instance and thread."""
_ATTEMPTS = 10
_BY_BLAME = 0.9
"""The chance that a point is drawn by blame, and not uniformly."""


def mutate_by_blame(player: Player, score: Score, level: str, builder: Builder) -> Player:
    """Replace one node of a live copy that lost more points than it gained."""
    index, instance, number = _draw(player, score, LOST, builder)
    # An equal program would be given the same games again, and a variation is due new ones.
    for _ in range(_ATTEMPTS):
        context = _with_new_node(player.contexts[index], instance, number, level, builder)
        if context.packed != player.contexts[index].packed:
            break
    return with_contexts(player, replaced(player.contexts, index, context))


def cross_by_blame(
    player: Player, score: Score, donor: Player, donors_score: Score, level: str, builder: Builder
) -> Player:
    """Overwrite a part of a live copy that gained on balance with the like part of a donor's."""
    index, instance, number = _draw(player, score, GAINED, builder)
    source_index, source_instance, source_number = _draw(donor, donors_score, GAINED, builder)
    context, source = player.contexts[index], donor.contexts[source_index]
    if level != "context":
        part = edited(
            source,
            instances=(source.instances[source_instance],),
            threads=(source.threads[source_number],),
        )
        host = edited(
            context, instances=(context.instances[instance],), threads=(context.threads[number],)
        )
        grafted = graft(host, part, level, builder)
        source = edited(
            context,
            instances=replaced(context.instances, instance, grafted.instances[-1]),
            threads=replaced(context.threads, number, grafted.threads[-1]),
        )
    return with_contexts(player, replaced(player.contexts, index, source))


def _draw(player: Player, score: Score, row: int, builder: Builder) -> Point:
    """Draw a live copy by its balance towards `row`; sometimes any, so that idle ones change."""
    random = builder.random
    if score.blame is not None and builder.chance(_BY_BLAME):
        owners, credit = score.blame
        running = (credit[row] - credit[GAINED + LOST - row]).clip(min=0).cumsum()
        if len(running) and running[-1]:
            bit = running.searchsorted(random.random() * running[-1], "right")
            index, instance, number = owners[bit].tolist()
            return index, instance, number
    index = below(len(player.contexts), random)
    context = player.contexts[index]
    return index, below(len(context.instances), random), below(len(context.threads), random)


def _with_new_node(
    context: Context, instance: int, number: int, level: str, builder: Builder
) -> Context:
    """Draw one node anew, at `level` of the live copy with this instance and thread."""
    random, slots, thread = builder.random, len(context.slots), context.threads[number]
    if level == "context":
        return _with_new_count(context, builder)
    if level == "instance":
        cells = replaced(context.instances[instance], below(slots, random), *builder.instance(1))
        return edited(context, instances=replaced(context.instances, instance, cells))
    if level == "thread":
        count = builder.count(0, builder.grammar.waits)
        steps = _resized(thread.steps[:-1], count, partial(builder.wait, slots)) + thread.steps[-1:]
    else:
        at = below(len(thread.steps), random)
        steps = replaced(thread.steps, at, _step_with_new_node(thread.steps[at], slots, builder))
    return edited(context, threads=replaced(context.threads, number, thread._replace(steps=steps)))


def _with_new_count(context: Context, builder: Builder) -> Context:
    """Draw the number of instances, of threads or of slots."""
    grammar, slots, part = builder.grammar, len(context.slots), below(3, builder.random)
    count = builder.count(1, (grammar.instances, grammar.threads, grammar.slots)[part])
    if part == 0:
        new = partial(builder.instance, slots)
        return edited(context, instances=_resized(context.instances, count, new))
    if part == 1:
        threads = _resized(context.threads, count, partial(builder.thread, slots))
        return edited(context, threads=threads)
    cell = partial(pick, builder.game.cells, builder.random)
    return edited(
        context,
        instances=tuple([_resized(cells, count, cell) for cells in context.instances]),
        threads=tuple([renumbered(one, lambda slot: slot % count) for one in context.threads]),
        when=tuple([term for term in context.when if term.slot < count]),
    )


def _step_with_new_node(step: Step, slots: int, builder: Builder) -> Step:
    """Draw the priority, the number of events, or one event's kind or slot."""
    random = builder.random
    role = pick([role for role in ROLES if getattr(step, role)], random)
    terms: tuple[Term, ...] = getattr(step, role)
    kinds = builder.event_kinds if role == "wait" else builder.own_kinds
    nodes = ["count"] + ["slot"] * len(terms)
    if len(kinds) > 1:
        nodes += ["kind"] * len(terms)
    if step.request:
        nodes.append("priority")
    node = pick(nodes, random)
    if node == "priority":
        return step._replace(priority=builder.priority())

    def event() -> Term:
        return Term(pick(kinds, random), below(slots, random))

    if node == "count":
        terms = _resized(terms, builder.count(1, builder.grammar.events), event)
    else:
        at, new = below(len(terms), random), event()
        kind, slot = terms[at]
        term = Term(new.kind, slot) if node == "kind" else Term(kind, new.slot)
        terms = replaced(terms, at, term)
    return step._replace(**{role: tuple(dict.fromkeys(terms))})  # type: ignore[arg-type]


def _resized(items: tuple[_Item, ...], count: int, new: Callable[[], _Item]) -> tuple[_Item, ...]:
    return (*items[:count], *[new() for _ in range(count - len(items))])
