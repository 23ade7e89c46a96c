"""The user's own code in a search: operators, costs, selection and a callback.

Such functions see programs, never genomes, and what they return is checked before it is used.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from random import Random
from typing import Any, NamedTuple

import numpy as np

from bpfiles.errors import InputError, quoted
from bpfiles.modules import users_error
from gp.problem import Problem
from gp.score import Score
from gp.variation import Child, below

Operator = Callable[[Any, Random], Any]
"""A user's own variation. It must draw only from the generator that it is given."""

Crossover = Callable[[Any, Any, Random], Any]
"""Like an `Operator`, with two parents."""

FitnessFunction = Callable[[Any, Score], float]
"""A user's own cost of a program, given its figures. Lower is better."""

Selector = Callable[[list[Any], int], Sequence[Any]]
"""Chooses so many parents from a population, as DEAP's selection functions do."""


@dataclass(frozen=True)
class Candidate:
    """A member of a population, with the cost by which it is selected."""

    score: Score = field(repr=False)
    cost: float
    _make: Callable[[], Any] = field(repr=False)

    @cached_property
    def program(self) -> Any:
        """The `Player` or `Controller`."""
        return self._make()


class Generation(NamedTuple):
    """What a callback sees. `row` is the generation's row of the history."""

    number: int
    population: tuple[Candidate, ...]
    champion: Candidate
    row: dict[str, Any]


Callback = Callable[[Generation], object]
"""Called after each generation. It stops the run by returning `True`."""


class Plugins(NamedTuple):
    """The functions that a user has plugged into a search.

    >>> def smallest(program, score):
    ...     return score.size
    >>> Plugins(fitness=smallest).names()
    ('smallest',)
    """

    operators: Sequence[Operator] = ()
    fitness: FitnessFunction | None = None
    crossovers: Sequence[Crossover] = ()
    objectives: Sequence[FitnessFunction] = ()
    selection: Selector | None = None
    callback: Callback | None = None

    @property
    def has_costs(self) -> bool:
        """Whether the user says what is better."""
        return bool(self.fitness or self.objectives)

    @property
    def has_operators(self) -> bool:
        """Whether the user has ways of their own to make children."""
        return bool(self.operators or self.crossovers)

    def require_fitting(self, method: str) -> None:
        """Raise an `InputError` for a function that this method of selection cannot obey."""
        if self.objectives and method not in ("nsga2", "lexicase"):
            raise InputError(f"objectives need selection.method: nsga2 or lexicase, not {method}")
        if len(self.objectives) == 1:
            raise InputError("objectives: give two or more; pass a single one as fitness")
        if self.selection and method == "best":
            raise InputError("a selection function has no say under selection.method: best")

    def names(self) -> tuple[str, ...]:
        """Return the functions' names, which a run records in place of their code."""
        return tuple(f"{role} {_name(function)}".strip() for role, function in self._with_roles())

    def functions(self) -> list[Callable[..., Any]]:
        """Return the functions, in the order of their names."""
        return [function for _, function in self._with_roles()]

    def _with_roles(self) -> Iterator[tuple[str, Callable[..., Any]]]:
        roles = {
            "": [*self.operators, *_listed(self.fitness)],
            "crossover": self.crossovers,
            "objective": self.objectives,
            "selection": _listed(self.selection),
            "callback": _listed(self.callback),
        }
        for role, functions in roles.items():
            for function in functions:
                if not callable(function):
                    what = role or "operator or fitness"
                    raise InputError(f"{what}: expected a function, not {quoted(function)}")
                yield role, function

    def vary(self, problem: Problem[Any], genome: Any, donor: Any, random: Random) -> Child[Any]:
        """Apply one of the operators or crossovers."""
        index = below(len(self.operators) + len(self.crossovers), random)
        operator: Any = (*self.operators, *self.crossovers)[index]
        parents = [genome] if index < len(self.operators) else [genome, donor]
        child = call(operator, *map(problem.program, parents), random)
        try:
            return Child(problem.genome(child), f"your {_name(operator)}")
        except InputError as error:
            message = f"the operator {_name(operator)} returned an invalid player: {error}"
            raise InputError(message) from None

    def rescore(self, problem: Problem[Any], genome: Any, score: Score) -> Score:
        """Return the score with the user's cost and objectives, if there are any."""
        if not self.has_costs or score.oversized:
            return score
        program, costs = problem.program(genome), dict[str, Any]()
        if self.fitness:
            costs["penalty"] = _finite(self.fitness, "fitness function", program, score)
        if self.objectives:
            costs["objectives"] = tuple(
                _finite(own, f"objective {_name(own)}", program, score) for own in self.objectives
            )
        return score._replace(**costs)

    def stops_after(self, generation: Generation) -> bool:
        """Ask the callback. A count or a list that it happens to return is no wish to stop."""
        answer = self.callback and call(self.callback, generation)
        return isinstance(answer, bool | np.bool_) and bool(answer)


def _listed(function: Any) -> list[Any]:
    return [] if function is None else [function]


def _name(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _finite(function: FitnessFunction, role: str, program: Any, score: Score) -> float:
    cost = call(function, program, score)
    if not isinstance(cost, Real) or not math.isfinite(cost):
        raise InputError(f"the {role} must return a finite number, not {cost!r}")
    return float(cost)


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a user's function. Its `sys.exit()` or the like must not pass for the run's own end."""
    try:
        return function(*arguments)
    except (Exception, KeyboardInterrupt):
        raise
    except BaseException as error:
        code = getattr(function, "__code__", None)
        raise users_error(error, code.co_filename if code else repr(function)) from error
