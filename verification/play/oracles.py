"""A game's positions by number, and the oracle that knows their values.

A *place* is the number of a position. In a solved game it is the index in the solved graph, which
has every value at hand. On a board that is not solved, places are numbered as a walk meets them,
and values come from an alpha-beta search for as long as its steps last.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from games.arena import Arena, Oracle, Side, State, TooLarge, other
from games.board.compiled.bitboards import OPEN
from games.board.compiled.search import OutOfSteps, SearchOracle
from games.board.game import Game, estimated_positions
from games.catalogue import is_plain_board, solve
from games.graph import CAN_WIN, THREATENED
from games.solution import Solution
from players.catalogue import AnyPlayer
from verification.tally import DRAWN, WORTH, Standings

FIRST_STEPS = 50_000_000
"""The positions that an oracle may search for the game's value, about ten seconds' worth."""
LATER_STEPS = 500_000_000
"""The positions that it may search for each walk after that."""
_VAST = 1e12
"""The positions of a game whose search ends at once or not at all. It gets fewer first steps."""
_VAST_IN_CONNECT_FOUR = 4e10
"""The same for Connect Four with four columns or more. `FIRST_STEPS` solve no such board above it.

Narrower boards and other games are solved well beyond it: 3 by 14 has 6e11 positions.
"""
_SHARE_IF_VAST = 0.1
_oracles = threading.local()


def solution_for(player: AnyPlayer) -> Solution | None:
    """Return the solved game, unless the board is too large or the player has no need of it."""
    if player.reads_a_board and is_plain_board(player.game):
        return None
    try:
        return solve(player.game)
    except TooLarge:
        if not isinstance(player.game, Game):
            raise
        return None


@contextlib.contextmanager
def without_search_oracle() -> Iterator[None]:
    """Have this thread's walks search for no values. Wins and losses are proven without them."""
    before, _oracles.is_off = getattr(_oracles, "is_off", False), True
    try:
        yield
    finally:
        _oracles.is_off = before


def search_oracle(game: Arena, first: Side) -> SearchOracle | None:
    """Return an oracle for a board whose value it can find within its first steps."""
    if getattr(_oracles, "is_off", False) or not (isinstance(game, Game) and game.fits_a_bitboard):
        return None
    # This thread's latest is kept, since a player is often walked again with one rule less.
    if getattr(_oracles, "game", None) != game:
        _oracles.game = _oracles.found = None
        oracle = SearchOracle(game, FIRST_STEPS * _SHARE_IF_VAST if is_vast(game) else FIRST_STEPS)
        with contextlib.suppress(OutOfSteps):
            oracle.value(game.start(first))
            _oracles.found = oracle
        _oracles.game = game
    found: SearchOracle | None = _oracles.found
    if found:
        found.steps = LATER_STEPS
    return found


def is_vast(game: Game) -> bool:
    """Return whether a search for a board's value ends at once or not at all."""
    is_connect_four = (
        game.definition is None
        and len(game.stacks) >= 4
        and not game.pops
        and all(len(line) == 4 for line in game.lines)
    )
    return estimated_positions(game) > (_VAST_IN_CONNECT_FOUR if is_connect_four else _VAST)


def oracle_for(player: AnyPlayer, first: Side) -> Oracle | None:
    """Return what knows the values of the positions in a player's game, if anything does."""
    return solution_for(player) or search_oracle(player.game, first)


class Places(Protocol):
    """The positions of the games that one side opens. The start is place 0."""

    @property
    def is_judged(self) -> bool:
        """Whether every value in the `standings` so far is known."""

    @property
    def has_loops(self) -> bool:
        """Whether play can return to a place."""

    def position(self, place: int) -> State:
        """Return the position at a place."""

    def successors(self, place: int) -> dict[int, int]:
        """Map the number of each legal move to the place that it leads to, lowest first."""

    def turn(self, place: int) -> Side:
        """Return the side to move."""

    def result(self, place: int) -> str | None:
        """Return the winner or `"draw"` where the game is over."""

    def standings(self, places: NDArray[np.int32]) -> Standings:
        """Return what a tally needs to know about some places."""


class SolvedPlaces:
    """The `Places` of a solved graph."""

    is_judged = True

    def __init__(self, solution: Solution, first: Side) -> None:
        self._solution, self._first = solution.opened_by(first), first
        self.has_loops = self._solution.has_loops

    def position(self, place: int) -> State:
        return self._solution.position(place, self._first)

    def successors(self, place: int) -> dict[int, int]:
        return self._solution.successors(place)

    def turn(self, place: int) -> Side:
        return self._first if self._solution.opener_moves[place] else other(self._first)

    def result(self, place: int) -> str | None:
        edge_start = self._solution.graph.edge_start
        if edge_start[place] < edge_start[place + 1]:
            return None
        return self._solution.value_at(place, self._first)

    def standings(self, places: NDArray[np.int32]) -> Standings:
        return Standings.in_solution(self._solution, self._first, places)


class GrowingPlaces:
    """`Places` that are numbered as they are met. They are a board's, so there are no loops."""

    has_loops = False

    def __init__(self, start: State, oracle: Oracle | None) -> None:
        self._positions, self._places = [start], {start: 0}
        self._oracle = oracle

    @property
    def is_judged(self) -> bool:
        return self._oracle is not None

    def position(self, place: int) -> State:
        return self._positions[place]

    def successors(self, place: int) -> dict[int, int]:
        position, found = self._positions[place], {}
        for move in position.moves():
            child = position.after(move)
            if child not in self._places:
                self._places[child] = len(self._positions)
                self._positions.append(child)
            found[move.number] = self._places[child]
        return found

    def turn(self, place: int) -> Side:
        return self._positions[place].turn

    def result(self, place: int) -> str | None:
        return self._positions[place].result()

    def standings(self, places: NDArray[np.int32]) -> Standings:
        standing = functools.cache(self._standing)  # Many states can share a position.
        return Standings.of(*zip(*map(standing, places.tolist()), strict=True))

    def _standing(self, place: int) -> tuple[bool, int, int, int]:
        ask_to_go_on()
        position = self._positions[place]
        o_moves = position.turn == "O"
        if result := position.result():
            return o_moves, WORTH[result], WORTH[result], 0
        flags = 0
        if position.can_win():
            flags = CAN_WIN
        elif o_moves and position.is_threatened():
            flags = THREATENED
        return o_moves, OPEN, self._value(position), flags

    def _value(self, position: State) -> int:
        if self._oracle:
            try:
                return WORTH[self._oracle.value(position)]
            except OutOfSteps:
                self._oracle = None
        return DRAWN


def places_for(player: AnyPlayer, first: Side, judged: bool = True) -> Places:
    """Return the places of a player's game. If not `judged`, no search for values is made."""
    if solution := solution_for(player):
        return SolvedPlaces(solution, first)
    oracle = search_oracle(player.game, first) if judged else None
    return GrowingPlaces(player.game.start(first), oracle)
