"""The terms from which a controller's rules are made, and their values at a table's points.

A *point* is a row of the table: an event with the facts at it, to be allowed or blocked. A
*feature* is a small whole number among the facts, or a condition that counts 1 where it holds.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice, pairwise, zip_longest
from operator import attrgetter, itemgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from bpfiles.errors import InputError
from games.arena import within_limits
from gp.controllers.facts import Column
from gp.controllers.sample import AnyTable
from players.conditions import Condition, Number, is_number
from players.plants.conditions import PlantCondition
from players.plants.facts import Reading

_LARGEST_NUMBER = 100
MOST_CONSTANTS = 16
_MOST_CONDITIONS = 4000
_MOST_VALUES = 400_000_000
"""The most conditions times points."""
_MOST_BYTES = 100_000_000
"""The room for the values of the numbers."""
_PLAINEST_FIRST = ("==", ">=", "<=")
_DIFFICULTIES = {"value": 0, "surplus": 4, "times": 4}
_NEGATION = 3
"""How much harder a negation is to read."""
_WORD = 64
_ALL_POINTS = slice(None)

FeatureSource: TypeAlias = Reading | Condition[Any]
"""What a feature stands for. A formula is only ever a part of a condition."""


@dataclass(frozen=True, eq=False)
class Feature:
    """A term of a rule: a condition, or a fact that is a small whole number."""

    source: FeatureSource
    text: str
    size: int

    @cached_property
    def is_condition(self) -> bool:
        """Whether it is 1 where something holds, and else 0."""
        return isinstance(self.source, Condition)

    @cached_property
    def readings(self) -> list[Reading]:
        """The facts that it names."""
        return list(self.source.facts())

    @cached_property
    def is_unbounded(self) -> bool:
        """Whether it could be any number where an effect fails, so that no sum of it is known."""
        return not self.is_condition and self.source.needs_effects

    @cached_property
    def difficulty(self) -> int:
        """How hard it is to read, beside others of its size."""
        facts = sum(map(_difficulty_of, self.readings))
        if isinstance(self.source, Reading):
            return facts
        if isinstance(self.source.value, bool):
            return facts + _NEGATION if self.source.accepts(False) else facts
        return facts + {"==": 0, "!=": _NEGATION}.get(self.source.comparison, 1)


class Features:
    """The features of one table. The operators are offered its `conditions` and `numbers`.

    What is offered follows from the table's first points, and stays as more join them.
    """

    def __init__(self, table: AnyTable) -> None:
        self._table = table
        self.columns = {column.reading: column for column in table.columns}
        self._known: dict[str, Feature] = {}
        self._by_code: dict[Hashable, NDArray[np.int8]] = {}
        points = max(len(table.events), 1)
        self.values = lru_cache(_MOST_BYTES // points + 1)(self._values_at)
        """Return a feature's value at each point."""

        # A number for each pair of an event and a verdict.
        cases = np.where(table.must_block, 2 * table.events + 1, 2 * table.events)
        # In turns, so that each fact has some conditions if there is no room for all.
        turns = zip_longest(*[_conditions(column, cases) for column in table.columns])
        most = min(_MOST_CONDITIONS, _MOST_VALUES // points)
        self.conditions = self._distinct(islice(filter(None, chain(*turns)), most))
        """The plainest first. A user's rule may have others."""
        self.rows = {term: row for row, term in enumerate(self.conditions)}
        self.truths = self._packed(_ALL_POINTS)
        """For each of the `conditions` a row, with a bit for each point."""
        self.sizes = np.array([term.size for term in self.conditions], np.int64)
        self.difficulties = np.array([term.difficulty for term in self.conditions], np.int64)

        numbers = [c.reading for c in table.columns if _is_small(c) and not _is_truth(c)]
        self.numbers = self._distinct(numbers[: _MOST_BYTES // points])
        self.amounts = self._amounts(_ALL_POINTS)
        """For each point a row, with the value of each of the `numbers`."""

    def extend(self) -> None:
        """Take in the points that have joined the table."""
        self.columns = {column.reading: column for column in self._table.columns}
        self.values.cache_clear()
        known = len(self.amounts)
        self.amounts = np.vstack([self.amounts, self._amounts(slice(known, None))])
        words = known // _WORD
        self.truths = np.hstack([self.truths[:, :words], self._packed(slice(words * _WORD, None))])

    def feature(self, source: FeatureSource) -> Feature:
        """Return the one feature for a condition, or for a fact of which `can_add` holds."""
        if (text := str(source)) not in self._known:
            for reading in source.facts():
                self._column(reading)
            self._known[text] = Feature(source, text, source.size)
        return self._known[text]

    def holding_at(self, point: int) -> NDArray[np.uint64]:
        """Return for each of the `conditions` whether it holds at a point, as 1 or 0."""
        word, bit = divmod(point, _WORD)
        return self.truths[:, word] >> np.uint64(bit) & np.uint64(1)

    def admit(self, readings: Iterable[Reading]) -> None:
        """Take in facts that the table does not offer, as far as it can work them out."""
        for reading in readings:
            if reading not in self.columns and (column := self._table.column_of(reading)):
                self.columns[reading] = column

    def can_add(self, source: FeatureSource) -> bool:
        """Return whether a feature can stand for it."""
        return isinstance(source, Condition) or _is_small(self._column(source))

    def _distinct(self, sources: Iterable[FeatureSource]) -> list[Feature]:
        """Return the plainest of each set of features that always agree, without constant ones."""
        distinct: dict[Hashable, Feature] = {}
        for term in sorted(map(self.feature, sources), key=attrgetter("size", "difficulty")):
            ask_to_go_on()
            if self._table.is_whole:
                fact, values = None, self._values_at(term)
            else:  # Two facts that agree on a sample may differ elsewhere.
                fact, values = term.readings[0], self._for_each_code(term.source)
            if len(values) and values.min() < values.max():
                key = np.packbits(values) if term.is_condition else values
                distinct.setdefault((fact, key.tobytes()), term)
        return list(distinct.values())

    def _packed(self, points: slice) -> NDArray[np.uint64]:
        count = len(self._table.events[points])
        rows = np.zeros((len(self.conditions), -(-count // _WORD) * 8), np.uint8)
        for row, term in zip(rows, self.conditions, strict=True):
            packed = np.packbits(self._values_at(term, points), bitorder="little")
            row[: len(packed)] = packed
        return rows.view("<u8")

    def _amounts(self, points: slice) -> NDArray[np.int8]:
        rows = np.array([self._values_at(term, points) for term in self.numbers], np.int8)
        shape = len(self.numbers), len(self._table.events[points])
        return np.ascontiguousarray(rows.reshape(shape).T)

    def _values_at(self, term: Feature, points: slice = _ALL_POINTS) -> NDArray[np.int8]:
        """Where an effect fails, a condition on what it leaves is 1 if its worst case holds."""
        source = term.source
        values: NDArray[np.int8] = self._values(source, points).astype(np.int8, copy=False)
        if source.needs_effects and (unforeseeable := self._table.unforeseeable[points]).any():
            worst_case = source.worst_case() if isinstance(source, Condition) else None
            surely = self._values(worst_case, points)[unforeseeable] if worst_case else 0
            values[unforeseeable] = surely
        return values

    def _values(self, source: FeatureSource, points: slice) -> Any:
        """Return the values as a b-thread would find them."""
        fact = source if isinstance(source, Reading) else source.subject
        if isinstance(fact, Reading):
            return self._for_each_code(source).take(self._column(fact).codes[points])
        assert isinstance(source, Condition)
        return self._holding(source, points)

    def _for_each_code(self, source: FeatureSource) -> NDArray[np.int8]:
        """Return the value of a feature of one fact, for each of that fact's values."""
        # To Python, `x == 0` and `not x` are equal tuples, though they differ on `None`.
        key = (source, isinstance(source, Condition) and source.is_truth_test)
        if key not in self._by_code:
            values = self._column(next(source.facts())).domain
            if isinstance(source, Condition):
                values = tuple(map(source.accepts, values))
            self._by_code[key] = np.array(values, np.int8)
        return self._by_code[key]

    def _holding(self, condition: PlantCondition, points: slice) -> NDArray[np.bool_]:
        """Return where any condition holds, by putting in each combination of its facts' values."""
        columns = [self._column(reading) for reading in dict.fromkeys(condition.facts())]
        codes = np.column_stack([self._table.events, *[column.codes for column in columns]])[points]
        combinations, indexes = np.unique(codes, axis=0, return_inverse=True)
        found = []
        for _, *own in within_limits(combinations.tolist()):
            pairs = zip(columns, own, strict=True)
            values = {column.reading: Number(column.domain[code]) for column, code in pairs}
            found.append(condition.with_facts(values.get).holds(None, None))
        return np.array(found, np.bool_)[indexes.ravel()]

    def _column(self, reading: Reading) -> Column:
        if reading not in self.columns:
            raise InputError(
                f"the search has no fact {reading}: the plant lacks it, it never changes where a "
                "controller decides, it is hidden, or it is a memory that the search does not use. "
                "A fact in after(...) needs grammar.lookahead: true"
            )
        return self.columns[reading]


def conditions_at(column: Column, value: Any) -> list[PlantCondition]:
    """Return the narrowest condition of each kind that holds where a fact has this value."""
    if _is_truth(column):
        return [Condition.on(column.reading, "!=" if value else "==")]
    # Compared with `true`, any text would count as true.
    value = int(value) if isinstance(value, bool) else value
    is_ordered = is_number(value) and len(column.domain) > 2
    comparisons = _PLAINEST_FIRST if is_ordered else ("==",)
    return [Condition.on(column.reading, sign, value) for sign in comparisons]


def _conditions(column: Column, cases: NDArray[np.signedinteger]) -> Iterator[PlantCondition]:
    counts = np.bincount(column.codes, minlength=len(column.domain))
    commonest = np.argsort(-counts, kind="stable")[:MOST_CONSTANTS].tolist()
    values = [column.domain[code] for code in commonest]
    if len(column.domain) > MOST_CONSTANTS:
        values = _edges(column, cases) + values
    for value in dict.fromkeys(values):
        conditions = conditions_at(column, value)
        yield from conditions
        if len(column.domain) > 2:
            yield conditions[0]._replace(comparison="!=")


def _edges(column: Column, cases: NDArray[np.signedinteger]) -> list[Any]:
    """Return numbers on both sides of where the verdicts change, and some from all the range."""
    found: list[set[int]] = [set() for _ in column.domain]
    for code, case in np.unique(np.column_stack([column.codes, cases]), axis=0).tolist():
        found[code].add(case)
    pairs = [pair for pair in zip(column.domain, found, strict=True) if is_number(pair[0])]
    pairs.sort(key=itemgetter(0))
    edges = [(one[0], other[0]) for one, other in pairwise(pairs) if one[1] != other[1]]
    return [*chain(*_spread(edges)), *_spread([value for value, _ in pairs])]


def _spread(items: list[Any]) -> list[Any]:
    return items[:: len(items) // MOST_CONSTANTS + 1]


def _difficulty_of(fact: Reading) -> int:
    """Return how hard a fact is to read.

    A memory reads best if its events are about one thing, as `take(0, 0)` and `put(0, 0)`.
    """
    things = {pattern.data for side in fact.subject for pattern in side} if fact.memory else ()
    difficulty = _DIFFICULTIES.get(fact.kind, 1)
    if fact.is_after:
        difficulty += 1
    if len(things) > 1:
        difficulty += 3
    return difficulty


def _is_small(column: Column) -> bool:
    """Return whether a fact is always a small whole number, so that it can be added."""
    # A `None` counts 0 in a sum, but not once the sum has shrunk to that one fact.
    return all(isinstance(value, int) and abs(value) <= _LARGEST_NUMBER for value in column.domain)


def _is_truth(column: Column) -> bool:
    return all(isinstance(value, bool) for value in column.domain)
