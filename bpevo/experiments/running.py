"""One evolution from its config to its confirmed champion, saved all along the way."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bpevo.experiments.checkpoints import Checkpoint, History, read_checkpoint, write_checkpoint
from bpevo.experiments.conclusion import conclude
from bpevo.experiments.config_files import commented
from bpevo.experiments.folder import CHECKPOINT, REPORT, RESULT, TESTS, claimed
from bpevo.experiments.results import Run, load_run
from bpevo.experiments.stopping import (
    LEAST_SECONDS,
    Interrupted,
    allowance,
    limits_were_raised,
    reason_to_stop,
    signals_noted,
    what_is_kept,
)
from bpevo.subjects.choosing import stored_config
from bpevo.subjects.subject import CHAMPION, CONFIG
from bpevo.subjects.task import Config
from bpfiles.budget import Budget, LimitReached, activity, clock
from bpfiles.schema import Document
from bpfiles.writing import Outputs
from gp.evolution import Evolution
from gp.plugins import Plugins

log = logging.getLogger("bpevo")

_MOST_THREADS = 2
Progress = Callable[[dict[str, Any]], object]


def make_evolution(config: Config, plugins: Plugins, threads: int = 1) -> Evolution:
    """Return the search that a config describes."""
    task = config.task()
    return Evolution(config, task.founders(), task.problem(), plugins, threads)


def is_finished(config: Config, folder: Path) -> bool:
    """Return whether a folder holds the result of this config; refuse one of another config."""
    if not (folder / CONFIG).exists():
        return False
    before = stored_config(Document.read(folder / CONFIG), config.task().system)
    return not limits_were_raised(before, config, folder) and (folder / RESULT).exists()


def run_experiment(
    config: Config,
    folder: Path,
    resume: bool,
    *,
    plugins: Plugins,
    progress: Progress | None = None,
    alone: bool = True,
) -> Run:
    """Evolve into `folder`. With `resume`, go on from whatever it holds.

    A run that is not `alone` is one of a batch, so it keeps quiet and keeps to one core.
    """
    threads = min(os.cpu_count() or 1, _MOST_THREADS) if alone else 1
    with claimed(folder, resume, CONFIG):
        if is_finished(config, folder):
            return load_run(folder, config.task().system)
        with Budget(seconds=allowance(config.stop.seconds)), activity("Preparing the search"):
            evolution = make_evolution(config, plugins, threads)
            seconds, history_bytes, improved = 0.0, 0, 0
            if (folder / CHECKPOINT).exists():
                memento, seconds, history_bytes, improved = read_checkpoint(
                    folder / CHECKPOINT, evolution.problem
                )
                with activity("Restoring the search"):
                    evolution.restore(memento)
                if (folder / RESULT).exists():  # Its limits were raised since.
                    evolution.halted = False
        outputs = Outputs(folder)
        history = History(outputs, history_bytes, evolution.generation + 1)
        # The old result goes first: beside the new limits it would pass for a finished run.
        outputs.withdraw(RESULT)
        outputs.remove(REPORT)
        outputs.write(CONFIG, commented(config))
        if tests := evolution.problem.given_tests():
            outputs.write(TESTS, tests)
        history.drop_other_lines()
        try:
            stopped_by, seconds = _search(
                config, outputs, evolution, history, seconds, improved, progress
            )
            if alone:
                log.info("Simplifying and confirming the champion.")
            with signals_noted(folder, at_once=True):
                return conclude(config, outputs, evolution, stopped_by, seconds)
        except LimitReached as limit:
            raise LimitReached(f"{limit}. {what_is_kept(folder)}") from None


def _search(
    config: Config,
    outputs: Outputs,
    evolution: Evolution,
    history: History,
    seconds: float,
    improved: int,
    progress: Progress | None,
) -> tuple[str, float]:
    """Breed until there is a reason to stop. Return it, and the seconds spent in all."""
    folder, task, problem = outputs.folder, config.task(), evolution.problem
    last_judged, was_proven = None, False

    def is_proven(genome: Any) -> bool:
        nonlocal last_judged, was_proven
        if genome is not last_judged:
            last_judged = genome
            was_proven = task.proves_target(task.confirm(problem.program(genome), 0))
        return was_proven

    def save() -> None:
        history.save()
        checkpoint = Checkpoint(evolution.memento(), seconds, history.length, improved)
        write_checkpoint(folder / CHECKPOINT, checkpoint, problem)
        outputs.write(CHAMPION, task.text(problem.program(evolution.champion.genome)))

    # The search stops between generations. Only one that runs far over the time is interrupted.
    most, too_slow = None, None
    if (limit := config.stop.seconds) is not None:
        most = max(limit - seconds, 0) + max(limit, LEAST_SECONDS)
        too_slow = f"a generation ran far beyond the limit of {limit:g} seconds"
    best = None
    with signals_noted(folder) as signals:
        began, saved = clock() - seconds, seconds
        try:
            with Budget(seconds=most, too_slow=too_slow):
                while not (
                    reason := reason_to_stop(config, evolution, seconds, improved, is_proven)
                ):
                    before = _merit(evolution)
                    with activity(f"Generation {evolution.generation + 1:,}"):
                        row = evolution.step()
                    best = evolution.champion.genome
                    if _merit(evolution) != before:
                        improved = evolution.generation
                    seconds = clock() - began
                    row["seconds"] = round(seconds, 3)
                    history.add(row)
                    if progress:
                        progress(row)
                    if signals:
                        break
                    if seconds - saved >= config.checkpoint_seconds:
                        save()
                        saved = seconds
        except LimitReached:
            # Half a generation makes no checkpoint, but the best before it need not be lost.
            if best is not None:
                outputs.write(CHAMPION, task.text(problem.program(best)))
            raise
        save()
    if signals or not reason:
        raise Interrupted(signals[0], folder)
    return reason, seconds


def _merit(evolution: Evolution) -> tuple[float, ...] | None:
    """Return what ranks the champion, or `None` before the first generation."""
    return None if evolution.generation < 0 else evolution.records.merit(evolution.champion.score)
