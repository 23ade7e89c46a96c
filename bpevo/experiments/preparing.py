"""Refusing a search that cannot succeed, before a folder is made for it."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from bpevo.experiments.config import Config
from bpevo.experiments.plans import Plan
from bpfiles import InputError, MemoryLimit
from games import Game, with_facts
from gp import make_problem

# A program of the first generation with its child and their faults, measured on tic-tac-toe.
_BYTES_PER_PROGRAM = 50_000


def require_solvable(config: Config, max_seconds: float | None, max_memory: float | None) -> None:
    """Refuse a problem that is too large, or a target out of reach."""
    problem = make_problem(config)
    if config.plant:
        config.plant.best_controller(
            max_states=config.max_states, max_seconds=max_seconds, max_memory=max_memory
        )
        # It raises if no controller exists. With twins, a safe one is still worth having.
        problem.obstacle()
        for given in config.start_from:
            try:
                problem.genome(given.source)
            except InputError as error:
                raise InputError(f"start_from: {error}") from None
    elif obstacle := problem.obstacle():
        if config.stop.target != "none":
            raise InputError(f"{obstacle}\nFor the best player there is, set stop.target=none.")
        logging.getLogger("bpevo").info("%s", obstacle)


def board_with(facts: Any, plan: Plan) -> Game:
    """Return a plan's one board with the user's facts: a list of functions, or a mapping."""
    game = plan.base.game
    if any(one.plant or one.more_games or one.game != game for one in plan.variants.values()):
        raise InputError("facts are for one board, not for a plant or for several games")
    if isinstance(facts, Mapping):
        return with_facts(game, **facts)
    return with_facts(game, *(facts if isinstance(facts, list | tuple) else [facts]))


def require_room(config: Config, max_memory: float | None) -> None:
    """Refuse a population that the memory cannot hold."""
    limit, needed = MemoryLimit(max_memory), config.population * _BYTES_PER_PROGRAM
    if needed > limit.megabytes * 2**20:
        raise InputError(
            f"population: {config.population:,} needs about {needed >> 20:,} MB, but the "
            f"memory limit is {limit.megabytes:,.0f} MB; lower it, or raise --max-memory"
        )
