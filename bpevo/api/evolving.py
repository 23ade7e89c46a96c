"""The calls that make a player or a controller: `evolve` and `train`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bpevo.api.reporting import report_at_home as report
from bpevo.experiments import training
from bpevo.experiments.batches import run_batch
from bpevo.experiments.config_files import (
    TRAINING,
    as_setting,
    earlier_config,
    find_config,
    overridden,
    value_in,
)
from bpevo.experiments.editions import chosen_edition, with_method_for
from bpevo.experiments.folder import default_folder, latest_folder
from bpevo.experiments.idle_keys import (
    refuse_idle_keys,
    refuse_idle_training_keys,
    refuse_overruled_keys,
)
from bpevo.experiments.packing import changing_themselves, digests_of, require_same_plugins
from bpevo.experiments.plans import listed, with_sweeps
from bpevo.experiments.preparing import board_with, require_room, require_solvable
from bpevo.experiments.results import Run
from bpevo.experiments.running import run_experiment
from bpevo.experiments.stopping import allowance
from bpevo.experiments.summary import Batch
from bpevo.experiments.training import Training
from bpevo.plants.loading import as_plant
from bpfiles import Document, InputError, described, limited, plain_numbers
from games import FactFunction, solve
from gp import Callback, Crossover, FitnessFunction, Operator, Plugins, Selector


def evolve(
    config: str | Path | Mapping[str, Any] = "quickstart",
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    generations: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    game: Any = None,
    first: str | None = None,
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
        "plant": as_plant(plant, controllable, game=game, first=first),
        "max_states": plain_numbers(max_states),
        "game": as_setting(game),
        "first": first,
    }
    options["seeds"] = seeds if seeds is None or isinstance(seeds, str | int) else list(seeds)
    options["plugins"] = plugins.names() or None
    options["plugin_digests"] = digests_of(plugins) or None

    def changed(document: Document) -> Document:
        document = document if seed is None else document.split(["seeds"])[1]
        document = overridden(with_method_for(plugins, document), overrides, options)
        return with_sweeps(document, sweep)

    # Both are read once for each edition.
    overrides, sweep = (x if isinstance(x, Mapping | str) else list(x) for x in (overrides, sweep))
    if isinstance(sweep, Mapping):
        sweep = {key: listed(values) for key, values in sweep.items()}
    folder = None if out is None else Path(out)
    resumed = resume and (folder or True)
    with limited(allowance(max_seconds), max_memory):
        if facts:
            options["game"] = board_with(facts, chosen_edition(config, changed)[1])
        document, plan = chosen_edition(config, changed, resumed)
        if workers > 1 and not plan.is_batch:
            raise InputError("workers share the runs of a batch; give seeds, a sweep or variants")
        begun = (folder or latest_folder(plan.folder_name)) if resume else None
        # A run that has begun keeps its keys, even those that a new one would be refused for.
        if begun and (earlier := earlier_config(begun)):
            options |= _kept_from(earlier, document, plugins, begun)
            _, plan = chosen_edition(config, changed, resumed)
        else:
            refuse_overruled_keys(plan, document)
            refuse_idle_keys(plan, plugins)
            if plan.budget and not (plan.is_batch or cluster):
                raise InputError(f"{document.place_of('budget')}: budget needs a batch's runs")
        for variant in plan.variants.values():
            if variant.plugins != plugins.names():
                needed = ", ".join(variant.plugins)
                raise InputError(f"this config needs {needed} passed from Python")
            if not cluster:
                require_room(variant, max_memory)
            require_solvable(variant, max_seconds, max_memory)
    result: Run | Batch
    with limited(None, max_memory), changing_themselves(plugins, plan.base.plugin_digests):
        if plan.is_batch or cluster:
            result = run_batch(
                plan, folder, resume, workers, cluster, plugins, max_memory, progress
            )
        else:
            folder = folder or default_folder(plan.folder_name, resume)
            result = run_experiment(plan.base, folder, resume, plugins=plugins, progress=progress)
        try:
            with limited(allowance(plan.base.stop.seconds)):
                report(result)
        except Exception as error:
            logging.getLogger("bpevo").warning(
                "The run is saved, but its report could not be written (%s). "
                "Try again with: bpevo report %s",
                described(error),
                result.folder,
            )
    return result


def _kept_from(
    earlier: Document, document: Document, plugins: Plugins, folder: Path
) -> dict[str, Any]:
    """Return the keys that a run worked out for itself when it began. Refuse other plug-ins."""
    kept = {}
    if plugins.names() and list(plugins.names()) == value_in(earlier, "plugins"):
        kept["plugin_digests"] = listed(value_in(earlier, "plugin_digests") or [])
        require_same_plugins(plugins, kept["plugin_digests"], folder)
    is_one_run = not any(value_in(document, key) for key in ("variants", "sweep"))
    takes_founders_ties = value_in(document, "grammar", "ties") is None
    if takes_founders_ties and value_in(earlier, "grammar", "ties") == [] and is_one_run:
        kept["grammar.ties"] = []
    return kept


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
    refuse_idle_training_keys(resolved, document)
    solve(resolved.game)
    folder = Path(out or default_folder(f"{resolved.name}-seed{resolved.seed}", resume=False))
    return training.train(resolved, folder, progress)
