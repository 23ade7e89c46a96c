"""The commands as Python functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from bpevo.terminal.results import as_text
from bpfiles import InputError
from bpfiles.display import renderers
from bpfiles.errors import unknown
from experiments import comparison
from experiments.config import Config, find_config, overridden
from experiments.folder import default_folder
from experiments.results import Run, load_run
from experiments.running import run_experiment
from games import Game, solve
from players import load_player
from players.model import seats
from verification.engines import verify_seat
from verification.figures import BothSeats, Verification

__all__ = ["InputError", "compare", "evolve", "load_run", "verify"]

renderers["text"] = as_text


def evolve(
    config: str | Path | Mapping[str, Any] = "quickstart",
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    generations: int | None = None,
    max_seconds: float | None = None,
    game: Game | str | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    resume: bool = False,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> Run:
    """Evolve a player into the folder `out`, by default a new one under `runs`.

    `config` is a path, a bundled name or a mapping. `overrides` sets any key, as in
    `{"grammar.symmetry": False}`. `progress` is given each generation's row of the history.
    """
    options = {"seed": seed, "generations": generations, "stop.seconds": max_seconds, "game": game}
    resolved = overridden(find_config(config), overrides, options).validate(Config)
    solve(resolved.game)  # A game that is too large should leave no folder behind.
    folder = Path(out or default_folder(f"{resolved.name}-seed{resolved.seed}", resume))
    return run_experiment(resolved, folder, resume, progress)


def verify(
    player: Any,
    *,
    first: str | None = None,
    game: Game | str | None = None,
    engine: str | None = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
) -> Verification | BothSeats:
    """Walk every game that a player can play as O, and return its exact figures.

    `player` is a `Player`, a file, a built-in name, `file.py:name` or b-threads. `first` is `X`,
    `O` or `both`, by default the seat that the player was made for.
    """
    loaded = load_player(player, game)
    opener = (first or loaded.first or "X").strip().upper()
    if opener not in ("X", "O", "BOTH"):
        raise InputError(unknown("opener", str(first), ("X", "O", "both")))
    results = BothSeats(
        {side: verify_seat(loaded, side, engine, max_states, max_seconds) for side in seats(opener)}
    )
    return results if opener == "BOTH" else results[opener]


def compare(*players: Any, game: Game | str | None = None) -> comparison.Comparison:
    """Return the players' exact figures in both seats, and their results head to head."""
    return comparison.compare(players, game)
