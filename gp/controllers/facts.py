"""The facts that a controller's rules may read, each as a column over the supervisor's decisions.

Some are in the plant's context: all that its entities hold, and its queries' sizes. Others are
memories of past events. A memory is offered only if it has one value in each state of the closed
loop, since then a controller that keeps it adds no states to the plant. That is tested by working
it out along a spanning tree, and comparing across every other edge.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bp import Event
from bpfiles.budget import ask_to_go_on
from players.plants.facts import Reading
from players.plants.patterns import ANY, Pattern, any_matches
from verification.plants.arrays import Mask, Numbers, renumbered
from verification.plants.entities import MOST_FOR_AN_ENTITY, readings_of, values_in
from verification.plants.listed.best import BestController

_MOST_GROUPS = 300
_FIRST_STATES = 300
"""Most guesses fail near the start, so they are tried there first."""


class Column(NamedTuple):
    """A fact at every decision. At number `n`, it has the value `domain[codes[n]]`."""

    reading: Reading
    domain: tuple[Any, ...]
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, reading: Reading, values: Sequence[Any], indexes: Numbers) -> Column:
        """Return the column in which decision `n` has `values[indexes[n]]`."""
        used = np.flatnonzero(np.bincount(indexes)).tolist()
        codes: dict[Any, int] = {}
        recoded = np.zeros(len(values), np.int32)
        recoded[used] = [codes.setdefault(values[index], len(codes)) for index in used]
        return cls(reading, tuple(codes), recoded[indexes])


class Group(NamedTuple):
    """A pattern, and for each of the plant's events whether it fits."""

    pattern: Pattern
    events: Mask


def groups_of(events: Sequence[Event]) -> list[Group]:
    """Return the patterns that name different sets of events: names first, then narrower ones."""
    members: dict[Pattern, list[int]] = {}
    exact = list(map(Pattern.of, events))
    for patterns in (_names, _themselves, _with_one_part):
        for number, own in enumerate(exact):
            for pattern in patterns(own):
                members.setdefault(pattern, []).append(number)
    distinct: dict[tuple[int, ...], Group] = {}
    for pattern, numbers in members.items():
        mask = np.zeros(len(events), bool)
        mask[numbers] = True
        distinct.setdefault(tuple(numbers), Group(pattern, mask))
    return list(distinct.values())


def covering(groups: Sequence[Group], events: Mask) -> tuple[Group, ...]:
    """Return a greedy cover of some events by groups that name no others, as far as they can."""
    chosen, left = [], events.copy()
    for group in sorted(groups, key=lambda group: -int(group.events.sum())):
        if (group.events & left).any() and not (group.events & ~events).any():
            chosen.append(group)
            left &= ~group.events
    return tuple(chosen)


def _names(exact: Pattern) -> list[Pattern]:
    return [Pattern(exact.name)]


def _themselves(exact: Pattern) -> list[Pattern]:
    return [exact]


def _with_one_part(exact: Pattern) -> Iterator[Pattern]:
    if isinstance(exact.data, tuple) and len(exact.data) > 1:
        for kept, value in enumerate(exact.data):
            data = tuple(value if at == kept else ANY for at in range(len(exact.data)))
            yield Pattern(exact.name, data)


def context_columns(target: BestController, looks_ahead: bool) -> Iterator[Column]:
    """Yield a column for each fact now, and with `looks_ahead` for each after the event."""
    contexts, decisions = target.graph.contexts, target.decisions
    kinds = []
    for id in contexts.ids:
        ask_to_go_on()
        times = [contexts.entity_numbers(id, decisions.states)]
        if looks_ahead:
            times.append(contexts.numbers_after(id, times[0], decisions.edges))
        used, indexes = renumbered(np.concatenate(times))
        entities = [contexts.entities[n] if n >= 0 else None for n in used.tolist()]
        present = [entity for entity in entities if entity is not None]
        kinds.append({entity.kind for entity in present})
        for reading in islice(readings_of((id,), present), MOST_FOR_AN_ENTITY):
            ask_to_go_on()
            values = values_in(entities, reading)
            for is_after, at in enumerate(indexes.reshape(len(times), -1)):
                yield Column.of(reading._replace(is_after=bool(is_after)), values, at)
    for query in contexts.queries.values():
        # Where only one entity can match, the count says what that entity's own facts say.
        if sum(query.kind is None or query.kind in own for own in kinds) > 1:
            yield from _counts(Reading("count", (query.name,)), target, looks_ahead)


def column_of(reading: Reading, target: BestController) -> Column | None:
    """Return one fact's column, or `None` for a memory that has two values in some state."""
    contexts, decisions = target.graph.contexts, target.decisions
    if reading.memory:
        rises, falls = (
            np.array([any_matches(side, event) for event in target.graph.events], bool)
            for side in reading.subject
        )
        tree = _Tree(target, target.states)
        values = tree.values(reading.kind, rises, falls)
        return None if values is None else tree.column(reading, values, rises, falls)
    if reading.kind == "count":
        return list(_counts(reading._replace(is_after=False), target, reading.is_after))[-1]
    numbers = contexts.entity_numbers(reading.subject[0], decisions.states)
    if reading.is_after:
        numbers = contexts.numbers_after(reading.subject[0], numbers, decisions.edges)
    used, indexes = renumbered(numbers)
    entities = [contexts.entities[n] if n >= 0 else None for n in used.tolist()]
    return Column.of(reading, values_in(entities, reading), indexes)


def _counts(reading: Reading, target: BestController, looks_ahead: bool) -> Iterator[Column]:
    ask_to_go_on()
    graph, decisions = target.graph, target.decisions
    reached = np.union1d(decisions.states, decisions.targets[decisions.targets >= 0])
    values = [reading.in_context(graph.contexts.now(state)) for state in reached.tolist()]
    yield Column.of(reading, values, np.searchsorted(reached, decisions.states))
    if looks_ahead:
        indexes = np.searchsorted(reached, decisions.targets)
        for failing in np.flatnonzero(decisions.targets < 0).tolist():
            state, event = decisions.states[failing], graph.event_of(decisions.edges[failing])
            indexes[failing] = len(values)
            values.append(reading.in_context(graph.contexts.after(state, event)))
        yield Column.of(reading._replace(is_after=True), values, indexes)


_Side = tuple[Group, ...]


class Memories:
    """Finds the facts `since`, `times` and `surplus`: of two patterns, and then of more."""

    def __init__(self, target: BestController, groups: Sequence[Group], looks_ahead: bool) -> None:
        self._whole = _Tree(target, len(target.order))
        self._first = _Tree(target, _FIRST_STATES)
        happening = np.isin(np.arange(len(target.graph.events)), self._whole.events)
        self._groups = [group for group in groups if (group.events & happening).any()]
        del self._groups[_MOST_GROUPS:]
        self._looks_ahead = looks_ahead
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
                yield from self._columns("since", (group,), covering(self._groups, ending))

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
            for is_after in (False, True) if self._looks_ahead else (False,):
                yield self._whole.column(Reading(kind, subject, is_after), values, rises, falls)
        if kind == "since":
            yield from self._columns("times", first, second)


def _updated(kind: str, values: NDArray[np.int64], rises: Mask, falls: Mask) -> Any:
    """`Reading.updated`, for arrays."""
    if kind == "surplus":
        return values + rises - falls
    return np.where(rises, 1 if kind == "since" else values + 1, np.where(falls, 0, values))


class _Tree:
    """The first states of a closed loop, each with its parent, and all the edges among them."""

    def __init__(self, target: BestController, most: int) -> None:
        graph, order = target.graph, target.order[:most]
        self._decisions = target.decisions
        self.ranks = np.full(graph.size, -1)
        self.ranks[order] = np.arange(len(order))
        sources = self.ranks[graph.edge_source[target.edges]]
        targets = self.ranks[graph.edge_target[target.edges]]
        inside = (sources >= 0) & (targets >= 0)
        self._sources, self._targets = sources[inside], targets[inside]
        self.events = graph.edge_event[target.edges][inside]
        entries = target.entries[order]
        self._is_start = entries < 0
        own = np.arange(len(order))
        self._parents = np.where(self._is_start, own, self.ranks[graph.edge_source[entries]])
        self._entered_by = graph.edge_event[entries]

    def values(self, kind: str, rises: Mask, falls: Mask) -> NDArray[np.int64] | None:
        """Return a fact's value in each state, or `None` if it has two in some state."""
        up, down = (mask[self._entered_by] & ~self._is_start for mask in (rises, falls))
        # Sums along the ways from the start, by doubling. A reset cuts a way off.
        if kind == "surplus":
            totals, is_cut = up.astype(np.int64) - down, self._is_start
        else:
            totals, is_cut = up.astype(np.int64), self._is_start | down
        above = np.where(is_cut, np.arange(len(totals)), self._parents)
        while not is_cut[above].all():
            totals, above = totals + totals[above], above[above]
        totals = np.minimum(totals, 1) if kind == "since" else totals
        following = _updated(kind, totals[self._sources], rises[self.events], falls[self.events])
        return totals if np.array_equal(following, totals[self._targets]) else None

    def column(
        self, reading: Reading, values: NDArray[np.int64], rises: Mask, falls: Mask
    ) -> Column:
        """Return a memory at each decision, given its `values` in all the closed loop's states."""
        events, found = self._decisions.events, values[self.ranks[self._decisions.states]]
        if reading.is_after:
            found = _updated(reading.kind, found, rises[events], falls[events])
        domain, indexes = np.unique(found, return_inverse=True)
        return Column.of(
            reading, domain.astype(bool if reading.is_truth else int).tolist(), indexes
        )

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

    def ends_of(self, rises: Mask) -> Mask | None:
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
