"""A rule as the search holds it: events, and a sum against a bound, with the points it blocks.

A point is a row of the `Table`: an event with the facts at it, which must be allowed or blocked.
A rule is pure if it blocks no point that must be allowed.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bp import Event
from bpfiles import InputError
from gp.controllers.table import Table
from gp.controllers.terms import Term, Terms
from players.controllers import BlockingRule, Clause, Pattern, Reading

HEAVIEST = 24
_CACHED_BITS = 800_000_000
_MOST_CACHED = 50_000
Events = tuple[Pattern, ...]
Sum = tuple[tuple[int, Term], ...]


class Rule(NamedTuple):
    """Blocks its events, or all, where its sum reaches the bound. A conjunction is such a sum."""

    events: Events
    terms: Sum
    bound: int
    size: int
    covers: int
    """A bit for each point that must be blocked, and is."""
    wrongs: int
    """A bit for each point that must be allowed, and is blocked."""

    @property
    def is_conjunction(self) -> bool:
        """Whether it needs each of its terms to hold."""
        weights = [weight if term.is_clause else 0 for weight, term in self.terms]
        return all(w > 0 for w in weights) and 0 <= sum(weights) - self.bound < min(weights or [1])

    def written(self) -> BlockingRule:
        """Return it as a controller's file has it."""
        sources: list[Any] = [term.source for _, term in self.terms]
        clauses = sources if self.is_conjunction else [clause_of(self.terms, self.bound)]
        return BlockingRule(self.events, tuple(clauses))


Rules = tuple[Rule, ...]


class Scope(NamedTuple):
    """The points of some events."""

    allowed: NDArray[np.intp]
    """Those that must be allowed."""
    blocked: int
    """A bit for each of the others."""


class Rulebook:
    """Makes the rules of one table. Each is a function of its parts, so caches change nothing."""

    def __init__(self, table: Table, events: Sequence[Event]) -> None:
        self.terms, self._events = Terms(table), events
        self.allowed, self.points = self.terms.allowed, len(table.events)
        self.everything = (1 << self.points - self.allowed) - 1
        """A bit for each point that must be blocked."""
        self._unforeseeable = _bits_of(self.terms.unforeseeable[self.allowed :])
        self._controllable = self._matching(table.controllable)
        self.names = [
            [group.pattern for group in table.groups if group.events[number]]
            for number in range(len(events))
        ]
        """For each event, the patterns by which a rule can name it."""
        room = min(_MOST_CACHED, _CACHED_BITS // max(self.points, 1))
        self.pure = lru_cache(room)(self._pure)
        self.scope = lru_cache(max(room // 64, 8))(self._scope)

    def rule(self, events: Events, terms: Sum, bound: int) -> Rule:
        """Return a rule with any bound."""
        return self._rule(events, terms, bound, self.totals(terms))

    def totals(self, terms: Sum) -> NDArray[np.signedinteger]:
        """Return a sum's value at each point, in the narrowest type, which is the fastest."""
        peak = sum([abs(weight) * (term.peak or 1) for weight, term in terms])
        kind: Any = np.int8 if peak < 2**7 else np.int16 if peak < 2**15 else np.int64
        totals = np.zeros(self.points, kind)
        for weight, term in terms:
            totals += term.values if weight == 1 else term.values * kind(weight)
        return totals

    def has(self, bits: int, point: int) -> bool:
        """Return whether a point that must be blocked is among some bits of `everything`."""
        return bool(bits >> (point - self.allowed) & 1)

    def points_of(self, bits: int) -> NDArray[np.intp]:
        """Return the points for which some bits of `everything` stand."""
        return indexes_of(bits) + self.allowed

    def names_at(self, point: int) -> list[Pattern]:
        """Return the patterns that name a point's event."""
        found: list[Pattern] = self.names[self.terms.events[point]]
        return found

    def read(self, rule: BlockingRule, controllable: Events) -> Rule:
        """Return a user's rule, or raise an `InputError`."""
        events = rule.block or controllable
        matching = self._matching(events)
        if (stray := matching & ~self._controllable).any():
            raise InputError(
                f"a rule blocks {self._events[int(stray.argmax())]}, which is not controllable"
            )
        if not events and self._controllable.any():
            raise InputError("a rule without `block` needs the controller's list of `controllable`")
        events = events if rule.block or (matching != self._controllable).any() else ()
        if len(rule.when) == 1 and self._is_plain_sum(clause := rule.when[0]):
            terms = tuple((weight, self.terms.term(source)) for weight, source in clause.terms)
            return self.rule(events, terms, clause.value)
        terms = tuple((1, self.terms.term(clause)) for clause in rule.when)
        return self.rule(events, terms, len(terms))

    def _is_plain_sum(self, clause: Clause) -> bool:
        if self._unforeseeable and any(w < 0 and _is_unsure(s) for w, s in clause.terms):
            return False  # Its worst case is that such a clause holds, and its term's is 0.
        fitting = [0 < abs(w) <= HEAVIEST and self.terms.can_add(s) for w, s in clause.terms]
        is_bound = clause.comparison == ">=" and type(clause.value) is int
        return len(fitting) > 1 and all(fitting) and is_bound and abs(clause.value) < 2**30

    def _pure(self, events: Events, terms: Sum) -> Rule:
        """Return the rule with the lowest bound at which it blocks nothing that must be allowed."""
        totals, allowed = self.totals(terms), self.scope(events).allowed
        if not len(allowed):
            terms, totals = (), self.totals(())
        inside = totals.take(allowed) if events else totals[: self.allowed]
        bound = int(inside.max()) + 1 if len(allowed) else 0
        return self._rule(events, terms, bound, totals, is_pure=True)

    def _rule(
        self, events: Events, terms: Sum, bound: int, totals: NDArray, is_pure: bool = False
    ) -> Rule:
        scope = self.scope(events)
        covers = _bits_of(totals[self.allowed :] >= bound) & scope.blocked
        if self._unforeseeable and any(term.is_unbounded for _, term in terms):
            covers &= ~self._unforeseeable
        wrongs = 0
        if not is_pure:
            inside = np.zeros(self.allowed, bool)
            inside[scope.allowed] = True
            wrongs = _bits_of(inside & (totals[: self.allowed] >= bound))
        size = max(len(events) + sum([term.size for _, term in terms]), 1)
        return Rule(events, terms, bound, size, covers, wrongs)

    def _scope(self, events: Events) -> Scope:
        inside = (self._matching(events) if events else self._controllable)[self.terms.events]
        return Scope(np.flatnonzero(inside[: self.allowed]), _bits_of(inside[self.allowed :]))

    def _matching(self, patterns: Events) -> NDArray[np.bool_]:
        return np.array([any(p.matches(e) for p in patterns) for e in self._events], bool)


def _is_unsure(source: Reading | Clause) -> bool:
    return isinstance(source, Clause) and source.needs_effects


def summed(terms: Iterable[tuple[int, Term]]) -> Sum:
    """Return a sum in its one form: each term once, in order, and with no common factor."""
    weights: dict[Term, int] = {}
    for weight, term in terms:
        weights[term] = max(min(weights.get(term, 0) + weight, HEAVIEST), -HEAVIEST)
    factor = math.gcd(*weights.values())
    kept = [(weight // factor, term) for term, weight in weights.items() if weight]
    return tuple(sorted(kept, key=lambda pair: pair[1].text))


def clause_of(terms: Sum, bound: int) -> Clause:
    """Return the clause that a sum reaches a bound, with what adds before what subtracts."""
    sign = -1 if all(weight < 0 for weight, _ in terms) else 1
    parts: list[tuple[int, Reading | Clause]] = [(sign * w, term.source) for w, term in terms]
    parts.sort(key=lambda part: part[0] < 0)
    return Clause(tuple(parts), ">=" if sign > 0 else "<=", sign * bound)


def covered(rules: Iterable[Rule]) -> int:
    """Return the points that must be blocked, and are."""
    return reduce(or_, [rule.covers for rule in rules], 0)


def size_of(rules: Iterable[Rule]) -> int:
    """Return the size of their controller."""
    return sum([rule.size for rule in rules])


def _bits_of(mask: NDArray[np.bool_]) -> int:
    """Return a bit for each entry of a mask."""
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def indexes_of(bits: int) -> NDArray[np.intp]:
    """Return the indexes of the bits that are set."""
    packed = np.frombuffer(bits.to_bytes((bits.bit_length() + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, bitorder="little").view(bool).nonzero()[0]
