"""Which plots a run and a batch have, and saving them for a paper with their data."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bpevo.experiments.folder import HISTORY, RESULT, read_history
from bpevo.experiments.results import Run
from bpevo.experiments.statistics import SETTLED
from bpevo.experiments.summary import Batch
from bpevo.report.html import plots
from bpfiles import InputError, quoted, read_json, require_writable, to_csv, write_output, writing

FORMATS = ("pdf", "svg", "png")


def formats_in(given: str | Iterable[str]) -> list[str]:
    """Read `pdf`, `PDF,.svg` or a list."""
    text = given if isinstance(given, str) else ",".join(given)
    formats = [part.strip().lower().removeprefix(".") for part in text.split(",")]
    for kind in formats:
        if kind not in FORMATS:
            raise InputError(f"a plot's format is pdf, svg or png, not {quoted(kind)}")
    return list(dict.fromkeys(formats))


def save(subject: Run | Batch, folder: Path, formats: Iterable[str]) -> None:
    """Write each plot in each format, and its data. A user's file of the same name is kept."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for kind in formats:
        drawn = of_run(subject, kind) if isinstance(subject, Run) else of_batch(subject, kind, True)
        if not drawn:
            raise InputError(f"{subject.folder}: no run has finished, so there is nothing to plot")
        for plot in drawn:
            files = {kind: plot.content, "csv": to_csv(plot.rows).encode()}
            for suffix, content in files.items():
                require_writable(path := folder / f"{plot.name}.{suffix}")
                write_output(path, content)


def of_run(run: Run, kind: str = "svg") -> list[plots.Plot]:
    """Return a run's learning curves, and its front."""
    history, exact = run.history, _words(bool(run.config.plant))
    has_cost = bool(run.config.plugins) and run.cost is not None
    words = _words(bool(run.config.plant), bool(run.config.fitness.floor), has_cost)
    caption = "The front of size against errors" + (
        "." if run.front else ", among the run's champions before simplifying."
    )
    return [
        *plots.learning_curves({"": [history]}, words, kind),
        plots.front(run.front or history, caption, exact if run.front else words, kind),
    ]


def of_batch(batch: Batch, kind: str = "svg", every: bool = False) -> list[plots.Plot]:
    """Return the curves by candidates; with `every`, also those by generation, and the budget."""
    histories: dict[str, list[Any]] = {}
    ends: dict[str, float] = {}
    for row in batch.runs:
        if not row["error"]:
            name, folder = row["variant"], batch.folder / row["folder"]
            histories.setdefault(name, []).append(read_history(folder / HISTORY))
            if read_json(folder / RESULT).get("stopped_by") not in SETTLED:
                ends[name] = min(ends.get(name, math.inf), row["candidates"])
    if not histories:
        return []
    quality = batch.quality or {}
    has_cost = quality.get("measure") == "cost"
    words = _words(bool(batch.plant), quality.get("partial", False), has_cost)
    drawn = plots.learning_curves(histories, words, kind, ends)
    if every:
        drawn += plots.learning_curves(histories, words, kind)
        compared = [one["name"] for one in quality.get("variants", ()) if one[quality["measure"]]]
        if runs := [run for run in quality.get("runs", ()) if run["variant"] in compared]:
            drawn.append(plots.at_budget(runs, quality["budget"], words, kind))
    return drawn


def _words(is_for_a_plant: bool, has_floor: bool = False, has_cost: bool = False) -> plots.Words:
    words = (plots.OF_CONTROLLERS if is_for_a_plant else plots.OF_PLAYERS)._replace(cost=has_cost)
    return words._replace(errors=f"partial {words.errors}") if has_floor else words
