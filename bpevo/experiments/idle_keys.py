"""Refusing a key that would change nothing, given the kind of search and the other keys.

This is no part of a config's validation, since a stored run must open whatever its keys are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from bpevo.experiments.batch.plans import BATCH_KEYS, Plan
from bpevo.experiments.config_files import EVOLUTION
from bpevo.experiments.folder import CHECKPOINT
from bpevo.experiments.training import TrainingConfig
from bpevo.subjects.subject import CONFIG
from bpevo.subjects.task import Config, Need, value_in
from bpfiles.errors import InputError
from bpfiles.reading import Node
from bpfiles.schema import Document
from gp.plugins import Plugins

_OF_SIZE = "fitness.size_cost fitness.size_half_life fitness.scale"
_OF_WEIGHTS = "fitness.weight_decay fitness.weighting"
_OF_EDITS = "variation.repair variation.greedy variation.mutation"
_OF_BREEDING = f"{_OF_EDITS} variation.crossover variation.method variation.levels"


def _needs_of_a_search(config: Config, given: Plugins | None) -> Iterator[Need]:
    plugins = given or Plugins()
    fitness, selection, variation = config.fitness, config.selection, config.variation
    method = selection.method

    yield from config.task().needs()

    has_own_cost = bool(plugins.fitness) or fitness.method == "paper"
    usual_cost = "the usual cost, in place of fitness.method: paper or a fitness function"
    yield Need(_OF_SIZE, not has_own_cost, usual_cost)
    # Under NSGA-II, the total cost only picks the leader, whose faults then weigh more.
    yield Need(
        _OF_SIZE, method != "nsga2" or fitness.weight_rise > 0, "rising weights, under nsga2"
    )
    yield Need("fitness.size_half_life", fitness.size_cost > 0, "fitness.size_cost above 0")
    weighs_faults = not has_own_cost or variation.repair > 0
    for_repair = f"variation.repair above 0, or {usual_cost}"
    yield Need(f"fitness.stall_cost {_OF_WEIGHTS}", weighs_faults, for_repair)
    yield Need("fitness.weight_rise", weighs_faults or not fitness.weight_rise, for_repair)
    yield Need(_OF_WEIGHTS, fitness.weight_rise > 0, "fitness.weight_rise above 0")

    holds_tournaments = method == "tournament" and not plugins.selection
    tournaments = "selection.method: tournament, and no selection function"
    yield Need("selection.tournament_size", holds_tournaments, tournaments)
    yield Need("selection.elitism", method != "nsga2", "another selection.method than nsga2")
    if method == "best":
        yield Need(
            "selection.elitism", selection.elitism > 0, "to be 1 or more under the method best"
        )
    else:
        yield Need(
            "selection.elitism", selection.elitism < config.population, "a larger population"
        )

    has_operators = bool(plugins.operators or plugins.crossovers)
    if given is not None:
        yield Need("variation.own_operators", has_operators, "operators or crossovers from Python")
    yield Need(
        f"{_OF_BREEDING} variation.own_operators", variation.fresh < 1, "variation.fresh below 1"
    )
    leaves_edits = not has_operators or variation.own_operators < 1
    yield Need(_OF_EDITS, leaves_edits, "variation.own_operators below 1")
    yield Need("variation.greedy", variation.repair > 0, "variation.repair above 0")
    # A list of rules gains nothing from itself.
    has_mates = config.population > 1 and (method != "best" or selection.elitism > 1)
    crosses = config.kind == "cells" or has_mates or not variation.crossover
    yield Need("variation.crossover", crosses, "several parents: selection.elitism above 1")
    varies = variation.crossover > 0 or variation.mutation > 0
    yield Need(
        "variation.method variation.levels", varies, "variation.crossover or mutation above 0"
    )

    yield Need("stop.patience", config.stop.target != "none", "a stop.target")


def _needs_of_training(config: TrainingConfig) -> Iterator[Need]:
    yield Need("teacher methodical", config.method != "td-self-play", "a method that has a teacher")
    yield Need("teacher", config.methodical > 0, "methodical above 0")


def refuse_idle_keys(plan: Plan, plugins: Plugins | None) -> None:
    """Refuse a key, a founder or a plug-in that has an effect on none of a plan's runs.

    `plugins` is `None` for a config that is only being written.
    """
    idle: dict[tuple[str, str], str] = {}
    used = set()
    for name, config in plan.variants.items():
        document = plan.documents[name]
        unmet = _unmet(_needs_of_a_search(config, plugins), config, config.default_of)
        for key, need in unmet.items():
            origin = document.origin_of(*key.split("."))
            if need is None:
                used.add((origin, key))
            elif not _is_written_by_bpevo(origin):
                idle.setdefault((origin, key), need)
        if cause := _lost_of_founders(config):
            raise InputError(f"{document.origin_of('start_from')}: start_from: {cause}")
    for (origin, key), need in idle.items():
        if (origin, key) not in used:
            raise _refusal(origin, key, need)
    rates = [config.variation for config in plan.variants.values()]
    calls_operators = any(rate.own_operators > 0 and rate.fresh < 1 for rate in rates)
    if plugins and (plugins.operators or plugins.crossovers) and not calls_operators:
        raise InputError(
            "operators and crossovers need variation.own_operators above 0 and "
            "variation.fresh below 1"
        )


def refuse_overruled_keys(plan: Plan, document: Document) -> None:
    """Refuse an option that every run of a batch replaces, and a `seed` beside `seeds`."""
    for keys, origin in _options_in(document.split(BATCH_KEYS)[1].root):
        if all(own.origin_of(*keys) != origin for own in plan.documents.values()):
            need = "a run whose variant or sweep does not set it too"
            raise _refusal(origin, ".".join(keys), need)
    if value_in(document, "seeds") and plan.base.seed not in (
        plan.base.default_of("seed"),
        *plan.seeds,
    ):
        origin = document.origin_of("seed")
        # Seeds on the command line take the place of a file's seed.
        if _is_an_option(origin) or not _is_an_option(document.origin_of("seeds")):
            raise _refusal(origin, "seed", "a config without seeds; --seed replaces them")


def _options_in(node: Node, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(node.value, dict):
        for key, child in node.value.items():
            yield from _options_in(child, (*keys, key))
    elif _is_an_option(node.origin):
        yield keys, node.origin


def _is_an_option(origin: str) -> bool:
    return origin.startswith(("option ", "--set "))


def refuse_idle_training_keys(config: TrainingConfig, document: Document) -> None:
    """Refuse a key that the learner's method does not read."""
    fields = TrainingConfig.model_fields
    unmet = _unmet(_needs_of_training(config), config, lambda key: fields[key].default)
    for key, need in unmet.items():
        if need is not None:
            raise _refusal(document.origin_of(key), key, need)


def _unmet(
    needs: Iterator[Need], config: Any, default_of: Callable[[str], Any]
) -> Mapping[str, str | None]:
    """Return each key that is not at its default, with its first unmet need, if it has one."""
    found: dict[str, str | None] = {}
    for keys, is_met, need in needs:
        for key in keys.split():
            if found.get(key) is None and attrgetter(key)(config) != default_of(key):
                found[key] = None if is_met else need
    return found


def _lost_of_founders(config: Config) -> str | None:
    """Say what the search would drop of the programs that it starts from."""
    if len(config.start_from) > config.population:
        return f"{len(config.start_from)} are more than the population of {config.population}"
    return config.task().lost_of_founders()


def _is_written_by_bpevo(origin: str) -> bool:
    """Return whether a key is from a bundled config or a run's own, which are never refused.

    The first serves many games and methods, and the second must repeat its run.
    """
    file = Path(origin.rpartition(":")[0])
    return file.parent == EVOLUTION or (file.name == CONFIG and file.with_name(CHECKPOINT).exists())


def _refusal(origin: str, key: str, need: str) -> InputError:
    return InputError(f"{origin}: {key} would change nothing here; it needs {need}")
