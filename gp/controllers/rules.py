"""A controller's rules as the search holds them, and the points of a table that they block.

A rule blocks its events where all its *clauses* hold. A clause is a linear threshold unit: a sum
of features that reaches a bound. The operators make three kinds: one condition, a count of
conditions ("at least 2 of"), and a weighted sum of numbers. A rule is *pure* if it blocks no point
that must be allowed. Sets of points are the bits of a number.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from operator import and_, or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.errors import InputError
from gp.controllers.climbing import at_least
from gp.controllers.features import Feature, Features, FeatureSource
from gp.controllers.sample import AnyTable, SampledTable
from players.conditions import Condition
from players.controllers import BlockingRule
from players.plants.conditions import PlantCondition
from players.plants.facts import Reading
from players.plants.patterns import Pattern

HEAVIEST = 24
_CACHED_BITS = 400_000_000
_MOST_CACHED = 20_000

Patterns = tuple[Pattern, ...]
Sum = tuple[tuple[int, Feature], ...]
"""Terms, each a weight and a feature."""


class Clause(NamedTuple):
    """The condition that a sum reaches a bound."""

    terms: Sum
    bound: int

    @classmethod
    def of(cls, *conditions: Feature, bound: int = 1) -> Clause:
        """Return the clause that at least `bound` of some conditions hold."""
        return cls(summed((1, term) for term in conditions), bound)

    @property
    def size(self) -> int:
        """The sizes of its terms."""
        return sum([term.size for _, term in self.terms])

    @property
    def is_count(self) -> bool:
        """Whether it only counts conditions."""
        return all(weight == 1 and term.is_condition for weight, term in self.terms)

    @property
    def is_single(self) -> bool:
        """Whether it is nothing but one condition."""
        return len(self.terms) == 1 and self.bound == 1 and self.is_count

    @property
    def text(self) -> str:
        """What tells it from every other clause, in any process."""
        return f"{[(term.text, weight) for weight, term in self.terms]} >= {self.bound}"

    def alternatives(self) -> list[list[Feature]]:
        """Return its terms, with those together of which at most one can hold."""
        groups: dict[Hashable, list[Feature]] = {}
        for _, term in self.terms:
            groups.setdefault(_fact_with_one_value(term) or term, []).append(term)
        return list(groups.values())

    def parts(self) -> list[Clause]:
        """Return clauses that together say the same: a conjunction is taken apart."""
        weights = [weight if term.is_condition else 0 for weight, term in self.terms]
        if min(weights, default=1) > 0 and 0 <= sum(weights) - self.bound < min(weights, default=1):
            return [Clause.of(term) for _, term in self.terms]
        if self.is_count and self.bound == len(groups := self.alternatives()):
            return [Clause.of(*group) for group in groups]
        return [self]

    def written(self) -> PlantCondition:
        """Return it as a condition, with what adds before what subtracts."""
        if self.is_single:
            condition: Any = self.terms[0][1].source
            return condition  # type: ignore[no-any-return]
        sign = -1 if all(weight < 0 for weight, _ in self.terms) else 1
        parts: list[tuple[int, FeatureSource]] = [(sign * w, term.source) for w, term in self.terms]
        parts.sort(key=lambda part: part[0] < 0)
        return Condition(tuple(parts), ">=" if sign > 0 else "<=", sign * self.bound)


def _fact_with_one_value(term: Feature) -> Reading | None:
    """Return the fact of a condition such as `door.at == "open"`."""
    source = term.source
    if not isinstance(source, Condition) or source.comparison != "==":
        return None
    is_exact = type(source.value) in (str, int)
    return source.subject if is_exact and isinstance(source.subject, Reading) else None


@dataclass(frozen=True)
class SumRule:
    """A `BlockingRule` over features. It blocks its events, or all, where all its clauses hold."""

    key: str
    """What tells it from every other rule, in any process."""
    events: Patterns = field(compare=False)
    clauses: tuple[Clause, ...] = field(compare=False)
    size: int = field(compare=False)

    @classmethod
    def of(cls, events: Iterable[Pattern], clauses: Iterable[Clause]) -> SumRule:
        """Return a rule in its one form: with conjunctions taken apart, and all parts in order."""
        names = dict(sorted({str(event): event for event in events}.items()))
        parts = {part.text: part for clause in clauses for part in clause.parts()}
        texts = sorted(parts, key=lambda text: (len(parts[text].terms), text))
        size = max(len(names) + sum([part.size for part in parts.values()]), 1)
        key = f"{list(names)} if {' and '.join(texts)}"
        return cls(key, tuple(names.values()), tuple([parts[text] for text in texts]), size)

    @cached_property
    def terms(self) -> frozenset[Feature]:
        """The features in its clauses."""
        return frozenset(term for clause in self.clauses for _, term in clause.terms)

    @cached_property
    def written(self) -> BlockingRule:
        """It, as a controller's file has it."""
        return BlockingRule(self.events, tuple([clause.written() for clause in self.clauses]))


Rules = tuple[SumRule, ...]


class Rulebook:
    """Says which points of one table the rules block. Its caches change no answer."""

    def __init__(self, table: AnyTable) -> None:
        self.table, self.features = table, Features(table)
        self._events = table.target.events
        self.names = [
            [group.pattern for group in table.groups if group.events[number]]
            for number in range(len(self._events))
        ]
        """For each event, the patterns by which a rule can name it."""
        self._named = lru_cache(None)(self._events_named)
        self._controllable = self._matching(table.controllable)
        self._take_in_points()

    def _take_in_points(self) -> None:
        table = self.table
        self.points = len(table.events)
        self.must_block, self.allowed = bits_of(table.must_block), bits_of(~table.must_block)
        self._unforeseeable = bits_of(table.unforeseeable)
        room = max(min(_MOST_CACHED, _CACHED_BITS // max(self.points, 1)), 8)
        self.blocked_by = lru_cache(room)(self._blocked_by)
        """Return the points that a rule blocks, rightly or not."""
        self.holding = lru_cache(room)(self._holding)
        """Return the points at which a clause holds."""
        self._points_named = lru_cache(room)(self._points_of_pattern)

    def blocked(self, rules: Iterable[SumRule]) -> int:
        """Return the points that any of some rules blocks."""
        return reduce(or_, map(self.blocked_by, rules), 0)

    def misjudged(self, rules: Iterable[SumRule]) -> int:
        """Return the points at which a controller differs from the table."""
        return self.blocked(rules) ^ self.must_block

    def is_pure(self, rule: SumRule) -> bool:
        """Return whether a rule blocks no point that must be allowed."""
        return not self.blocked_by(rule) & self.allowed

    def scope(self, events: Patterns) -> int:
        """Return the points of some events, or with none of them, all points."""
        if not events:
            return self.must_block | self.allowed
        return reduce(or_, map(self._points_named, events))

    def where(self, events: Patterns, clauses: Iterable[Clause]) -> int:
        """Return the points of some events at which all clauses hold."""
        return reduce(and_, map(self.holding, clauses), self.scope(events))

    def totals(self, terms: Sum) -> NDArray[np.int32]:
        """Return a sum's value at each point."""
        totals = np.zeros(self.points, np.int32)
        for weight, term in terms:
            values = self.features.values(term)
            totals += values if weight == 1 else values * np.int32(weight)
        return totals

    def names_at(self, point: int) -> list[Pattern]:
        """Return the patterns that name a point's event."""
        found: list[Pattern] = self.names[self.table.events[point]]
        return found

    def words(self, points: int) -> NDArray[np.uint64]:
        """Return a set of points as compiled code takes it."""
        return np.frombuffer(points.to_bytes(8 * self.features.truths.shape[1], "little"), "<u8")

    def errors_beyond_sample(self, rules: Rules) -> dict[int, int]:
        """Return how many of all decisions a controller misjudges, for each event with any."""
        assert isinstance(self.table, SampledTable)
        return self.table.errors(self._by_event(rules))

    def is_exact(self, rules: Rules) -> bool:
        """Return whether a controller is right in every decision, in the table or not."""
        if self.misjudged(rules):
            return False
        return self.table.is_whole or not self.errors_beyond_sample(rules)

    def learn_from(self, rules: Rules) -> bool:
        """Let decisions that a controller misjudges join a sample; return whether there are any.

        The controller must be right at all the points so far, so that the new ones are no repeats.
        """
        if self.table.is_whole or not self.errors_beyond_sample(rules):
            return False
        assert isinstance(self.table, SampledTable)
        self.table.add_misjudged(self._by_event(rules))
        self.features.extend()
        self._take_in_points()
        return True

    def restore_sample(self, stored: str) -> None:
        """Go on with the points that had joined another search's sample."""
        if not isinstance(self.table, SampledTable):
            raise InputError("it holds a sample of decisions, and this plant's are all listed")
        self.table.restore(stored)
        self.features.extend()
        self._take_in_points()

    def read(self, rule: BlockingRule, controllable: Patterns) -> SumRule:
        """Return a user's rule, or raise an `InputError`."""
        events = rule.block or controllable
        matching = self._matching(events)
        if (stray := matching & ~self._controllable).any():
            raise InputError(
                f"a rule blocks {self._events[int(stray.argmax())]}, which is not controllable"
            )
        if not events and self._controllable.any():
            raise InputError("a rule without `block` needs the controller's list of `controllable`")
        if not rule.block and (matching == self._controllable).all():
            events = ()
        return SumRule.of(events, map(self._clause_for, rule.when))

    def _clause_for(self, condition: Condition[Any]) -> Clause:
        if not self._is_plain_sum(condition):
            return Clause.of(self.features.feature(condition))
        terms = [(weight, self.features.feature(source)) for weight, source in condition.terms]
        return Clause(tuple(terms), condition.value)

    def _is_plain_sum(self, condition: Condition[Any]) -> bool:
        if condition.has_formula:
            return False
        if self._unforeseeable and any(w < 0 and _is_unsure(s) for w, s in condition.terms):
            return False  # Its worst case is that such a condition holds, and its term's is 0.
        if len({str(source) for _, source in condition.terms}) < len(condition.terms):
            return False
        fitting = [0 < abs(w) <= HEAVIEST and self.features.can_add(s) for w, s in condition.terms]
        is_bound = condition.comparison == ">=" and type(condition.value) is int
        return len(fitting) > 1 and all(fitting) and is_bound and abs(condition.value) < 2**30

    def is_offered(self, clause: Clause) -> bool:
        """Return whether a clause counts offered conditions, as compiled code can."""
        rows = self.features.rows
        is_open = 0 < clause.bound <= len(clause.terms)
        return is_open and all(weight == 1 and term in rows for weight, term in clause.terms)

    def _holding(self, clause: Clause) -> int:
        if self.is_offered(clause):
            rows = np.array([self.features.rows[term] for _, term in clause.terms])
            return int.from_bytes(at_least(self.features.truths, rows, clause.bound), "little")
        points = bits_of(self.totals(clause.terms) >= clause.bound)
        if any(term.is_unbounded for _, term in clause.terms):
            points &= ~self._unforeseeable
        return points

    def _blocked_by(self, rule: SumRule) -> int:
        return self.where(rule.events, rule.clauses)

    def _by_event(self, rules: Rules) -> dict[int, dict[str, BlockingRule]]:
        """Return the rules for each controllable event, by their keys."""
        found: dict[int, dict[str, BlockingRule]] = {
            event: {} for event in np.flatnonzero(self._controllable).tolist()
        }
        for rule in rules:
            named = [event for pattern in rule.events for event in self._named(pattern)]
            for event in named if rule.events else found:
                found[event][rule.key] = rule.written
        return found

    def _points_of_pattern(self, pattern: Pattern) -> int:
        return bits_of(self._matching((pattern,)).take(self.table.events))

    def _events_named(self, pattern: Pattern) -> list[int]:
        return [number for number, event in enumerate(self._events) if pattern.matches(event)]

    def _matching(self, patterns: Patterns) -> NDArray[np.bool_]:
        matching = np.zeros(len(self._events), bool)
        for pattern in patterns:
            matching[self._named(pattern)] = True
        return matching


def _is_unsure(source: FeatureSource) -> bool:
    return isinstance(source, Condition) and source.needs_effects


def summed(terms: Iterable[tuple[int, Feature]]) -> Sum:
    """Return a sum in its one form: each term once, in order, and with no common factor."""
    weights: dict[Feature, int] = {}
    for weight, term in terms:
        weights[term] = max(min(weights.get(term, 0) + weight, HEAVIEST), -HEAVIEST)
    factor = math.gcd(*weights.values())
    kept = [(weight // factor, term) for term, weight in weights.items() if weight]
    return tuple(sorted(kept, key=lambda pair: pair[1].text))


def size_of(rules: Iterable[SumRule]) -> int:
    """Return the size of their controller."""
    return sum([rule.size for rule in rules])


def bits_of(mask: NDArray[np.bool_]) -> int:
    """Return a bit for each entry of a mask."""
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def indexes_of(bits: int) -> NDArray[np.intp]:
    """Return the indexes of the bits that are set."""
    packed = np.frombuffer(bits.to_bytes((bits.bit_length() + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, bitorder="little").view(bool).nonzero()[0]
