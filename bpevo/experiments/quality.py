"""How good a batch's champions are: after the same number of candidates, and at the end.

It reads the runs' files as plain data, so it needs neither their game nor their plant.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bpevo.experiments.folder import HISTORY, PLAN, RESULT
from bpevo.experiments.history import read_history
from bpevo.experiments.ranks import each_pair
from bpevo.experiments.statistics import Row, quartiles
from bpfiles import InputError, read_json

SETTLED = ("target", "obstacle")
"""A run that ended so would have had the same champion with any larger budget."""


def compare_quality(folder: Path, rows: Sequence[Row], budget: int | None = None) -> Row | None:
    """Return the summary's `quality`, or `None` if no run finished."""
    try:
        configs = read_json(folder / PLAN)["variants"]
        done = [row for row in rows if not row["error"]]
        results = {row["folder"]: read_json(folder / row["folder"] / RESULT) for row in done}
        if not done:
            return None
        budget = budget or _fair_budget(done, results, configs)
        floors = [config["fitness"].get("floor") for config in configs.values()]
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
    variants, samples = [], {key: dict[str, list[Any]]() for key in (measure, *final)}
    for name in dict.fromkeys(row["variant"] for row in rows):
        own = [run for run in runs if run["variant"] == name]
        failed = sum(row["variant"] == name for row in rows) - len(own)
        variant = {"name": name, "runs": len(own)}
        variant["without_value"] = sum(run[measure] is None for run in own)
        for key in (measure, "size", *final):
            known = [run[key] for run in own if run[key] is not None]
            # The runs that are left would be the successful ones, and flatter their variant.
            is_whole = own and (len(known) == len(own) or key == "given_up")
            variant[key] = quartiles(known) if is_whole else None
            if is_whole and key in samples:
                last = [(math.inf, math.inf)] * failed
                samples[key][name] = [_merit(run, key, measure) for run in own] + last
        variants.append(variant)
    return {
        "budget": budget,
        "measure": measure,
        "partial": any(floors),
        "final": final,
        "variants": variants,
        "tests": [test for key, sample in samples.items() for test in each_pair(key, sample)],
        "runs": runs,
    }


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
    """Less is better. Sums that differ only by the order of their terms must tie."""
    value = math.inf if run[key] is None else float(f"{run[key]:.12g}")
    return -value if key == "optimal_play_rate" else value, run["size"] if key == measure else 0
