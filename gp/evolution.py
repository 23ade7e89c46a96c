"""The main loop, one generation at a time."""

from __future__ import annotations

import contextlib
import gc
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from numbers import Real
from random import Random
from typing import Any, NamedTuple

import numpy as np
from deap import base, tools

from bpfiles import InputError
from gp.breeding import Breeder, Plugins, call_plugin
from gp.fitness import OVERSIZED_COST, Judge, Score
from gp.grammar import Builder
from gp.individual import Costs, Individual
from gp.records import Records
from gp.sampling import SamplingJudge
from gp.scoring import score_new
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

    def __init__(
        self,
        settings: Settings,
        founders: Sequence[Player] = (),
        opponents: Sequence[Player] = (),
        plugins: Plugins | None = None,
        threads: int = 1,
    ) -> None:
        """`founders` join each random start; `opponents` play X where fitness is sampled."""
        self.settings = settings
        self.generation = -1
        self.restarts = 0
        self.candidates = 0
        self.population: list[Individual] = []
        self.logbook = tools.Logbook()
        self.best_since_restart: tuple[float, ...] | None = None
        self.idle_generations = 0
        exhaustive = settings.fitness.method == "exhaustive"
        self._judges = [
            Judge(settings) if exhaustive else SamplingJudge(settings, opponents)
            for _ in range(threads)
        ]
        self.judge = self._judges[0]
        self.records = Records(settings, self.judge)
        self._founders = founders
        self._plugins = plugins or Plugins()
        self._random = Random(0)
        self._toolbox = self._make_toolbox()
        # Compiles or loads the kernel now, so that no generation's time includes that.
        Records(settings, self.judge).offer(self._evaluate([self._toolbox.player()]))
        self.candidates = 0

    @property
    def champion(self) -> Individual:
        """The best program so far, with its exact figures."""
        best: Individual = self.records.hall_of_fame[0]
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
            [individual.player for individual in self.records.hall_of_fame],
            [individual.player for individual in self.records.front],
            list(zip(places.tolist(), weights[places].tolist(), strict=True)),
        )

    def restore(self, memento: Memento) -> None:
        """Go on from where another search with the same settings stood."""
        for place, weight in memento.weights:
            self.judge.extra_weights[place] = weight
        self.population = self._evaluate(memento.population)
        self.records.offer(self._evaluate(memento.hall_of_fame + memento.front))
        self.generation, self.candidates, self.restarts, self.idle_generations = memento[:4]
        self.best_since_restart = tuple(memento.best_since_restart or ()) or None

    def _make_toolbox(self) -> Any:
        settings, toolbox, selection = self.settings, base.Toolbox(), self.settings.selection
        builder = Builder(settings.game, settings.grammar, self._random)
        toolbox.register("player", builder.player)
        toolbox.register(
            "vary", Breeder(settings.variation, builder, self.judge, self._plugins).child
        )
        toolbox.register("evaluate", score_new, judges=self._judges)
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
        players = list(self._founders[: self.settings.population])
        players += [self._toolbox.player() for _ in range(self.settings.population - len(players))]
        self.population = self._evaluate(players)

    def _breed(self, count: int) -> list[Individual]:
        self._rate(self.population)
        if self.settings.selection.method == "nsga2":
            self._toolbox.survive(self.population, len(self.population))  # Sets the crowding.
        parents = self._toolbox.select(self.population, count)
        return self._evaluate(map(self._toolbox.vary, parents, parents[1:] + parents[:1]))

    def _with_users_cost(self, player: Player, score: Score) -> Score:
        if self._plugins.fitness is None or score.oversized:
            return score
        cost = call_plugin(self._plugins.fitness, player, score)
        if not isinstance(cost, Real) or not math.isfinite(cost):
            raise InputError(f"the fitness function must return a finite number, not {cost!r}")
        return score._replace(penalty=float(cost))

    def _evaluate(self, players: Iterable[Player]) -> list[Individual]:
        # Only the parents are remembered, so memory stays flat and a checkpoint holds it all.
        known = {individual.packed: individual for individual in self.population}
        forms, scores = self._toolbox.evaluate(players, known)
        for packed in forms:
            if packed not in known:
                player, score = scores[packed]
                known[packed] = Individual(player, packed, self._with_users_cost(player, score))
                known[packed].cost = self.judge.cost(known[packed].score)
        self.candidates += len(scores)
        return [known[packed] for packed in forms]

    def _total_cost(self, individual: Individual) -> float:
        if individual.score.penalty is not None:
            return individual.cost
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
                if score.oversized:  # Its faults are unknown, which must not read as none.
                    costs[:] = OVERSIZED_COST
                individual.fitness = Costs(*costs.tolist(), self._total_cost(individual))
        return individuals

    def _review(self) -> dict[str, Any]:
        distinct = list(dict.fromkeys(self.population))
        best, merit = self.records.offer(distinct)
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
            generation_errors=best.errors,
            best_cost=min(map(self._total_cost, distinct)),
            mean_errors=math.fsum(i.score.errors for i in self.population) / len(self.population),
            mean_size=sum(i.score.size for i in self.population) / len(self.population),
        )
        return dict(self.logbook[-1])
