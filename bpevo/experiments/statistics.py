"""Confidence intervals, quartiles and rank tests."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bpevo.experiments.ranks import Test, each_pair, rank_test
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


def rank_tests(runs: Sequence[Row], test: Test = rank_test) -> list[Row]:
    """Compare each pair of variants on what success cost, with Holm's correction per measure.

    A run that missed its target ranks behind all that met it: stopping early is not being fast.
    """
    tests = []
    for measure in MEASURES[:3]:
        samples: dict[str, list[float]] = {}
        for run in runs:
            value = run[measure] if run["success"] else math.inf
            samples.setdefault(run["variant"], []).append(value)
        tests += each_pair(measure, samples, test)
    return tests
