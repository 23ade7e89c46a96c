"""The main loop: select parents, vary them, evaluate the children, and decide who survives.

Selection, variation and evaluation are functions on one DEAP `Toolbox`. Besides crossover and
mutation there is counterexample-guided repair, which answers one of the parent's faults. A search
that stands still starts again from random programs, and so does one that has spent the effort for
its `Draw` of tests.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from random import Random
from types import MappingProxyType
from typing import Any, NamedTuple

from deap import base, tools

from bpfiles.budget import ask_to_go_on, collector_paused
from gp.cells.problem import CellsProblem
from gp.controllers.problem import PlantProblem
from gp.plugins import Candidate, Generation, Plugins
from gp.problem import Draw, Problem
from gp.rating import Rating, Records
from gp.rule_lists.problem import RuleListProblem
from gp.score import OVERSIZED_COST, Criteria, Individual, Score, evaluate
from gp.selection import distinct, register_selection, replacement_for
from gp.settings import GameSettings, PlantSettings, SearchSettings
from players.player import Player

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
    operators: Mapping[str, Mapping[str, int]] = MappingProxyType({})
    effort: int = 0
    """Since the last restart."""
    origins: Sequence[Sequence[int]] = ()
    """The `Individual.origin` of each program in the hall of fame, and then of the front's."""


class _Offspring(NamedTuple):
    """A child's genome, and the operators that made it from its parent's, in order."""

    genome: Any
    operators: list[str]


class Evolution:
    """A search in progress. Its course depends on the settings alone.

    `founders` are programs that join each random start.

    >>> evolution = Evolution(GameSettings(population=20))
    >>> history = [evolution.step() for _ in range(10)]
    >>> history[-1]["errors"] < history[0]["errors"]
    True
    >>> evolution.operators["repair_with_context"]["improved"] > 0
    True
    """

    def __init__(
        self,
        settings: SearchSettings,
        founders: Sequence[Any] = (),
        problem: Problem[Any] | None = None,
        plugins: Plugins | None = None,
        threads: int = 1,
    ) -> None:
        self.settings = settings
        self.problem = problem = problem or make_problem(settings)
        self._plugins = plugins = plugins or Plugins()
        self._rating = Rating(settings, problem.cases, plugins)
        self.weights = self._rating.weights
        plugins.require_fitting(settings.selection.method)
        self.records = Records(settings, problem, plugins)
        self.population: list[Individual] = []
        self.generation = -1
        self.candidates = self.restarts = self.idle_generations = 0
        self.stage = 0
        """How often the search has had to look at less likely positions."""
        self._began = self._effort = 0
        """The generation of the last restart, and the effort since."""
        self._draw: Draw | None = None
        self.best_since_restart: tuple[float, ...] | None = None
        self.halted = False
        """Whether the callback has asked to stop."""
        self._children: Counter[str] = Counter()
        self._improved: Counter[str] = Counter()
        self._founders = [problem.genome(founder) for founder in founders[: settings.population]]
        self._random = random = Random(0)

        self.toolbox = toolbox = base.Toolbox()
        register_selection(toolbox, settings.selection, random, plugins.selection)
        toolbox.register("mate", problem.mate, random=random)
        toolbox.register("mutate", problem.mutate, random=random)
        toolbox.register("repair", problem.repair, random=random)
        toolbox.register("evaluate", evaluate, scorers=problem.scorers(threads))
        self._replacement = replacement_for(settings, self._rating, toolbox)

        # Compiles or loads the scorer now, so that no generation's time includes that.
        trial = self._evaluated([problem.random_genome(random)])
        Records(settings, problem, plugins).offer(trial)
        self.candidates = 0

    @property
    def champion(self) -> Individual:
        """The best program so far, with its exact figures."""
        best: Individual = self.records.hall_of_fame[0]
        return best

    @property
    def champion_families(self) -> list[str] | None:
        """The families of tests that the champion's restart saw, if they were drawn."""
        draw = self.problem.draw_of(self.champion.origin[0])
        return draw.families if draw else None

    @property
    def operators(self) -> dict[str, dict[str, int]]:
        """For each operator, how many children it made, and how many cost less than their parent.

        A child of crossover and another operator counts for both.
        """
        return {
            name: {"children": count, "improved": self._improved[name]}
            for name, count in sorted(self._children.items())
        }

    # Breeding makes many small objects and no cycles, and scanning them took a tenth of the time.
    @collector_paused()
    def step(self) -> dict[str, Any]:
        """Make the next generation, and return its row of the history."""
        self.generation += 1
        self._random.seed(f"{self.settings.seed}:{self.generation}")
        if self._is_time_to_start():
            self._start()
        else:
            self._breed()
        self._deepen()
        best = self._keep_records()
        self._raise_weights()
        row = self._row(best)
        self.problem.review(self.generation, self.champion.score)
        self._call_back(row)
        return row

    def _is_time_to_start(self) -> bool:
        is_idle = 0 < self.settings.restart_after <= self.idle_generations
        is_spent = self._draw is not None and self._effort >= self._draw.effort
        return not self.population or is_idle or is_spent

    def _start(self) -> None:
        """Begin from the founders and random programs. Only the records outlast a restart."""
        self._enter(self.restarts + 1 if self.population else self.restarts)
        self._began, self._effort = self.generation, 0
        if self._draw:  # The stage that one draw has reached may be far too deep for the next.
            self.stage = 0
        self._rating.set_age(0)
        self.weights.extra[:] = 0
        self.population, self.best_since_restart = [], None

        count = len(self._founders)
        missing = range(self.settings.population - count)
        newcomers = [self.problem.random_genome(self._random) for _ in missing]
        everyone = self._evaluated(self._founders + newcomers)
        if count and self.settings.selection.method == "best":  # Not all of them may survive.
            self.records.offer(everyone[:count])
        self.population = self._replacement.first(everyone[:count], everyone[count:])

    def _enter(self, restart: int) -> None:
        """Make a restart the one whose tests the next genomes and scores use."""
        self.restarts, self._draw = restart, self.problem.draw_of(restart)
        self.problem.set_restart(restart)

    def _breed(self) -> None:
        """Replace the population by the next one."""
        self._rating.set_age(self.generation - self._began)
        population, replacement = self.population, self._replacement
        elite = replacement.elite(population)
        count = self.settings.population - len(elite)
        parents = self.toolbox.select(self._rating.rated(population), count)
        donors = parents[1:] + parents[:1]
        offspring = list(map(self._vary, parents, donors))
        genomes = [child.genome for child in offspring]
        children = self._evaluated(genomes, replacement.ceiling(population))
        self._credit_operators(parents, offspring, children)
        self.population = elite + replacement.survivors(population, children)

    def _vary(self, parent: Individual, donor: Individual) -> _Offspring:
        """Apply crossover, and then one of a user's operator, repair and mutation."""
        ask_to_go_on()
        toolbox, rates, random = self.toolbox, self.settings.variation, self._random
        if rates.fresh and random.random() < rates.fresh:
            return _Offspring(self.problem.random_genome(random), ["fresh"])

        genome, operators = parent.genome, []
        if random.random() < rates.crossover:
            genome, operators = toolbox.mate(parent, donor), ["crossover"]

        if self._plugins.has_operators and random.random() < rates.own_operators:
            child = self._plugins.vary(self.problem, genome, donor.genome, random)
        elif len(parent.score.faults) and random.random() < rates.repair:
            child = toolbox.repair(genome, self.weights.draw_fault(parent.score, random))
        elif random.random() < rates.mutation:
            child = toolbox.mutate(genome, parent.score if genome is parent.genome else None)
        else:
            return _Offspring(genome, operators)
        return _Offspring(child.genome, [*operators, child.operator])

    def _evaluated(self, genomes: Sequence[Any], ceiling: float = math.inf) -> list[Individual]:
        """Return an individual for each genome, and score those that are new.

        A genome whose total cost is over the ceiling may come back as oversized.
        """
        # Only the parents are remembered, so memory stays flat and a checkpoint holds it all.
        known = {individual.key: individual for individual in self.population}
        keys = list(map(self.problem.key, genomes))
        new: dict[Hashable, Any] = {}
        for key, genome in zip(keys, genomes, strict=True):
            if key not in known:
                new.setdefault(key, genome)
        allowance = self._rating.allowance(ceiling)
        self.problem.set_criteria(Criteria(self.stage, self.weights.extra, allowance))
        scores = self.toolbox.evaluate(list(new.values()))
        for (key, genome), figures in zip(new.items(), scores, strict=True):
            score = self._plugins.rescore(self.problem, genome, figures)
            cost, origin = self.weights.cost(score), (self.restarts, self.stage)
            known[key] = Individual(key, genome, score, cost, origin=origin)
            self._effort += figures.effort
        self.candidates += len(new)
        return [known[key] for key in keys]

    def _credit_operators(
        self, parents: list[Individual], offspring: list[_Offspring], children: list[Individual]
    ) -> None:
        cost = self._rating.total_cost
        for parent, (_, operators), child in zip(parents, offspring, children, strict=True):
            is_better = cost(child) < cost(parent)
            for name in operators:
                self._children[name] += 1
                if is_better:
                    self._improved[name] += 1

    def _deepen(self) -> None:
        """Look at less likely positions for as long as some program is right in all the others."""
        while any(one.score.partial and not one.score.errors for one in self.population):
            self.stage += 1
            self.best_since_restart = None
            self._rescore([one.genome for one in self.population], self._record_holders)

    def _keep_records(self) -> Score:
        """Note any new records and how long the search has stood still; return the best score."""
        best, merit = self.records.offer(distinct(self.population))
        if self.best_since_restart is None or merit < self.best_since_restart:
            self.best_since_restart, self.idle_generations = merit, 0
        elif self._rating.is_easing:  # A search that stands still may yet move on by itself.
            self.idle_generations = 0
        else:
            self.idle_generations += 1
        return best

    def _raise_weights(self) -> None:
        """Let the leader's faults weigh more, and bring every cost up to date."""
        individuals = distinct(self.population)
        self.weights.rise(min(individuals, key=self._rating.total_cost).score)
        for individual in individuals:
            individual.cost = self.weights.cost(individual.score)

    def _row(self, best: Score) -> dict[str, Any]:
        champion = self.champion.score
        row = {
            "generation": self.generation,
            "candidates": self.candidates,
            "restarts": self.restarts,
            "errors": champion.errors,
            "size": champion.size,
            **self.problem.history_columns(champion),
            "generation_errors": best.errors,
            "best_cost": min(map(self._rating.total_cost, self.population)),
            **_MEANS.compile(self.population),
        }
        if self._rating.has_one_cost:
            row["cost"] = OVERSIZED_COST if champion.penalty is None else champion.penalty
        return row

    def _call_back(self, row: dict[str, Any]) -> None:
        if self._plugins.callback:
            population = tuple(map(self._candidate, self.population))
            seen = Generation(self.generation, population, self._candidate(self.champion), {**row})
            self.halted = self._plugins.stops_after(seen)

    def _candidate(self, one: Individual) -> Candidate:
        weighed = Individual(one.key, one.genome, one.score, self.weights.cost(one.score))
        cost, problem = self._rating.total_cost(weighed), self.problem
        return Candidate(one.score, cost, partial(problem.program, one.genome))

    def memento(self) -> Memento:
        """Return all that `restore` needs."""
        cases = self.weights.extra.nonzero()[0]
        return Memento(
            self.generation,
            self.candidates,
            self.restarts,
            self.idle_generations,
            self.best_since_restart,
            [individual.genome for individual in self.population],
            [individual.genome for individual in self.records.hall_of_fame],
            [individual.genome for individual in self.records.front],
            list(zip(cases.tolist(), self.weights.extra[cases].tolist(), strict=True)),
            self.stage,
            self._began,
            self.halted,
            self.operators,
            self._effort,
            [one.origin for one in self._record_holders],
        )

    def restore(self, memento: Memento) -> None:
        """Go on from where another search with the same settings stood."""
        for case, weight in memento.weights:
            self.weights.extra[case] = weight
        self.generation, self._began = memento.generation, memento.began
        self.idle_generations, self.halted = memento.idle_generations, memento.halted
        self.best_since_restart = tuple(memento.best_since_restart or ()) or None
        for name, counts in memento.operators.items():
            self._children[name], self._improved[name] = counts["children"], counts["improved"]
        self._rating.set_age(max(self.generation - self._began, 0))

        # Each record is scored as it was when it was set. Old checkpoints have no origins.
        records, holders = memento.hall_of_fame + memento.front, []
        origins = memento.origins or [(memento.restarts, memento.stage)] * len(records)
        for genome, (restart, stage) in zip(records, origins, strict=True):
            self._enter(restart)
            self.stage = stage
            holders += self._evaluated([genome])
        self._enter(memento.restarts)
        self.stage = memento.stage
        self._rescore(memento.population, holders)
        self.candidates, self._effort = memento.candidates, memento.effort

    @property
    def _record_holders(self) -> list[Individual]:
        return [*self.records.hall_of_fame, *self.records.front]

    def _rescore(self, population: list[Any], holders: list[Individual]) -> None:
        """Score programs anew that were counted as candidates before.

        A record from a restart that saw other tests keeps its score, as it had its own stages.
        """
        candidates, self.population = self.candidates, []
        self.population = self._evaluated(population)
        self.records = Records(self.settings, self.problem, self._plugins)
        rescored = []
        for one in holders:
            if self._draw and one.origin[0] != self.restarts:
                rescored.append(one)
            else:
                rescored += self._evaluated([one.genome])
        if rescored:
            self.records.offer(rescored)
        self.candidates = candidates


def make_problem(settings: SearchSettings, opponents: Sequence[Player] = ()) -> Problem[Any]:
    """Return the problem that the settings pose. That takes no time; its first use does.

    `opponents` play X where fitness is sampled.
    """
    if isinstance(settings, PlantSettings):
        return PlantProblem(settings)
    assert isinstance(settings, GameSettings)
    if settings.kind == "cells":
        return CellsProblem(settings, opponents)
    return RuleListProblem(settings)
