"""Naming a champion's threads after what they do."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bpfiles import LimitReached
from games import Side
from players import Player, strongest_first
from verification.intents import intents
from verification.profiles import profile_rules


def with_telling_names(player: Player, seats: Sequence[Side], max_states: int) -> Player:
    """Return the player with each thread named after what it does.

    Rules over every move of a board need no walk. The others keep their names if the player has
    more than `max_states`.
    """
    rules = player.rules
    names = _stated_names(player)
    if len(names) < len(rules):
        with contextlib.suppress(LimitReached):
            measured = [
                profile.main_purpose() for profile in profile_rules(player, seats, max_states)
            ]
            names = dict(enumerate(measured)) | names
    counts, seen = Counter(names.values()), Counter[str]()
    for index in strongest_first(rules):
        if (name := names.get(index)) and counts[name] > 1:
            seen[name] += 1
            names[index] = f"{name} {seen[name]}"
    threads = (t._replace(name=names.get(index, t.name)) for index, (_, t) in enumerate(rules))
    contexts = [
        replace(c, threads=tuple(next(threads) for _ in c.threads)) for c in player.contexts
    ]
    return replace(player, contexts=tuple(contexts))


def _stated_names(player: Player) -> dict[int, str]:
    """Name rules by their first intent, and by their second too where they share the first."""
    stated = {
        index: intents(context, thread, player.game)
        for index, (context, thread) in enumerate(player.rules)
        if player.game.cells and not context.instances
    }
    counts = Counter(found[0] for found in stated.values())
    return {
        index: " and ".join(found[: 1 + (counts[found[0]] > 1)]) for index, found in stated.items()
    }
