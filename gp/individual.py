"""A genome with its score, in the form that DEAP's tools expect."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from deap import base

from gp.score import Score


class Costs(base.Fitness):
    """Any number of values, each to be made as small as possible."""

    def __init__(self, *values: float) -> None:
        # DEAP keeps weights on a class made by `creator`; here they need no global class.
        self.weights = (-1.0,) * len(values)
        self.wvalues = tuple([-value for value in values])


_UNRATED = Costs()


@dataclass(slots=True, unsafe_hash=True)
class Individual:
    """An immutable genome, and its fitness under the weights of the present generation."""

    key: Hashable
    genome: Any = field(compare=False)
    score: Score = field(compare=False)
    cost: float = field(default=0.0, compare=False)
    fitness: Costs = field(default=_UNRATED, compare=False)

    def with_fitness(self, *values: float) -> Individual:
        """Return a copy with a fitness of its own, for a hall of fame."""
        return Individual(self.key, self.genome, self.score, fitness=Costs(*values))

    def __len__(self) -> int:
        """The program's size, which is how DEAP's `selDoubleTournament` asks for it."""
        return self.score.size

    def __bool__(self) -> bool:
        return True

    def __deepcopy__(self, memo: object) -> Individual:
        return self
