"""Solved games on disk. The cache is only a short cut: any fault in it means solving again."""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path
from typing import BinaryIO

import numpy as np
import platformdirs

from games.checksums import read_intact, write_with_checksum
from games.game import Game
from games.solver import Graph

# Part of every file's name. Raise it with any change to what the solver computes.
_SOLVER_VERSION = 1
_WORTH_SAVING = 100_000


def load_graph(game: Game) -> Graph | None:
    """Return the saved graph, if there is an undamaged one for these rules."""
    with contextlib.suppress(RuntimeError):  # The user has no home folder.
        return read_intact(_path(game), _rules(game), _parse)
    return None


def save_graph(game: Game, graph: Graph) -> None:
    """Save a graph that took long enough to solve, if the cache can be written."""
    if len(graph.keys) >= _WORTH_SAVING:
        with contextlib.suppress(RuntimeError):
            write_with_checksum(
                _path(game), _rules(game), lambda file: np.savez(file, **graph._asdict())
            )


def _parse(file: BinaryIO) -> Graph:
    with np.load(file, allow_pickle=False) as arrays:
        return Graph(*(arrays[field] for field in Graph._fields))


def _rules(game: Game) -> str:
    rules = (len(game.cells), game.lines, game.stacks, game.scoring, game.pops)
    return repr((_SOLVER_VERSION, rules, game.popper_wins_double, game.move_limit))


def _path(game: Game) -> Path:
    folder = os.environ.get("BPEVO_CACHE") or platformdirs.user_cache_dir("bpevo")
    return Path(folder, f"{hashlib.sha256(_rules(game).encode()).hexdigest()[:32]}.npz")
