"""What a rule can add up: a table's whole numbers, and clauses that count 1 where they hold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise, zip_longest
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpfiles import InputError, ask_to_go_on
from gp.controllers.facts import Column
from gp.controllers.table import Table
from players.controllers import Clause, Reading, is_number

_LARGEST_NUMBER = 100
MOST_CONSTANTS = 16
_MOST_TERMS = 4000
_MOST_BYTES = 100_000_000
_PLAINEST_FIRST = ("==", ">=", "<=")
_DIFFICULTIES = {"value": 0, "surplus": 4, "times": 4}


@dataclass(frozen=True, eq=False)
class Term:
    """A fact or a clause, with its value at each point."""

    source: Reading | Clause
    text: str
    size: int
    values: NDArray[np.int8]
    peak: int
    """The most that a value is away from 0."""

    @cached_property
    def is_clause(self) -> bool:
        """Whether it is 1 where something holds, and else 0."""
        return isinstance(self.source, Clause)

    @cached_property
    def readings(self) -> list[Reading]:
        """The facts that it names."""
        return list(self.source.readings()) if isinstance(self.source, Clause) else [self.source]

    @cached_property
    def is_unbounded(self) -> bool:
        """Whether it could be any number where an effect fails, so that no sum of it is known."""
        return not self.is_clause and self.source.needs_effects

    @cached_property
    def difficulty(self) -> int:
        """How hard it is to read, beside others of its size."""
        facts = sum(map(_difficulty_of, self.readings))
        if isinstance(self.source, Reading):
            return facts
        if isinstance(self.source.value, bool):
            return facts + 3 * self.source.accepts(False)
        return facts + {"==": 0, "!=": 3}.get(self.source.comparison, 1)


class Terms:
    """The terms of one table. Its points are reordered: first those that must be allowed."""

    def __init__(self, table: Table) -> None:
        order = np.lexsort((table.events, table.must_block))
        self.events = table.events[order]
        self.allowed = int((~table.must_block).sum())
        """How many points must be allowed."""
        self.unforeseeable = table.unforeseeable[order]
        """The points where an effect fails. A clause is 1 there only if its worst case holds."""
        self.columns = {c.reading: c._replace(codes=c.codes[order]) for c in table.columns}
        self._known: dict[str, Term] = {}
        most = min(_MOST_TERMS, _MOST_BYTES // max(len(order), 1))
        # In turns, so that each fact has some terms if there is no room for all.
        cases = 2 * self.events + table.must_block[order]
        turns = zip_longest(*[_sources(column, cases) for column in self.columns.values()])
        sources = islice((source for turn in turns for source in turn if source), most)
        distinct: dict[bytes, Term] = {}
        for term in sorted(map(self.term, sources), key=lambda term: (term.size, term.difficulty)):
            if term.values.min() < term.values.max():
                distinct.setdefault(term.values.tobytes(), term)
        signed = [(1, term) for term in distinct.values()]
        self.steps = signed + [(-1, term) for _, term in signed if not term.is_clause]
        """Each different way to change a sum, the plainest first. A rule may have other terms."""
        rows = np.array([sign * term.values for sign, term in self.steps], np.int8)
        self.changes = np.ascontiguousarray(rows.reshape(len(self.steps), len(order)).T)
        """For each point, what each step adds."""
        self.sizes = np.array([term.size for _, term in self.steps])
        self.difficulties = np.array(
            [term.difficulty + 3 * (sign < 0) for sign, term in self.steps]
        )

    def term(self, source: Reading | Clause) -> Term:
        """Return the one term for a clause, or for a fact of which `can_add` holds."""
        if (text := str(source)) not in self._known:
            ask_to_go_on()
            values = self._values(source).astype(np.int8)
            if source.needs_effects and self.unforeseeable.any():
                worst_case = source.worst_case() if isinstance(source, Clause) else None
                surely = self._values(worst_case)[self.unforeseeable] if worst_case else 0
                values[self.unforeseeable] = surely
            self._known[text] = Term(
                source, text, source.size, values, int(abs(values).max(initial=0))
            )
        return self._known[text]

    def can_add(self, source: Reading | Clause) -> bool:
        """Return whether a term can stand for it."""
        return isinstance(source, Clause) or _is_small(self._column(source))

    def _values(self, source: Reading | Clause) -> Any:
        """Python's own numbers, so that a sum of any size is what a b-thread would find."""
        if isinstance(source, Reading):
            column = self._column(source)
            return np.array([v if is_number(v) else 0 for v in column.domain], object)[column.codes]
        if isinstance(source.subject, Reading):
            column = self._column(source.subject)
            return np.array(list(map(source.accepts, column.domain)))[column.codes]
        parts = [weight * self._values(term).astype(object) for weight, term in source.terms]
        return np.array([source.accepts(sum(own)) for own in zip(*parts, strict=True)], bool)

    def _column(self, reading: Reading) -> Column:
        if reading not in self.columns:
            raise InputError(
                f"the search has no fact {reading}: the plant lacks it, it never changes where a "
                "controller decides, or it is a memory or a lookahead that the search does not use"
            )
        return self.columns[reading]


def clauses_at(column: Column, value: Any) -> list[Clause]:
    """Return the narrowest clause of each kind that holds where a fact has this value."""
    if all(isinstance(own, bool) for own in column.domain):
        return [Clause.on(column.reading, "!=" if value else "==")]
    # Compared with `true`, any text would count as true.
    value = int(value) if isinstance(value, bool) else value
    is_ordered = is_number(value) and len(column.domain) > 2
    return [
        Clause.on(column.reading, sign, value) for sign in _PLAINEST_FIRST[: 1 + 2 * is_ordered]
    ]


def _sources(column: Column, cases: NDArray) -> Iterator[Reading | Clause]:
    if _is_small(column) and not all(isinstance(value, bool) for value in column.domain):
        yield column.reading
    commonest = np.argsort(-np.bincount(column.codes), kind="stable")[:MOST_CONSTANTS].tolist()
    values = [column.domain[code] for code in commonest]
    if len(column.domain) > MOST_CONSTANTS:
        values = _edges(column, cases) + values
    for value in dict.fromkeys(values):
        yield from (clauses := clauses_at(column, value))
        if len(column.domain) > 2:
            yield clauses[0]._replace(comparison="!=")


def _edges(column: Column, cases: NDArray) -> list[Any]:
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
    """A memory reads best if its events are about one thing, as `take(0, 0)` and `put(0, 0)`."""
    things = {pattern.data for side in fact.subject for pattern in side} if fact.memory else ()
    return fact.is_after + _DIFFICULTIES.get(fact.kind, 1) + 3 * (len(things) > 1)


def _is_small(column: Column) -> bool:
    """A `None` counts 0 in a sum, but not once the sum has shrunk to that one fact."""
    return all(isinstance(value, int) and abs(value) <= _LARGEST_NUMBER for value in column.domain)
