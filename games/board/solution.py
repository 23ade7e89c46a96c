"""A solved board: the compiled solver's graph, read as positions, and its cache on disk.

The cache is only a short cut. A file that does not load is solved again, and a folder that cannot
be written is done without.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import NDArray

from bpfiles.budget import activity, ask_to_go_on
from bpfiles.errors import InputError
from bpfiles.writing import write_file
from games.arena import Side, State, TooLarge, other
from games.board.compiled.solver import HALF, build_graph
from games.board.game import MAX_CELLS, MAX_POSITIONS, Game, Move, Position
from games.graph import Graph
from games.solution import Solution

_SOLVER_VERSION = 1
"""Part of every file's name. Raise it with any change to what the solver computes."""
_WORTH_SAVING = 100_000
_LIMIT = f"{MAX_POSITIONS:,} positions and {MAX_CELLS} cells"


class BoardSolution(Solution):
    """A board's `Solution`. One graph serves either opener, since the sides are alike."""

    game: Game

    def __init__(self, game: Game, graph: Graph) -> None:
        is_even_ply = np.arange(len(graph.ply_start) - 1) % 2 == 0
        super().__init__(game, graph, is_even_ply.repeat(np.diff(graph.ply_start)))

    @property
    def symmetries(self) -> int:
        return len(self.game.symmetries)

    @cached_property
    def longest(self) -> int:
        return self.game.longest

    def opened_by(self, first: Side) -> BoardSolution:
        return self

    def opener_at(self, position: State) -> Side:
        assert isinstance(position, Position)
        return other(position.turn) if position.plies % 2 else position.turn

    def optimal_moves(self, position: State) -> list[Move]:
        numbers = self.optimal_numbers(self.index(position))
        return [Move.numbered(position.turn, number) for number in numbers]

    def index(self, position: State) -> int:
        assert isinstance(position, Position)
        opener = self.opener_at(position)
        key = position.marks(opener) | position.marks(other(opener)) << 32
        low, high = self.graph.ply_start[position.plies : position.plies + 2]
        index = int(low + self.graph.keys[low:high].searchsorted(key))
        if index == high or self.graph.keys[index] != key:
            raise ValueError(f"this position cannot arise in {self.game}:\n{position}")
        return index

    def position(self, index: int, first: Side = "X") -> Position:
        plies = int(self.graph.ply_start.searchsorted(index, "right")) - 1
        key = int(self.graph.keys[index])
        seen = Position(self.game, "O" if plies % 2 else "X", key & HALF, key >> 32, plies)
        return seen if first == "X" else seen.swapped()

    def best_wins(self, first: Side) -> NDArray[np.float64]:
        graph = self.graph
        wins: NDArray[np.float64] = (graph.value == (1 if first == "O" else -1)).astype(np.float64)
        for ply in reversed(range(len(graph.ply_start) - 2)):
            ask_to_go_on()
            low, high = graph.ply_start[ply : ply + 2]
            degrees = np.diff(graph.edge_start[low : high + 1])
            going = low + degrees.nonzero()[0]
            targets = graph.edge_target[graph.edge_start[low] : graph.edge_start[high]]
            starts = graph.edge_start[going] - graph.edge_start[low]
            if (ply % 2 == 0) == (first == "O"):
                keeps = graph.value[targets] == graph.value[low:high].repeat(degrees)
                wins[going] = np.maximum.reduceat(np.where(keeps, wins[targets], 0), starts)
            else:
                wins[going] = np.add.reduceat(wins[targets], starts) / degrees[going - low]
        return wins

    def positions_up_to_symmetry(self) -> int:
        least = np.ones(self.positions, np.bool_)
        for symmetry in self.game.symmetries[1:]:
            least &= self.graph.keys <= _images(self.graph.keys, symmetry)
        return int(least.sum())


@lru_cache(maxsize=8)
def solve_board(game: Game) -> BoardSolution:
    """Solve a game, or raise `TooLarge`."""
    if not game.fits_the_solver:
        raise TooLarge(game, _LIMIT)
    with activity(f"Solving {game}"):
        graph = load_graph(game)
        if graph is None:
            graph = build_graph(game, MAX_POSITIONS)
            if graph is None:
                raise TooLarge(game, _LIMIT)
            save_graph(game, graph)
    return BoardSolution(game, graph)


def load_graph(game: Game) -> Graph | None:
    """Return the saved graph, if there is an undamaged one for these rules."""
    # A missing or damaged file fails in many ways.
    with contextlib.suppress(Exception):
        path = _path(game)
        if not path.is_file():  # Opening a named pipe would wait for ever.
            return None
        with path.open("rb") as file, np.load(file) as arrays:
            # NumPy checks an array's CRC only if its header lets it read to the end.
            if arrays.zip.testzip() is None and arrays["rules"] == _rules(game):
                return Graph(*(arrays[field] for field in Graph._fields))
    return None


def save_graph(game: Game, graph: Graph) -> None:
    """Save a graph that took long enough to solve, if the cache can be written."""
    if len(graph.keys) < _WORTH_SAVING:
        return
    # A RuntimeError means that the user has no home folder.
    with contextlib.suppress(OSError, InputError, MemoryError, RuntimeError):
        content = io.BytesIO()
        np.savez(content, rules=_rules(game), **graph._asdict())
        path = _path(game)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, content.getvalue())


def _rules(game: Game) -> str:
    rules = (len(game.cells), game.lines, game.stacks, game.scoring, game.pops)
    return repr((_SOLVER_VERSION, rules, game.popper_wins_double, game.move_limit))


def _path(game: Game) -> Path:
    folder = os.environ.get("BPEVO_CACHE") or platformdirs.user_cache_dir("bpevo")
    return Path(folder, f"{hashlib.sha256(_rules(game).encode()).hexdigest()[:32]}.npz")


def _images(keys: NDArray[np.int64], symmetry: tuple[int, ...]) -> NDArray[np.int64]:
    """Return the keys with both sides' marks moved by a symmetry."""
    images = np.zeros_like(keys)
    for cell, image in enumerate(symmetry):
        ask_to_go_on()
        images |= (keys >> cell & (1 | 1 << 32)) << (image - 1)
    return images
