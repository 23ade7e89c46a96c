"""The facts about past events that have one value in each state of a closed loop.

Only those are offered: a controller that remembers them adds no states to the plant.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpfiles import ask_to_go_on
from gp.plants.columns import Column, Group
from players.controllers import Reading
from verification import BestController

_MOST_GROUPS = 300
_FIRST_STATES = 300
"""Most guesses fail near the start, so they are tried there first."""
_Side = tuple[Group, ...]


class Memories:
    """Finds the facts `since`, `times` and `surplus`: of two patterns, and then of more."""

    def __init__(self, target: BestController, groups: Sequence[Group], looks_ahead: bool) -> None:
        self._whole = _Tree(target, len(target.order))
        self._first = _Tree(target, _FIRST_STATES)
        happening = np.isin(np.arange(len(target.graph.events)), self._whole.events)
        self._groups = [group for group in groups if (group.events & happening).any()]
        del self._groups[_MOST_GROUPS:]
        self._target, self._looks_ahead = target, looks_ahead
        self._count = len(happening)
        marks = self._whole.cycle_marks(self._count)
        self._marks = [sum(marks[n] for n in np.flatnonzero(g.events)) for g in self._groups]
        self._seen: set[bytes] = set()

    def of_pairs(self) -> Iterator[Column]:
        """Yield the facts about one pattern, or two."""
        for group in self._groups:
            yield from self._columns("since", (group,), ())
        for one, other in permutations(range(len(self._groups)), 2):
            first, second = self._groups[one], self._groups[other]
            if not (first.events & second.events).any():
                yield from self._columns("since", (first,), (second,))
                if self._marks[one] == self._marks[other]:
                    yield from self._columns("surplus", (first,), (second,))

    def of_lists(self) -> Iterator[Column]:
        """Yield facts in which either of several patterns plays one part."""
        by_mark: dict[int, list[Group]] = {}
        for group, mark in zip(self._groups, self._marks, strict=True):
            by_mark.setdefault(mark, []).append(group)
        for one, other in combinations(range(len(self._groups)), 2):
            pair = self._groups[one], self._groups[other]
            for lone in by_mark.get(self._marks[one] + self._marks[other], ()):
                if np.sum([group.events for group in (lone, *pair)], axis=0).max() == 1:
                    yield from self._columns("surplus", (lone,), pair)
                    yield from self._columns("surplus", pair, (lone,))
        for group in self._groups:
            ask_to_go_on()
            if (ending := self._whole.ends_of(group.events)) is not None:
                yield from self._columns("since", (group,), self._covering(ending))

    def _covering(self, events: NDArray[np.bool_]) -> _Side:
        chosen, left = [], events.copy()
        for group in sorted(self._groups, key=lambda group: -int(group.events.sum())):
            if (group.events & left).any() and not (group.events & ~events).any():
                chosen.append(group)
                left &= ~group.events
        return tuple(chosen)

    def _columns(self, kind: str, first: _Side, second: _Side) -> Iterator[Column]:
        ask_to_go_on()
        rises, falls = (
            np.any([np.zeros(self._count, bool), *[group.events for group in side]], axis=0)
            for side in (first, second)
        )
        if self._first.values(kind, rises, falls) is None:
            return
        if (values := self._whole.values(kind, rises, falls)) is None:
            return
        # A surplus that is never positive is offered the other way round.
        if values.max() > 0 and values.tobytes() not in self._seen:
            self._seen.add(values.tobytes())
            subject = tuple(tuple(group.pattern for group in side) for side in (first, second))
            decisions = self._target.decisions
            now = values[self._whole.places[decisions.states]]
            after = _updated(kind, now, rises[decisions.events], falls[decisions.events])
            for is_after, found in ((False, now), (True, after))[: 1 + self._looks_ahead]:
                domain, indexes = np.unique(found, return_inverse=True)
                typed = domain.astype(bool if kind == "since" else int).tolist()
                yield Column.of(Reading(kind, subject, is_after), typed, indexes)
        if kind == "since":
            yield from self._columns("times", first, second)


def _updated(kind: str, values: NDArray, rises: NDArray, falls: NDArray) -> Any:
    """`Reading.updated`, for arrays."""
    if kind == "surplus":
        return values + rises - falls
    return np.where(rises, 1 if kind == "since" else values + 1, np.where(falls, 0, values))


class _Tree:
    """The first states of a closed loop, each with its parent, and all the edges among them."""

    def __init__(self, target: BestController, most: int) -> None:
        graph, order = target.graph, target.order[:most]
        self.places = np.full(graph.size, -1)
        self.places[order] = np.arange(len(order))
        sources = self.places[graph.edge_source[target.edges]]
        targets = self.places[graph.edge_target[target.edges]]
        inside = (sources >= 0) & (targets >= 0)
        self._sources, self._targets = sources[inside], targets[inside]
        self.events = graph.edge_event[target.edges][inside]
        entries = np.array([target.entries.get(state, -1) for state in order])
        self._is_start = entries < 0
        own = np.arange(len(order))
        self._parents = np.where(self._is_start, own, self.places[graph.edge_source[entries]])
        self._entered_by = graph.edge_event[entries]

    def values(self, kind: str, rises: NDArray, falls: NDArray) -> NDArray | None:
        """Return a fact's value in each state, or `None` if it has two in some state."""
        up, down = (mask[self._entered_by] & ~self._is_start for mask in (rises, falls))
        totals = up.astype(np.int64) - down * (kind == "surplus")
        # Sums along the ways from the start, by doubling. A reset cuts a way off.
        is_cut = self._is_start | (down & (kind != "surplus"))
        above = np.where(is_cut, np.arange(len(totals)), self._parents)
        while not is_cut[above].all():
            totals, above = totals + totals[above], above[above]
        totals = np.minimum(totals, 1) if kind == "since" else totals
        following = _updated(kind, totals[self._sources], rises[self.events], falls[self.events])
        return totals if np.array_equal(following, totals[self._targets]) else None

    def cycle_marks(self, count: int) -> list[int]:
        """Return a number for each event. Sets with equal sums come equally often on any cycle."""
        random = Random(0)
        marks, balances = [0] * count, [0] * len(self._parents)
        edges = self._sources.tolist(), self.events.tolist(), self._targets.tolist()
        for source, event, target in zip(*edges, strict=True):
            weight = random.getrandbits(40)
            marks[event] += weight
            balances[source] += weight
            balances[target] -= weight
        for state in np.flatnonzero(~self._is_start)[::-1].tolist():
            marks[self._entered_by[state]] += balances[state]
            balances[self._parents[state]] += balances[state]
        return marks

    def ends_of(self, rises: NDArray) -> NDArray | None:
        """Return the events that end the smallest set of states which these events enter."""
        inside, ends = np.zeros(len(self._parents), bool), ~rises
        inside[self._targets[rises[self.events]]] = True
        while not (inside & self._is_start).any():
            ends[self.events[inside[self._targets]]] = False
            leaving = inside[self._sources] & ~inside[self._targets]
            staying = leaving & ~ends[self.events]
            if not staying.any():
                return np.isin(np.arange(len(rises)), self.events[leaving])
            inside[self._targets[staying]] = True
        return None
