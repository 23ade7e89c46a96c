"""Crossover and mutation of rules that list cells, at four levels of a player.

A player has contexts, a context has instances and threads, and a thread has steps. Each level has
a table of named edits. None of them knows anything of right and wrong moves.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from gp.cells.grammar import Builder, edited, renumbered, with_contexts, without_idle_slots
from gp.variation import Child, Operators, added, below, pick, replaced
from players.contexts import ROLES, Context, Step, Term, Thread
from players.player import Player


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


def mutate(player: Player, level: str, builder: Builder) -> Child[Player]:
    """Return the player with one random edit at `level`."""
    index = below(len(player.contexts), builder.random)
    return _EDITS_BY_LEVEL[level].apply(builder.random, player, index, builder)


# Edits of a player, at one of its contexts.


def drop_context(player: Player, index: int, builder: Builder) -> Player | None:
    """Take the context out, unless it is the only one."""
    if len(player.contexts) == 1:
        return None
    return with_contexts(player, replaced(player.contexts, index))


def add_context(player: Player, index: int, builder: Builder) -> Player:
    """Add a random context."""
    return _with_new_context(player, builder.context(), builder)


def copy_context(player: Player, index: int, builder: Builder) -> Player:
    """Add a copy that has one of the instances, an edited step and perhaps edited cells."""
    context = player.contexts[index]
    copy = edited(context, instances=(pick(context.instances, builder.random),))
    copy = _edit_steps(copy, builder).genome
    if builder.chance(0.5):
        copy = _edit_instances(copy, builder).genome
    return _with_new_context(player, copy, builder)


def _with_new_context(player: Player, context: Context, builder: Builder) -> Player:
    new, limit = without_idle_slots(context), builder.grammar.contexts
    return with_contexts(player, added(player.contexts, new, limit, builder.random))


def _within_context(
    edit: Callable[[Context, Builder], Child[Context]],
) -> Callable[[Player, int, Builder], Child[Player]]:
    """Return an edit of a context as an edit of its player."""

    def operator(player: Player, index: int, builder: Builder) -> Child[Player]:
        context, name = edit(player.contexts[index], builder)
        contexts = replaced(player.contexts, index, without_idle_slots(context))
        return Child(with_contexts(player, contexts), name)

    return operator


# Edits of a context's conditions.


def _edit_conditions(context: Context, builder: Builder) -> Child[Context]:
    if not builder.grammar.conditions:
        return Child(builder.context(), "replace_context")
    return _CONDITION_EDITS.apply(builder.random, context, builder)


def drop_condition(context: Context, builder: Builder) -> Context | None:
    """Take out one condition."""
    if not context.when:
        return None
    return edited(context, when=replaced(context.when, below(len(context.when), builder.random)))


def change_condition(context: Context, builder: Builder) -> Context | None:
    """Draw anew what one condition asks of its cell."""
    if not context.when:
        return None
    kind = pick(builder.condition_kinds, builder.random)
    return _with_condition(context, Term(kind, pick(context.when, builder.random).slot))


def add_condition(context: Context, builder: Builder) -> Context:
    """Add a condition, mostly on a new cell."""
    kind = pick(builder.condition_kinds, builder.random)
    context, slot = _some_slot(context, builder, fresh=0.8)
    return _with_condition(context, Term(kind, slot))


def _with_condition(context: Context, condition: Term) -> Context:
    others = [term for term in context.when if term.slot != condition.slot]
    return edited(context, when=(*others, condition))


def _some_slot(context: Context, builder: Builder, fresh: float) -> tuple[Context, int]:
    """Return one of the context's slots or, with probability `fresh`, a new one."""
    count = len(context.slots)
    if count >= builder.grammar.slots or not builder.chance(fresh):
        return context, below(count, builder.random)
    wider = tuple([cells + builder.instance(1) for cells in context.instances])
    return edited(context, instances=wider), count


_CONDITION_EDITS = Operators({drop_condition: 40, change_condition: 15, add_condition: 45})


# Edits of a context, at one of its instances.


def _edit_instances(context: Context, builder: Builder) -> Child[Context]:
    index = below(len(context.instances), builder.random)
    return _INSTANCE_EDITS.apply(builder.random, context, index, builder)


def drop_instance(context: Context, index: int, builder: Builder) -> Context | None:
    """Take the instance out, unless it is the only one."""
    if len(context.instances) == 1:
        return None
    return edited(context, instances=replaced(context.instances, index))


def change_cell(context: Context, index: int, builder: Builder) -> Context:
    """Draw one of its cells anew."""
    cells = context.instances[index]
    cells = replaced(cells, below(len(cells), builder.random), *builder.instance(1))
    return _with_instance(context, index, cells, builder)


def shuffle_cells(context: Context, index: int, builder: Builder) -> Context:
    """Put its cells in a random order."""
    cells = context.instances[index]
    return _with_instance(context, index, tuple(builder.random.sample(cells, len(cells))), builder)


def new_instance(context: Context, index: int, builder: Builder) -> Context:
    """Draw all of its cells anew."""
    return _with_instance(context, index, builder.instance(len(context.slots)), builder)


def _with_instance(
    context: Context, index: int, cells: tuple[int, ...], builder: Builder
) -> Context:
    """Put the cells beside the instance at `index`, or more often in its stead."""
    if builder.chance(0.35):
        instances = added(context.instances, cells, builder.grammar.instances, builder.random)
    else:
        instances = tuple(dict.fromkeys(replaced(context.instances, index, cells)))
    return edited(context, instances=instances)


_INSTANCE_EDITS = Operators(
    {drop_instance: 30, change_cell: 50, shuffle_cells: 10, new_instance: 10}
)


# Edits of a context, at one of its threads.


def _edit_threads(context: Context, builder: Builder) -> Child[Context]:
    index = below(len(context.threads), builder.random)
    edits = _THREAD_EDITS_WITH_REPEATS if builder.grammar.repeats else _THREAD_EDITS
    return edits.apply(builder.random, context, index, builder)


def drop_thread(context: Context, index: int, builder: Builder) -> Context | None:
    """Take the thread out, unless it is the only one."""
    if len(context.threads) == 1:
        return None
    return edited(context, threads=replaced(context.threads, index))


def new_thread(context: Context, index: int, builder: Builder) -> Context:
    """Put a random thread in its stead, or more often beside it."""
    new = builder.thread(len(context.slots))
    if builder.chance(0.3):
        return edited(context, threads=replaced(context.threads, index, new))
    threads = added(context.threads, new, builder.grammar.threads, builder.random)
    return edited(context, threads=threads)


def toggle_repeat(context: Context, index: int, builder: Builder) -> Context:
    """Change whether it starts again after its last step."""
    steps, repeat = context.threads[index].steps, context.threads[index].repeat
    return edited(context, threads=replaced(context.threads, index, Thread(steps, not repeat)))


_THREAD_EDITS = Operators({drop_thread: 40, new_thread: 60})
_THREAD_EDITS_WITH_REPEATS = Operators({drop_thread: 40, new_thread: 40, toggle_repeat: 20})


# Edits of a context, at the steps of one of its threads: some waits, and then an action.


def _edit_steps(context: Context, builder: Builder) -> Child[Context]:
    index = below(len(context.threads), builder.random)
    return _STEP_EDITS.apply(builder.random, context, index, builder)


def change_priority(context: Context, index: int, builder: Builder) -> Context | None:
    """Give the request a priority that is near its own, or any."""
    *waits, action = context.threads[index].steps
    if not action.request:
        return None
    nearby = action.priority + pick((-2, -1, 1, 2), builder.random)
    nearby = min(max(nearby, 1), builder.grammar.priorities)
    priority = nearby if builder.chance(0.5) else builder.priority()
    return _with_steps(context, index, (*waits, action._replace(priority=priority)))


def drop_wait(context: Context, index: int, builder: Builder) -> Context | None:
    """Take out one wait."""
    steps = context.threads[index].steps
    if len(steps) == 1:
        return None
    return _with_steps(context, index, replaced(steps, below(len(steps) - 1, builder.random)))


def add_wait(context: Context, index: int, builder: Builder) -> Context | None:
    """Put a wait before one of the steps: a random one, or sometimes that step again."""
    steps = context.threads[index].steps
    waits = len(steps) - 1
    if waits >= builder.grammar.waits:
        return None
    at = below(len(steps), builder.random)
    is_repeated = at < waits and builder.chance(0.4)
    wait = steps[at] if is_repeated else builder.wait(len(context.slots))
    return _with_steps(context, index, replaced(steps, at, wait, steps[at]))


def new_action(context: Context, index: int, builder: Builder) -> Context:
    """Draw the last step anew."""
    waits = context.threads[index].steps[:-1]
    return _with_steps(context, index, (*waits, builder.action(len(context.slots))))


def _with_steps(context: Context, index: int, steps: tuple[Step, ...]) -> Context:
    thread = Thread(steps, context.threads[index].repeat)
    return edited(context, threads=replaced(context.threads, index, thread))


# Edits of a context, at the events that one step requests, waits for or blocks.


class _Events(NamedTuple):
    """Which events of a context are meant."""

    thread: int
    step: int
    role: str

    def of(self, context: Context) -> tuple[Term, ...]:
        terms: tuple[Term, ...] = getattr(context.threads[self.thread].steps[self.step], self.role)
        return terms

    def exchanged(self, context: Context, terms: tuple[Term, ...]) -> Context:
        steps = context.threads[self.thread].steps
        step = steps[self.step].with_terms(self.role, terms)
        return _with_steps(context, self.thread, replaced(steps, self.step, step))


def _edit_events(context: Context, index: int, builder: Builder) -> Child[Context]:
    steps, random = context.threads[index].steps, builder.random
    at = below(len(steps), random)
    role = pick([role for role in ROLES if getattr(steps[at], role)], random)
    return _EVENT_EDITS.apply(random, context, _Events(index, at, role), builder)


def drop_event(context: Context, events: _Events, builder: Builder) -> Context | None:
    """Take out one event, unless it is the only one."""
    terms = events.of(context)
    if len(terms) == 1:
        return None
    return events.exchanged(context, replaced(terms, below(len(terms), builder.random)))


def change_event(context: Context, events: _Events, builder: Builder) -> Context:
    """Exchange one event for a random one."""
    return _with_event(context, events, len(events.of(context)), builder)


def add_event(context: Context, events: _Events, builder: Builder) -> Context:
    """Add a random event."""
    return _with_event(context, events, builder.grammar.events, builder)


def _with_event(context: Context, events: _Events, limit: int, builder: Builder) -> Context:
    context, slot = _some_slot(context, builder, fresh=0.35)
    kinds = builder.event_kinds if events.role == "wait" else builder.own_kinds
    term = Term(pick(kinds, builder.random), slot)
    return events.exchanged(context, added(events.of(context), term, limit, builder.random))


_EVENT_EDITS = Operators({drop_event: 35, change_event: 25, add_event: 40})
_STEP_EDITS: Operators[[Context, int, Builder], Context] = Operators(
    {change_priority: 35, drop_wait: 10, add_wait: 10, new_action: 3, _edit_events: 42}
)
_EDITS_BY_LEVEL: dict[str, Operators[[Player, int, Builder], Player]] = {
    "context": Operators(
        {drop_context: 35, add_context: 13, copy_context: 12, _within_context(_edit_conditions): 40}
    ),
    "instance": Operators({_within_context(_edit_instances): 1}),
    "thread": Operators({_within_context(_edit_threads): 1}),
    "step": Operators({_within_context(_edit_steps): 1}),
}
