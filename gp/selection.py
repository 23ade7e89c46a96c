"""Who breeds and who survives: DEAP's selection operators or the user's, and the `Replacement`.

DEAP draws from Python's global generator. Its operators are given the run's own in its stead, and
while a user's function runs, the global ones follow the run's seed.
"""

from __future__ import annotations

import contextlib
import importlib.util
import math
import random as global_random
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from random import Random
from typing import Any

import numpy as np
from deap import base
from deap.tools import emo

from bpfiles.errors import InputError
from gp.plugins import Selector, call
from gp.rating import Rating
from gp.score import Individual
from gp.sections import Selection
from gp.settings import SearchSettings

_PROPORTIONAL = frozenset({"selRoulette", "selStochasticUniversalSampling"})
"""DEAP's functions that need a fitness to maximise."""


def register_selection(
    toolbox: base.Toolbox, selection: Selection, random: Random, own: Selector | None = None
) -> None:
    """Register `select` for parents and, where they compete with their children, `survive`."""
    operators = _private_operators("emo" if selection.method == "nsga2" else "selection", random)
    if selection.method == "nsga2":
        toolbox.register("select", _crowded_tournaments, operators)
        toolbox.register("survive", operators.selNSGA2, nd="log")
    elif selection.method == "best":
        toolbox.register("select", operators.selRandom)
        toolbox.register("survive", operators.selBest)
    elif selection.method == "lexicase":
        toolbox.register("select", _lexicase, random)
    else:
        toolbox.register("select", operators.selTournament, tournsize=selection.tournament_size)
    if own:
        toolbox.register("select", _select_with, own, random)


class Replacement:
    """Says who lives on. This kind is generational: the children do, beside an elite."""

    def __init__(self, settings: SearchSettings, rating: Rating, toolbox: base.Toolbox) -> None:
        self._size, self._elitism = settings.population, settings.selection.elitism
        self._rating, self._toolbox = rating, toolbox

    def first(self, founders: list[Individual], newcomers: list[Individual]) -> list[Individual]:
        """Return the first population after a start."""
        return founders + newcomers

    def elite(self, population: list[Individual]) -> list[Individual]:
        """Return those that survive without a contest against the children."""
        ranked = sorted(distinct(population), key=self._rating.total_cost)
        return ranked[: min(self._elitism, self._size - 1)]

    def ceiling(self, population: list[Individual]) -> float:
        """Return the total cost beyond which a child cannot survive."""
        return math.inf

    def survivors(
        self, population: list[Individual], children: list[Individual]
    ) -> list[Individual]:
        """Return those that live on beside the elite."""
        return children


class _Contest(Replacement):
    """Parents compete with their children for all places, as in NSGA-II."""

    def elite(self, population: list[Individual]) -> list[Individual]:
        return []

    def survivors(
        self, population: list[Individual], children: list[Individual]
    ) -> list[Individual]:
        return self._fittest(distinct(population + children), self._size)

    def _fittest(self, individuals: list[Individual], count: int) -> list[Individual]:
        fittest: list[Individual] = self._toolbox.survive(self._rating.rated(individuals), count)
        return fittest


class _MuPlusLambda(_Contest):
    """Only the mu best of the parents and the children live on, as in an evolution strategy."""

    @property
    def _mu(self) -> int:
        return max(self._elitism, 1)

    def first(self, founders: list[Individual], newcomers: list[Individual]) -> list[Individual]:
        # Founders go first. A small random program often costs less, so they would never breed.
        founders = self._fittest(founders, self._mu)
        return founders + self._fittest(newcomers, self._mu - len(founders))

    def ceiling(self, population: list[Individual]) -> float:
        if self._rating.has_users_cost or len(population) < self._mu:
            return math.inf
        return max(map(self._rating.total_cost, population))

    def survivors(
        self, population: list[Individual], children: list[Individual]
    ) -> list[Individual]:
        # Children come first, so that one which is as good takes over from its parent.
        return self._fittest(distinct(children + population), self._mu)


def replacement_for(settings: SearchSettings, rating: Rating, toolbox: base.Toolbox) -> Replacement:
    """Return the replacement that goes with a method of selection."""
    kind = {"nsga2": _Contest, "best": _MuPlusLambda}.get(settings.selection.method, Replacement)
    return kind(settings, rating, toolbox)


def distinct(individuals: list[Individual]) -> list[Individual]:
    """Return the first individual with each genome."""
    return list(dict.fromkeys(individuals))


def _lexicase(random: Random, population: list[Individual], count: int) -> list[Individual]:
    """Lexicase selection: filter by the cases in a random order, until one fitness is left.

    It chooses just as DEAP's `selLexicase` does, with which a generation takes over ten times as
    long. Here a set of fitnesses is the bits of a number, and each case is sorted once.
    """
    equals: dict[tuple[float, ...], list[Individual]] = {}
    for individual in population:
        equals.setdefault(individual.fitness.wvalues, []).append(individual)
    kinds, parents = list(equals.values()), []
    cases = [_tiers(merits) for merits in zip(*equals, strict=True)]
    for _ in range(count):
        order, left = cases.copy(), (1 << len(kinds)) - 1
        random.shuffle(order)
        for tiers in order:
            if left.bit_count() == 1:
                break
            left &= next(tier for tier in tiers if tier & left)
        parents.append(random.choice(kinds[left.bit_length() - 1]))
    return parents


def _tiers(merits: Sequence[float]) -> list[int]:
    """Return the indexes of equal merits as the bits of a number, the best first."""
    tiers = dict.fromkeys(merits, 0)
    for index, merit in enumerate(merits):
        tiers[merit] |= 1 << index
    return [tiers[merit] for merit in sorted(tiers, reverse=True)]


def _private_operators(name: str, random: Random) -> Any:
    """Load one of DEAP's modules afresh, with `random` in place of the global generator.

    Seeding the global one would let any other thread in the process change a run's result.
    """
    specification = importlib.util.find_spec(f"deap.tools.{name}")
    assert specification is not None and specification.loader is not None
    module: Any = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    module.random = random
    return module


def _crowded_tournaments(
    operators: Any, population: list[Individual], count: int
) -> list[Individual]:
    """NSGA-II's choice of parents, for any number: DEAP's own needs a multiple of four."""
    operators.selNSGA2(population, len(population), nd="log")  # Sets the crowding.
    entrants = population * 4 if len(population) % 4 else population
    parents: list[Individual] = []
    while len(parents) < count:
        parents += operators.selTournamentDCD(entrants, len(entrants))
    return parents[:count]


class _Merit(base.Fitness):  # type: ignore[misc]  # DEAP has no types.
    """A share of a roulette wheel."""

    weights = (1.0,)


def _select_with(
    function: Selector, random: Random, population: list[Individual], count: int
) -> list[Individual]:
    """Return `count` parents. If the function gives fewer, they take turns."""
    if not count:
        return []
    entrants = [
        Individual(one.key, one.genome, one.score, one.cost, one.fitness) for one in population
    ]
    if _is_proportional(function):
        # These take a fitness for a share of the wheel, so with costs they would favour the worst.
        costs = [one.fitness.values[0] for one in entrants]
        least = min(costs)
        for one, cost in zip(entrants, costs, strict=True):
            one.fitness = _Merit((1 / (1 + cost - least),))
    emo.assignCrowdingDist(entrants)
    with _drawing_from(random):
        chosen = call(function, entrants, count)
    members = {one: one for one in population}
    is_list = isinstance(chosen, list | tuple) and len(chosen) > 0
    if not is_list or not all(isinstance(one, Individual) and one in members for one in chosen):
        raise InputError("the selection function must return a list of those that it is given")
    return [members[one] for one in islice(cycle(chosen), count)]


def _is_proportional(function: Any) -> bool:
    """Return whether a function is one of `_PROPORTIONAL`, or names one."""
    while isinstance(function, partial):
        function = function.func
    code = getattr(function, "__code__", None)
    return code is not None and not _PROPORTIONAL.isdisjoint([code.co_name, *code.co_names])


@contextlib.contextmanager
def _drawing_from(random: Random) -> Iterator[None]:
    """Let the global generators follow the run's seed, and put them back afterwards."""
    before = global_random.getstate(), np.random.get_state()
    global_random.seed(random.getrandbits(64))
    np.random.seed(random.getrandbits(32))
    try:
        yield
    finally:
        global_random.setstate(before[0])
        np.random.set_state(before[1])
