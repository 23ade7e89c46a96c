"""Solved games on disk. The cache is only a short cut: any fault in it means solving again."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
from pathlib import Path

import numpy as np
import platformdirs

from bpfiles import InputError, write_file
from games.game import Game
from games.solver import Graph

# Part of every file's name. Raise it with any change to what the solver computes.
_SOLVER_VERSION = 1
_WORTH_SAVING = 100_000


def load_graph(game: Game) -> Graph | None:
    """Return the saved graph, if there is a whole one. Its archive has checksums."""
    try:
        with _path(game).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return Graph(*(arrays[field] for field in Graph._fields))
    except Exception:
        return None


def save_graph(game: Game, graph: Graph) -> None:
    """Save a graph that took long enough to solve, if the cache can be written."""
    if len(graph.keys) >= _WORTH_SAVING:
        with contextlib.suppress(OSError, InputError):
            _path(game).parent.mkdir(parents=True, exist_ok=True)
            buffer = io.BytesIO()
            np.savez(buffer, **graph._asdict())
            write_file(_path(game), buffer.getvalue())


def _path(game: Game) -> Path:
    rules = (len(game.cells), game.lines, game.stacks, game.scoring, game.pops)
    text = repr((_SOLVER_VERSION, rules, game.popper_wins_double, game.move_limit))
    folder = os.environ.get("BPEVO_CACHE") or platformdirs.user_cache_dir("bpevo")
    return Path(folder, f"{hashlib.sha256(text.encode()).hexdigest()[:32]}.npz")
