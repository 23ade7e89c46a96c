"""An `Oracle` for a board that is not solved: it searches when it is asked, and remembers."""

from __future__ import annotations

import math
import threading

import numpy as np

from bpfiles import ask_to_go_on
from games.arena import other
from games.board.compiled.bitboards import board_of, site_table
from games.board.compiled.search import MOVES_AT, UNKNOWN, Memory, secures
from games.board.game import Game
from games.board.move import Move
from games.board.position import Position
from games.board.size import estimated_positions

_SLICE = 2_000_000
"""The steps between two chances to stop: about a third of a second."""
_MOST_ENTRIES = 2**24


class OutOfSteps(Exception):
    """An oracle has searched as many positions as it may."""


class SearchOracle:
    """Answers until it has searched `steps` positions in all. Threads take turns at it."""

    def __init__(self, game: Game, steps: float = math.inf) -> None:
        self.board, self.sites = board_of(game), site_table(game)
        entries = min(1 << int(estimated_positions(game) / 4 + 4096).bit_length(), _MOST_ENTRIES)
        ask_to_go_on(16 * entries)
        self.memory = Memory(
            np.zeros(2 * entries, np.int64),
            np.zeros((game.longest + 1, MOVES_AT + len(game.cells)), np.int64),
            np.zeros(1, np.int64),
        )
        self.steps = steps
        self._slice = float(_SLICE)
        self._lock = threading.Lock()

    def allow_more_steps(self) -> None:
        """Refill the steps after a search has run out of them, or raise `OutOfSteps`."""
        ask_to_go_on()
        if self.steps <= 0:
            raise OutOfSteps
        # A search starts again from what the table holds. Growing slices make sure that it ends.
        self._slice *= 1.002
        self.memory.steps[0] = int(self._slice)
        self.steps -= self._slice

    def value(self, position: Position) -> str:
        """Return who wins from a position with best play, or `"draw"`."""
        if self._secures(position, 1):
            return position.turn
        return "draw" if self._secures(position, 0) else other(position.turn)

    def optimal_moves(self, position: Position) -> list[Move]:
        """Return the moves that keep a position's value."""
        value = self.value(position)
        return [move for move in position.moves() if self.value(position.after(move)) == value]

    def _secures(self, position: Position, goal: int) -> bool:
        marks = position.marks(position.turn), position.marks(other(position.turn))
        question = (self.board, self.sites, self.memory, *marks, int(position.plies), goal)
        while True:
            with self._lock:  # The search runs without Python's lock, on one stack and one table.
                if (answer := secures(*question)) != UNKNOWN:
                    return bool(answer)
                self.allow_more_steps()
