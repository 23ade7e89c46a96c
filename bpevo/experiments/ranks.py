"""The Mann-Whitney test by permutation, which is right with ties and few seeds, and its effect."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 19_999
_MOST_LISTED = 300
"""SciPy lists the splits one by one, which takes seconds for 10 runs against 10."""
_MOST_COUNTED = 100
"""Counting the splits takes a time that grows with the fourth power of the number of runs."""

Test = Callable[[Sequence[float], Sequence[float]], dict[str, Any]]


def rank_test(first: Sequence[float], second: Sequence[float]) -> dict[str, Any]:
    """Return `first_better`, the two-sided `p_value` and its `method`. Less is better.

    `first_better` is Vargha and Delaney's A: the share of all pairs in which the first sample's
    value is the better, with a tie as half. p is twice the smaller tail, as in SciPy.
    """
    from scipy import stats  # Slow to load.

    count, pairs = len(first), len(first) * len(second)
    # Tied values share their mean rank, so only twice the ranks are whole numbers.
    ranks = (2 * stats.rankdata([*first, *second])).astype(np.int64)
    above = (int(ranks[:count].sum()) - count * (count + 1)) / 2
    splits, method = math.comb(len(ranks), count), "exact"
    if ranks.min() == ranks.max():
        p_value = 1.0
    elif min(count, len(second)) < 2 or (splits > _MOST_LISTED and len(ranks) <= _MOST_COUNTED):
        p_value = _counted(ranks if count <= len(second) else ranks[::-1], min(count, len(second)))
    else:
        p_value = stats.permutation_test(
            (np.sort(ranks[:count]), np.sort(ranks[count:])),
            lambda own, _, axis: own.sum(axis),
            vectorized=True,
            n_resamples=RESAMPLES,
            batch=1 + 10**6 // len(ranks),
            random_state=np.random.default_rng(0),
        ).pvalue
        method = "exact" if splits <= RESAMPLES else "resampled"
    return {"first_better": 1 - above / pairs, "p_value": float(p_value), "method": method}


def each_pair(
    measure: str, samples: Mapping[str, Sequence[Any]], test: Test = rank_test
) -> list[dict[str, Any]]:
    """Test each pair of samples, with Holm's correction. Values need only be comparable."""
    order = sorted({value for sample in samples.values() for value in sample})
    place = {value: index for index, value in enumerate(order)}
    places = {name: [place[value] for value in sample] for name, sample in samples.items()}
    family = [
        {"measure": measure, "first": one, "second": other, **test(places[one], places[other])}
        for one, other in combinations(samples, 2)
    ]
    floor = 0.0
    for rank, row in enumerate(sorted(family, key=lambda row: row["p_value"])):
        floor = row["adjusted_p_value"] = min(1, max(floor, (len(family) - rank) * row["p_value"]))
    return family


def _counted(ranks: NDArray[np.int64], count: int) -> float:
    """Return the exact p of the first `count` ranks, from how many splits have each sum."""
    ways = np.zeros((count + 1, int(np.sort(ranks)[-count:].sum()) + 1))
    ways[0, 0] = 1
    for rank in ranks.tolist():
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    sums, seen = ways[count], int(ranks[:count].sum())
    return min(1.0, 2 * float(min(sums[: seen + 1].sum(), sums[seen:].sum()) / sums.sum()))
