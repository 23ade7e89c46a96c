"""What the search is given: the supremal supervisor's decision on each event, and the facts there.

The supremal supervisor is what the docs call the best controller. Facts are added in tiers, and
refine a partition of its decisions, until no class has both an allowed and a blocked one. If all
facts fail at that, the safe moves that look like unsafe ones are given up.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bp import Event, Trace
from bpfiles.budget import activity, ask_to_go_on
from bpfiles.errors import InputError
from gp.controllers.facts import (
    Column,
    Group,
    Memories,
    column_of,
    context_columns,
    covering,
    groups_of,
)
from players.plants.facts import Reading
from players.plants.hidden import NOTHING_HIDDEN, Hidden
from players.plants.patterns import Pattern
from verification.checker.violations import Violation
from verification.plants.arrays import Mask, Numbers, classes_of
from verification.plants.listed.best import BestController

_MOST_IN_A_TIER = 1000
_MOST_RETRIES = 20


class Twins(NamedTuple):
    """Two states that no fact tells apart, of which only one may allow the event."""

    event: Event
    allowed_after: Trace
    blocked_after: Trace
    differences: tuple[str, ...] = ()
    """How their entities differ."""

    def __str__(self) -> str:
        allowed, blocked = (_shown(trace) for trace in (self.allowed_after, self.blocked_after))
        how = "; ".join(self.differences) or "in no entity, but in what a b-thread remembers"
        return (
            f"no fact tells two states apart:\n  {self.event} is safe after {allowed}\n"
            f"  {self.event} must be blocked after {blocked}\n  how they differ: {how}"
        )

    def to_json(self) -> dict[str, Any]:
        """Return the event and both traces as text."""
        return {
            "event": str(self.event),
            "allowed_after": list(map(str, self.allowed_after)),
            "blocked_after": list(map(str, self.blocked_after)),
            "differences": list(self.differences),
        }


def _shown(trace: Trace) -> str:
    chosen = ", ".join(map(str, trace.choices))
    events = ", ".join(map(str, trace)) or "the start"
    return f"{events} ({chosen})" if chosen else events


class DecisionTable:
    """A controller's decisions. Those with the same event and facts are one point."""

    is_whole = True

    def __init__(
        self, target: BestController, looks_ahead: bool, hidden: Hidden = NOTHING_HIDDEN
    ) -> None:
        self.target, self._hidden = target, hidden
        graph, decisions = target.graph, target.decisions
        self.groups, self.controllable = names_for(graph.controllable, graph.events)
        names = {pattern: n for n, pattern in enumerate(map(Pattern.of, graph.events))}
        classes = np.array([names[Pattern.of(e)] for e in graph.events], int)[decisions.events]
        # By the facts that need no effects, and by all of them.
        by_present = classes
        by_all = classes = np.where(target.unforeseeable, 2 * classes + 1, 2 * classes)
        columns: list[Column] = []
        for tier in _tiers(target, looks_ahead, hidden):
            new = list(islice((c for c in tier if len(c.domain) > 1), _MOST_IN_A_TIER))
            columns += new
            by_all = _refined(by_all, new)
            if target.unforeseeable.any():
                by_present = _refined(by_present, [c for c in new if not c.reading.needs_effects])
            classes = _as_rules_see_them(by_all, by_present, target)
            if not _in_conflict(classes, decisions.allowed).any():
                break
        self._classes, self._conflicts = classes, _in_conflict(classes, decisions.allowed)
        points = np.unique(classes, return_index=True)[1]
        points.sort()
        self._points = points
        self.columns = [column._replace(codes=column.codes[points]) for column in columns]
        self.events = decisions.events[points]
        """For each point, the number of its event."""
        self.must_block = ~decisions.allowed[points]
        self.unforeseeable = target.unforeseeable[points]
        """The points where an effect fails. Their columns of `after` facts mean nothing."""

    def column_of(self, reading: Reading) -> Column | None:
        """Return any fact at the points, unless it never changes or has two values in a state."""
        if self._hidden.hides(reading):
            raise InputError(f"{reading} reads what is hidden")
        column = column_of(reading, self.target)
        if column is None or len(column.domain) < 2:
            return None
        return column._replace(codes=column.codes[self._points])

    def twins(self) -> Twins | None:
        """Return the nearest states that need different verdicts and have the same facts."""
        if not self._conflicts.any():
            return None
        decisions = self.target.decisions
        ranks = np.zeros(self.target.graph.size, int)
        ranks[self.target.order] = np.arange(self.target.states)
        conflicts = np.flatnonzero(self._conflicts)
        conflicts = conflicts[np.argsort(ranks[decisions.states[conflicts]], kind="stable")]
        own = conflicts[self._classes[conflicts] == self._classes[conflicts[0]]]
        pair = own[decisions.allowed[own]][0], own[~decisions.allowed[own]][0]
        traces = [self.target.trace_to(int(decisions.states[index])) for index in pair]
        return Twins(self.target.graph.events[decisions.events[pair[0]]], traces[0], traces[1])

    def moves_to_give_up(self) -> list[list[int]]:
        """Return the safe moves that look like unsafe ones, those that look alike together."""
        decisions, found = self.target.decisions, dict[int, list[int]]()
        for index in np.flatnonzero(self._conflicts & decisions.allowed).tolist():
            found.setdefault(int(self._classes[index]), []).append(int(decisions.moves[index]))
        return list(found.values())


def table_of(
    best: BestController, looks_ahead: bool, hidden: Hidden = NOTHING_HIDDEN
) -> tuple[DecisionTable, Twins | None]:
    """Return a table that rules can match exactly, and why that is not the best one's, if not.

    The table's `target` may not exist.
    """
    with activity("Finding the plant's facts"):
        table = DecisionTable(best, looks_ahead, hidden)
        twins, given_up = table.twins(), list[list[int]]()
        while more := table.moves_to_give_up():
            given_up += more
            table = _without(best, given_up, looks_ahead, hidden)
        # Giving up later moves may have put the reason for earlier ones out of reach.
        doubtful = given_up[:_MOST_RETRIES] if len(given_up) > 1 else []
        for moves in doubtful:
            fewer = [other for other in given_up if other is not moves]
            trial = _without(best, fewer, looks_ahead, hidden)
            if not trial.twins() and trial.target.transitions > table.target.transitions:
                table, given_up = trial, fewer
    return table, twins


def _without(
    best: BestController, given_up: list[list[int]], looks_ahead: bool, hidden: Hidden
) -> DecisionTable:
    ask_to_go_on()
    target = best.without(move for moves in given_up for move in moves)
    return DecisionTable(target, looks_ahead, hidden)


def _tiers(target: BestController, looks_ahead: bool, hidden: Hidden) -> Iterator[Iterable[Column]]:
    """Yield the facts in tiers. Those on past events read less well, so they come last."""
    if not len(target.decisions.events):
        return
    yield (one for one in context_columns(target, looks_ahead) if not hidden.hides(one.reading))
    events = target.graph.events
    is_hidden = np.array(list(map(hidden.hides_event, events)), bool)
    seen = [group for group in groups_of(events) if not (group.events & is_hidden).any()]
    memories = Memories(target, seen, looks_ahead)
    yield memories.of_pairs()
    yield memories.of_lists()


def _refined(classes: Numbers, columns: list[Column]) -> Numbers:
    """Split each class of decisions by the values of some facts."""
    return classes_of([classes, *[column.codes for column in columns]], len(classes))


def _as_rules_see_them(by_all: Numbers, by_present: Numbers, target: BestController) -> Numbers:
    """Put a decision whose effects fail in one class with allowed ones that look the same now."""
    allowed, unforeseeable = target.decisions.allowed, target.unforeseeable
    shared = np.intersect1d(by_present[allowed], by_present[unforeseeable])
    is_confused = np.isin(by_present, shared) & (allowed | unforeseeable)
    return np.where(is_confused, by_all.max() + 1 + by_present, by_all)


def _in_conflict(classes: Numbers, allowed: Mask) -> Mask:
    """Return which decisions are in a class that has both an allowed and a blocked one."""
    return np.isin(classes, np.intersect1d(classes[allowed], classes[~allowed]))


def names_for(controllable: Mask, events: list[Event]) -> tuple[list[Group], tuple[Pattern, ...]]:
    """Return the groups that a rule may name, and a few patterns that name all controllables."""
    groups = [group for group in groups_of(events) if not (group.events & ~controllable).any()]
    chosen, left = covering(groups, controllable), controllable.copy()
    for group in chosen:
        left &= ~group.events
    if left.any():
        raise InputError(
            f"a file cannot tell the controllable event {events[left.argmax()]} from one that is "
            "not; give them other names, or data made of numbers and text"
        )
    return groups, tuple(sorted([group.pattern for group in chosen], key=str))


class NoController(Exception):
    """No controller exists, as `violation` shows, or none on the facts, as `twins` show."""

    def __init__(
        self, plant: str, violation: Violation | None = None, twins: Twins | None = None
    ) -> None:
        super().__init__(plant, violation, twins)
        self.plant, self.violation, self.twins = plant, violation, twins

    def __str__(self) -> str:
        if self.violation:
            cause = f"none can prevent this:\n{self.violation}"
            return f"No controller exists for {self.plant}, since {cause}"
        return f"No safe controller was found on the facts of {self.plant}, since {self.twins}"

    def to_json(self) -> dict[str, Any]:
        """Return the reason as plain data."""
        return {
            "plant": self.plant,
            "controller_exists": self.violation is None,
            "counterexample": self.violation and self.violation.to_json(),
            "twins": self.twins and self.twins.to_json(),
        }
