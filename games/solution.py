"""A solved game: the value of every position, and the figures of the whole."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bp import Constant
from bpfiles import activity
from games.arena import Side, other
from games.cache import load_graph, save_graph
from games.counting import count_paths
from games.game import Game
from games.position import Position
from games.size import MAX_POSITIONS, TooLarge, fits_the_solver
from games.solver import HALF, Graph, build_graph


class Census(NamedTuple):
    """A game in figures, with X opening."""

    game: str
    positions: int
    positions_up_to_symmetry: int
    symmetries: int
    games: int
    x_wins: int
    o_wins: int
    draws: int
    value: str


class Solution(Constant):
    """Every position that can arise in a game, with its minimax value: an `Oracle` that knows all.

    In the `graph`, the start is at index 0, edges lead to higher indexes, and values are the
    opener's. Ask for that of one opener with `opened_by`.
    """

    opener_moves: NDArray[np.bool_]
    """For each position, whether it is the opener's turn."""

    def __init__(self, game: Any, graph: Graph) -> None:
        self.game = game
        self.graph = graph

    def opened_by(self, first: Side) -> Solution:
        """Return the solution whose graph is that of the games which one side opens."""
        return self

    def opener_at(self, position: Any) -> Side:
        """Return a side that can have opened a game which reaches a position."""
        raise NotImplementedError

    def index(self, position: Any) -> int:
        """Return a position's place in the graph."""
        raise NotImplementedError

    def position(self, index: int, first: Side = "X") -> Any:
        """Return the position at a place in the graph."""
        raise NotImplementedError

    def best_wins(self, first: Side) -> NDArray[np.float64]:
        """For each position, the most that an optimal O can win from it against a uniform X."""
        raise NotImplementedError

    @property
    def positions(self) -> int:
        """The number of positions. With pops, a board counts once for each move number."""
        return len(self.graph.keys)

    @cached_property
    def longest(self) -> int:
        """The most moves that one game has."""
        depths = [0] * self.positions
        for index in reversed(range(self.positions)):
            depths[index] = max(
                [depths[to] + 1 for to in self.successors(index).values()], default=0
            )
        return depths[0]

    def successors(self, index: int) -> dict[int, int]:
        """Map the number of each legal move to the place that it leads to, lowest first."""
        low, high = self.graph.edge_start[index:][:2].tolist()
        moves, targets = self.graph.edge_move[low:high], self.graph.edge_target[low:high]
        return dict(zip(moves.tolist(), targets.tolist(), strict=True))

    def optimal_numbers(self, index: int) -> list[int]:
        """Return the numbers of the moves that keep a position's value."""
        value = self.graph.value
        return [move for move, to in self.successors(index).items() if value[to] == value[index]]

    def optimal_moves(self, position: Any) -> list[Any]:
        """Return the moves that keep a position's value, in order."""
        seat = self.opened_by(self.opener_at(position))
        return [position.move(number) for number in seat.optimal_numbers(seat.index(position))]

    def value(self, position: Any = None) -> str:
        """Return who wins with best play, or `"draw"`. By default from the start, X opening."""
        position = position or self.game.start("X")
        seat = self.opened_by(opener := self.opener_at(position))
        return ("draw", opener, other(opener))[seat.graph.value[seat.index(position)]]

    def games(self) -> dict[str, int]:
        """Count the complete games, X opening, under `X`, `O` and `draw`."""
        graph = self.graph
        ending = np.where(np.diff(graph.edge_start) == 0, graph.value + 1, -1).astype(np.int8)
        usable = np.ones(len(graph.edge_target), np.bool_)
        lost, drawn, won = count_paths(graph.edge_start, graph.edge_target, usable, ending, 3)
        return {"X": won, "O": lost, "draw": drawn}

    def census(self) -> Census:
        """Count the positions and games, and give the value."""
        ends = self.games()
        symmetries = len(getattr(self.game, "symmetries", [None]))
        positions = (self.positions, self.positions_up_to_symmetry(), symmetries)
        results = (sum(ends.values()), ends["X"], ends["O"], ends["draw"])
        return Census(self.game.name, *positions, *results, self.value())

    def positions_up_to_symmetry(self) -> int:
        """Count the positions, taking each with its mirror images and rotations as one."""
        return self.positions


class BoardSolution(Solution):
    """One graph serves either opener, since the sides of a board differ only in who opens."""

    game: Game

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
        """Return a position's place in the graph."""
        opener = self.opener_at(position)
        key = position.marks(opener) | position.marks(other(opener)) << 32
        low, high = self.graph.ply_start[position.plies : position.plies + 2]
        index = int(low + self.graph.keys[low:high].searchsorted(key))
        if index == high or self.graph.keys[index] != key:
            raise ValueError(f"this position cannot arise in {self.game}:\n{position}")
        return index

    def position(self, index: int, first: Side = "X") -> Position:
        """Return the position at a place in the graph."""
        plies = int(self.graph.ply_start.searchsorted(index, "right")) - 1
        key = int(self.graph.keys[index])
        seen = Position(self.game, "O" if plies % 2 else "X", key & HALF, key >> 32, plies)
        return seen if first == "X" else seen.swapped()

    def best_wins(self, first: Side) -> NDArray[np.float64]:
        """For each position, the most that an optimal O can win from it against a uniform X."""
        graph = self.graph
        wins = (graph.value == (1 if first == "O" else -1)).astype(np.float64)
        for ply in reversed(range(len(graph.ply_start) - 2)):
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
        """Count the positions, taking each with its mirror images and rotations as one."""
        least = np.ones(self.positions, np.bool_)
        for symmetry in self.game.symmetries[1:]:
            least &= self.graph.keys <= _images(self.graph.keys, symmetry)
        return int(least.sum())


@lru_cache(maxsize=8)
def solve_board(game: Game) -> Solution:
    """Solve a game, or raise `TooLarge`."""
    if not fits_the_solver(game):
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
        images |= (keys >> cell & (1 | 1 << 32)) << (image - 1)
    return images
