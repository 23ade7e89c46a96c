"""Choosing the `Oracle` for a player: the solved game, a search on demand, or none.

A game's positions by number, with what an `Oracle` says of them: all at once, or on demand.
"""

from __future__ import annotations

import contextlib
import threading
from typing import Any, Protocol

from games import (
    Oracle,
    OutOfSteps,
    SearchOracle,
    Side,
    Solution,
    State,
    TooLarge,
    estimated_positions,
    other,
    solve,
)
from games.lowlevel import CAN_WIN, THREATENED
from players import AnyPlayer

FIRST_STEPS = 50_000_000
"""The positions that an oracle may search for the game's value, about ten seconds' worth."""
_VAST = 1e12
"""With more positions it gets a tenth of that, since it ends either at once or not at all."""
LATER_STEPS = 500_000_000
"""What it may search for each walk after that."""
_oracles = threading.local()


def solution_for(player: AnyPlayer) -> Solution | None:
    """Return the solved game, unless the board is too large or the player has no need of it."""
    try:
        needs_none = player.reads_a_board and not player.game.own_fact_names
        return None if needs_none else solve(player.game)
    except TooLarge:
        if not player.game.cells:
            raise
        return None


def search_oracle(game: Any, first: Side) -> SearchOracle | None:
    """Return an oracle for a board whose value it can find within its first steps."""
    if not game.fits_a_bitboard:
        return None
    # This thread's latest is kept, since a player is often walked again with one rule less.
    if getattr(_oracles, "game", None) != game:
        _oracles.game = _oracles.found = None
        oracle = SearchOracle(game, FIRST_STEPS / (10 if estimated_positions(game) > _VAST else 1))
        with contextlib.suppress(OutOfSteps):
            oracle.value(game.start(first))
            _oracles.found = oracle
        _oracles.game = game
    found: SearchOracle | None = _oracles.found
    if found:
        found.steps = LATER_STEPS
    return found


def oracle_for(player: AnyPlayer, first: Side) -> Oracle | None:
    """Return what knows the values of the positions in a player's game, if anything does."""
    return solution_for(player) or search_oracle(player.game, first)


class Places(Protocol):
    """The positions of the games that one side opens. The start is number 0."""

    @property
    def is_judged(self) -> bool:
        """Whether every value that was asked for so far is known."""

    def position(self, place: int) -> State: ...

    def successors(self, place: int) -> dict[int, int]:
        """Map the number of each legal move to the place that it leads to, lowest first."""

    def turn(self, place: int) -> Side: ...

    def result(self, place: int) -> str | None:
        """Return the winner or `"draw"` where the game is over."""

    def value(self, place: int) -> str | None:
        """Return the result with best play, if that can be found out."""

    def can_win(self, place: int) -> bool:
        """Return whether the side to move can win at once."""

    def is_threatened(self, place: int) -> bool:
        """Return whether the side to move has to keep the other from winning at once."""


class SolvedPlaces:
    """The places of a solved graph."""

    is_judged = True

    def __init__(self, solution: Solution, first: Side) -> None:
        self._solution, self._first = solution.opened_by(first), first
        self._graph = self._solution.graph
        self.successors = self._solution.successors

    def position(self, place: int) -> Any:
        return self._solution.position(place, self._first)

    def turn(self, place: int) -> Side:
        return self._first if self._solution.opener_moves[place] else other(self._first)

    def result(self, place: int) -> str | None:
        is_over = self._graph.edge_start[place] == self._graph.edge_start[place + 1]
        return self.value(place) if is_over else None

    def value(self, place: int) -> str:
        return self._solution.value_at(place, self._first)

    def can_win(self, place: int) -> bool:
        return bool(self._graph.flags[place] & CAN_WIN)

    def is_threatened(self, place: int) -> bool:
        return bool(self._graph.flags[place] & THREATENED)


class GrowingPlaces:
    """Places that are numbered as they are met."""

    def __init__(self, start: State, oracle: Any) -> None:
        self._positions, self._numbers = [start], {start: 0}
        self._oracle = oracle
        self._values: dict[int, str] = {}

    @property
    def is_judged(self) -> bool:
        return self._oracle is not None

    def position(self, place: int) -> State:
        return self._positions[place]

    def successors(self, place: int) -> dict[int, int]:
        position, found = self._positions[place], {}
        for move in position.moves():
            child = position.after(move)
            found[move.number] = self._numbers.setdefault(child, len(self._positions))
            self._positions += [child] * (len(self._numbers) - len(self._positions))
        return found

    def turn(self, place: int) -> Side:
        return self._positions[place].turn

    def result(self, place: int) -> str | None:
        return self._positions[place].result()

    def value(self, place: int) -> str | None:
        try:
            if self._oracle and place not in self._values:
                self._values[place] = self._oracle.value(self._positions[place])
        except OutOfSteps:
            self._oracle = None
        return self._values.get(place)

    def can_win(self, place: int) -> bool:
        return self._positions[place].can_win()

    def is_threatened(self, place: int) -> bool:
        return self._positions[place].is_threatened()


def places_for(player: AnyPlayer, first: Side, judged: bool = True) -> Places:
    """Return the places of a player's game. If not `judged`, no search for values is made."""
    if solution := solution_for(player):
        return SolvedPlaces(solution, first)
    oracle = search_oracle(player.game, first) if judged else None
    return GrowingPlaces(player.game.start(first), oracle)
