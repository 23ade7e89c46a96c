"""A solved game: the value of every position, and the figures of the whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bp import Constant
from bpfiles import ask_to_go_on
from games.arena import Side, other
from games.board.compiled.solver import Graph, count_paths

_Item = TypeVar("_Item")


def within_limits(items: Iterable[_Item]) -> Iterator[_Item]:
    """Yield the items of a long loop, asking now and then whether it may go on."""
    for count, item in enumerate(items):
        if count % 256 == 0:
            ask_to_go_on()
        yield item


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
    _symmetries = 1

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
        for index in within_limits(reversed(range(self.positions))):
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
        return seat.value_at(seat.index(position), opener)

    def value_at(self, index: int, first: Side) -> str:
        """Return the `value` of the position at a place in the graph."""
        value: str = ("draw", first, other(first))[self.graph.value[index]]
        return value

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
        positions = (self.positions, self.positions_up_to_symmetry(), self._symmetries)
        results = (sum(ends.values()), ends["X"], ends["O"], ends["draw"])
        return Census(self.game.name, *positions, *results, self.value())

    def positions_up_to_symmetry(self) -> int:
        """Count the positions, taking each with its mirror images and rotations as one."""
        return self.positions
