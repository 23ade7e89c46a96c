"""The end of a run: the champion simplified, saved and confirmed, and the front beside it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from bpevo.experiments.config import Config
from bpevo.experiments.folder import CHAMPION, FRONT, RESULT
from bpevo.experiments.results import Run, present_versions
from bpevo.experiments.stopping import meets_target
from bpfiles import to_yaml
from bpfiles.outputs import Outputs
from bpfiles.storage import json_text, writing
from bpfiles.work import activity, whole_or_not_at_all
from games.game import Side
from gp.evolution import Evolution
from gp.fitness import Judge, Score
from gp.simplify import BUDGET, simplify
from players import Player, read_player
from players.model import seats
from players.writer import player_data
from verification.engines import verify_seat
from verification.explanation import with_telling_names
from verification.figures import FINISHED, BothSeats, Verification

RUNTIME_STATES = 50_000
"""The most that a run lets the runtime engine walk in one seat, to name, confirm or report."""


def conclude(
    config: Config, outputs: Outputs, evolution: Evolution, stopped_by: str, seconds: float
) -> Run:
    """Write the run's last files. The result goes last, since it marks the run as finished."""
    # A result that was cut short for want of memory would depend on the machine.
    with whole_or_not_at_all():
        best = final_champion(evolution.champion.player, config)
        outputs.write(CHAMPION, player_text(best, config))
        champion = read_player(outputs.folder / CHAMPION)
        verdicts = BothSeats({first: _confirmed(champion, first) for first in seats(config.first)})
        front = _save_front(config, outputs, [entry.player for entry in evolution.records.front])
    wins = sum(seat.win_probability or 0 for seat in verdicts.values()) / len(verdicts)
    run = Run(
        outputs.folder,
        config,
        champion,
        verdicts if config.first == "both" else verdicts[config.first],
        stopped_by,
        meets_target(config, bool(verdicts.optimal), champion.size, wins),
        evolution.generation,
        evolution.candidates,
        evolution.restarts,
        round(seconds, 3),
        front,
        present_versions(),
    )
    outputs.write(RESULT, json_text(run.stored()))
    return run


def player_text(player: Player, config: Config) -> str:
    """Return the player's file, with the run's name and seat."""
    named = dataclasses.replace(player, name=f"{config.name}-{config.seed}", first=config.first)
    return to_yaml(player_data(named))


def final_champion(player: Player, config: Config) -> Player:
    """Return the search's best player simplified, and with its rules named if it can be walked."""
    player, openers = _tidied(player, config, BUDGET), seats(config.first)
    if all(fits_runtime(verify_seat(player, side, max_states=RUNTIME_STATES)) for side in openers):
        return with_telling_names(player, openers, RUNTIME_STATES)
    return player


def final_front(players: Sequence[Player], config: Config) -> Iterator[tuple[str, Player, Score]]:
    """Yield each simplified player that no smaller one matches, with its file and its score."""
    if not players:
        return
    tidied = [_tidied(player, config, BUDGET // len(players)) for player in players]
    scored, fewest = zip(Judge(config).verify(tidied), tidied, strict=True), float("inf")
    for score, player in sorted(scored, key=lambda pair: (pair[0].size, pair[0].errors)):
        if score.errors < fewest - 1e-12:
            fewest = score.errors
            yield f"{FRONT}/size-{score.size}.yaml", player, score


def fits_runtime(figures: Verification) -> bool:
    """Return whether a walk was small enough for a run to repeat it on the runtime engine."""
    return figures.states is not None and figures.states <= RUNTIME_STATES


def _tidied(player: Player, config: Config, budget: int) -> Player:
    with activity("Simplifying"):
        return simplify(player, seats(config.first), budget) if config.simplify else player


def _save_front(config: Config, outputs: Outputs, players: list[Player]) -> list[dict[str, Any]]:
    """Save the front in place of an earlier one, and return the kernel's figures for it."""
    rows: list[dict[str, Any]] = []
    for file, player, score in final_front(players, config):
        with writing(outputs.folder / FRONT):
            (outputs.folder / FRONT).mkdir(exist_ok=True)
        outputs.write(file, player_text(player, config))
        figures = BothSeats({first: verify_seat(player, first) for first in seats(config.first)})
        rates = {
            "optimal_play_rate": figures.optimal_play_rate,
            "win_probability": score.win_probability,
        }
        rows.append({"size": score.size, "errors": score.errors, **rates, "file": file})
    outputs.tidy(FRONT, keep=[row["file"] for row in rows])
    return rows


def _confirmed(player: Player, first: Side) -> Verification:
    """Return the runtime engine's figures, which must be the kernel's, or else the kernel's own."""
    kernel = verify_seat(player, first, "kernel")
    engines = {"kernel": kernel.reason or FINISHED}
    if not fits_runtime(kernel):
        engines["runtime"] = f"not run, since its budget is {RUNTIME_STATES:,} states"
        return dataclasses.replace(kernel, engines=engines)
    runtime = verify_seat(player, first, "runtime", RUNTIME_STATES)
    if key := runtime.disagreement(kernel):
        values = getattr(runtime, key), getattr(kernel, key)
        raise RuntimeError(f"the engines disagree on {key} {values}")
    engines["runtime"] = runtime.reason or FINISHED
    return dataclasses.replace(kernel if runtime.reason else runtime, engines=engines)
