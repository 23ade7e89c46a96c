"""Fitting a weighted sum of numbers, such as tokens, that parts wanted points from allowed ones.

It is a stochastic hill climb. The bound is never searched for: it is the lowest that no allowed
point reaches.
"""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from gp.controllers.rules import Clause, Rulebook, Sum, indexes_of, summed
from gp.variation import below, pick, replaced, sampled

_MOST_ALLOWED = 160
_MOST_WANTED = 96
_MOST_NUMBERS = 200
"""A step is chosen on samples of these sizes. The clause that it gives is exact."""
_MOST_CHECKED = 4
_LONGEST_WALK = 24
_WEIGHTS = (1, 1, 1, 1, 1, 1, 2, 2, 3)
_MOST_FAILURES = 2
"""A walk ends after more steps than this in a row that bring it no nearer."""


def fitted_sums(
    book: Rulebook, terms: Sum, wanted: int, allowed: int, room: int, random: Random
) -> Iterator[Clause]:
    """Yield the clauses on a walk from a sum. None of them holds at an `allowed` point."""
    others = indexes_of(allowed)
    walk, highest, failures = _HillClimb(book, others, indexes_of(wanted), random), -1.0, 0
    for _ in range(_LONGEST_WALK):
        ask_to_go_on()
        if terms:
            yield (clause := clause_above(book, terms, others))
            if failures > _MOST_FAILURES or not wanted & ~book.holding(clause):
                return
            if failures or len(terms) >= room:
                terms = replaced(terms, below(len(terms), random))
        terms, promise = walk.step(terms)
        if promise > highest:
            failures, highest = 0, promise
        else:
            failures += 1


def clause_above(book: Rulebook, terms: Sum, points: NDArray[np.intp]) -> Clause:
    """Return the clause with the lowest bound that a sum reaches at none of some points."""
    return Clause(terms, int(book.totals(terms).take(points).max()) + 1)


def lighter_sums(terms: Sum) -> Iterator[Sum]:
    """Yield a sum without each of its terms, and with its heavier weights cut down."""
    if len(terms) > 1:
        for index in range(len(terms)):
            yield summed(replaced(terms, index))
    for cap in sorted({abs(weight) for weight, _ in terms})[:-1]:
        yield summed((max(min(weight, cap), -cap), term) for weight, term in terms)
        yield summed((_lighter(weight, cap), term) for weight, term in terms)


def _lighter(weight: int, cap: int) -> int:
    """Return a weight one nearer to 0, if it is beyond the cap."""
    if abs(weight) <= cap:
        return weight
    return weight - 1 if weight > 0 else weight + 1


class _HillClimb:
    """Each step adds or subtracts the number that lifts most wanted points above all allowed."""

    def __init__(
        self, book: Rulebook, allowed: NDArray[np.intp], wanted: NDArray[np.intp], random: Random
    ) -> None:
        self._book, self._random, self._allowed = book, random, allowed
        self._wanted = sampled(wanted, _MOST_WANTED, random)
        self._caution = pick((0.3, 1.0, 3.0), random)
        numbers = book.features.numbers
        columns = sampled(np.arange(len(numbers)), _MOST_NUMBERS, random)
        self._columns = np.tile(columns, 2)
        self._signs = np.repeat(np.array([1, -1], np.int16), len(columns))
        prices = np.array([3 + term.size + 0.03 * term.difficulty for term in numbers])
        self._prices = prices[self._columns] + np.where(self._signs < 0, 0.1, 0)

    def step(self, terms: Sum) -> tuple[Sum, float]:
        """Return the sum after one step, and how near it is to blocking what is wanted."""
        random, offer = self._random, self._book.features
        totals = self._book.totals(terms)
        weights = self._signs * np.int16(pick(_WEIGHTS, random) if terms else 1)
        levels = totals.take(self._allowed)
        top = int(levels.max())
        allowed = self._near_the_top(levels, top)
        points = np.concatenate([allowed, self._wanted])
        # Any step leaves a point that is this far from the top on its side of it.
        start = np.maximum(np.minimum(totals[points] - top, 9999), -9999).astype(np.int16)
        sums = offer.amounts.take(points, 0).take(self._columns, 1) * weights + start[:, None]
        tops = sums[: len(allowed)].max(0)
        ties = _counts(sums[: len(allowed)] == tops)
        noise = np.frombuffer(random.randbytes(len(weights)), np.uint8) / 2000
        appeal = (1 + noise) / self._prices
        is_sampled = len(allowed) < len(levels)
        for checks_left in range(_MOST_CHECKED if is_sampled else 0, -1, -1):
            promise = self._promise(sums[len(allowed) :], tops, ties)
            index = int((promise * appeal).argmax())
            weight, term = int(weights[index]), offer.numbers[self._columns[index]]
            if not checks_left:
                break
            exact = levels + offer.values(term).take(self._allowed) * np.int32(weight)
            highest = exact.argmax()
            if exact[highest] - top == tops[index]:
                break
            # The sample missed the point that sets the bound, and it may do so for other steps.
            own = offer.amounts[self._allowed[highest], self._columns] * weights.astype(np.int32)
            own += int(levels[highest]) - top
            ties, tops = np.where(own > tops, 1, ties), np.maximum(tops, own).astype(np.int16)
        return summed([*terms, (weight, term)]), float(promise[index])

    def _near_the_top(self, levels: NDArray[np.signedinteger], top: int) -> NDArray[np.intp]:
        if len(levels) <= _MOST_ALLOWED:
            return self._allowed
        tiers = (levels == top).nonzero()[0], (levels == top - 1).nonzero()[0]
        parts = [
            self._allowed[sampled(own, _MOST_ALLOWED // share, self._random)]
            for own, share in zip(tiers, (2, 4), strict=True)
        ]
        return np.concatenate([*parts, sampled(self._allowed, _MOST_ALLOWED // 4, self._random)])

    def _promise(
        self, sums: NDArray[np.int16], tops: NDArray[np.int16], ties: NDArray[np.float64]
    ) -> Any:
        above, level = _counts(sums > tops), _counts(sums == tops)
        return above + 0.8 * level * level / (level + self._caution * ties) + 0.01 / ties


def _counts(mask: NDArray[np.bool_]) -> Any:
    """Count in each column, in bytes for speed: a sample has fewer than 256 points."""
    return mask.view(np.uint8).sum(0, np.uint8).astype(np.float64)
