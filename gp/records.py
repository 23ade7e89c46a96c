"""The best programs of a search: its champion, and its front."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from operator import le
from typing import Any, TypeVar

from deap import tools

from gp.plugins import Plugins
from gp.problem import Problem
from gp.score import OVERSIZED_COST, Individual, Score
from gp.settings import Settings

_Item = TypeVar("_Item")


class Records:
    """Goes by plain figures, never by the weights of a generation. It outlasts restarts."""

    def __init__(self, settings: Settings, problem: Problem, plugins: Plugins) -> None:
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
        wins = round(score.win_probability, 12) if self._settings.fitness.win_reward else 0
        # Unlikely positions of a large board have chances far below the usual rounding.
        errors = errors if 0 < errors < 1e-12 else round(errors, 12)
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
            verified = [self._exact(one) for one in fresh if one not in self.front]
            self.front.update(
                [
                    one.with_fitness(*self.aims(one.score))
                    for one in verified
                    if not one.score.oversized
                ]
            )
        return exact.score, merit

    def aims(self, score: Score) -> tuple[float, ...]:
        """Return what the front is about: the user's objectives, or else a cost and the size."""
        if self.plugins.objectives:
            return score.objectives or (OVERSIZED_COST,) * len(self.plugins.objectives)
        if self.plugins.fitness:
            return (OVERSIZED_COST if score.penalty is None else score.penalty, score.size)
        return (round(score.errors, 12), score.size)

    def exact_scores(self, genomes: Sequence[Any]) -> list[Score]:
        """Return exact figures, with the user's costs for them."""
        scores = zip(genomes, self.problem.verify(genomes) if genomes else (), strict=True)
        return [self.plugins.rescore(self.problem, *pair) for pair in scores]

    def _exact(self, individual: Individual) -> Individual:
        if self._settings.fitness.method == "exhaustive":
            return individual
        [score] = self.exact_scores([individual.genome])
        if not self.plugins.fitness:  # The published fitness comes from the games alone.
            score = score._replace(penalty=individual.score.penalty)
        return Individual(individual.key, individual.genome, score)


def undominated(items: Iterable[_Item], aims: Callable[[_Item], tuple[float, ...]]) -> list[_Item]:
    """Return those that no other matches in every aim, the first of equals, by their last aim."""
    kept: list[tuple[tuple[float, ...], _Item]] = []
    for own, item in sorted(((aims(i), i) for i in items), key=lambda pair: pair[0][::-1]):
        if not any(all(map(le, other, own)) for other, _ in reversed(kept)):
            kept.append((own, item))
    return [item for _, item in kept]
