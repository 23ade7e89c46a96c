"""The calls that open a run, or put a player or a controller to use elsewhere."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from bpevo.experiments import results
from bpevo.experiments.folder import PLAN
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch, load_batch
from bpevo.plants.loading import (
    as_plant,
    is_controller,
    refuse_controllers,
    refuse_options,
    rules_in,
)
from bpfiles import InputError
from games import load_game
from players import Player, export_player, load_player
from players.controllers import export_controller
from verification import Agent


def load_run(
    folder: str | Path, game: Any = None, *, plant: Any = None, controllable: Any = None
) -> Run | Batch:
    """Open the folder of a finished `Run` or `Batch`, given its `plant` or its `game` in Python."""
    plant = as_plant(plant, controllable, game=game)
    arena = None if game is None else load_game(game)
    if Path(folder, PLAN).exists():
        return load_batch(Path(folder), plant or arena)
    run = results.load_run(folder, plant or arena)
    if arena is not None and arena.description() != run.config.game.description():
        raise InputError(f"{folder}: was run on {run.config.game}, not on {arena}")
    return run


def agent(
    player: Any, game: Any = None, first: str | None = None, seed: int | None = None
) -> Agent:
    """Return any player that `verify` takes, ready to be asked for its moves."""
    refuse_controllers(player)
    return Agent(load_player(player, game), first, seed)


def export(player: Any, *, to: str = "bp", game: Any = None) -> str:
    """Return a player file or a controller file as source code.

    `to` is `bp` for a module of b-threads, `bppy` for a program that needs only BPpy, or `python`
    for a module with no dependencies and a function `choices(moves)`.
    """
    if is_controller(player):
        refuse_options(game=game)
        return export_controller(rules_in(player), to.strip().lower())
    loaded = load_player(player, game)
    if not isinstance(loaded, Player):
        raise InputError(f"{loaded.name} is not a player file, so it cannot be exported")
    return export_player(loaded, to.strip().lower())
