"""The chance of each way in which a b-thread's choices can turn out within one step."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

Rows = dict[Any, dict[Any, float]]
"""For each point, the weights of those that can come next. A point without a row is an end."""


class Draws:
    """The `choose` points that one b-thread passes in one step, of which the first is `None`.

    Many ways may lead to one point, and back to it, so a single way does not tell its chance.
    """

    def __init__(self) -> None:
        self.options: list[tuple[Hashable, Sequence[float], int, Hashable]] = []
        """A point, the weights there, an option's index, and the point that it leads to."""

    @cached_property
    def chances(self) -> dict[Any, float]:
        """The chance of each end. Only a check that asks for probabilities works it out."""
        rows: Rows = {}
        largest: dict[Hashable, float] = {}
        for source, weights, index, target in self.options:
            if source not in rows:
                rows[source], largest[source] = {}, max(weights)
            # Scaled, since finite weights can have an infinite sum.
            share = weights[index] / largest[source]
            rows[source][target] = rows[source].get(target, 0) + share
        return chances_of_ends(rows, None)


class LastPick(tuple[str, int, Any]):
    """The last choice on a way to an end of `draws`. It stands for all the ways to that end."""

    draws: Draws
    end: Hashable


def chance_of(choices: Iterable[tuple[str, int, Any]]) -> float:
    """Return the chance of a step's outcome, once its event has been selected."""
    return math.prod(pick.draws.chances[pick.end] for pick in choices if type(pick) is LastPick)


def chances_of_ends(
    rows: Rows, start: Hashable, heed_limits: Callable[[], object] = bool
) -> dict[Any, float]:
    """Return where a walk ends. No row leads to `start`, and from each an end can be reached.

    The points are taken out of `rows` one by one. Nothing is ever subtracted, so even a loop that
    is left once in 1e30 rounds costs no accuracy.
    """
    sources: dict[Any, dict[Any, None]] = {point: {} for point in rows}
    for point, row in rows.items():
        for target in row:
            if target in sources:
                sources[target][point] = None
    for point in [point for point in rows if point != start]:
        heed_limits()
        row = rows.pop(point)
        row.pop(point, None)
        total = math.fsum(row.values())
        for source in sources.pop(point):
            if source in rows:
                weight = rows[source].pop(point)
                for target, onward in row.items():
                    rows[source][target] = rows[source].get(target, 0) + onward / total * weight
                    if target in sources:
                        sources[target][source] = None
    total = math.fsum(rows[start].values())
    return {end: weight / total for end, weight in rows[start].items()}
