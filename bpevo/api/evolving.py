"""The calls that make a player or a controller: `evolve` and `train`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bpevo.api.reporting import report_at_home as report
from bpevo.experiments import training
from bpevo.experiments.batch.batches import run_batch
from bpevo.experiments.batch.plans import Plan, as_list, folder_name_of, make_plan, with_sweeps
from bpevo.experiments.batch.summary import Batch
from bpevo.experiments.config_files import (
    TRAINING,
    bundled_name,
    earlier_config,
    earlier_configs,
    find_config,
    overridden,
)
from bpevo.experiments.folder import default_folder, latest_folder
from bpevo.experiments.idle_keys import (
    refuse_idle_keys,
    refuse_idle_training_keys,
    refuse_overruled_keys,
)
from bpevo.experiments.packing import changing_themselves, digests_of, require_same_plugins
from bpevo.experiments.results import Run
from bpevo.experiments.running import run_experiment
from bpevo.experiments.stopping import allowance
from bpevo.experiments.training import Training
from bpevo.reports.batches import summary_tex
from bpevo.subjects.choosing import board_with, needs_system, require_kind_of_bundled, subject_for
from bpevo.subjects.game import GameSubject
from bpevo.subjects.plant import split_at_commas
from bpevo.subjects.subject import Options
from bpevo.subjects.task import Config, value_in
from bpfiles.budget import Budget, default_megabytes
from bpfiles.errors import InputError, described
from bpfiles.schema import Document, normal_name, plain_numbers
from games.board.own_facts import FactFunction
from games.catalogue import solve
from gp.plugins import Callback, Crossover, FitnessFunction, Operator, Plugins, Selector

_DEFAULTS_OF_A_RELEASE = ("population", "grammar.contexts", "grammar.lookahead")
"""A plant's run that has begun keeps these, since releases differ in their defaults."""
_BYTES_PER_PROGRAM = 50_000
"""A program of the first generation with its child and their faults, on tic-tac-toe."""


def evolve(
    config: str | Path | Mapping[str, Any] = "quickstart",
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    generations: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    game: object = None,
    first: str | None = None,
    facts: Sequence[FactFunction] | Mapping[str, FactFunction] = (),
    plant: object = None,
    controllable: object = None,
    hide: str | Iterable[str] | None = None,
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
    `game` may be a list of games with the same facts, all of which the champion has to play.
    `facts` are functions of a position and a move, which `with_facts` adds to the board.
    At `max_memory` megabytes a run raises `LimitReached`, and can be resumed.

    `operators`, `crossovers`, `fitness`, `objectives`, `selection` and `callback` plug in your own
    functions; `gp` has the type of each.

    The config `controller` needs a `plant`: a `Plant`, or `file.py:name` or a `Program` with its
    `controllable` events. One that cannot be explored within `max_states`, `max_seconds` and
    `max_memory` raises `LimitReached`, and one that no controller can save raises `NoController`.
    `hide` names the entities, events and groups that no sensor reports, and so no rule may read.
    """
    workers, seeds = plain_numbers(workers), plain_numbers(seeds)
    if type(workers) is not int or workers < 1 or (workers > 1 and cluster):
        raise InputError("give either a number of workers from 1 up, or a cluster")
    if seed is not None and seeds is not None:
        raise InputError("give either one seed or several seeds, not both")
    plugins = Plugins(
        tuple(operators), fitness, tuple(crossovers), tuple(objectives), selection, callback
    )
    subject = subject_for(Options(game=game, first=first, plant=plant, controllable=controllable))
    options = {
        "seed": seed,
        "generations": generations,
        "stop.seconds": max_seconds,
        "max_states": plain_numbers(max_states),
        "grammar.hide": split_at_commas(as_list(hide)) if hide else None,
        **subject.config_keys(),
        "seeds": seeds if seeds is None or isinstance(seeds, str | int) else list(seeds),
        "plugins": plugins.names() or None,
        "plugin_digests": digests_of(plugins) or None,
    }
    changes = _Changes(options, overrides, sweep, plugins)
    folder = None if out is None else Path(out)
    with Budget(seconds=allowance(max_seconds), megabytes=max_memory):
        document = _config_to_run(config, changes, folder, resume)
        plan = make_plan(document)
        if facts:
            board = board_with(facts, plan.variants.values())
            document = overridden(document, {}, {"game": board})
            plan = make_plan(document)
        if workers > 1 and not plan.is_batch:
            raise InputError("workers share the runs of a batch; give seeds, a sweep or variants")
        begun = (folder or latest_folder(plan.folder_name)) if resume else None
        # A run that has begun keeps its keys, even those that a new one would be refused for.
        if begun and (earlier := earlier_configs(begun)):
            plan = make_plan(overridden(document, {}, _kept_from(earlier, plan, plugins, begun)))
        else:
            refuse_overruled_keys(plan, document)
            refuse_idle_keys(plan, plugins)
            if plan.budget and not (plan.is_batch or cluster):
                raise InputError(f"{document.origin_of('budget')}: budget needs a batch's runs")
        for variant in plan.variants.values():
            if variant.plugins != plugins.names():
                needed = ", ".join(variant.plugins)
                raise InputError(f"this config needs {needed} passed from Python")
            if not cluster:
                _require_room(variant, max_memory)
            variant.task().require_solvable(max_seconds, max_memory)
    result: Run | Batch
    with Budget(megabytes=max_memory), changing_themselves(plugins, plan.base.plugin_digests):
        if plan.is_batch or cluster:
            result = run_batch(
                plan, folder, resume, workers, cluster, plugins, max_memory, progress, summary_tex
            )
        else:
            folder = folder or default_folder(plan.folder_name, resume)
            result = run_experiment(plan.base, folder, resume, plugins=plugins, progress=progress)
        _write_report(result, plan.base)
    return result


def _write_report(result: Run | Batch, config: Config) -> None:
    """Write a result's page. A failure is only a warning, since the result is saved."""
    try:
        with Budget(seconds=allowance(config.stop.seconds)):
            report(result)
    except Exception as error:
        logging.getLogger("bpevo").warning(
            "The run is saved, but its report could not be written (%s). "
            "Try again with: bpevo report %s",
            described(error),
            result.folder,
        )


class _Changes:
    """What the keywords of one call change in a config."""

    def __init__(
        self,
        options: Mapping[str, object],
        overrides: Mapping[str, Any] | Iterable[str],
        sweep: Mapping[str, Iterable[Any]] | Iterable[str],
        plugins: Plugins,
    ) -> None:
        self._options, self._plugins = options, plugins
        # As lists, since they may be applied twice.
        self._overrides = overrides if isinstance(overrides, Mapping) else as_list(overrides)
        self._sweep: Mapping[str, Iterable[Any]] | Iterable[str]
        if isinstance(sweep, Mapping):
            self._sweep = {key: as_list(values) for key, values in sweep.items()}
        else:
            self._sweep = as_list(sweep)

    def applied_to(self, document: Document) -> Document:
        """Return a config with these changes."""
        if self._options["seed"] is not None:
            document = document.split(["seeds"])[1]
        document = overridden(self._with_a_say(document), self._overrides, self._options)
        return with_sweeps(document, self._sweep)

    def _with_a_say(self, document: Document) -> Document:
        """Return a config whose `selection.method` leaves the plug-ins a say."""
        method = normal_name(str(value_in(document, "selection", "method")))
        selects = self._plugins.objectives or self._plugins.selection
        if method in ("nsga2", "lexicase") or not selects:
            return document
        needed = "nsga2" if self._plugins.objectives else "tournament"
        return document.with_value("selection.method", needed, "a plug-in")


def _config_to_run(
    source: str | Path | Mapping[str, Any], changes: _Changes, folder: Path | None, resume: bool
) -> Document:
    """Return a config with the call's changes.

    What a bundled name stands for can differ between releases, so a run that it began with another
    kind of rules goes on from its stored config.
    """
    found = find_config(source)
    document, name = changes.applied_to(found), bundled_name(source)
    if name is None:
        return document
    require_kind_of_bundled(name, found, document)
    begun = (folder or latest_folder(folder_name_of(document))) if resume else None
    earlier = earlier_config(begun) if begun else None
    if earlier is None or value_in(earlier, "name") != value_in(document, "name"):
        return document
    if _rules_of(earlier) == _rules_of(found):
        return document
    if needs_system(earlier):  # Only the call can bring a game in Python.
        earlier = earlier.split(["game", "more_games"])[1]
    return changes.applied_to(earlier)


def _rules_of(document: Document) -> str:
    return str(value_in(document, "grammar", "rules") or "cells")


def _require_room(config: Config, max_memory: float | None) -> None:
    """Refuse a population that the memory cannot hold."""
    megabytes = Budget(megabytes=max_memory).megabytes or default_megabytes()
    needed = config.population * _BYTES_PER_PROGRAM / 2**20
    if needed > megabytes:
        raise InputError(
            f"population: {config.population:,} needs about {int(needed):,} MB, but the "
            f"memory limit is {megabytes:,.0f} MB; lower it, or raise --max-memory"
        )


def _kept_from(
    earlier: list[Document], plan: Plan, plugins: Plugins, folder: Path
) -> dict[str, Any]:
    """Return the keys that a run worked out for itself when it began. Refuse other plug-ins."""
    kept = {}
    first = earlier[0]
    if plugins.names() and list(plugins.names()) == value_in(first, "plugins"):
        kept["plugin_digests"] = as_list(value_in(first, "plugin_digests") or [])
        require_same_plugins(plugins, kept["plugin_digests"], folder)
    if _stored_default("grammar.ties", earlier, plan) == []:
        kept["grammar.ties"] = []  # The ties of `start_from` would take their place.
    for key in _DEFAULTS_OF_A_RELEASE if value_in(first, "plant") else ():
        if (value := _stored_default(key, earlier, plan)) is not None:
            kept[key] = value
    return kept


def _stored_default(key: str, earlier: list[Document], plan: Plan) -> Any:
    """Return a key's stored value in the variants that do not set it, if they agree on one."""
    path = key.split(".")
    values = [
        value_in(stored, *path)
        for stored, document in zip(earlier, plan.documents.values(), strict=False)
        if value_in(document, *path) is None
    ]
    return values[0] if values and all(value == values[0] for value in values) else None


def train(
    config: str | Path | Mapping[str, Any] = "td-mix",
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    game: object = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> Training:
    """Train a tabular learner into the folder `out`, by default a new one under `runs`."""
    only_game = GameSubject(Options(game=game)).only_game()
    options = {"seed": seed, **subject_for(Options(game=only_game)).config_keys()}
    document = overridden(find_config(config, TRAINING), overrides, options)
    resolved = document.validate(training.TrainingConfig)
    refuse_idle_training_keys(resolved, document)
    solve(resolved.game)
    folder = Path(out or default_folder(f"{resolved.name}-seed{resolved.seed}", resume=False))
    return training.train(resolved, folder, progress)
