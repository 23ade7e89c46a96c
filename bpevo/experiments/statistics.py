"""Confidence intervals, quartiles and rank tests."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from verification import interval

Row = dict[str, Any]
MEASURES = ("seconds", "candidates", "size", "optimal_play_rate")
OF_CONTROLLERS = (*MEASURES[:3], "given_up")


def measures_in(row: Row) -> tuple[str, ...]:
    """Return the measures that the row of a run or of a variant has."""
    return OF_CONTROLLERS if "given_up" in row else MEASURES


def quartiles(values: Sequence[float]) -> dict[str, float] | None:
    """Return the median with the lower and upper quartiles, or `None` if there are no values."""
    if not values:
        return None
    found = np.percentile(values, [25, 50, 75]).tolist()
    return dict(zip(("lower", "median", "upper"), found, strict=True))


def describe(name: str, runs: Sequence[Row]) -> Row:
    """Summarise one variant. A run that failed counts as no success, and has no measures."""
    done = [run for run in runs if not run["error"]]
    successes = sum(run["success"] for run in runs)
    return {
        "name": name,
        "runs": len(runs),
        "failed": len(runs) - len(done),
        "successes": successes,
        "success_rate": successes / len(runs),
        "success_interval": list(interval(successes, len(runs))),
        **{
            key: quartiles([run[key] for run in done if run[key] is not None])
            for key in measures_in(runs[0])
        },
    }


def rank_tests(variants: dict[str, list[Row]]) -> list[Row]:
    """Compare each pair by the two-sided Mann-Whitney test, with Holm's correction per measure.

    A run that missed its target ranks behind all that met it: stopping early is not being fast.
    """
    from scipy import stats

    tests = []
    for measure in MEASURES[:3]:
        samples = {
            name: [run[measure] if run["success"] else math.inf for run in runs]
            for name, runs in variants.items()
        }
        family: list[Row] = []
        for first, second in combinations(samples, 2):
            left, right = samples[first], samples[second]
            all_tied = len({*left, *right}) == 1
            pairs = len(left) * len(right)
            above, p_value = (pairs / 2, 1) if all_tied else stats.mannwhitneyu(left, right)
            family.append(
                {
                    "measure": measure,
                    "first": first,
                    "second": second,
                    "first_better": 1 - float(above) / pairs,
                    "p_value": float(p_value),
                }
            )
        floor = 0.0
        for rank, test in enumerate(sorted(family, key=lambda test: test["p_value"])):
            floor = test["adjusted_p_value"] = min(
                1, max(floor, (len(family) - rank) * test["p_value"])
            )
        tests += family
    return tests
