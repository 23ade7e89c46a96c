"""Fitness by exhaustive verification, with weights that rise where the leader keeps erring."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games import Move, solve
from gp.repair import Fault
from gp.settings import Settings
from players import Player
from players.model import seats
from verification.kernel import Assessment, Kernel
from verification.kernel.measures import FAULT_COLUMNS, OUTBID, WHERE, weigh_faults

MAX_CANDIDATE_STATES = 1_000_000
"""A count rather than a time or a size in bytes, so that a seed gives one run on any machine."""
OVERSIZED_COST = 1e15
_NOWHERE = np.empty(0)


class Score(NamedTuple):
    """A player's figures, averaged over the search's seats. Exact unless fitness is sampled."""

    errors: float
    """The expected number of decisions that are not optimal."""
    win_probability: float
    stall_probability: float
    size: int
    optimal: bool
    faults: NDArray[np.float64]
    """The kernel's list. In the second seat, positions are counted on from those of the first."""

    penalty: float | None = None
    """If set, the cost itself, in place of the weighted faults."""
    blame: tuple[NDArray, NDArray] | None = None
    """From sampled games: each bit's context, instance and thread, and its gains and losses."""
    oversized: bool = False
    """Whether it has too many states to be verified. It then counts as wrong at every move."""

    @property
    def places(self) -> NDArray[np.intp]:
        """For each fault, the index of its weight."""
        return self.faults[:, WHERE].astype(np.intp)


class Judge:
    """Scores players, and keeps a weight for every position in every seat."""

    def __init__(self, settings: Settings) -> None:
        self._fitness = settings.fitness
        self._prices = (float(settings.fitness.stall_cost), float(settings.fitness.win_reward))
        self._seats = seats(settings.first)
        self._kernel = Kernel(solve(settings.game))
        self._solution = self._kernel.solution
        self._best_wins = [
            self._solution.best_wins(first) if self._fitness.win_reward else _NOWHERE
            for first in self._seats
        ]
        self.extra_weights = np.zeros(len(self._seats) * self._solution.positions)

    def score(self, players: Sequence[Player]) -> list[Score]:
        """Return the figures by which the search selects."""
        return self.verify(players)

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

    def weighted_costs(self, score: Score) -> NDArray[np.float64]:
        """Return what each fault costs under the present weights."""
        costs = np.empty(len(score.faults))
        weigh_faults(score.faults, self.extra_weights, *self._prices, costs)
        return costs

    def cost(self, score: Score) -> float:
        """Return the weighted cost of all faults."""
        if score.penalty is not None:
            return score.penalty
        if score.oversized:
            return OVERSIZED_COST
        total: float = weigh_faults(score.faults, self.extra_weights, *self._prices, _NOWHERE)
        return total

    def raise_weights(self, leader: Score) -> None:
        """Let all weights decay, and raise those of the positions where the leader errs."""
        if self._fitness.weight_rise:
            self.extra_weights *= 1 - self._fitness.weight_decay
            self.extra_weights[leader.places] += self._fitness.weight_rise

    def draw_fault(self, score: Score, random: Random) -> Fault:
        """Return one of a player's faults, the costlier ones more often."""
        running = self.weighted_costs(score).cumsum()
        drawn = min(int(running.searchsorted(random.random() * running[-1])), len(running) - 1)
        seat, index = divmod(int(score.faults[drawn, WHERE]), self._solution.positions)
        numbers, wins = self._solution.optimal_numbers(index), self._best_wins[seat]
        if len(wins):
            targets = self._solution.successors(index)
            numbers = [number for number in numbers if wins[targets[number]] > wins[index] - 1e-12]
        moves = [Move.numbered("O", number) for number in numbers]
        position = self._solution.position(index, self._seats[seat])
        return Fault(position, moves, float(score.faults[drawn, OUTBID]))
