"""Training a tabular learner, and measuring with the verifier when it stops losing."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from bpevo.experiments.config_files import commented
from bpevo.experiments.folder import HISTORY, claimed
from bpevo.experiments.learner import Learner, LearnerSettings
from bpevo.experiments.results import present_versions
from bpevo.experiments.running import Progress
from bpevo.subjects.family import one_or_both
from bpevo.subjects.subject import CONFIG
from bpfiles.display import Displayable
from bpfiles.schema import Number, Versioned, Whole, one_of
from bpfiles.writing import Outputs, json_text, to_csv
from gp.sections import setting
from players.baselines import write_table
from players.catalogue import TABLE_FILE, AnyPlayer, load_player
from players.player import seats
from verification.play.engines import verify_seat
from verification.play.figures import BothSeats, Verification

RESULT = "training.json"


class _LearnerHeading(Versioned):
    name: str = setting("learner", "Names the folder and the player.")


class TrainingConfig(LearnerSettings, _LearnerHeading):
    """A learner, with its name and its limits."""

    games: Whole = setting(1_000_000, "Stop after this many games.", 1)
    check_every: Whole = setting(1000, "Games between two verifications.", 1, 100_000)
    stop: Annotated[str, one_of("stop", "never-loses", "optimal", "stable", "none")] = setting(
        "never-loses", "Also stop when it never-loses, is optimal, or is stable; or none."
    )
    stable_games: Whole = setting(20_000, "Stable: the number of games to look back on.", 2, 10**7)
    stable_variance: Number = setting(
        1e-8, "Stable: the most variance in the running win and draw rates.", 0, 1
    )


@dataclass(frozen=True)
class Training(Displayable):
    """A trained table. `games_until` holds the first check at which each `stop` condition held."""

    folder: Path
    config: TrainingConfig
    games: int
    games_until: dict[str, int | None]
    seconds: float
    """The time spent playing and learning, without verifying."""
    verification: Verification | BothSeats

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def champion(self) -> AnyPlayer:
        """The table as a player, so that a training serves wherever a run does."""
        return load_player(self.player, self.config.game)

    @property
    def player(self) -> Path:
        """The table's file, which `verify` and `compare` take."""
        return self.folder / TABLE_FILE

    def to_json(self) -> dict[str, Any]:
        """Return the result as plain data."""
        return {
            "format": 1,
            "player": str(self.player),
            "seed": self.config.seed,
            "games": self.games,
            "games_until": self.games_until,
            "seconds": self.seconds,
            "versions": present_versions(),
            "verification": self.verification.to_json(),
        }


def train(config: TrainingConfig, folder: Path, progress: Progress | None) -> Training:
    """Train into a new folder, and confirm the saved table with the runtime engine."""
    with claimed(folder, False, None):
        outputs = Outputs(folder)
        outputs.write(CONFIG, commented(config))
        learner, history = Learner(config), []
        until: dict[str, int | None] = dict.fromkeys(("never-loses", "optimal", "stable"))
        try:
            for row in checks(config, learner):
                history.append(row)
                for condition in until:
                    if row[condition] and until[condition] is None:
                        until[condition] = row["games"]
                if progress:
                    progress(row)
                if until.get(config.stop):
                    break
        finally:
            outputs.set_aside(TABLE_FILE)
            write_table(
                folder / TABLE_FILE, learner.table(), config.game, config.first, config.name
            )
        outputs.write(HISTORY, to_csv(history))
        player = load_player(folder / TABLE_FILE, config.game)
        found = BothSeats({first: verify_seat(player, first) for first in seats(config.first)})
        result = Training(folder, config, row["games"], until, row["seconds"], one_or_both(found))
        outputs.write(RESULT, json_text({**result.to_json(), "player": TABLE_FILE}))
        return result


def checks(
    config: TrainingConfig, learner: Learner, verify: bool = True
) -> Iterator[dict[str, Any]]:
    """Train, and yield the learner's standing after every `check_every` games."""
    played, seconds = 0, 0.0
    totals, rates = np.zeros(2), np.empty((0, 2))
    while played < config.games:
        began = time.perf_counter()
        results = learner.play(min(config.check_every, config.games - played))
        seconds += time.perf_counter() - began
        running = totals + np.column_stack((results == 1, results == 0)).cumsum(axis=0)
        counts = np.arange(played + 1, played + len(results) + 1)
        totals, played = running[-1], played + len(results)
        rates = np.concatenate((rates, running / counts[:, None]))[-config.stable_games :]
        stable = played >= config.stable_games and rates.var(axis=0).max() < config.stable_variance
        row: dict[str, Any] = {
            "games": played,
            "seconds": round(seconds, 3),
            "stable": bool(stable),
        }
        if verify:
            found = learner.verify()
            row |= {
                "never-loses": found.never_loses,
                "optimal": found.optimal,
                "optimal_play_rate": found.optimal_play_rate,
            }
        yield row
