"""Fitness on a board, by exhaustive verification in the kernel."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from games import Move, solve
from gp.boards.repair import Fault
from gp.score import Score
from gp.settings import Settings
from players import Player, seats
from verification.kernel import FAULT_COLUMNS, OUTBID, WHERE, Assessment, Kernel

MAX_CANDIDATE_STATES = 1_000_000
"""A count rather than a time or a size in bytes, so that a seed gives one run on any machine."""


class Evaluator:
    """Scores players. In the second seat, places are counted on from those of the first."""

    def __init__(self, settings: Settings) -> None:
        self._fitness = settings.fitness
        self._seats = seats(settings.first)
        self._kernel = Kernel(solve(settings.game))
        self._solution = self._kernel.solution
        self._best_wins = [
            self._solution.best_wins(first) if self._fitness.win_reward else np.empty(0)
            for first in self._seats
        ]

    def verify(self, players: Sequence[Player]) -> list[Score]:
        """Verify each player against every line of play."""
        by_seat = [
            self._kernel.assess(players, first, best_wins, MAX_CANDIDATE_STATES)
            for first, best_wins in zip(self._seats, self._best_wins, strict=True)
        ]
        return list(map(self._combined, players, *by_seat))

    def _combined(self, player: Player, *by_seat: Assessment | None) -> Score:
        found = [assessment for assessment in by_seat if assessment is not None]
        if len(found) < len(by_seat):
            longest, unknown = self._solution.game.longest, np.empty((0, FAULT_COLUMNS))
            return Score(float(longest), 0.0, 0.0, player.size, False, unknown, oversized=True)
        errors, wins, stalls, optimal, faults = found[0]
        for second in found[1:]:
            stalls = (stalls + second.stall_probability) / 2
            optimal = optimal and second.optimal
            second.faults[:, WHERE] += self._solution.positions
            errors, wins = (errors + second.errors) / 2, (wins + second.win_probability) / 2
            faults = np.concatenate((faults, second.faults))
        return Score(errors, wins, stalls, player.size, optimal, faults)

    def fault(self, row: NDArray[np.float64]) -> Fault:
        """Return the position and the right moves behind one of a score's faults."""
        seat, index = divmod(int(row[WHERE]), self._solution.positions)
        numbers, wins = self._solution.optimal_numbers(index), self._best_wins[seat]
        if len(wins):
            targets = self._solution.successors(index)
            numbers = [number for number in numbers if wins[targets[number]] > wins[index] - 1e-12]
        moves = [Move.numbered("O", number) for number in numbers]
        position = self._solution.position(index, self._seats[seat])
        return Fault(position, moves, float(row[OUTBID]))
