"""What a fault costs. Weights rise where the best program keeps erring, and decay elsewhere."""

from __future__ import annotations

from bisect import bisect_left
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gp.score import OVERSIZED_COST, Score
from gp.settings import Fitness
from verification.kernel import REGRET, STALLED, WRONG, weigh_faults

_MOST_RISE = 1e9
_NOWHERE = np.empty(0)


class Weights:
    """What a fault costs at each of a problem's places."""

    def __init__(self, places: int, fitness: Fitness) -> None:
        self.extra = np.zeros(places)
        self._fitness = fitness
        self._prices = (float(fitness.stall_cost), float(fitness.win_reward))
        self._running: tuple[Score | None, list[float]] = None, []
        self._rising: tuple[Score | None, Any, Any] = None, None, None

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
        self._running = None, []
        if self._fitness.weight_rise:
            if self._rising[0] is not leader:
                self._rising = leader, leader.places, self._rises(leader.faults)
            _, places, rises = self._rising
            self.extra *= 1 - self._fitness.weight_decay
            self.extra[places] += rises

    def _rises(self, faults: NDArray[np.float64]) -> Any:
        if self._fitness.weighting != "even" or not len(faults):
            return self._fitness.weight_rise
        chances = faults[:, WRONG] + faults[:, STALLED] + faults[:, REGRET]
        evening = np.minimum(chances.sum() / len(chances) / chances, _MOST_RISE)
        return self._fitness.weight_rise * evening

    def draw_fault(self, score: Score, random: Random) -> NDArray[np.float64]:
        """Return the row of one fault, the costlier ones more often."""
        if self._running[0] is not score:  # One parent often has all of a generation's children.
            self._running = score, self.each_cost(score).cumsum().tolist()
        running = self._running[1]
        drawn = bisect_left(running, random.random() * running[-1])
        return score.faults[min(drawn, len(running) - 1)]
