"""Making one rule that blocks many of some points for its size.

`conjunction` adds conditions by a gain like FOIL's, and `greedy_cover` repeats that until all
points are covered (separate and conquer): the baseline without evolution. `grown` is a stochastic
hill climb over weighted sums, which evolution's operators use.
"""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from gp.controllers.rules import (
    MOST_CONSTANTS,
    Events,
    Feature,
    Rulebook,
    Rules,
    Sum,
    ThresholdRule,
    conditions_at,
    covered,
    summed,
)
from gp.variation import below, pick, replaced
from players.plant_facts import Pattern

_MOST_ALLOWED = 160
_MOST_WANTED = 96
_MOST_STEPS = 400
"""A step is chosen on samples of these sizes. The rule that it gives is exact."""
_MOST_CHECKED = 4
_LONGEST_WALK = 24
_WEIGHTS = (1, 1, 1, 1, 1, 1, 2, 2, 3)
_MOST_FAILURES = 2
"""A walk ends after more steps than this in a row that bring it no nearer."""


def greedy_cover(book: Rulebook) -> Rules:
    """Return conjunctions that match the table, each for the first point that was left."""
    rules: list[ThresholdRule] = []
    while need := book.everything & ~covered(rules):
        ask_to_go_on()
        point = book.allowed + (need & -need).bit_length() - 1
        options = [conjunction(book, (name,), point, need) for name in book.names_at(point)]
        rules.append(max(options, key=lambda rule: (rule.covers & need).bit_count() / rule.size))
    for rule in rules[::-1]:
        if covered(other for other in rules if other is not rule) == book.everything:
            rules.remove(rule)
    return tuple(rules)


def conjunction(book: Rulebook, events: Events, point: int, need: int) -> ThresholdRule:
    """Return a rule that blocks a point and much of `need`, if any on these events can."""
    scope = book.scope(events)
    allowed, wanted = scope.allowed, book.points_of(need & scope.blocked)
    options = [
        term for sign, term in book.features.steps if term.is_condition and term.values[point]
    ]
    options += _own_terms(book, point, MOST_CONSTANTS)
    chosen: list[Feature] = []
    while len(allowed):
        ask_to_go_on()
        term = _sharpest(options, allowed, wanted)
        # A large table has no room to offer every term.
        term = term or _sharpest(_own_terms(book, point, 0), allowed, wanted)
        if term is None:
            break
        chosen.append(term)
        allowed, wanted = allowed[term.values[allowed] > 0], wanted[term.values[wanted] > 0]
    rule = book.pure(events, summed((1, term) for term in chosen))
    for index in reversed(range(len(rule.terms))):
        shorter = book.pure(events, replaced(rule.terms, index))
        if shorter.is_conjunction and book.has(shorter.covers, point):
            rule = shorter
    return rule


def _own_terms(book: Rulebook, point: int, beyond: int) -> list[Feature]:
    """Return conditions on a point's own values, for the facts with more values than `beyond`."""
    columns = [column for column in book.features.columns.values() if len(column.domain) > beyond]
    conditions = [own for c in columns for own in conditions_at(c, c.domain[c.codes[point]])]
    # Where the point's effects fail, a condition on what they leave does not hold.
    return [term for term in map(book.features.feature, conditions) if term.values[point]]


def _sharpest(
    terms: list[Feature], allowed: NDArray[np.intp], wanted: NDArray[np.intp]
) -> Feature | None:
    """Return the term that keeps most of what is wanted for what it keeps of the others."""
    best, highest = None, -1.0
    for term in terms:
        if (wrong := np.count_nonzero(term.values[allowed])) < len(allowed):
            right = np.count_nonzero(term.values[wanted])
            gain = right * (right / (right + wrong) - len(wanted) / (len(wanted) + len(allowed)))
            if (merit := max(gain, 1e-9 / (1 + wrong)) / term.size) > highest:
                best, highest = term, merit
    return best


class Aim(NamedTuple):
    """What a rule is grown for."""

    need: int
    """The points that it should block."""
    point: int | None = None
    """One that it must."""
    room: int = _LONGEST_WALK
    """The size beyond which it is of no use."""
    is_plain: bool = False
    """Whether to keep to steps of weight 1, and to lean towards terms that read well."""


def grown(book: Rulebook, events: Events, terms: Sum, aim: Aim, random: Random) -> ThresholdRule:
    """Return the best rule on a walk from a sum."""
    need, point, failures = aim.need, aim.point, 0
    power = pick((1, 2, 4), random)  # How much covering more counts against being small.
    needed = need.bit_count()

    def worth(rule: ThresholdRule) -> float:
        if point is not None and not book.has(rule.covers, point):
            return 0
        share = (rule.covers & need).bit_count() / needed
        return _power(share, power) / rule.size

    best = book.pure(events, terms)
    scope = book.scope(events)
    wanted = book.points_of(need & scope.blocked)
    if len(wanted) and len(scope.allowed) and book.features.steps:
        walk, highest = _Walk(book, scope.allowed, wanted, aim, random), -1.0
        for _ in range(_LONGEST_WALK):
            ask_to_go_on()
            if not need & scope.blocked & ~best.covers or failures > _MOST_FAILURES:
                break
            if terms and (failures or len(events) + len(terms) >= aim.room):
                terms = replaced(terms, below(len(terms), random))
            terms, promise = walk.step(terms)
            if promise > highest:
                failures, highest = 0, promise
            else:
                failures += 1
            rule = book.pure(events, terms)
            if worth(rule) > worth(best):
                best = rule
    while worth(best):
        other = max(
            [*shorter(book, best), *_wider(book, best, need, random)], key=worth, default=best
        )
        if worth(other) <= worth(best):
            break
        best = other
    return best


def shorter(book: Rulebook, rule: ThresholdRule) -> Iterator[ThresholdRule]:
    """Yield the rule without each of its parts, and with no event named."""
    if rule.events and rule.terms:
        yield book.pure((), rule.terms)
    if len(rule.events) > 1:
        for index in range(len(rule.events)):
            yield book.pure(replaced(rule.events, index), rule.terms)
    for index in range(len(rule.terms)):
        yield book.pure(rule.events, replaced(rule.terms, index))


def with_events(*events: Pattern) -> Events:
    """Return patterns in their one order."""
    return tuple(sorted(dict.fromkeys(events), key=str))


def _wider(
    book: Rulebook, rule: ThresholdRule, need: int, random: Random
) -> Iterator[ThresholdRule]:
    if rule.events and (outside := need & ~book.scope(rule.events).blocked):
        points = book.points_of(outside)
        names = [name for point in _sample(points, 3, random) for name in book.names_at(point)]
        for name in dict.fromkeys(names):
            yield book.pure(with_events(*rule.events, name), rule.terms)


def _power(share: float, power: int) -> float:
    """Raise to 1, 2 or 4 by multiplying, which rounds alike on every machine."""
    return share if power == 1 else _power(share * share, power // 2)


class _Walk:
    """A hill climb. Each step adds the term that lifts most wanted points above all allowed."""

    def __init__(
        self,
        book: Rulebook,
        allowed: NDArray[np.intp],
        wanted: NDArray[np.intp],
        aim: Aim,
        random: Random,
    ) -> None:
        self._book, self._random, self._allowed = book, random, allowed
        self._has_point = aim.point is not None
        self._weights = (1,) if aim.is_plain else _WEIGHTS
        self._prices = (
            3 + book.features.sizes + book.features.difficulties * (0.3 if aim.is_plain else 0.03)
        )
        wanted = _sample(wanted, _MOST_WANTED, random)
        self._wanted = wanted if aim.point is None else np.append(wanted, aim.point)
        self._caution = pick((0.3, 1.0, 3.0), random)

    def step(self, terms: Sum) -> tuple[Sum, float]:
        """Return the sum after one step, and how near it is to blocking what is wanted."""
        random, offer = self._random, self._book.features
        totals = self._book.totals(terms)
        weight = pick(self._weights, random) if terms else 1
        levels = totals.take(self._allowed)
        top = int(levels.max())
        allowed = self._near_the_top(levels, top)
        points = np.concatenate([allowed, self._wanted])
        steps, changes = np.arange(len(offer.steps)), offer.changes.take(points, 0)
        if len(steps) > _MOST_STEPS:
            steps = _sample(steps, _MOST_STEPS, random)
            changes = changes[:, steps]
        # Any step leaves a point that is this far from the top on its side of it.
        start = np.maximum(np.minimum(totals[points].astype(np.int64) - top, 9999), -9999)
        sums = changes * np.int16(weight) + start.astype(np.int16)[:, None]
        tops = sums[: len(allowed)].max(0)
        ties = _counts(sums[: len(allowed)] == tops)
        noise = np.frombuffer(random.randbytes(len(steps)), np.uint8) / 2000
        appeal = (1 + noise) / self._prices[steps]
        is_sampled = len(allowed) < len(levels)
        for checks_left in range(_MOST_CHECKED if is_sampled else 0, -1, -1):
            promise = self._promise(sums[len(allowed) :], tops, ties)
            index = int((promise * appeal).argmax())
            sign, term = offer.steps[steps[index]]
            if not checks_left:
                break
            exact = levels + term.values.take(self._allowed) * np.int32(sign * weight)
            highest = exact.argmax()
            if exact[highest] - top == tops[index]:
                break
            # The sample missed the point that sets the bound, and it may do so for other steps.
            own = offer.changes[self._allowed[highest], steps] * np.int32(weight)
            own += int(levels[highest]) - top
            ties, tops = np.where(own > tops, 1, ties), np.maximum(tops, own).astype(np.int16)
        return summed([*terms, (sign * weight, term)]), float(promise[index])

    def _near_the_top(self, levels: NDArray[np.signedinteger], top: int) -> NDArray[np.intp]:
        if len(levels) <= _MOST_ALLOWED:
            return self._allowed
        tiers = (levels == top).nonzero()[0], (levels == top - 1).nonzero()[0]
        parts = [
            self._allowed[_sample(own, _MOST_ALLOWED // share, self._random)]
            for own, share in zip(tiers, (2, 4), strict=True)
        ]
        return np.concatenate([*parts, _sample(self._allowed, _MOST_ALLOWED // 4, self._random)])

    def _promise(
        self, sums: NDArray[np.int16], tops: NDArray[np.int16], ties: NDArray[np.float64]
    ) -> Any:
        above, level = _counts(sums > tops), _counts(sums == tops)
        promise = above + 0.8 * level * level / (level + self._caution * ties) + 0.01 / ties
        return promise * (sums[-1] >= tops) if self._has_point else promise


def _counts(mask: NDArray[np.bool_]) -> Any:
    """Count in each column, in bytes for speed: a sample has fewer than 256 points."""
    return mask.view(np.uint8).sum(0, np.uint8).astype(np.float64)


def _sample(items: NDArray[np.intp], most: int, random: Random) -> NDArray[np.intp]:
    if len(items) <= most:
        return items
    draws: NDArray[np.uint32] = np.frombuffer(random.randbytes(4 * most), "<u4")
    return items[draws % len(items)]
