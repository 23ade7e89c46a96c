"""The limits of the solver, and a quick estimate of whether a game is within them.

Solved games on disk. The cache is only a short cut: any fault in it means solving again.

A solved board, in the compiled solver's arrays.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import platformdirs
from numpy.typing import NDArray

from bpfiles import activity, ask_to_go_on
from games.arena import Side, other
from games.board.compiled.solver import HALF, Graph, build_graph
from games.board.game import Game
from games.board.position import Position
from games.checksums import read_intact, write_with_checksum
from games.solution import Solution

if TYPE_CHECKING:
    from games.board.game import Game
from games.board.size import MAX_POSITIONS, TooLarge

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


class BoardSolution(Solution):
    """One graph serves either opener, since the sides of a board differ only in who opens."""

    game: Game

    def __init__(self, game: Game, graph: Graph) -> None:
        super().__init__(game, graph)
        self._symmetries = len(game.symmetries)

    @cached_property
    def opener_moves(self) -> NDArray[np.bool_]:  # type: ignore[override]
        ply_start = self.graph.ply_start
        return (np.arange(len(ply_start) - 1) % 2 == 0).repeat(np.diff(ply_start))

    @cached_property
    def longest(self) -> int:
        return self.game.longest

    def opener_at(self, position: Position) -> Side:
        return other(position.turn) if position.plies % 2 else position.turn

    def index(self, position: Position) -> int:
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
        wins = (graph.value == (1 if first == "O" else -1)).astype(np.float64)
        for ply in reversed(range(len(graph.ply_start) - 2)):
            ask_to_go_on()
            low, high = graph.ply_start[ply : ply + 2]
            degrees = np.diff(graph.edge_start[low : high + 1])
            going = low + degrees.nonzero()[0]
            targets = graph.edge_target[graph.edge_start[low] : graph.edge_start[high]]
            starts = graph.edge_start[going] - graph.edge_start[low]
            if (ply % 2 == 0) == (first == "O"):
                keeps = graph.value[targets] == graph.value[low:high].repeat(degrees)
                wins[going] = np.maximum.reduceat(wins[targets] * keeps, starts)
            else:
                wins[going] = np.add.reduceat(wins[targets], starts) / degrees[going - low]
        return wins

    def positions_up_to_symmetry(self) -> int:
        least = np.ones(self.positions, np.bool_)
        for symmetry in self.game.symmetries[1:]:
            least &= self.graph.keys <= _images(self.graph.keys, symmetry)
        return int(least.sum())


@lru_cache(maxsize=8)
def solve_board(game: Game) -> Solution:
    """Solve a game, or raise `TooLarge`."""
    if not game.fits_the_solver:
        raise TooLarge(game)
    with activity(f"Solving {game}"):
        if (graph := load_graph(game)) is None:
            if (graph := build_graph(game, MAX_POSITIONS)) is None:
                raise TooLarge(game)
            save_graph(game, graph)
    return BoardSolution(game, graph)


def _images(keys: NDArray[np.int64], symmetry: tuple[int, ...]) -> NDArray[np.int64]:
    images = np.zeros_like(keys)
    for cell, image in enumerate(symmetry):
        ask_to_go_on()
        images |= (keys >> cell & (1 | 1 << 32)) << (image - 1)
    return images
