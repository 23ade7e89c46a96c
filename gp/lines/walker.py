"""The Python side of the walk: its arrays, and what it does when they or the oracle's steps end."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles import ask_to_go_on
from games import Game, SearchOracle, Side
from games.lowlevel import typed_like
from gp.lines.grammar import Rules
from gp.lines.store import FIRST_FREE, Constants, Store, add_replies
from gp.lines.vocabulary import is_kept
from gp.lines.walk import (
    DONE,
    FIGURES,
    LIMIT,
    OUT_OF_ROOM,
    OUT_OF_STEPS,
    POSITIONS,
    STORE_FULL,
    TOO_COSTLY,
    Work,
    walk,
)
from players import Condition, Tie, move_ranks

MOST_POSITIONS = 2**21
"""In one walk. A count rather than a time or a size, so that a seed gives one run anywhere."""
_MOST_WORDS = 2**26
"""A full store of this size is emptied. It grows further only for a walk that needs it all."""
_NO_NOTES = np.empty((0, 2), np.int64)
_ANY_MOVE = bytes(16)
_WORD = np.dtype("<i8")


def new_figures(limit: float) -> NDArray[np.float64]:
    """Return the figures of a walk that is given up when its cost passes `limit`."""
    figures = np.zeros(FIGURES)
    figures[LIMIT] = limit
    return figures


class Seat(NamedTuple):
    """One of the games that a program has to play, and the result that it has to keep there."""

    game: Game
    first: Side
    goal: int
    """1 for a win, 0 for a draw, -1 for a loss, or `UNASKED` for each position's own value."""


class Walker:
    """Walks lists of rules in one seat. It keeps what it has met, so keep it to one thread."""

    def __init__(
        self, seat: Seat, tests: Sequence[Condition], ties: Sequence[Tie], oracle: SearchOracle
    ) -> None:
        game, self._first, goal = seat
        self.oracle, names, ranks = oracle, game.fact_names, move_ranks(ties, game)
        columns = []
        for test in tests:
            ((_, fact),) = test.terms
            # A line that is longer than any on this board is never found.
            at = names.index(fact.name) if fact.name in names else 0
            least = int(test.value) if fact.name in names else 2
            columns.append((at + len(names) * (fact.time == "after"), least, 2**31))
        seen = {test.terms[0][1].name for test in tests} | {tie.fact for tie in ties}
        images = [i for i in game.symmetries[1:] if all(is_kept(game, name, i) for name in seen)]
        self._constants = Constants(
            self.oracle.sites,
            np.array(columns, np.int64),
            np.array(ranks, np.int64),
            np.array(images, np.int64).reshape(len(images), len(game.cells)) - 1,
            np.zeros(2 * len(names), np.int16),
            any(test.terms[0][1].time == "after" for test in tests),
            goal,
        )
        self._most_moves = game.most_moves
        self._words, self._positions = 2**16, 2**13
        self._allocate()
        self._fixed = oracle.board, self._constants, oracle.memory
        varying = self._store, self._work, self._root, _packed(()), np.zeros(1), 0.0, np.zeros(1)
        self._walk = typed_like(walk, *self._fixed, *varying)

    @property
    def faults(self) -> NDArray[np.float64]:
        """The place and the chance of each fault of the last walk."""
        return self._work.faults

    def follow(
        self, rules: Rules, weights: NDArray, floor: float, figures: NDArray, noting: bool = False
    ) -> int:
        """Walk, and return `DONE`, `TOO_COSTLY` or, beyond the limit, `OUT_OF_ROOM`.

        Nothing checks that `weights` and `figures` are contiguous rows of 64-bit floats.
        """
        packed, is_fresh = _packed(rules), False
        while True:
            work = self._noting_work if noting else self._work
            status: int = self._walk(
                *self._fixed, self._store, work, self._root, packed, weights, floor, figures
            )
            if status <= TOO_COSTLY:
                return status
            if status == OUT_OF_STEPS:
                self.oracle.allow_more_steps()
            elif status == STORE_FULL:
                if is_fresh or self._words < _MOST_WORDS:
                    self._words *= 4 if self._words < _MOST_WORDS // 4 else 2
                self._allocate()
                is_fresh = True
            elif status == OUT_OF_ROOM and self._positions < MOST_POSITIONS:
                self._positions *= 2
                self._allocate_work()
            else:
                return status

    def notes(self, rules: Rules, weights: NDArray, floor: float) -> NDArray[np.int64]:
        """Return a row for each move of each position that is reached; none beyond the limit."""
        figures = new_figures(math.inf)
        if self.follow(rules, weights, floor, figures, noting=True) != DONE:
            return _NO_NOTES
        return self._noting_work.notes[: int(figures[POSITIONS])].copy()

    def _allocate(self) -> None:
        """Begin an empty store. It is only a cache, so no result depends on when."""
        self.__dict__.pop("_store", None)
        ask_to_go_on(9 * self._words)
        words = np.zeros(self._words, np.int64)
        words[0] = FIRST_FREE
        self._store = Store(words, words.view(np.float64), np.zeros(self._words // 4, np.int32))
        o_moves = int(self._first == "O")
        self._root = add_replies(self.oracle.board, self._constants, self._store, 0, 0, 0, o_moves)
        self._allocate_work()

    def _allocate_work(self) -> None:
        queue, faults = np.empty(self._positions, np.int32), np.empty((self._positions, 2))
        self._work = Work(queue, np.empty(2048 * 17, np.int64), faults, _NO_NOTES)
        notes = np.empty((self._positions * self._most_moves, 2), np.int64)
        self._noting_work = self._work._replace(notes=notes)


def _packed(rules: Rules) -> NDArray[np.int64]:
    words = b"".join([rule.to_bytes(16, "little") for rule in rules])
    return np.frombuffer(words + _ANY_MOVE, _WORD)
