"""DEAP's selection operators, drawing from a run's own random generator."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from random import Random
from typing import Any

from deap import base

from gp.individual import Individual
from gp.own_selection import select_with
from gp.plugins import Selector
from gp.settings import Selection


def selection_toolbox(selection: Selection, random: Random, own: Selector | None = None) -> Any:
    """Return a toolbox that can `select` parents and, for some methods, say who may `survive`."""
    toolbox = base.Toolbox()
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
        toolbox.register("select", select_with, own, random)
    return toolbox


def _lexicase(random: Random, population: list[Individual], count: int) -> list[Individual]:
    """Choose just as DEAP's `selLexicase` does, which reads every fitness anew for each case."""
    equals: dict[tuple[float, ...], list[Individual]] = {}
    for individual in population:
        equals.setdefault(individual.fitness.wvalues, []).append(individual)
    kinds, parents = list(equals.values()), []
    cases = [_tiers(merits) for merits in zip(*equals, strict=True)]
    for _ in range(count):
        order, left = cases.copy(), (1 << len(kinds)) - 1
        random.shuffle(order)
        for tiers in order:
            if not left & left - 1:
                break
            left &= next(filter(left.__and__, tiers))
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
    entrants = population * (4 if len(population) % 4 else 1)
    parents: list[Individual] = []
    while len(parents) < count:
        parents += operators.selTournamentDCD(entrants, len(entrants))
    return parents[:count]
