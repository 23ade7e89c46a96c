"""The published variation: a node or a subtree is replaced, at a point drawn by blame."""

from __future__ import annotations

from gp.boards.crossover import graft
from gp.boards.editing import edited, with_contexts
from gp.boards.grammar import Builder
from gp.boards.nodes import with_new_node
from gp.score import Score
from gp.sequences import below, replaced
from players import Player
from verification.kernel import GAINED, LOST

Point = tuple[int, int, int]
"""The indexes of a live copy's context, instance and thread."""
_ATTEMPTS = 10


def mutate_by_blame(player: Player, score: Score, level: str, builder: Builder) -> Player:
    """Replace one node of a live copy that lost more points than it gained."""
    index, instance, number = _draw(player, score, LOST, builder)
    # An equal program would be given the same games again, and a variation is due new ones.
    for _ in range(_ATTEMPTS):
        context = with_new_node(player.contexts[index], instance, number, level, builder)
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
    if score.blame is not None and builder.chance(0.9):
        owners, credit = score.blame
        running = (credit[row] - credit[GAINED + LOST - row]).clip(min=0).cumsum()
        if len(running) and running[-1]:
            bit = running.searchsorted(random.random() * running[-1], "right")
            index, instance, number = owners[bit].tolist()
            return index, instance, number
    index = below(len(player.contexts), random)
    context = player.contexts[index]
    return index, below(len(context.instances), random), below(len(context.threads), random)
