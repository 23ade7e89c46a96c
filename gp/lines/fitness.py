"""Scoring lists of rules in every seat of every game that a search poses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from games import SearchOracle
from gp.lines.grammar import Language, Rules
from gp.lines.store import UNASKED
from gp.lines.walk import DONE, ERRORS, FAULTS, PLACE_SHIFT, POSITIONS, SKIPPED, WINS
from gp.lines.walker import Seat, Walker, new_figures
from gp.score import Score
from players import Tie
from verification.kernel import FAULT_COLUMNS, WHERE, WRONG

_UNKNOWN = np.empty((0, FAULT_COLUMNS))


class Evaluator:
    """One walker for each seat. Each has an equal share of the places, by a position's hash."""

    def __init__(self, seats: Sequence[Seat], language: Language, ties: Sequence[Tie]) -> None:
        oracles = {game: SearchOracle(game) for game in dict.fromkeys(seat.game for seat in seats)}
        self._walkers = [Walker(seat, language.tests, ties, oracles[seat.game]) for seat in seats]
        self._language = language
        self._seeks_optimal = all(seat.goal == UNASKED for seat in seats)
        self.walked = 0
        """The positions of all walks so far."""

    def score(
        self, rules: Rules, weights: NDArray, floor: float, limit: float = math.inf, size: int = 0
    ) -> Score:
        """Return the figures of the lines of play up to their first wrong move.

        A list whose weighted faults cost more than `limit` counts as oversized. Its `size` may be
        given if it is at hand.
        """
        size = size or self._language.size(rules)
        if limit < 0:
            return _oversized(size)
        figures, listed, share = new_figures(limit), [], len(weights) // len(self._walkers)
        for number, walker in enumerate(self._walkers):
            own = weights[number * share : (number + 1) * share]
            status = walker.follow(rules, own, floor, figures)
            self.walked += int(figures.item(POSITIONS))
            if status != DONE:
                return _oversized(size)
            listed.append(np.zeros((int(figures[FAULTS]), FAULT_COLUMNS)))
            listed[-1][:, WHERE : WRONG + 1] = walker.faults[: len(listed[-1])]
            if number:
                listed[-1][:, WHERE] += number * share
        totals, seats = figures.tolist(), len(self._walkers)
        secure = not totals[ERRORS] and not totals[SKIPPED]
        return Score(
            errors=totals[ERRORS] / seats,
            win_probability=min(totals[WINS] / seats, 1.0),
            stall_probability=0.0,
            size=size,
            optimal=secure and self._seeks_optimal,
            faults=np.concatenate(listed) if seats > 1 else listed[0],
            partial=totals[SKIPPED] > 0,
            secure=secure,
        )

    def notes(self, rules: Rules, weights: NDArray, floor: float) -> NDArray[np.int64]:
        """Return the notes of all seats."""
        share = len(weights) // len(self._walkers)
        found = [walker.notes(rules, weights[:share], floor) for walker in self._walkers]
        for number, notes in enumerate(found[1:], 1):
            notes[:, 1] += number * share << PLACE_SHIFT
        return np.concatenate(found) if found[1:] else found[0]


@lru_cache(maxsize=1024)
def _oversized(size: int) -> Score:
    return Score(1.0, 0.0, 0.0, size, False, _UNKNOWN, oversized=True)
