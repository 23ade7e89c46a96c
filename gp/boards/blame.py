"""The published variation: a typed subtree is replaced, at a point drawn by blame."""

from __future__ import annotations

from gp.boards.crossover import graft
from gp.boards.editing import edited, with_contexts
from gp.boards.grammar import Builder
from gp.score import Score
from gp.sequences import below, replaced
from players import Player
from verification.kernel import GAINED, LOST

Point = tuple[int, int, int]
"""The indexes of a live copy's context, instance and thread."""


def mutate_by_blame(player: Player, score: Score | None, level: str, builder: Builder) -> Player:
    """Replace a part of a live copy that lost points with a random one."""
    index, instance, number = _draw(player, score, LOST, builder)
    context = player.contexts[index]
    slots, steps = len(context.slots), context.threads[number].steps
    if level == "context":
        context = builder.context()
    elif level == "instance":
        instances = replaced(context.instances, instance, builder.instance(slots))
        context = edited(context, instances=instances)
    else:
        at = below(len(steps), builder.random)
        step = builder.wait(slots) if at < len(steps) - 1 else builder.action(slots)
        if step.request and steps[at].request:
            # A request has two subtrees, its events and its priority: either, or both.
            halves = (
                step._replace(priority=steps[at].priority),
                step._replace(request=steps[at].request),
            )
            step = (step, *halves)[below(3, builder.random)]
        thread = context.threads[number]._replace(steps=replaced(steps, at, step))
        new = builder.thread(slots) if level == "thread" else thread
        context = edited(context, threads=replaced(context.threads, number, new))
    return with_contexts(player, replaced(player.contexts, index, context))


def cross_by_blame(
    player: Player, score: Score, donor: Player, donors_score: Score, level: str, builder: Builder
) -> Player:
    """Replace a part of the player with the like part of a donor's live copy that gained points."""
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


def _draw(player: Player, score: Score | None, row: int, builder: Builder) -> Point:
    """Draw a live copy by its points; sometimes any, so that idle copies change too."""
    random = builder.random
    if score and score.blame is not None and builder.chance(0.9):
        owners, credit = score.blame
        running = credit[row].cumsum()
        if len(running) and running[-1]:
            bit = running.searchsorted(random.random() * running[-1], "right")
            index, instance, number = owners[bit].tolist()
            return index, instance, number
    index = below(len(player.contexts), random)
    context = player.contexts[index]
    return index, below(len(context.instances), random), below(len(context.threads), random)
