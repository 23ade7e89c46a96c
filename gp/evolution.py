"""The main loop, one generation at a time."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter
from random import Random
from typing import Any, NamedTuple

import numpy as np
from deap import tools

from bpfiles import InputError, collector_paused
from gp.catalogue import make_problem
from gp.plugins import Candidate, Generation, Plugins, candidate
from gp.problem import Problem
from gp.records import Records
from gp.score import OVERSIZED_COST, Costs, Criteria, Individual, Weights
from gp.scoring import Scoring
from gp.selection import selection_toolbox
from gp.settings import Settings
from gp.variation import Child

_LEXICASE_CASES = 31
_LEAST_COST = 1e-305
_LOG_OF_TOO_MUCH = math.log(OVERSIZED_COST) - 1
_MOST_HALVINGS = 7
"""Without any cost for size, rules that change nothing would pile up."""
_MEANS = tools.Statistics(attrgetter("score"))
_MEANS.register("mean_errors", lambda scores: math.fsum(s.errors for s in scores) / len(scores))
_MEANS.register("mean_size", lambda scores: sum(s.size for s in scores) / len(scores))


class Memento(NamedTuple):
    """A search between two generations. Its random numbers follow from the generation's number."""

    generation: int
    candidates: int
    restarts: int
    idle_generations: int
    best_since_restart: Sequence[float] | None
    population: list[Any]
    hall_of_fame: list[Any]
    front: list[Any]
    weights: list[tuple[int, float]]
    stage: int = 0
    began: int = 0
    """The generation of the last restart."""
    halted: bool = False


class Evolution:
    """A search in progress. Its course depends on the settings alone."""

    def __init__(
        self,
        settings: Settings,
        founders: Sequence[Any] = (),
        problem: Problem | None = None,
        plugins: Plugins | None = None,
        threads: int = 1,
    ) -> None:
        """`founders` are programs that join each random start."""
        self.settings = settings
        self.problem = problem = problem or make_problem(settings)
        self.generation, self.restarts, self.candidates, self.idle_generations = -1, 0, 0, 0
        self.stage = self._began = 0
        self._price_size()
        self.best_since_restart: tuple[float, ...] | None = None
        self.population: list[Individual] = []
        self.weights = Weights(problem.cases, settings.fitness)
        self._plugins = plugins = plugins or Plugins()
        _require_fitting(settings.selection.method, plugins)
        self.records = Records(settings, problem, plugins)
        self.halted = False
        """Whether the callback has asked to stop."""
        self._founders = [problem.genome(founder) for founder in founders[: settings.population]]
        self._scoring = Scoring(problem.scorers(threads), settings.population)
        self._random = Random(0)
        self._toolbox = selection_toolbox(settings.selection, self._random, plugins.selection)
        # Compiles or loads the scorer now, so that no generation's time includes that.
        trial = self._evaluate([problem.random_genome(self._random)])
        Records(settings, problem, plugins).offer(trial)
        self.candidates = 0

    @property
    def champion(self) -> Individual:
        """The best program so far, with its exact figures."""
        best: Individual = self.records.hall_of_fame[0]
        return best

    # Breeding makes many small objects and no cycles, and scanning them took a tenth of the time.
    @collector_paused()
    def step(self) -> dict[str, Any]:
        """Make the next generation, and return its row of the history."""
        self.generation += 1
        self._price_size()
        self._random.seed(f"{self.settings.seed}:{self.generation}")
        size, selection = self.settings.population, self.settings.selection
        if not self.population or 0 < self.settings.restart_after <= self.idle_generations:
            self._begin()
        elif selection.method == "nsga2":
            everyone = list(dict.fromkeys(self.population + self._breed(size)))
            self.population = self._toolbox.survive(self._rated(everyone), size)
        elif selection.method == "best":
            # Children come first, so that one which is as good takes its parent's place.
            everyone = list(dict.fromkeys(self._breed(size) + self.population))
            self.population = self._toolbox.survive(self._rated(everyone), self._survivors)
        else:
            ranked = sorted(dict.fromkeys(self.population), key=self._total_cost)
            elite = ranked[: min(selection.elitism, size - 1)]
            self.population = elite + self._breed(size - len(elite))
        self._deepen()
        row = self._review()
        if self._plugins.callback:
            population = tuple(map(self._as_candidate, self.population))
            seen = Generation(
                self.generation, population, self._as_candidate(self.champion), {**row}
            )
            self.halted = self._plugins.stops_after(seen)
        return row

    def _as_candidate(self, one: Individual) -> Candidate:
        weighed = Individual(one.key, one.genome, one.score, self.weights.cost(one.score))
        return candidate(self.problem, one.genome, one.score, self._total_cost(weighed))

    def memento(self) -> Memento:
        """Return all that `restore` needs."""
        places = self.weights.extra.nonzero()[0]
        return Memento(
            self.generation,
            self.candidates,
            self.restarts,
            self.idle_generations,
            self.best_since_restart,
            [individual.genome for individual in self.population],
            [individual.genome for individual in self.records.hall_of_fame],
            [individual.genome for individual in self.records.front],
            list(zip(places.tolist(), self.weights.extra[places].tolist(), strict=True)),
            self.stage,
            self._began,
            self.halted,
        )

    def restore(self, memento: Memento) -> None:
        """Go on from where another search with the same settings stood."""
        for place, weight in memento.weights:
            self.weights.extra[place] = weight
        self.stage, self._began, self.halted = memento.stage, memento.began, memento.halted
        self._rescore(memento.population, memento.hall_of_fame + memento.front)
        self.generation, self.candidates, self.restarts, self.idle_generations = memento[:4]
        self.best_since_restart = tuple(memento.best_since_restart or ()) or None
        self._price_size()

    def _rescore(self, population: list[Any], records: list[Any]) -> None:
        self.population, self.records = [], Records(self.settings, self.problem, self._plugins)
        self.population = self._evaluate(population)
        if records:
            self.records.offer(self._evaluate(records))

    def _deepen(self) -> None:
        """Look at less likely positions for as long as some program is right in all the others."""
        while any(one.score.partial and not one.score.errors for one in self.population):
            now, candidates = self.memento(), self.candidates
            self.stage, self.best_since_restart = self.stage + 1, None
            self._rescore(now.population, now.hall_of_fame + now.front)
            self.candidates = candidates

    def _begin(self) -> None:
        self._began = self.generation
        self._price_size()
        self.restarts += bool(self.population)
        self.population, self.best_since_restart = [], None
        self.weights.extra[:] = 0
        missing = range(self.settings.population - len(self._founders))
        newcomers = [self.problem.random_genome(self._random) for _ in missing]
        self.population = self._evaluate(self._founders + newcomers)
        if self.settings.selection.method == "best":
            count, rated = len(self._founders), self._rated(self.population)
            if count:
                self.records.offer(rated[:count])
            # Founders go first. A small random program often costs less, so they would never breed.
            founders = self._toolbox.survive(rated[:count], self._survivors)
            others = self._toolbox.survive(rated[count:], self._survivors - len(founders))
            self.population = founders + others

    def _breed(self, count: int) -> list[Individual]:
        parents = self._toolbox.select(self._rated(self.population), count)
        is_contest = self.settings.selection.method == "best" and not self._plugins.fitness
        is_contest = is_contest and len(self.population) >= self._survivors
        ceiling = max(map(self._total_cost, self.population)) if is_contest else math.inf
        return self._evaluate(map(self._child, parents, parents[1:] + parents[:1]), ceiling)

    def _child(self, parent: Individual, mate: Individual) -> Any:
        child = self._made(parent, mate)
        return child.genome if isinstance(child, Child) else child

    def _made(self, parent: Individual, mate: Individual) -> Any:
        """Apply crossover, and then one of a user's operator, repair and mutation."""
        problem, rates, random = self.problem, self.settings.variation, self._random
        child, score = parent.genome, parent.score
        if rates.fresh and random.random() < rates.fresh:
            return problem.random_genome(random)
        if random.random() < rates.crossover:
            child = problem.mate(parent, mate, random)
        has_own = self._plugins.operators or self._plugins.crossovers
        if has_own and random.random() < rates.own_operators:
            return self._plugins.vary(problem, child, mate.genome, random)
        if len(score.faults) and random.random() < rates.repair:
            return problem.repair(child, self.weights.draw_fault(score, random), random)
        if random.random() < rates.mutation:
            return problem.mutate(child, score if child is parent.genome else None, random)
        return child

    def _evaluate(self, genomes: Iterable[Any], ceiling: float = math.inf) -> list[Individual]:
        """A genome whose total cost is over the ceiling may come back as oversized."""
        allowance = partial(_allowance, self.settings.fitness.scale, ceiling, self._size_cost)
        self.problem.set_criteria(Criteria(self.stage, self.weights.extra, allowance))
        # Only the parents are remembered, so memory stays flat and a checkpoint holds it all.
        known = {individual.key: individual for individual in self.population}
        keyed = ((self.problem.key(genome), genome) for genome in genomes)
        keys, scores = self._scoring.score_new(keyed, known)
        for key in keys:
            if key not in known:
                genome, score = scores[key]
                score = self._plugins.rescore(self.problem, genome, score)
                known[key] = Individual(key, genome, score, self.weights.cost(score))
        self.candidates += len(scores)
        return [known[key] for key in keys]

    @property
    def _age(self) -> int:
        return max(self.generation - self._began, 0)

    @property
    def _has_one_cost(self) -> bool:
        """Such a cost cannot be split by position, so it is the only case for lexicase."""
        return bool(self._plugins.fitness) or self.settings.fitness.method == "paper"

    @property
    def _survivors(self) -> int:
        return max(self.settings.selection.elitism, 1)

    def _price_size(self) -> None:
        """Set what size costs at the present age. It is asked for too often to work out anew."""
        fitness = self.settings.fitness
        halvings = min(self._age / (fitness.size_half_life or math.inf), _MOST_HALVINGS)
        self._size_cost = fitness.size_cost * math.pow(0.5, halvings)

    def _total_cost(self, individual: Individual) -> float:
        if individual.score.penalty is not None:
            return individual.cost
        cost = individual.cost
        if self.settings.fitness.scale == "log" and not individual.score.oversized:
            cost = math.log(cost + _LEAST_COST)
        return cost + self._size_cost * individual.score.size

    def _rated(self, individuals: list[Individual]) -> list[Individual]:
        method = self.settings.selection.method
        for individual in dict.fromkeys(individuals):
            score = individual.score
            if self._plugins.objectives:
                individual.fitness = Costs(*self.records.aims(score))
            elif method in ("tournament", "best") or (method == "lexicase" and self._has_one_cost):
                individual.fitness = Costs(self._total_cost(individual))
            elif method == "nsga2":
                individual.fitness = Costs(individual.cost, score.size)
            else:
                cases = score.places % _LEXICASE_CASES
                costs = np.bincount(cases, self.weights.each_cost(score), _LEXICASE_CASES)
                if score.oversized:  # Its faults are unknown, which must not read as none.
                    costs[:] = OVERSIZED_COST
                individual.fitness = Costs(*costs.tolist(), self._total_cost(individual))
        return individuals

    def _review(self) -> dict[str, Any]:
        distinct = list(dict.fromkeys(self.population))
        best, merit = self.records.offer(distinct)
        progressed = self.best_since_restart is None or merit < self.best_since_restart
        # While size is getting cheaper, a search that stands still may yet move on by itself.
        is_easing = self._age < _MOST_HALVINGS * self.settings.fitness.size_half_life
        self.idle_generations = 0 if progressed or is_easing else self.idle_generations + 1
        if progressed:
            self.best_since_restart = merit
        self.weights.rise(min(distinct, key=self._total_cost).score)
        for individual in distinct:
            individual.cost = self.weights.cost(individual.score)
        cost = self.champion.score.penalty
        has_cost = {"cost": OVERSIZED_COST if cost is None else cost} if self._has_one_cost else {}
        return {
            "generation": self.generation,
            "candidates": self.candidates,
            "restarts": self.restarts,
            "errors": self.champion.score.errors,
            "size": self.champion.score.size,
            "win_probability": self.champion.score.win_probability,
            "generation_errors": best.errors,
            "best_cost": min(map(self._total_cost, distinct)),
            **_MEANS.compile(self.population),
            **has_cost,
        }


def _require_fitting(method: str, plugins: Plugins) -> None:
    if plugins.objectives and method not in ("nsga2", "lexicase"):
        raise InputError(f"objectives need selection.method: nsga2 or lexicase, not {method}")
    if len(plugins.objectives) == 1:
        raise InputError("objectives: give two or more; pass a single one as fitness")
    if plugins.selection and method == "best":
        raise InputError("a selection function has no say under selection.method: best")


def _allowance(scale: str, ceiling: float, size_cost: float, size: int) -> float:
    """Not a method, since the problem keeps it, and would keep the search and its threads alive."""
    left = ceiling - size_cost * size + 1e-9
    if scale == "linear":
        return left
    return math.inf if left > _LOG_OF_TOO_MUCH else math.exp(left) - _LEAST_COST
