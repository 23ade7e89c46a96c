"""One evolution from its config to its confirmed champion, saved all along the way."""

from __future__ import annotations

import dataclasses
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bpfiles import Document, write_file, write_json
from bpfiles.storage import writing
from experiments.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from experiments.config import Config, commented
from experiments.folder import CHAMPION, CHECKPOINT, CONFIG, HISTORY, RESULT, History, claimed
from experiments.results import Run, load_run, present_versions
from experiments.stopping import (
    Interrupted,
    limits_were_raised,
    meets_target,
    reason_to_stop,
    signals_noted,
)
from gp.evolution import Evolution
from gp.simplify import simplify
from players import Player, read_player, write_player
from players.model import seats
from verification.engines import verify_seat
from verification.figures import BothSeats, Verification

log = logging.getLogger("bpevo")

Progress = Callable[[dict[str, Any]], object]


def run_experiment(
    config: Config, folder: Path, resume: bool = False, progress: Progress | None = None
) -> Run:
    """Evolve into `folder`. With `resume`, go on from whatever it holds."""
    with claimed(folder, resume, CONFIG):
        if (folder / CONFIG).exists():
            before = Document.read(folder / CONFIG).validate(Config)
            if not limits_were_raised(before, config, folder) and (folder / RESULT).exists():
                return load_run(folder)
        evolution = Evolution(config)
        seconds, history_bytes = 0.0, 0
        if (folder / CHECKPOINT).exists():
            memento, seconds, history_bytes = read_checkpoint(folder / CHECKPOINT, config.game)
            evolution.restore(memento)
        history = History(folder / HISTORY, history_bytes)
        # The old result goes first: beside the new limits it would pass for a finished run.
        with writing(folder / RESULT):
            (folder / RESULT).unlink(missing_ok=True)
        write_file(folder / CONFIG, commented(config))
        stopped_by, seconds = _search(config, folder, evolution, history, seconds, progress)
        with signals_noted(folder, at_once=True):
            return _conclude(config, folder, evolution, stopped_by, seconds)


def _search(
    config: Config,
    folder: Path,
    evolution: Evolution,
    history: History,
    seconds: float,
    progress: Progress | None,
) -> tuple[str, float]:
    def save() -> None:
        history.save()
        write_checkpoint(
            folder / CHECKPOINT, Checkpoint(evolution.memento(), seconds, history.length)
        )
        write_player(_labelled(evolution.champion.player, config), folder / CHAMPION)

    with signals_noted(folder) as signals:
        began, saved = time.monotonic() - seconds, seconds
        while not (reason := reason_to_stop(config, evolution, seconds)):
            row = evolution.step()
            seconds = time.monotonic() - began
            row["seconds"] = round(seconds, 3)
            history.add(row)
            if progress:
                progress(row)
            if signals:
                break
            if seconds - saved >= config.checkpoint_seconds:
                save()
                saved = seconds
        save()
    if signals or not reason:
        raise Interrupted(signals[0], folder)
    return reason, seconds


def _conclude(
    config: Config, folder: Path, evolution: Evolution, stopped_by: str, seconds: float
) -> Run:
    log.info("Simplifying the champion, and confirming it with the runtime engine.")
    simplified = simplify(evolution.champion.player, seats(config.first))
    write_player(_labelled(simplified, config), folder / CHAMPION)
    champion = read_player(folder / CHAMPION)
    verdicts = BothSeats({first: _confirmed(champion, first) for first in seats(config.first)})
    wins = sum(seat.win_probability or 0 for seat in verdicts.values()) / len(verdicts)
    run = Run(
        folder,
        config,
        champion,
        verdicts if config.first == "both" else verdicts[config.first],
        stopped_by,
        meets_target(config, bool(verdicts.optimal), champion.size, wins),
        evolution.generation,
        evolution.candidates,
        evolution.restarts,
        round(seconds, 3),
        [],
        present_versions(),
    )
    write_json(folder / RESULT, run.stored())
    return run


def _labelled(player: Player, config: Config) -> Player:
    return dataclasses.replace(player, name=f"{config.name}-{config.seed}", first=config.first)


def _confirmed(player: Player, first: Any) -> Verification:
    """Return the runtime engine's figures, having made sure that the kernel's are the same."""
    runtime, kernel = (verify_seat(player, first, engine) for engine in ("runtime", "kernel"))
    if runtime.basis == kernel.basis == "exhaustive":
        for key, value in runtime.to_json().items():
            other = getattr(kernel, key)
            close = type(value) is type(other) is float and math.isclose(
                value, other, abs_tol=1e-12
            )
            if key not in ("engine", "states") and value != other and not close:
                raise RuntimeError(
                    f"the engines disagree on {key} ({value}, {other}); this is a bug"
                )
    return runtime
