"""The commands as Python functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bpevo.terminal.results import as_text
from bpfiles import InputError
from bpfiles.display import renderers
from bpfiles.errors import unknown
from experiments import comparison, results, training
from experiments.batches import PLAN, run_batch
from experiments.config import TRAINING, find_config, overridden
from experiments.folder import default_folder
from experiments.plans import make_plan, with_sweeps
from experiments.running import run_experiment
from experiments.summary import load_batch
from games import Game, solve
from gp.breeding import FitnessFunction, Operator, Plugins
from players import load_player
from players.model import seats
from players.outside import with_timeout
from verification.engines import verify_seat
from verification.figures import BothSeats, Verification

__all__ = ["InputError", "compare", "evolve", "load_run", "train", "verify"]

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
    seeds: Iterable[int] | str | None = None,
    sweep: Mapping[str, Iterable[Any]] | Iterable[str] = (),
    workers: int = 1,
    cluster: str | None = None,
    operators: Sequence[Operator] = (),
    fitness: FitnessFunction | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> Any:
    """Evolve into the folder `out`, by default a new one under `runs`, and return the `Run`.

    `config` is a path, a bundled name or a mapping. `overrides` sets any key, as in
    `{"grammar.symmetry": False}`. With seeds, a sweep, variants or a cluster, the result is a
    `Batch`. `progress` is given a row for each generation or, in a batch, for each run.
    """
    if type(workers) is not int or workers < 1 or (workers > 1 and cluster):
        raise InputError("give either a number of workers from 1 up, or a cluster")
    if seed is not None and seeds is not None:
        raise InputError("give either one seed or several seeds, not both")
    plugins = Plugins(tuple(operators), fitness)
    options: dict[str, Any] = {
        "seed": seed,
        "generations": generations,
        "stop.seconds": max_seconds,
        "game": game,
    }
    options["seeds"] = seeds if seeds is None or isinstance(seeds, str) else list(seeds)
    options["plugins"] = plugins.names() or None
    document = find_config(config)
    if seed is not None:
        _, document = document.split(["seeds"])
    plan = make_plan(with_sweeps(overridden(document, overrides, options), sweep))
    for variant in plan.variants.values():
        if variant.plugins != plugins.names():
            raise InputError(f"this config needs {', '.join(variant.plugins)} passed from Python")
        solve(variant.game)  # A game that is too large should leave no folder behind.
    folder = None if out is None else Path(out)
    if plan.is_batch or cluster:
        return run_batch(plan, folder, resume, workers, cluster, plugins, progress)
    folder = folder or default_folder(f"{plan.base.name}-seed{plan.base.seed}", resume)
    return run_experiment(plan.base, folder, resume, plugins=plugins, progress=progress)


def load_run(folder: str | Path) -> Any:
    """Open the folder of a finished `Run` or `Batch`."""
    return load_batch(Path(folder)) if Path(folder, PLAN).exists() else results.load_run(folder)


def verify(
    player: Any,
    *,
    first: str | None = None,
    game: Game | str | None = None,
    engine: str | None = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
    timeout: float | None = None,
) -> Verification | BothSeats:
    """Walk every game that a player can play as O, and return its exact figures.

    `player` is a `Player`, a file, a built-in name, `file.py:name`, b-threads or `exec:COMMAND`.
    `first` is `X`, `O` or `both`, by default the seat that the player was made for. `timeout`
    limits each answer of an outside program.
    """
    loaded = with_timeout(load_player(player, game), timeout)
    opener = (first or loaded.first or "X").strip().upper()
    if opener not in ("X", "O", "BOTH"):
        raise InputError(unknown("opener", str(first), ("X", "O", "both")))
    found = BothSeats(
        {side: verify_seat(loaded, side, engine, max_states, max_seconds) for side in seats(opener)}
    )
    return found if opener == "BOTH" else found[opener]


def compare(
    *players: Any,
    game: Game | str | None = None,
    games: int = 200,
    seed: int = 1,
    timeout: float | None = None,
) -> comparison.Comparison:
    """Return the players' exact figures in both seats, and their results head to head.

    On a game that is too large to solve, each figure is sampled from `games` games.
    """
    return comparison.compare(players, game, games, seed, timeout)


def train(
    config: str | Path | Mapping[str, Any] = "td-mix",
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    game: Game | str | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> training.Training:
    """Train a tabular learner into the folder `out`, by default a new one under `runs`."""
    document = overridden(find_config(config, TRAINING), overrides, {"seed": seed, "game": game})
    resolved = document.validate(training.TrainingConfig)
    solve(resolved.game)
    folder = Path(out or default_folder(f"{resolved.name}-seed{resolved.seed}", resume=False))
    return training.train(resolved, folder, progress)
