"""The end of a run: the champion simplified, saved and confirmed, and the front beside it."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

from bpfiles import write_json
from bpfiles.storage import writing
from experiments.config import Config
from experiments.folder import CHAMPION, FRONT, RESULT
from experiments.results import Run, present_versions
from experiments.stopping import meets_target
from games.game import Side
from gp.evolution import Evolution
from gp.fitness import Judge
from gp.simplify import simplify
from players import Player, read_player, write_player
from players.model import seats
from verification.engines import verify_seat
from verification.explanation import with_telling_names
from verification.figures import BothSeats, Verification


def conclude(
    config: Config, folder: Path, evolution: Evolution, stopped_by: str, seconds: float
) -> Run:
    """Write the run's last files. The result goes last, since it marks the run as finished."""
    best = with_telling_names(_tidied(evolution.champion.player, config), seats(config.first))
    write_player(labelled(best, config), folder / CHAMPION)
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
        _save_front(config, folder, [entry.player for entry in evolution.records.front]),
        present_versions(),
    )
    write_json(folder / RESULT, run.stored())
    return run


def _tidied(player: Player, config: Config) -> Player:
    return simplify(player, seats(config.first)) if config.simplify else player


def _save_front(config: Config, folder: Path, players: list[Player]) -> list[dict[str, Any]]:
    """Save each player that no smaller one matches, and return the kernel's figures for them."""
    judge = Judge(config)
    rows: list[dict[str, Any]] = []
    tidied = [_tidied(player, config) for player in players]
    scored = zip(judge.verify(tidied), tidied, strict=True)
    with writing(folder / FRONT):
        for stale in (folder / FRONT).glob("size-*.yaml"):
            stale.unlink()
    for score, player in sorted(scored, key=lambda pair: (pair[0].size, pair[0].errors)):
        if rows and score.errors >= rows[-1]["errors"] - 1e-12:
            continue
        file = f"{FRONT}/size-{score.size}.yaml"
        with writing(folder / FRONT):
            (folder / FRONT).mkdir(exist_ok=True)
        write_player(labelled(player, config), folder / file)
        figures = BothSeats({first: verify_seat(player, first) for first in seats(config.first)})
        rates = {
            "optimal_play_rate": figures.optimal_play_rate,
            "win_probability": score.win_probability,
        }
        rows.append({"size": score.size, "errors": score.errors, **rates, "file": file})
    return rows


def labelled(player: Player, config: Config) -> Player:
    """Return the player with the run's name and seat."""
    return dataclasses.replace(player, name=f"{config.name}-{config.seed}", first=config.first)


def _confirmed(player: Player, first: Side) -> Verification:
    """Return the runtime engine's figures, having made sure that the kernel's are the same."""
    runtime, kernel = (verify_seat(player, first, engine) for engine in ("runtime", "kernel"))
    if key := runtime.disagreement(kernel):
        values = getattr(runtime, key), getattr(kernel, key)
        raise RuntimeError(f"the engines disagree on {key} {values}; this is a bug")
    return runtime
