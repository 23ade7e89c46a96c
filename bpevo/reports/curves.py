"""Which plots a run and a batch have, and their figures: learning curves, fronts and samples."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bpevo.experiments.batch.statistics import SETTLED
from bpevo.experiments.batch.summary import Batch
from bpevo.experiments.checkpoints import read_history
from bpevo.experiments.folder import HISTORY, RESULT
from bpevo.experiments.results import Run
from bpevo.reports.blocks import Plot, Stair, StripPlot
from bpevo.subjects.plant_task import PlantConfig
from bpfiles.errors import InputError
from bpfiles.reading import read_json

HistoryRows = Sequence[Mapping[str, float]]

_MOST_POINTS = 300


class Measures(NamedTuple):
    """What the plots call that which was evolved, and its errors."""

    champion: str
    errors: str
    least_errors: float
    """Below this many errors, their scale is linear."""
    has_cost: bool = False
    """Whether a user's fitness function says what is better."""

    def of_search(self, is_partial: bool, has_cost: bool) -> Measures:
        """Return the measures of a search that may leave positions out, or have a user's cost."""
        errors = f"partial {self.errors}" if is_partial else self.errors
        return self._replace(errors=errors, has_cost=has_cost)


OF_PLAYERS = Measures("player", "errors a game", 1e-3)
OF_CONTROLLERS = Measures("controller", "wrong decisions", 1)


def of_run(run: Run) -> list[Plot]:
    """Return a run's learning curves, and its front."""
    history = run.history
    exact = OF_CONTROLLERS if isinstance(run.config, PlantConfig) else OF_PLAYERS
    has_cost = bool(run.config.plugins) and run.cost is not None
    looks_ahead = "horizon" in run.stored()
    searched = exact.of_search(bool(run.config.fitness.floor) or looks_ahead, has_cost)
    if looks_ahead:
        exact = searched
    plots = list(learning_curves({"": [history]}, searched))
    caption = "The front of size against errors"
    if run.front:
        return [*plots, front(run.front, f"{caption}.", exact)]
    caption += ", among the run's champions before simplifying."
    return [*plots, front(history, caption, searched)]


def of_batch(batch: Batch) -> list[Plot]:
    """Return a batch's learning curves by candidates, which compare its variants fairly."""
    histories, ends = _histories(batch)
    return list(learning_curves(histories, _measures(batch), ends)) if histories else []


def for_a_paper(result: Run | Batch) -> list[Plot | StripPlot]:
    """Return every plot. A batch also has curves by generation, and its champions at the budget."""
    if isinstance(result, Run):
        return [*of_run(result)]
    histories, ends = _histories(result)
    if not histories:
        raise InputError(f"{result.folder}: no run has finished, so there is nothing to plot")
    measures = _measures(result)
    return [
        *learning_curves(histories, measures, ends),
        *learning_curves(histories, measures),
        *_at_budget(result, measures),
    ]


def _measures(batch: Batch) -> Measures:
    quality = batch.quality or {}
    exact = OF_CONTROLLERS if batch.plant else OF_PLAYERS
    return exact.of_search(quality.get("partial", False), quality.get("measure") == "cost")


def _histories(batch: Batch) -> tuple[dict[str, list[HistoryRows]], dict[str, float]]:
    """Return each variant's histories, and the candidates at which its first run was cut off."""
    histories: dict[str, list[HistoryRows]] = {}
    ends: dict[str, float] = {}
    for row in batch.runs:
        if not row["error"]:
            name, folder = row["variant"], batch.folder / row["folder"]
            histories.setdefault(name, []).append(read_history(folder / HISTORY))
            if read_json(folder / RESULT).get("stopped_by") not in SETTLED:
                ends[name] = min(ends.get(name, math.inf), row["candidates"])
    return histories, ends


def learning_curves(
    variants: Mapping[str, Sequence[HistoryRows]],
    measures: Measures = OF_PLAYERS,
    ends: Mapping[str, float] | None = None,
) -> Iterator[Plot]:
    """Yield plots of the champion's errors and size; over several runs, the median and quartiles.

    With `ends` they go by candidates, and a variant that is named there is drawn only so far.
    """
    across = "generation" if ends is None else "candidates"
    band = ""
    if any(len(runs) > 1 for runs in variants.values()):
        band = ": median over the seeds, with a band between the quartiles"
    labels = {"errors": measures.errors, "size": "size"}
    if measures.has_cost:
        labels = {"cost": "cost", **labels}
    for key, label in labels.items():
        curves = {
            name: _quartiles(runs, key, None if ends is None else ends.get(name, math.inf))
            for name, runs in variants.items()
        }
        yield Plot(
            f"{key}-by-{across}",
            f"{label.capitalize()} of the leading {measures.champion}, before simplifying{band}.",
            x_label=across,
            y_label=label,
            curves=curves,
            rows=list(_rows(curves, across, key)),
            logarithmic_above=measures.least_errors if key == "errors" else None,
            counts=key == "size",
        )


def _quartiles(runs: Sequence[HistoryRows], key: str, end: float | None) -> list[Stair]:
    """Sample runs by generation, or by candidates up to `end`. One that has stopped stays level."""
    needed = {key} if end is None else {key, "candidates"}
    if missing := sorted(name for run in runs for name in needed - run[0].keys()):
        raise InputError(f"a run's history.csv is damaged: it has no column {missing[0]}")
    progress: list[Sequence[float]]
    if end is None:
        progress, end = [range(len(run)) for run in runs], math.inf
    else:
        progress = [[row["candidates"] for row in run] for run in runs]
    first = max(own[0] for own in progress)
    last = max(first, min(max(own[-1] for own in progress), end))
    at = sorted({round(x) for x in np.linspace(first, last, _MOST_POINTS).tolist()})
    values = [
        [run[index - 1][key] for index in np.searchsorted(own, at, "right")]
        for run, own in zip(runs, progress, strict=True)
    ]
    quartiles = np.percentile(values, [25, 50, 75], axis=0).T.tolist()
    return [Stair(x, *parts) for x, parts in zip(at, quartiles, strict=True)]


def _rows(curves: Mapping[str, list[Stair]], across: str, key: str) -> Iterator[dict[str, object]]:
    for name, stairs in curves.items():
        for x, lower, median, upper in stairs:
            if name:
                yield {"variant": name, across: x, "lower": lower, "median": median, "upper": upper}
            else:
                yield {across: x, key: median}


def front(points: HistoryRows, caption: str, measures: Measures = OF_PLAYERS) -> Plot:
    """Return a plot of the fewest errors that were reached at each size."""
    kept: list[Stair] = []
    for size, errors in sorted((point["size"], point["errors"]) for point in points):
        if not kept or errors < kept[-1].middle:
            kept.append(Stair(size, errors, errors, errors))
    return Plot(
        "front",
        caption,
        x_label="size",
        y_label=measures.errors,
        curves={"": kept},
        rows=[{"size": stair.x, "errors": stair.middle} for stair in kept],
        logarithmic_above=measures.least_errors,
        has_dots=True,
    )


def _at_budget(batch: Batch, measures: Measures) -> Iterator[StripPlot]:
    """Yield a plot of each run's champion at the budget, for the variants that are compared."""
    if batch.quality is None:
        return
    key, budget = batch.quality["measure"], batch.quality["budget"]
    compared = [variant["name"] for variant in batch.quality["variants"] if variant[key]]
    samples: dict[str, list[float]] = {}
    rows = []
    for run in batch.quality["runs"]:
        if run["variant"] in compared:
            samples.setdefault(run["variant"], []).append(run[key])
            which = {"variant": run["variant"], "seed": run["seed"], "budget": budget}
            rows.append(which | {key: run[key], "size": run["size"]})
    if samples:
        label = "cost" if measures.has_cost else measures.errors
        yield StripPlot(f"{key}-at-budget", f"{label} after {budget:,} candidates", samples, rows)
