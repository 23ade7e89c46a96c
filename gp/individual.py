"""A program with its score, in the form that DEAP's tools expect."""

from __future__ import annotations

from deap import base

from gp.fitness import Score
from players import Player


class Costs(base.Fitness):
    """Any number of values, each to be made as small as possible."""

    def __init__(self, *values: float) -> None:
        # DEAP keeps weights on a class made by `creator`; here they need no global class.
        self.weights = (-1.0,) * len(values)
        self.wvalues = tuple([-value for value in values])


class Individual:
    """An immutable program, and its fitness under the weights of the present generation."""

    __slots__ = ("cost", "fitness", "packed", "player", "score")

    def __init__(self, player: Player, packed: bytes, score: Score) -> None:
        self.player = player
        self.packed = packed
        self.score = score
        self.cost = 0.0
        self.fitness = Costs()

    def judged_by(self, *values: float) -> Individual:
        """Return a copy with a fitness of its own, for a hall of fame."""
        copy = Individual(self.player, self.packed, self.score)
        copy.fitness = Costs(*values)
        return copy

    def __deepcopy__(self, memo: object) -> Individual:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Individual) and self.packed == other.packed

    def __hash__(self) -> int:
        return hash(self.packed)
