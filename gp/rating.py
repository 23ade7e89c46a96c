"""What counts as better: within a generation, and over a whole search.

Selection goes by a `Rating`, which shifts. Its `Weights` follow the breakout method of local
search: a fitness case weighs more for as long as the best program errs in it. `Records` go by plain
figures, so that the champion and the front of any two generations can be compared.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import le
from random import Random
from typing import Any, TypeVar

import numpy as np
from deap import tools
from numpy.typing import NDArray

from gp.plugins import Plugins
from gp.problem import Problem
from gp.score import OVERSIZED_COST, Costs, Faults, Individual, Score
from gp.sections import Fitness
from gp.settings import SearchSettings
from verification.kernel.faults import REGRET, STALLED, WRONG, weigh_faults

_Item = TypeVar("_Item")

_MOST_RISE = 1e9
_NOWHERE = np.empty(0)
"""For `weigh_faults`, when only the total is wanted."""
_LEXICASE_CASES = 31
"""Lexicase selection sees the fitness cases pooled into this many."""
_LEAST_COST = 1e-305
"""Added before taking a logarithm, so that a program without faults has one too."""
_LOG_OF_TOO_MUCH = math.log(OVERSIZED_COST) - 1
_MOST_HALVINGS = 7
"""Of the cost of size. Without any, rules that change nothing would pile up."""
_DIGITS = 12
"""Sums taken in another order differ beyond this many digits."""


class Weights:
    """What a fault costs in each of a problem's fitness cases."""

    def __init__(self, cases: int, fitness: Fitness) -> None:
        self.extra = np.zeros(cases)
        self._fitness = fitness
        self._prices = (float(fitness.stall_cost), float(fitness.win_reward))
        self._running: tuple[Score | None, list[float]] = None, []
        """The score whose fault was last drawn, and the running sum of its faults' costs."""
        self._rising: tuple[Score | None, Any, Any] = None, None, None
        """The last leader, its cases, and how much each rises. A leader often stays for long."""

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


class Rating:
    """The costs by which the present generation is selected: weighted faults, and size."""

    def __init__(self, settings: SearchSettings, cases: int, plugins: Plugins) -> None:
        self.weights = Weights(cases, settings.fitness)
        self.has_users_cost = bool(plugins.fitness)
        self.has_one_cost = self.has_users_cost or settings.fitness.method == "paper"
        """Whether the cost cannot be split by fitness case, so that lexicase has only one."""
        self._fitness = settings.fitness
        self._method = settings.selection.method
        self._plugins = plugins
        self.set_age(0)

    def set_age(self, generations: int) -> None:
        """Set what size costs, so many generations after the last start."""
        halvings = min(generations / (self._fitness.size_half_life or math.inf), _MOST_HALVINGS)
        self._size_cost = self._fitness.size_cost * math.pow(0.5, halvings)
        self.is_easing = generations < _MOST_HALVINGS * self._fitness.size_half_life
        """Whether size is still getting cheaper."""

    def total_cost(self, individual: Individual) -> float:
        """Return the cost of an individual's faults and of its size."""
        if individual.score.penalty is not None:
            return individual.cost
        cost = individual.cost
        if self._fitness.scale == "log" and not individual.score.oversized:
            cost = math.log(cost + _LEAST_COST)
        cost += self._fitness.win_reward * individual.score.wins_missed
        return cost + self._size_cost * individual.score.size

    def allowance(self, ceiling: float) -> Callable[[int], float]:
        """Return what gives, for a size, the cost of faults at which the total is the ceiling."""
        return partial(_allowance, self._fitness.scale, ceiling, self._size_cost)

    def rated(self, individuals: list[Individual]) -> list[Individual]:
        """Give each individual the fitness that the method of selection needs."""
        for individual in dict.fromkeys(individuals):
            individual.fitness = Costs(*self._costs(individual))
        return individuals

    def _costs(self, individual: Individual) -> Sequence[float]:
        score = individual.score
        if self._plugins.objectives:
            return _objectives(score, self._plugins)
        if self._method == "nsga2":
            return individual.cost, score.size
        if self._method != "lexicase" or self.has_one_cost:
            return (self.total_cost(individual),)
        pools = score.cases % _LEXICASE_CASES
        costs = np.bincount(pools, self.weights.each_cost(score), _LEXICASE_CASES)
        if score.oversized:  # Its faults are unknown, which must not read as none.
            costs[:] = OVERSIZED_COST
        return [*costs.tolist(), self.total_cost(individual)]


def _allowance(scale: str, ceiling: float, size_cost: float, size: int) -> float:
    left = ceiling - size_cost * size + 1e-9  # Rounding must not cut off a child that is as good.
    if scale == "linear":
        return left
    return math.inf if left > _LOG_OF_TOO_MUCH else math.exp(left) - _LEAST_COST


def _objectives(score: Score, plugins: Plugins) -> tuple[float, ...]:
    return score.objectives or (OVERSIZED_COST,) * len(plugins.objectives)


class Records:
    """The best programs of a search, across restarts: its champion and its Pareto front."""

    def __init__(self, settings: SearchSettings, problem: Problem[Any], plugins: Plugins) -> None:
        self.hall_of_fame = tools.HallOfFame(1)
        self.front = tools.ParetoFront(similar=lambda a, b: True)
        self._settings = settings
        self.problem = problem
        self.plugins = plugins

    def merit(self, score: Score) -> tuple[float, ...]:
        """Return what ranks a champion; less is better."""
        if score.penalty is not None:
            return (score.penalty, score.size)
        if score.oversized:
            return (OVERSIZED_COST, score.size)
        # At face value, stalling at once would beat any player that errs twice in a game.
        errors = score.errors + (self._settings.fitness.stall_cost - 1) * score.stall_probability
        wins = round(score.win_probability, _DIGITS) if self._settings.fitness.win_reward else 0
        # Unlikely positions of a large board have chances far below the usual rounding.
        if not 0 < errors < 10**-_DIGITS:
            errors = round(errors, _DIGITS)
        return (not (score.optimal or score.secure), errors, -wins, score.size)

    def offer(self, individuals: list[Individual]) -> tuple[Score, tuple[float, ...]]:
        """Keep any new records; return the exact score and the merit of the best individual."""
        best = min(individuals, key=lambda individual: self.merit(individual.score))
        exact = self._exact(best)
        merit = self.merit(exact.score)
        if not self.hall_of_fame or merit < self.merit(self.hall_of_fame[0].score):
            self.hall_of_fame.update([exact.with_fitness(*merit)])
        if self._settings.selection.method == "nsga2" or self.plugins.objectives:
            # DEAP compares every pair, so it is offered only this generation's own front.
            fresh = undominated(individuals, lambda one: self.aims(one.score))
            rescored = [self._exact(one) for one in fresh if one not in self.front]
            self.front.update(
                [
                    one.with_fitness(*self.aims(one.score))
                    for one in rescored
                    if not one.score.oversized
                ]
            )
        return exact.score, merit

    def aims(self, score: Score) -> tuple[float, ...]:
        """Return what the front is about: the user's objectives, or else a cost and the size."""
        if self.plugins.objectives:
            return _objectives(score, self.plugins)
        if self.plugins.fitness:
            return (OVERSIZED_COST if score.penalty is None else score.penalty, score.size)
        return (round(score.errors, _DIGITS), score.size)

    def exact_scores(self, genomes: Sequence[Any]) -> list[Score]:
        """Return exact figures, with the user's costs for them."""
        if not genomes:
            return []
        scores = zip(genomes, self.problem.exact_scores(genomes), strict=True)
        return [self.plugins.rescore(self.problem, *pair) for pair in scores]

    def _exact(self, individual: Individual) -> Individual:
        if self._settings.fitness.method == "exhaustive":
            return individual
        [score] = self.exact_scores([individual.genome])
        if not self.plugins.fitness:  # The published fitness comes from the games alone.
            score = score._replace(penalty=individual.score.penalty)
        return Individual(individual.key, individual.genome, score, origin=individual.origin)


def undominated(items: Iterable[_Item], aims: Callable[[_Item], tuple[float, ...]]) -> list[_Item]:
    """Return those that no other matches in every aim, the first of equals, by their last aim.

    >>> undominated([(1, 9), (2, 9), (5, 5)], aims=tuple)
    [(5, 5), (1, 9)]
    """
    kept: list[tuple[tuple[float, ...], _Item]] = []
    for own, item in sorted(((aims(i), i) for i in items), key=lambda pair: pair[0][::-1]):
        if not any(all(map(le, other, own)) for other, _ in reversed(kept)):
            kept.append((own, item))
    return [item for _, item in kept]
