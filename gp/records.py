"""The best programs of a search: its champion, and the front of errors against size."""

from __future__ import annotations

import math

from deap import tools

from gp.individual import Individual
from gp.problem import Problem
from gp.score import OVERSIZED_COST, Score
from gp.settings import Settings


class Records:
    """Goes by plain figures, never by the weights of a generation. It outlasts restarts."""

    def __init__(self, settings: Settings, problem: Problem) -> None:
        self.hall_of_fame = tools.HallOfFame(1)
        self.front = tools.ParetoFront(similar=lambda a, b: True)
        self._settings = settings
        self._problem = problem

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
            self.hall_of_fame.update([exact.judged_by(*merit)])
        if self._settings.selection.method == "nsga2":
            # DEAP compares every pair, so it is offered only this generation's own front.
            fewest, fresh = math.inf, []
            for individual in sorted(individuals, key=lambda i: (i.score.size, i.score.errors)):
                if individual.score.errors < fewest:
                    fewest = individual.score.errors
                    fresh.append(individual)
            verified = [self._exact(i) for i in fresh if i not in self.front]
            self.front.update(
                [
                    i.judged_by(round(i.score.errors, 12), i.score.size)
                    for i in verified
                    if not i.score.oversized
                ]
            )
        return exact.score, merit

    def _exact(self, individual: Individual) -> Individual:
        if self._settings.fitness.method == "exhaustive":
            return individual
        [score] = self._problem.verify([individual.genome])
        kept = score._replace(penalty=individual.score.penalty)
        return Individual(individual.key, individual.genome, kept)
