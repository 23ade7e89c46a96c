"""A program's figures and faults, and weights that rise where the leader keeps erring."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.settings import Fitness
from verification.kernel import WHERE, weigh_faults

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
    """A row for each place where it errs, in the columns of the kernel's list of faults."""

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


class Weights:
    """What a fault costs at each of a problem's places."""

    def __init__(self, places: int, fitness: Fitness) -> None:
        self.extra = np.zeros(places)
        self._fitness = fitness
        self._prices = (float(fitness.stall_cost), float(fitness.win_reward))

    def each_cost(self, score: Score) -> NDArray[np.float64]:
        """Return what each fault costs."""
        costs = np.empty(len(score.faults))
        weigh_faults(score.faults, self.extra, *self._prices, costs)
        return costs

    def cost(self, score: Score) -> float:
        """Return the cost of all faults."""
        if score.penalty is not None:
            return score.penalty
        if score.oversized:
            return OVERSIZED_COST
        return float(weigh_faults(score.faults, self.extra, *self._prices, _NOWHERE))

    def rise(self, leader: Score) -> None:
        """Let all weights decay, and raise those of the places where the leader errs."""
        if self._fitness.weight_rise:
            self.extra *= 1 - self._fitness.weight_decay
            self.extra[leader.places] += self._fitness.weight_rise

    def draw_fault(self, score: Score, random: Random) -> NDArray[np.float64]:
        """Return the row of one fault, the costlier ones more often."""
        running = self.each_cost(score).cumsum()
        drawn = running.searchsorted(random.random() * running[-1])
        return score.faults[min(int(drawn), len(running) - 1)]
