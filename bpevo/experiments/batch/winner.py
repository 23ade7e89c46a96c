"""Which variant of a batch won, by what measure, and whether that may be chance.

Variants are compared on up to three measures, in this order: how often they succeeded, what success
cost, and how good their final champions are. One *beats* another if it is the better by the first
measure in which they differ significantly. Since any pair and any measure could have decided,
Holm's correction goes over all of these tests together.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from bpevo.experiments.batch.significance import with_holms_correction
from bpevo.experiments.batch.statistics import Row, costs_of_success

LEVEL = 0.05
"""A difference is significant if its corrected p is below this."""
SUCCESSES = "successes"


class Contrast(NamedTuple):
    """The leading variant against another one, by the measure that tells most."""

    variant: str
    measure: str | None
    """`None` if they are level by every measure."""
    leader_better: float = 0.5
    """Vargha and Delaney's A."""
    p_value: float = 1.0
    adjusted_p_value: float = 1.0

    @property
    def is_won(self) -> bool:
        """Whether the leader beats this variant."""
        return self.leader_better > 0.5 and self.adjusted_p_value < LEVEL


class Contest(NamedTuple):
    """The variant that did best, and how it stands against each other one, the closest first."""

    leader: str
    against: list[Contrast]
    tests: int
    """How many tests the correction allows for."""

    @property
    def winner(self) -> str | None:
        """The leader, if it beats every other variant."""
        return self.leader if all(one.is_won for one in self.against) else None

    def could_be_won(self, seeds: int) -> bool:
        """Return whether so many seeds are enough for any difference to be significant."""
        least_p_value = 2 / math.comb(2 * seeds, seeds)
        return least_p_value * self.tests < LEVEL

    def to_json(self) -> dict[str, Any]:
        """Return the contest as plain data."""
        against = [one._asdict() for one in self.against]
        return {"winner": self.winner, **self._asdict(), "against": against}


def contest(runs: Sequence[Row], tests: Sequence[Row], quality: Row | None, cost: str) -> Contest:
    """Find the leader among two or more variants. `cost` says which of the `tests` count."""
    names = list(dict.fromkeys(run["variant"] for run in runs))
    family: list[Row] = []
    # A measure in which all runs are alike can show nothing, and would only weaken the others.
    if len({run["success"] for run in runs}) > 1:
        family += _tests_of_successes(runs, names)
    if len({value for sample in costs_of_success(runs, cost).values() for value in sample}) > 1:
        family += [test for test in tests if test["measure"] == cost]
    if quality is not None:
        family += _tests_of_champions(quality, math.comb(len(names), 2))
    family = with_holms_correction(family)

    # For each ordered pair of variants, a contrast for each measure.
    contrasts = {(one, other): list[Contrast]() for one in names for other in names}
    for test in family:
        first, second, measure = test["first"], test["second"], test["measure"]
        p_values = test["p_value"], test["adjusted_p_value"]
        better = test["first_better"]
        contrasts[first, second].append(Contrast(second, measure, better, *p_values))
        contrasts[second, first].append(Contrast(first, measure, 1 - better, *p_values))

    def merits(name: str) -> list[float]:
        others = [other for other in names if other != name]
        is_unbeaten = not any(_telling(name, contrasts[other, name]).is_won for other in others)
        by_measure = zip(*(contrasts[name, other] for other in others), strict=True)
        totals = [math.fsum(one.leader_better for one in found) for found in by_measure]
        return [is_unbeaten, *(round(total, 9) for total in totals)]

    leader, *rivals = sorted(names, key=merits, reverse=True)
    against = [_telling(rival, contrasts[leader, rival]) for rival in rivals]
    return Contest(leader, sorted(against, key=lambda one: one.is_won), len(family))


def _telling(rival: str, contrasts: Sequence[Contrast]) -> Contrast:
    """Return the first significant difference, or else the first difference."""
    differences = [one for one in contrasts if not math.isclose(one.leader_better, 0.5)]
    significant = [one for one in differences if one.adjusted_p_value < LEVEL]
    return next(iter(significant or differences), Contrast(rival, None))


def _tests_of_successes(runs: Sequence[Row], names: Sequence[str]) -> list[Row]:
    """Return Fisher's exact test for each pair of variants."""
    from scipy import stats  # Slow to load.

    counts = {name: [0, 0] for name in names}
    for run in runs:
        counts[run["variant"]][0 if run["success"] else 1] += 1
    rates = {name: met / (met + missed) for name, (met, missed) in counts.items()}
    return [
        {
            "measure": SUCCESSES,
            "first": first,
            "second": second,
            "first_better": (1 + rates[first] - rates[second]) / 2,
            "p_value": float(stats.fisher_exact([counts[first], counts[second]]).pvalue),
        }
        for first, second in combinations(names, 2)
    ]


def _tests_of_champions(quality: Row, pairs: int) -> list[Row]:
    """Return the tests of the first final figure that every variant has, and that varies."""
    for measure in quality["final"]:
        tests = [test for test in quality["tests"] if test["measure"] == measure]
        if len(tests) == pairs and len({run.get(measure) for run in quality["runs"]}) > 1:
            return tests
    return []
