"""Choosing parents with a function of the user's, such as any of DEAP's."""

from __future__ import annotations

import contextlib
import random as global_random
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from random import Random
from typing import Any

import numpy as np
from deap import base
from deap.tools import emo

from bpfiles import InputError
from gp.individual import Individual
from gp.plugins import Selector, call

_PROPORTIONAL = frozenset({"selRoulette", "selStochasticUniversalSampling"})


class _Merit(base.Fitness):
    weights = (1.0,)


def select_with(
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
    while isinstance(function, partial):
        function = function.func
    code = getattr(function, "__code__", None)
    return code is not None and not _PROPORTIONAL.isdisjoint([code.co_name, *code.co_names])


@contextlib.contextmanager
def _drawing_from(random: Random) -> Iterator[None]:
    """DEAP draws from the global generators, so they follow the run's seed for the moment."""
    before = global_random.getstate(), np.random.get_state()
    global_random.seed(random.getrandbits(64))
    np.random.seed(random.getrandbits(32))
    try:
        yield
    finally:
        global_random.setstate(before[0])
        np.random.set_state(before[1])
