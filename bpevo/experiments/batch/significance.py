"""Whether samples differ by more than chance: the Mann-Whitney test, with Holm's correction.

The test is computed by permutation, so that it is right with ties and few seeds. Its effect size is
Vargha and Delaney's A.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 19_999
_MOST_LISTED = 300
"""SciPy lists the splits one by one, which takes seconds for 10 runs against 10."""
_MOST_COUNTED = 100
"""Counting the splits takes a time that grows with the fourth power of the number of runs."""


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


def each_pair(measure: str, samples: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Test each pair of samples, with Holm's correction. Values need only be comparable."""
    order = sorted({value for sample in samples.values() for value in sample})
    rank_of = {value: index for index, value in enumerate(order)}
    ranks = {name: [rank_of[value] for value in sample] for name, sample in samples.items()}
    family = [
        {"measure": measure, "first": one, "second": other, **rank_test(ranks[one], ranks[other])}
        for one, other in combinations(samples, 2)
    ]
    return with_holms_correction(family)


def with_holms_correction(family: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the tests, each with the `adjusted_p_value` that allows for all of them."""
    adjusted = [dict(test) for test in family]
    floor = 0.0
    for rank, test in enumerate(sorted(adjusted, key=lambda test: test["p_value"])):
        floor = min(1, max(floor, (len(family) - rank) * test["p_value"]))
        test["adjusted_p_value"] = floor
    return adjusted


def _counted(ranks: NDArray[np.int64], count: int) -> float:
    """Return the exact p of the first `count` ranks, from how many splits have each sum."""
    ways = np.zeros((count + 1, int(np.sort(ranks)[-count:].sum()) + 1))
    ways[0, 0] = 1
    for rank in ranks.tolist():
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    sums, seen = ways[count], int(ranks[:count].sum())
    return min(1.0, 2 * float(min(sums[: seen + 1].sum(), sums[seen:].sum()) / sums.sum()))
