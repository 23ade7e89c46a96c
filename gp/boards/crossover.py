"""Crossover at the level of context, instance, thread and step."""

from __future__ import annotations

from gp.boards.editing import edited, renumbered, with_contexts
from gp.boards.grammar import Builder
from gp.sequences import added, below, pick, replaced
from players import Context, Player, Thread


def cross(player: Player, donor: Player, level: str, builder: Builder) -> Player:
    """Return the player with one part of the donor, at `level`."""
    contexts, random = player.contexts, builder.random
    # Relatives share most contexts, and taking one of those would change nothing.
    own = {context.packed for context in contexts}
    source = pick([c for c in donor.contexts if c.packed not in own] or donor.contexts, random)
    if level == "context":
        limit = builder.grammar.contexts if builder.chance(0.7) else len(contexts)
        return with_contexts(player, added(contexts, source, limit, random))
    alike = [n for n, context in enumerate(contexts) if len(context.slots) == len(source.slots)]
    index = pick(alike or range(len(contexts)), random)
    return with_contexts(
        player, replaced(contexts, index, graft(contexts[index], source, level, builder))
    )


def graft(context: Context, source: Context, level: str, builder: Builder) -> Context:
    """Return `context` with an instance, a thread or a step of `source`, fitted to its slots."""
    random, grammar, slots = builder.random, builder.grammar, len(context.slots)
    if level == "instance":
        cells = (pick(source.instances, random) + pick(context.instances, random))[:slots]
        return edited(context, instances=added(context.instances, cells, grammar.instances, random))
    given = renumbered(pick(source.threads, random), lambda slot: slot % slots)
    if level == "thread":
        return edited(context, threads=added(context.threads, given, grammar.threads, random))
    number = below(len(context.threads), random)
    steps = context.threads[number].steps
    # Like for like: a wait replaces a wait, and a last step a last step.
    if len(steps) > 1 and len(given.steps) > 1 and builder.chance(0.5):
        steps = replaced(steps, below(len(steps) - 1, random), pick(given.steps[:-1], random))
    else:
        steps = (*steps[:-1], given.steps[-1])
    thread = Thread(steps, context.threads[number].repeat)
    return edited(context, threads=replaced(context.threads, number, thread))
