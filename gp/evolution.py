"""The main loop, one generation at a time."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from random import Random
from typing import Any, NamedTuple

import numpy as np
from deap import base, tools

from gp.crossover import cross
from gp.fitness import Judge, Score
from gp.grammar import Builder
from gp.individual import Costs, Individual
from gp.mutation import mutate
from gp.repair import repair
from gp.selection import crowded_tournaments, private_operators
from gp.settings import Settings
from players import Player

_LEXICASE_CASES = 31


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    # Breeding makes many small objects and no cycles, and scanning them took a tenth of the time.
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Memento(NamedTuple):
    """A search between two generations. Its random numbers follow from the generation's number."""

    generation: int
    candidates: int
    restarts: int
    idle_generations: int
    best_since_restart: Sequence[float] | None
    population: list[Player]
    hall_of_fame: list[Player]
    front: list[Player]
    weights: list[tuple[int, float]]


class Evolution:
    """A search in progress. Its course depends on the settings alone."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.generation = -1
        self.candidates = 0
        self.restarts = 0
        self.population: list[Individual] = []
        self.hall_of_fame = tools.HallOfFame(1)
        self.front = tools.ParetoFront()
        self.logbook = tools.Logbook()
        self.judge = Judge(settings)
        self.best_since_restart: tuple[float, ...] | None = None
        self.idle_generations = 0
        self._random = Random()
        self._builder = Builder(settings.game, settings.grammar, self._random)
        levels = settings.variation.levels.model_dump()
        self._levels, self._level_weights = list(levels), list(accumulate(levels.values()))
        self._toolbox = self._make_toolbox()
        # Compiles or loads the kernel now, so that no generation's time includes that.
        self._evaluate([self._builder.player()])
        self.candidates = 0

    @property
    def champion(self) -> Individual:
        """The best program so far, by its exact figures rather than by the weights."""
        best: Individual = self.hall_of_fame[0]
        return best

    @_collector_paused()
    def step(self) -> dict[str, Any]:
        """Make the next generation, and return its line of the logbook."""
        settings, toolbox = self.settings, self._toolbox
        self.generation += 1
        self._random.seed(f"{settings.seed}:{self.generation}")
        if not self.population or 0 < settings.restart_after <= self.idle_generations:
            self._begin()
        elif settings.selection.method == "nsga2":
            offspring = self._breed(settings.population)
            everyone = self._rate(list(dict.fromkeys(self.population + offspring)))
            self.population = toolbox.survive(everyone, settings.population)
        else:
            elite = min(settings.selection.elitism, settings.population - 1)
            best = sorted(dict.fromkeys(self.population), key=self._total_cost)[:elite]
            self.population = best + self._breed(settings.population - len(best))
        return self._review()

    def memento(self) -> Memento:
        """Return all that `restore` needs."""
        weights = self.judge.extra_weights
        places = weights.nonzero()[0]
        return Memento(
            self.generation,
            self.candidates,
            self.restarts,
            self.idle_generations,
            self.best_since_restart,
            [individual.player for individual in self.population],
            [individual.player for individual in self.hall_of_fame],
            [individual.player for individual in self.front],
            list(zip(places.tolist(), weights[places].tolist(), strict=True)),
        )

    def restore(self, memento: Memento) -> None:
        """Go on from where another search with the same settings stood."""
        for place, weight in memento.weights:
            self.judge.extra_weights[place] = weight
        self.population = self._evaluate(memento.population)
        self._remember(self._evaluate(memento.hall_of_fame + memento.front))
        self.generation, self.candidates, self.restarts, self.idle_generations = memento[:4]
        self.best_since_restart = tuple(memento.best_since_restart or ()) or None

    def _remember(self, individuals: list[Individual]) -> Individual:
        """Offer individuals to the hall of fame, and return the best of them."""
        best = min(individuals, key=lambda individual: self._merit(individual.score))
        self.hall_of_fame.update([best.judged_by(*self._merit(best.score))])
        return best

    def _make_toolbox(self) -> Any:
        toolbox, selection = base.Toolbox(), self.settings.selection
        toolbox.register("player", self._builder.player)
        toolbox.register("mate", cross, builder=self._builder)
        toolbox.register("mutate", mutate, builder=self._builder)
        toolbox.register("repair", repair, builder=self._builder)
        toolbox.register("evaluate", self.judge.score)
        operators = private_operators(
            "emo" if selection.method == "nsga2" else "selection", self._random
        )
        if selection.method == "nsga2":
            toolbox.register("select", partial(crowded_tournaments, operators))
            toolbox.register("survive", operators.selNSGA2, nd="log")
        elif selection.method == "lexicase":
            toolbox.register("select", operators.selLexicase)
        else:
            toolbox.register("select", operators.selTournament, tournsize=selection.tournament_size)
        return toolbox

    def _begin(self) -> None:
        self.restarts += bool(self.population)
        self.population, self.best_since_restart = [], None
        self.judge.extra_weights[:] = 0
        players = [self._toolbox.player() for _ in range(self.settings.population)]
        self.population = self._evaluate(players)

    def _breed(self, count: int) -> list[Individual]:
        toolbox, rates, chance = self._toolbox, self.settings.variation, self._builder.chance
        self._rate(self.population)
        if self.settings.selection.method == "nsga2":
            toolbox.survive(self.population, len(self.population))  # Sets the crowding distances.
        parents = toolbox.select(self.population, count)
        children = []
        for parent, mate in zip(parents, parents[1:] + parents[:1], strict=True):
            child = parent.player
            if chance(rates.crossover):
                child = toolbox.mate(child, mate.player, self._level())
            if len(parent.score.faults) and chance(rates.repair):
                child = toolbox.repair(child, self.judge.draw_fault(parent.score, self._random))
            elif chance(rates.mutation):
                child = toolbox.mutate(child, self._level())
            children.append(child)
        return self._evaluate(children)

    def _level(self) -> str:
        return self._random.choices(self._levels, cum_weights=self._level_weights)[0]

    def _evaluate(self, players: Sequence[Player]) -> list[Individual]:
        # Only the parents are remembered, so memory stays flat and a checkpoint holds it all.
        known = {individual.packed: individual for individual in self.population}
        individuals = []
        for player in players:
            packed = player.packed
            if packed not in known:
                known[packed] = Individual(player, packed, self._toolbox.evaluate(player, packed))
                known[packed].cost = self.judge.cost(known[packed].score)
                self.candidates += 1
            individuals.append(known[packed])
        return individuals

    def _total_cost(self, individual: Individual) -> float:
        return individual.cost + self.settings.fitness.size_cost * individual.score.size

    def _rate(self, individuals: list[Individual]) -> list[Individual]:
        method = self.settings.selection.method
        for individual in dict.fromkeys(individuals):
            score = individual.score
            if method == "tournament":
                individual.fitness = Costs(self._total_cost(individual))
            elif method == "nsga2":
                individual.fitness = Costs(individual.cost, score.size)
            else:
                cases = score.places % _LEXICASE_CASES
                costs = np.bincount(cases, self.judge.weighted_costs(score), _LEXICASE_CASES)
                individual.fitness = Costs(*costs.tolist(), score.size)
        return individuals

    def _merit(self, score: Score) -> tuple[float, ...]:
        return (not score.optimal, round(score.errors, 12), score.size)

    def _review(self) -> dict[str, Any]:
        distinct = list(dict.fromkeys(self.population))
        best = self._remember(distinct)
        merit = self._merit(best.score)
        progressed = self.best_since_restart is None or merit < self.best_since_restart
        self.idle_generations = 0 if progressed else self.idle_generations + 1
        if progressed:
            self.best_since_restart = merit
        self.judge.raise_weights(min(distinct, key=self._total_cost).score)
        for individual in distinct:
            individual.cost = self.judge.cost(individual.score)
        self.logbook.clear()
        self.logbook.record(
            generation=self.generation,
            candidates=self.candidates,
            restarts=self.restarts,
            errors=self.champion.score.errors,
            size=self.champion.score.size,
            win_probability=self.champion.score.win_probability,
            generation_errors=best.score.errors,
            mean_errors=sum(i.score.errors for i in self.population) / len(self.population),
            mean_size=sum(i.score.size for i in self.population) / len(self.population),
        )
        return dict(self.logbook[-1])
