"""From a program's figures to the fitness that DEAP selects by.

A `Score` lists a program's faults, each in one fitness case. `Weights` price them, as in the
breakout method of local search: a case weighs more for as long as the best program errs in it. An
`Individual` joins a genome to its score and its cost.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

import numpy as np
from deap import base
from numpy.typing import NDArray

from gp.settings import Fitness
from verification.kernel import REGRET, STALLED, WHERE, WRONG, weigh_faults

OVERSIZED_COST = 1e15
"""The cost of a program that is too large to be scored."""
_MOST_RISE = 1e9
_NOWHERE = np.empty(0)

Faults = NDArray[np.float64]
"""One fault or a row for each, in the columns of the kernel's list of faults."""


class Score(NamedTuple):
    """A program's figures, averaged over the search's seats. Exact unless fitness is sampled."""

    errors: float
    """The expected number of decisions that are not optimal."""
    win_probability: float
    stall_probability: float
    size: int
    optimal: bool
    faults: Faults
    """A row for each fitness case in which it errs."""

    penalty: float | None = None
    """If set, the cost itself, in place of the weighted faults."""
    blame: tuple[NDArray[Any], NDArray[Any]] | None = None
    """From sampled games: each bit's context, instance and thread, and its gains and losses."""
    oversized: bool = False
    """Whether it has too many states to be verified. It then counts as wrong at every move."""
    partial: bool = False
    """Whether unlikely positions were left out, so that it may have more faults."""
    secure: bool = False
    """Whether it is known to reach a goal of the search that is weaker than optimal play."""
    objectives: tuple[float, ...] = ()
    """The values of the user's own objectives."""

    @property
    def cases(self) -> NDArray[np.intp]:
        """For each fault, the number of its fitness case."""
        return self.faults[:, WHERE].astype(np.intp)

    places = cases


class Criteria(NamedTuple):
    """What the scores of one generation are needed for. A problem may use it to save work."""

    stage: int
    """Rises whenever the best program has no faults, but its score is partial."""
    weights: NDArray[np.float64]
    allowance: Callable[[int], float]
    """For a size, the weighted cost of faults beyond which a program cannot survive."""


class Weights:
    """What a fault costs in each of a problem's fitness cases."""

    def __init__(self, cases: int, fitness: Fitness) -> None:
        self.extra = np.zeros(cases)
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
        """Let all weights decay, and raise those of the cases in which the leader errs."""
        self._running = None, []
        if self._fitness.weight_rise:
            if self._rising[0] is not leader:
                self._rising = leader, leader.cases, self._rises(leader.faults)
            _, cases, rises = self._rising
            self.extra *= 1 - self._fitness.weight_decay
            self.extra[cases] += rises

    def _rises(self, faults: Faults) -> float | NDArray[np.float64]:
        if self._fitness.weighting != "even" or not len(faults):
            return self._fitness.weight_rise
        chances = faults[:, WRONG] + faults[:, STALLED] + faults[:, REGRET]
        evening: NDArray[np.float64] = np.minimum(
            chances.sum() / len(chances) / chances, _MOST_RISE
        )
        return self._fitness.weight_rise * evening

    def draw_fault(self, score: Score, random: Random) -> Faults:
        """Return the row of one fault, the costlier ones more often."""
        if self._running[0] is not score:  # One parent often has all of a generation's children.
            self._running = score, self.each_cost(score).cumsum().tolist()
        running = self._running[1]
        drawn = bisect_left(running, random.random() * running[-1])
        fault: Faults = score.faults[min(drawn, len(running) - 1)]
        return fault


class Costs(base.Fitness):
    """Any number of values, each to be made as small as possible.

    >>> Costs(1, 9) > Costs(2, 3)  # For DEAP, the greater fitness is the better one.
    True
    """

    def __init__(self, *values: float) -> None:
        # DEAP keeps weights on a class made by `creator`; here they need no global class.
        self.weights = (-1.0,) * len(values)
        self.wvalues = tuple([-value for value in values])


_UNRATED = Costs()


@dataclass(slots=True, unsafe_hash=True)
class Individual:
    """An immutable genome, and its fitness under the weights of the present generation."""

    key: Hashable
    genome: Any = field(compare=False)
    score: Score = field(compare=False)
    cost: float = field(default=0.0, compare=False)
    fitness: Costs = field(default=_UNRATED, compare=False)

    def with_fitness(self, *values: float) -> Individual:
        """Return a copy with a fitness of its own, for a hall of fame."""
        return Individual(self.key, self.genome, self.score, fitness=Costs(*values))

    def __len__(self) -> int:
        """The program's size, which is how DEAP's `selDoubleTournament` asks for it."""
        return self.score.size

    def __bool__(self) -> bool:
        return True

    def __deepcopy__(self, memo: object) -> Individual:
        return self
