"""Making one child from two parents, by the operators and rates of the settings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from random import Random
from typing import Any, NamedTuple

from bpfiles import InputError
from bpfiles.modules import users_error
from gp.blame import cross_by_blame, mutate_by_blame
from gp.crossover import cross
from gp.editing import pick, with_contexts
from gp.fitness import Judge, Score
from gp.grammar import Builder
from gp.individual import Individual
from gp.mutation import mutate
from gp.repair import repair
from gp.settings import Variation
from players import Player
from players.validation import validate

Operator = Callable[[Player, Random], Player]
"""A user's own variation. It must draw only from the generator that it is given."""

FitnessFunction = Callable[[Player, Score], float]
"""A user's own cost of a program, given its figures. Lower is better."""


class Plugins(NamedTuple):
    """The user's own code in a search."""

    operators: Sequence[Operator] = ()
    fitness: FitnessFunction | None = None

    def names(self) -> tuple[str, ...]:
        """Return the functions' names, which a run records in place of their code."""
        functions = [*self.operators, *([self.fitness] if self.fitness else [])]
        return tuple(
            getattr(function, "__name__", type(function).__name__) for function in functions
        )


def call_plugin(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a user's function. Its `sys.exit()` or the like must not pass for the run's own end."""
    try:
        return function(*arguments)
    except (Exception, KeyboardInterrupt):
        raise
    except BaseException as error:
        code = getattr(function, "__code__", None)
        raise users_error(error, code.co_filename if code else repr(function)) from error


class Breeder:
    """Applies crossover, and then one of a user's operator, repair and mutation."""

    def __init__(self, rates: Variation, builder: Builder, judge: Judge, plugins: Plugins) -> None:
        self._rates = rates
        self._builder = builder
        self._judge = judge
        self._operators = plugins.operators
        levels = rates.levels.model_dump()
        self._levels, self._level_weights = list(levels), list(accumulate(levels.values()))

    def child(self, parent: Individual, mate: Individual) -> Player:
        """Return a child, which may equal its parent."""
        rates, builder = self._rates, self._builder
        child, score, by_blame = parent.player, parent.score, rates.method == "blame"
        if builder.chance(rates.crossover):
            if by_blame:
                child = cross_by_blame(
                    child, score, mate.player, mate.score, self._level(), builder
                )
            else:
                child = cross(child, mate.player, self._level(), builder)
        if self._operators and builder.chance(rates.own_operators):
            return self._by_operator(pick(self._operators, builder.random), child)
        if len(score.faults) and builder.chance(rates.repair):
            return repair(child, self._judge.draw_fault(score, builder.random), builder)
        if not builder.chance(rates.mutation):
            return child
        if by_blame:
            # After crossover, the parent's blame would point at parts that are no longer there.
            known = score if child is parent.player else score._replace(blame=None)
            return mutate_by_blame(child, known, self._level(), builder)
        return mutate(child, self._level(), builder)

    def _level(self) -> str:
        return self._builder.random.choices(self._levels, cum_weights=self._level_weights)[0]

    def _by_operator(self, operator: Operator, player: Player) -> Player:
        child = call_plugin(operator, player, self._builder.random)
        name = Plugins([operator]).names()[0]
        if not isinstance(child, Player) or not child.contexts:
            raise InputError(f"the operator {name} must return a Player with at least one context")
        try:
            return validate(with_contexts(player, child.contexts))
        except InputError as error:
            raise InputError(f"the operator {name} returned an invalid player: {error}") from None
