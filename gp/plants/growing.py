"""Changing one rule, a step at a time, so that it blocks more of some points for its size."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gp.plants.rules import Events, Rule, Rulebook, Sum, summed
from gp.sequences import below, pick, replaced

_MOST_ALLOWED = 160
_MOST_WANTED = 96
_MOST_STEPS = 400
"""A step is chosen on samples of these sizes. The rule that it gives is exact."""
_MOST_CHECKED = 4
_LONGEST_WALK = 24
_WEIGHTS = (1, 1, 1, 1, 1, 1, 2, 2, 3)


def grown(
    book: Rulebook, events: Events, terms: Sum, need: int, random: Random, point: int | None = None
) -> Rule:
    """Return the best rule on a walk from a sum. With a point, steps keep it within reach."""
    power, failures = pick((1, 2, 4), random), 0

    def worth(rule: Rule) -> float:
        if point is not None and not rule.covers >> point - book.allowed & 1:
            return 0
        share = (rule.covers & need).bit_count() / need.bit_count()
        return _raised(share, power) / rule.size

    best = book.pure(events, terms)
    scope = book.scope(events)
    wanted = book.places(need & scope.blocked)
    if len(wanted) and len(scope.allowed) and book.terms.steps:
        walk, highest = _Walk(book, scope.allowed, wanted, point, random), -1.0
        for _ in range(_LONGEST_WALK):
            if not need & scope.blocked & ~best.covers or failures > 2:
                break
            if failures and terms:
                terms = replaced(terms, below(len(terms), random))
            terms, promise = walk.step(terms)
            failures, highest = (0, promise) if promise > highest else (failures + 1, highest)
            if worth(rule := book.pure(events, terms)) > worth(best):
                best = rule
    while worth(best):
        other = max(
            [*shorter(book, best), *_wider(book, best, need, random)], key=worth, default=best
        )
        if worth(other) <= worth(best):
            break
        best = other
    return best


def shorter(book: Rulebook, rule: Rule) -> Iterator[Rule]:
    """Yield the rule without each of its parts, and with no event named."""
    if rule.events and rule.terms:
        yield book.pure((), rule.terms)
    for index in range(len(rule.events) if len(rule.events) > 1 else 0):
        yield book.pure(replaced(rule.events, index), rule.terms)
    for index in range(len(rule.terms)):
        yield book.pure(rule.events, replaced(rule.terms, index))


def with_events(*events: Any) -> Events:
    """Return patterns in their one order."""
    return tuple(sorted(dict.fromkeys(events), key=str))


def _wider(book: Rulebook, rule: Rule, need: int, random: Random) -> Iterator[Rule]:
    if rule.events and (outside := need & ~book.scope(rule.events).blocked):
        places = book.places(outside)
        names = [name for point in _sample(places, 3, random) for name in book.names_at(point)]
        for name in dict.fromkeys(names):
            yield book.pure(with_events(*rule.events, name), rule.terms)


def _raised(share: float, power: int) -> float:
    """By products, which are the same on every machine."""
    return share if power == 1 else _raised(share * share, power // 2)


class _Walk:
    """Finds the step that lifts most wanted points over all that must be allowed, or level."""

    def __init__(
        self, book: Rulebook, allowed: NDArray, wanted: NDArray, point: int | None, random: Random
    ) -> None:
        self._book, self._random, self._allowed = book, random, allowed
        self._has_point = point is not None
        wanted = _sample(wanted, _MOST_WANTED, random)
        self._wanted = wanted if point is None else np.append(wanted, point)
        self._caution = pick((0.3, 1.0, 3.0), random)

    def step(self, terms: Sum) -> tuple[Sum, float]:
        """Return the sum after one step, and how near it is to blocking what is wanted."""
        random, offer = self._random, self._book.terms
        totals, weight = self._book.totals(terms), pick(_WEIGHTS, random) if terms else 1
        allowed, levels = self._allowed, totals[self._allowed]
        top = levels.max()
        if is_sampled := len(allowed) > _MOST_ALLOWED:
            tiers = levels == top, levels == top - 1, levels < top - 1
            shares = _MOST_ALLOWED * 5 // 8, _MOST_ALLOWED // 4, _MOST_ALLOWED // 8
            parts = [_sample(t.nonzero()[0], n, random) for t, n in zip(tiers, shares, strict=True)]
            allowed = allowed[np.concatenate(parts)]
        points = np.concatenate([allowed, self._wanted])
        steps, changes = np.arange(len(offer.steps)), offer.changes[points]
        if len(steps) > _MOST_STEPS:
            steps = _sample(steps, _MOST_STEPS, random)
            changes = changes[:, steps]
        # Any step leaves a point that is this far from the top on its side of it.
        start = np.maximum(np.minimum(totals[points] - top, 9999), -9999).astype(np.int16)
        sums = changes * np.int16(weight) + start[:, None]
        tops = sums[: len(allowed)].max(0)
        ties = _counts(sums[: len(allowed)] == tops)
        noise = np.frombuffer(random.randbytes(len(steps)), np.uint8) / 2000
        promise = self._promise(sums[len(allowed) :], tops, ties)
        merits = promise * (1 + noise) / (3 + offer.sizes[steps])
        index = int(merits.argmax())
        for _ in range(_MOST_CHECKED if is_sampled else 0):
            sign, term = offer.steps[steps[index]]
            exact = levels + term.values[self._allowed] * np.int32(sign * weight)
            if exact.max() - top == tops[index]:
                break
            # The sample missed the point that sets the bound, and it may do so for other steps.
            missed = self._allowed[exact.argmax()]
            own = offer.changes[missed, steps] * np.int32(weight) + (totals[missed] - top)
            ties, tops = np.where(own > tops, 1, ties), np.maximum(tops, own).astype(np.int16)
            promise = self._promise(sums[len(allowed) :], tops, ties)
            index = int((promise * (1 + noise) / (3 + offer.sizes[steps])).argmax())
        sign, term = offer.steps[steps[index]]
        return summed([*terms, (sign * weight, term)]), float(promise[index])

    def _promise(self, sums: NDArray, tops: NDArray, ties: NDArray) -> Any:
        above, level = _counts(sums > tops), _counts(sums == tops)
        promise = above + 0.8 * level * level / (level + self._caution * ties) + 0.01 / ties
        return promise * (sums[-1] >= tops) if self._has_point else promise


def _counts(mask: NDArray[np.bool_]) -> Any:
    """A sample has fewer than 256 points, and bytes add up fastest."""
    return mask.view(np.uint8).sum(0, np.uint8).astype(np.float64)


def _sample(items: NDArray, most: int, random: Random) -> NDArray:
    if len(items) <= most:
        return items
    return items[np.frombuffer(random.randbytes(4 * most), "<u4") % len(items)]
