"""The calls that open a run, or put a player or a controller to use elsewhere."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from bpevo.experiments import results
from bpevo.experiments.config_files import earlier_config, needs_game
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
from bpfiles import InputError, require_new, require_writable, write_new_file
from games import load_game
from players import TABLE_FILE, Player, export_player, load_player
from players.controllers import export_controller
from verification import Agent, Plant


def load_run(
    folder: str | os.PathLike[str], game: Any = None, *, plant: Any = None, controllable: Any = None
) -> Run | Batch:
    """Open the folder of a finished `Run` or `Batch`, given its `plant` or its `game` in Python."""
    plant = as_plant(plant, controllable, game=game)
    arena = None if game is None else load_game(game)
    subject, path = plant or arena or _code_of(folder), Path(folder)
    if (path / TABLE_FILE).exists():
        raise InputError(f"{path}: holds a trained table, not a run; verify and report take it")
    found: Run | Batch
    if (path / PLAN).exists():
        found = load_batch(path, subject)
        # Without its game in Python or its plant, only the summary can be read.
        earlier = earlier_config(path)
        lacks_code = subject is None and (found.plant or (earlier and needs_game(earlier)))
        configs = [] if lacks_code else [run.config for run in found.confirmed_runs()]
    else:
        found = results.load_run(path, subject)
        configs = [found.config]
    for config in configs:
        if arena is not None and arena.description() != config.game.description():
            raise InputError(f"{path}: was run on {config.game}, not on {arena}")
    return found


def _code_of(opened: Any) -> Any:
    """Return the plant or the game in Python of an open run or batch, as it behaves now."""
    if isinstance(opened, Run):
        code = opened.config.plant or opened.config.python_game
    else:
        code = opened.game if isinstance(opened, Batch) else None
    if isinstance(code, Plant):
        return code.afresh()
    return None if code is None else load_game(code)


def agent(
    player: Any, game: Any = None, first: str | None = None, seed: int | None = None
) -> Agent:
    """Return any player that `verify` takes, ready to be asked for its moves."""
    refuse_controllers(player)
    return Agent(load_player(player, game), first, seed)


def export(player: Any, *, to: str = "bp", game: Any = None, out: str | Path | None = None) -> str:
    """Return a player file or a controller file as source code, and save it as a new file `out`.

    `to` is `bp` for a module of b-threads, `bppy` for a program that needs only BPpy, or `python`
    for a module with no dependencies and a function `choices(moves)`.
    """
    if out:
        require_new(Path(out))
        require_writable(Path(out))
    source = _source(player, to, game)
    if out:
        write_new_file(Path(out), source)
    return source


def _source(player: Any, to: str, game: Any) -> str:
    if is_controller(player):
        refuse_options(game=game)
        return export_controller(rules_in(player), to.strip().lower())
    loaded = load_player(player, game)
    if not isinstance(loaded, Player):
        raise InputError(f"{loaded.name} is not a player file, so it cannot be exported")
    return export_player(loaded, to.strip().lower())
