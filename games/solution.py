"""A solved game: the minimax value of every position, and the figures of the whole.

`Solution` answers from a `Graph`. Each kind of game builds that graph in its own way, and says
which of its positions an index stands for.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bp import Constant
from games.arena import Action, Arena, Side, State, other, within_limits
from games.graph import Graph, count_paths, paths_to_each, sources_of, total


class Census(NamedTuple):
    """A game in figures, with X opening. A count of games is `None` if they are endless."""

    game: str
    positions: int
    positions_up_to_symmetry: int
    symmetries: int
    games: int | None
    x_wins: int | None
    o_wins: int | None
    draws: int | None
    value: str


class Solution(Constant, ABC):
    """Every position that can arise in a game, with its minimax value: an `Oracle` that knows all.

    The values in the `graph` are the opener's. Ask for the graph of one opener with `opened_by`.
    Play without end is a draw.

    >>> from games import solve
    >>> solution = solve("tic-tac-toe")
    >>> solution.positions, solution.value()
    (5478, 'draw')
    >>> start = solution.game.start("X")
    >>> solution.optimal_moves(start.after(start.parse("X1")))
    [Move(side='O', cell=5, pop=False)]
    """

    has_loops = False
    """Whether play can return to a position of this graph."""

    def __init__(self, game: Arena, graph: Graph, opener_moves: NDArray[np.bool_]) -> None:
        self.game = game
        self.graph = graph
        self.opener_moves = opener_moves
        """For each position, whether it is the opener's turn."""

    @abstractmethod
    def opened_by(self, first: Side) -> Solution:
        """Return the solution whose graph is that of the games which one side opens."""

    @abstractmethod
    def opener_at(self, position: State) -> Side:
        """Return a side that can have opened a game which reaches a position."""

    @abstractmethod
    def index(self, position: State) -> int:
        """Return a position's index in the graph."""

    @abstractmethod
    def position(self, index: int, first: Side = "X") -> State:
        """Return the position at an index of the graph."""

    @abstractmethod
    def best_wins(self, first: Side) -> NDArray[np.float64]:
        """For each position, the most that an optimal O can win from it against a uniform X."""

    @property
    def symmetries(self) -> int:
        """The number of the game's known symmetries, with the identity."""
        return 1

    @property
    def positions(self) -> int:
        """The number of positions. With pops, a board counts once for each move number."""
        return len(self.graph.keys)

    @cached_property
    def longest(self) -> int:
        """The most moves that one game has, if it returns to no position. With loops, a bound."""
        if self.has_loops:
            return self.positions
        depths = [0] * self.positions
        for index in within_limits(reversed(range(self.positions))):
            depths[index] = max(
                [depths[to] + 1 for to in self.successors(index).values()], default=0
            )
        return depths[0]

    def successors(self, index: int) -> dict[int, int]:
        """Map the number of each legal move to the index that it leads to, lowest first."""
        low, high = self.graph.edge_start[index:][:2].tolist()
        moves, targets = self.graph.edge_move[low:high], self.graph.edge_target[low:high]
        return dict(zip(moves.tolist(), targets.tolist(), strict=True))

    def optimal_numbers(self, index: int) -> list[int]:
        """Return the numbers of the moves that keep a position's value."""
        value = self.graph.value
        return [move for move, to in self.successors(index).items() if value[to] == value[index]]

    def optimal_moves(self, position: State) -> Sequence[Action]:
        """Return the moves that keep a position's value, in order."""
        seat = self.opened_by(self.opener_at(position))
        return [position.move(number) for number in seat.optimal_numbers(seat.index(position))]

    def best_moves(self, position: State) -> Sequence[Action]:
        """Return optimal moves that a player can keep to, and still end each game that it wins."""
        return self.optimal_moves(position)

    def value(self, position: State | None = None) -> str:
        """Return who wins with best play, or `"draw"`. By default from the start, X opening."""
        if position is None:
            position = self.game.start("X")
        opener = self.opener_at(position)
        seat = self.opened_by(opener)
        return seat.value_at(seat.index(position), opener)

    def value_at(self, index: int, first: Side) -> str:
        """Return the `value` of the position at an index of the graph."""
        value = self.graph.value[index]
        if value == 0:
            return "draw"
        return first if value > 0 else other(first)

    def games(self) -> dict[str, int | None]:
        """Count the complete games, X opening, under `X`, `O` and `draw`; `None` if endless."""
        graph = self.graph
        ending = np.where(np.diff(graph.edge_start) == 0, graph.value + 1, -1).astype(np.int8)
        if self.has_loops:
            paths = paths_to_each(self.positions, sources_of(graph.edge_start), graph.edge_target)
            losses, wins = [total(paths[at] for at in np.flatnonzero(ending == n)) for n in (0, 2)]
            return {"X": wins, "O": losses, "draw": None}
        lost, drawn, won = count_paths(graph.edge_start, graph.edge_target, ending, 3)
        return {"X": won, "O": lost, "draw": drawn}

    def census(self) -> Census:
        """Count the positions and games, and give the value."""
        ends = self.games()
        return Census(
            game=self.game.name,
            positions=self.positions,
            positions_up_to_symmetry=self.positions_up_to_symmetry(),
            symmetries=self.symmetries,
            games=total(ends.values()),
            x_wins=ends["X"],
            o_wins=ends["O"],
            draws=ends["draw"],
            value=self.value(),
        )

    def positions_up_to_symmetry(self) -> int:
        """Count the positions, taking each with its mirror images and rotations as one."""
        return self.positions
