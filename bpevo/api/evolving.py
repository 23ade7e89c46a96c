"""The calls that make a player or a controller: `evolve` and `train`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bpevo.api.reporting import report
from bpevo.experiments import training
from bpevo.experiments.batches import run_batch
from bpevo.experiments.config_files import TRAINING, as_setting, find_config, overridden
from bpevo.experiments.editions import chosen_edition, with_method_for
from bpevo.experiments.folder import default_folder
from bpevo.experiments.plans import listed, with_sweeps
from bpevo.experiments.preparing import board_with, require_room, require_solvable
from bpevo.experiments.results import Run
from bpevo.experiments.running import run_experiment
from bpevo.experiments.summary import Batch
from bpevo.experiments.training import Training
from bpevo.plants.loading import as_plant
from bpfiles import Document, InputError, described, plain_numbers
from games import FactFunction, solve
from gp import Callback, Crossover, FitnessFunction, Operator, Plugins, Selector
from verification import memory_limited


def evolve(
    config: str | Path | Mapping[str, Any] = "quickstart",
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    generations: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    game: Any = None,
    facts: Sequence[FactFunction] | Mapping[str, FactFunction] = (),
    plant: Any = None,
    controllable: Any = None,
    max_states: int | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    resume: bool = False,
    seeds: Iterable[int] | str | None = None,
    sweep: Mapping[str, Iterable[Any]] | Iterable[str] = (),
    workers: int = 1,
    cluster: str | None = None,
    operators: Sequence[Operator] = (),
    fitness: FitnessFunction | None = None,
    crossovers: Sequence[Crossover] = (),
    objectives: Sequence[FitnessFunction] = (),
    selection: Selector | None = None,
    callback: Callback | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> Run | Batch:
    """Evolve into the folder `out`, by default a new one under `runs`, and return the `Run`.

    `config` is a path, a bundled name or a mapping. `overrides` sets any key, as in
    `{"grammar.symmetry": False}`. With seeds, a sweep, variants or a cluster, the result is a
    `Batch`. `progress` is given a row for each generation or, in a batch, for each run.
    `facts` are functions of a position and a move, which `with_facts` adds to the board.
    At `max_memory` megabytes a run raises `LimitReached`, and can be resumed.

    `operators`, `crossovers`, `fitness`, `objectives`, `selection` and `callback` plug in your own
    functions; `gp` has the type of each.

    The config `controller` needs a `plant`: a `Plant`, or `file.py:name` or a `Program` with its
    `controllable` events. One that cannot be explored within `max_states`, `max_seconds` and
    `max_memory` raises `LimitReached`, and one that no controller can save raises `NoController`.
    """
    workers, seeds = plain_numbers(workers), plain_numbers(seeds)
    if type(workers) is not int or workers < 1 or (workers > 1 and cluster):
        raise InputError("give either a number of workers from 1 up, or a cluster")
    if seed is not None and seeds is not None:
        raise InputError("give either one seed or several seeds, not both")
    plugins = Plugins(
        tuple(operators), fitness, tuple(crossovers), tuple(objectives), selection, callback
    )
    options: dict[str, Any] = {
        "seed": seed,
        "generations": generations,
        "stop.seconds": max_seconds,
        "plant": as_plant(plant, controllable, game=game),
        "max_states": plain_numbers(max_states),
        "game": as_setting(game),
    }
    options["seeds"] = seeds if seeds is None or isinstance(seeds, str | int) else list(seeds)
    options["plugins"] = plugins.names() or None

    def changed(document: Document) -> Document:
        document = document if seed is None else document.split(["seeds"])[1]
        document = overridden(with_method_for(plugins, document), overrides, options)
        return with_sweeps(document, sweep)

    # Both are read once for each edition.
    overrides, sweep = (x if isinstance(x, Mapping | str) else list(x) for x in (overrides, sweep))
    if isinstance(sweep, Mapping):
        sweep = {key: listed(values) for key, values in sweep.items()}
    folder = None if out is None else Path(out)
    if facts:
        options["game"] = board_with(facts, chosen_edition(config, changed)[1])
    _, plan = chosen_edition(config, changed, resume and (folder or True))
    result: Run | Batch
    with memory_limited(max_memory):
        for variant in plan.variants.values():
            if variant.plugins != plugins.names():
                needed = ", ".join(variant.plugins)
                raise InputError(f"this config needs {needed} passed from Python")
            if not cluster:
                require_room(variant, max_memory)
            require_solvable(variant, max_seconds, max_memory)
        if plan.is_batch or cluster:
            result = run_batch(
                plan, folder, resume, workers, cluster, plugins, max_memory, progress
            )
        else:
            folder = folder or default_folder(plan.folder_name, resume)
            result = run_experiment(plan.base, folder, resume, plugins=plugins, progress=progress)
        try:
            report(result)
        except Exception as error:
            logging.getLogger("bpevo").warning(
                "The run is saved, but its report could not be written (%s). "
                "Try again with: bpevo report %s",
                described(error),
                result.folder,
            )
    return result


def train(
    config: str | Path | Mapping[str, Any] = "td-mix",
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    game: Any = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> Training:
    """Train a tabular learner into the folder `out`, by default a new one under `runs`."""
    options = {"seed": seed, "game": as_setting(game)}
    document = overridden(find_config(config, TRAINING), overrides, options)
    resolved = document.validate(training.TrainingConfig)
    solve(resolved.game)
    folder = Path(out or default_folder(f"{resolved.name}-seed{resolved.seed}", resume=False))
    return training.train(resolved, folder, progress)
