"""The statistics of a batch: what each variant's successes cost, and how good its champions are.

The runs' files are read as plain data, so neither their game nor their plant is needed.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bpevo.experiments.batch.significance import each_pair
from bpevo.experiments.checkpoints import read_history
from bpevo.experiments.folder import HISTORY, PLAN, RESULT, read_plan
from bpfiles.errors import InputError
from bpfiles.reading import read_json
from verification.play.figures import interval

COSTS = ("seconds", "candidates", "size")
"""The measures of what a success cost."""
SETTLED = ("target", "obstacle")
"""A run that ended so would have had the same champion with any larger budget."""

Row = dict[str, Any]


def measures_in(row: Row) -> tuple[str, ...]:
    """Return the measures that the row of a run or of a variant has."""
    return (*COSTS, "given_up" if "given_up" in row else "optimal_play_rate")


def quartiles(values: Sequence[float]) -> dict[str, float] | None:
    """Return the median with the lower and upper quartiles, or `None` if there are no values."""
    if not values:
        return None
    found = np.percentile(values, [25, 50, 75]).tolist()
    return dict(zip(("lower", "median", "upper"), found, strict=True))


def describe(name: str, runs: Sequence[Row]) -> Row:
    """Summarise one variant. A run that failed counts as no success, and has no measures."""
    done = [run for run in runs if not run["error"]]
    successes = len([run for run in runs if run["success"]])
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


def rank_tests(runs: Sequence[Row]) -> list[Row]:
    """Compare each pair of variants on what success cost, with Holm's correction per measure."""
    return [test for cost in COSTS for test in each_pair(cost, costs_of_success(runs, cost))]


def costs_of_success(runs: Sequence[Row], cost: str) -> dict[str, list[float]]:
    """Return each variant's values of a cost. A miss costs infinitely: giving up is not speed."""
    samples: dict[str, list[float]] = {}
    for run in runs:
        samples.setdefault(run["variant"], []).append(run[cost] if run["success"] else math.inf)
    return samples


def compare_quality(folder: Path, rows: Sequence[Row], budget: int | None = None) -> Row | None:
    """Compare the champions after a budget of candidates, and at the end.

    Return the summary's `quality`, or `None` if no run finished.
    """
    configs = read_plan(folder)["variants"]
    done = [row for row in rows if not row["error"]]
    results = {row["folder"]: read_json(folder / row["folder"] / RESULT) for row in done}
    if not done:
        return None
    try:
        budget = budget or _fair_budget(done, results, configs)
        has_floor = any(config["fitness"].get("floor") for config in configs.values())
        # The published fitness is stored as a cost too, but it comes from sampled games.
        has_cost = all(config.get("plugins") for config in configs.values()) and all(
            result.get("cost") is not None for result in results.values()
        )
        measure = "cost" if has_cost else "errors"
        finals = {name: _final(result, has_cost) for name, result in results.items()}
        runs = [
            {"variant": row["variant"], "seed": row["seed"]}
            | _at(folder / row["folder"], results[row["folder"]], budget, measure)
            | finals[row["folder"]]
            for row in done
        ]
    except (LookupError, TypeError, AttributeError):
        raise InputError(f"{folder}: {PLAN} or a run's {RESULT} is damaged") from None
    final = list(finals[done[0]["folder"]])
    variants, tests = _compared(runs, Counter(row["variant"] for row in rows), measure, final)
    return {
        "budget": budget,
        "measure": measure,
        "partial": has_floor or any("horizon" in result for result in results.values()),
        "final": final,
        "variants": variants,
        "tests": tests,
        "runs": runs,
    }


def _compared(
    runs: Sequence[Row], planned: Mapping[str, int], measure: str, final: Sequence[str]
) -> tuple[list[Row], list[Row]]:
    """Return each variant's quartiles, and the tests. `planned` also counts runs that failed."""
    variants = []
    samples: dict[str, dict[str, list[Any]]] = {key: {} for key in (measure, *final)}
    for name, count in planned.items():
        own = [run for run in runs if run["variant"] == name]
        uncovered = [run for run in own if run[measure] is None]
        variant: Row = {"name": name, "runs": len(own), "without_value": len(uncovered)}
        for key in (measure, "size", *final):
            known = [run[key] for run in own if run[key] is not None]
            # The runs that are left would be the successful ones, and flatter their variant.
            is_whole = own and (len(known) == len(own) or key == "given_up")
            variant[key] = quartiles(known) if is_whole else None
            if is_whole and key in samples:
                failed = [(math.inf, math.inf)] * (count - len(own))
                samples[key][name] = [_merit(run, key, measure) for run in own] + failed
        variants.append(variant)
    return variants, [test for key, sample in samples.items() for test in each_pair(key, sample)]


def _fair_budget(rows: Sequence[Row], results: dict[str, Row], configs: dict[str, Row]) -> int:
    """Return the most candidates after which every run's champion is known."""
    ends = [
        # A run overshoots its limit by a part of a generation.
        min(row["candidates"], configs[row["variant"]]["stop"].get("candidates") or math.inf)
        for row in rows
        if results[row["folder"]]["stopped_by"] not in SETTLED
    ]
    return int(min(ends, default=max(row["candidates"] for row in rows)))


def _at(folder: Path, result: Row, budget: int, measure: str) -> Row:
    """Return the champion's figures after the last generation that is within the budget."""
    last: Row = {}
    if result["candidates"] >= budget or result["stopped_by"] in SETTLED:
        try:
            history = read_history(folder / HISTORY)
        except InputError:  # The report names the file, and the other figures are still good.
            history = []
        last = next((row for row in reversed(history) if row["candidates"] <= budget), {})
    return {measure: last.get(measure), "size": last.get("size")}


def _final(result: Row, has_cost: bool) -> Row:
    """Return the figures of the simplified champion, which has been verified without a floor."""
    verdict, cost = result["verification"], {"final_cost": result["cost"]} if has_cost else {}
    if "maximal" in result:
        is_correct = result["safe"] and result["nonblocking"]
        return cost | {"given_up": verdict["given_up"] if is_correct else None}
    seats = [
        *([verdict] if "basis" in verdict else verdict.values()),
        *result.get("more_games", ()),
    ]
    figures: Row = {}
    for key, worst in (("optimal_play_rate", min), ("loss_probability", max)):
        values: list[Any] = [seat[key] if seat["basis"] == "exhaustive" else None for seat in seats]
        figures[key] = None if None in values else worst(values)
    return cost | figures


def _merit(run: Row, key: str, measure: str) -> tuple[float, float]:
    """Return what ranks a run in one figure, where less is better."""
    # Sums that differ only by the order of their terms must tie.
    value = math.inf if run[key] is None else float(f"{run[key]:.12g}")
    if key == "optimal_play_rate":
        value = -value
    tie_break = run["size"] if key == measure else 0
    return value, tie_break
