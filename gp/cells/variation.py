"""Crossover at the level of context, instance, thread and step.

Mutation at the level of context, instance, thread and step.
"""

from __future__ import annotations

from gp.cells.grammar import Builder, edited, renumbered, with_contexts, without_idle_slots
from gp.variation import added, below, pick, replaced
from players import ROLES, Context, Player, Step, Term, Thread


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


def mutate(player: Player, level: str, builder: Builder) -> Player:
    """Return the player with one random change at `level`."""
    contexts, random = player.contexts, builder.random
    index = below(len(contexts), random)
    context, roll = contexts[index], random.random()
    if level == "context" and roll < 0.35 and len(contexts) > 1:
        return with_contexts(player, replaced(contexts, index))
    if level == "context" and roll < 0.6:
        if roll < 0.48:
            new = builder.context()
        else:
            new = _step(edited(context, instances=(pick(context.instances, random),)), builder)
            new = _instance(new, builder) if builder.chance(0.5) else new
        limit = builder.grammar.contexts
        return with_contexts(player, added(contexts, without_idle_slots(new), limit, random))
    changed = without_idle_slots(_BY_LEVEL[level](context, builder))
    return with_contexts(player, replaced(contexts, index, changed))


def _query(context: Context, builder: Builder) -> Context:
    grammar, random, when = builder.grammar, builder.random, context.when
    if not grammar.conditions:
        return builder.context()
    roll = random.random()
    if when and roll < 0.4:
        return edited(context, when=replaced(when, below(len(when), random)))
    kind = pick(builder.condition_kinds, random)
    if when and roll < 0.55:
        slot = pick(when, random).slot
    else:
        context, slot = _some_slot(context, builder, fresh=0.8)
    return edited(context, when=(*[term for term in when if term.slot != slot], Term(kind, slot)))


def _instance(context: Context, builder: Builder) -> Context:
    instances, random = context.instances, builder.random
    index, roll = below(len(instances), random), random.random()
    cells = instances[index]
    if roll < 0.3 and len(instances) > 1:
        return edited(context, instances=replaced(instances, index))
    if roll > 0.9:
        cells = builder.instance(len(cells))
    elif roll > 0.8:
        cells = tuple(random.sample(cells, len(cells)))
    else:
        cells = replaced(cells, below(len(cells), random), *builder.instance(1))
    if builder.chance(0.35):
        return edited(context, instances=added(instances, cells, builder.grammar.instances, random))
    return edited(context, instances=tuple(dict.fromkeys(replaced(instances, index, cells))))


def _thread(context: Context, builder: Builder) -> Context:
    threads, random = context.threads, builder.random
    index, roll = below(len(threads), random), random.random()
    if roll < 0.4 and len(threads) > 1:
        return edited(context, threads=replaced(threads, index))
    if roll > 0.8 and builder.grammar.repeats:
        toggled = Thread(threads[index].steps, not threads[index].repeat)
        return edited(context, threads=replaced(threads, index, toggled))
    new = builder.thread(len(context.slots))
    if builder.chance(0.3):
        return edited(context, threads=replaced(threads, index, new))
    return edited(context, threads=added(threads, new, builder.grammar.threads, random))


def _step(context: Context, builder: Builder) -> Context:
    grammar, random = builder.grammar, builder.random
    number = below(len(context.threads), random)
    thread = context.threads[number]
    steps, roll = thread.steps, random.random()
    last = len(steps) - 1
    if roll < 0.35 and steps[last].request:
        nearby = min(
            max(steps[last].priority + pick((-2, -1, 1, 2), random), 1), grammar.priorities
        )
        priority = nearby if builder.chance(0.5) else builder.priority()
        steps = replaced(steps, last, steps[last]._replace(priority=priority))
    elif roll < 0.45 and last:
        steps = replaced(steps, below(last, random))
    elif roll < 0.55 and last < grammar.waits:
        index = below(last + 1, random)
        repeated = index < last and builder.chance(0.4)
        wait = steps[index] if repeated else builder.wait(len(context.slots))
        steps = replaced(steps, index, wait, steps[index])
    elif roll < 0.58:
        steps = replaced(steps, last, builder.action(len(context.slots)))
    else:
        index = below(len(steps), random)
        context, step = _events(context, steps[index], builder)
        steps = replaced(steps, index, step)
    return edited(context, threads=replaced(context.threads, number, Thread(steps, thread.repeat)))


def _events(context: Context, step: Step, builder: Builder) -> tuple[Context, Step]:
    random = builder.random
    role = pick([role for role in ROLES if getattr(step, role)], random)
    terms, roll = getattr(step, role), random.random()
    if roll < 0.35 and len(terms) > 1:
        terms = replaced(terms, below(len(terms), random))
    else:
        context, slot = _some_slot(context, builder, fresh=0.35)
        term = Term(
            pick(builder.event_kinds if role == "wait" else builder.own_kinds, random), slot
        )
        terms = added(terms, term, len(terms) if roll < 0.6 else builder.grammar.events, random)
    return context, step.with_terms(role, terms)


def _some_slot(context: Context, builder: Builder, fresh: float) -> tuple[Context, int]:
    """Return one of the context's slots or, with probability `fresh`, a new one."""
    count = len(context.slots)
    if count >= builder.grammar.slots or not builder.chance(fresh):
        return context, below(count, builder.random)
    wider = tuple([cells + builder.instance(1) for cells in context.instances])
    return edited(context, instances=wider), count


_BY_LEVEL = {"context": _query, "instance": _instance, "thread": _thread, "step": _step}
