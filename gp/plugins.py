"""The user's own operators and fitness function."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from numbers import Real
from random import Random
from typing import Any, NamedTuple

from bpfiles import InputError, users_error
from gp.problem import Problem
from gp.score import Score
from gp.sequences import pick

Operator = Callable[[Any, Random], Any]
"""A user's own variation. It must draw only from the generator that it is given."""

FitnessFunction = Callable[[Any, Score], float]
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

    def vary(self, problem: Problem, genome: Any, random: Random) -> Any:
        """Apply one of the operators."""
        operator = pick(self.operators, random)
        child = _call(operator, problem.program(genome), random)
        try:
            return problem.genome(child)
        except InputError as error:
            name = Plugins([operator]).names()[0]
            raise InputError(f"the operator {name} returned an invalid player: {error}") from None

    def rescore(self, problem: Problem, genome: Any, score: Score) -> Score:
        """Return the score with the user's cost, if there is a fitness function."""
        if self.fitness is None or score.oversized:
            return score
        cost = _call(self.fitness, problem.program(genome), score)
        if not isinstance(cost, Real) or not math.isfinite(cost):
            raise InputError(f"the fitness function must return a finite number, not {cost!r}")
        return score._replace(penalty=float(cost))


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a user's function. Its `sys.exit()` or the like must not pass for the run's own end."""
    try:
        return function(*arguments)
    except (Exception, KeyboardInterrupt):
        raise
    except BaseException as error:
        code = getattr(function, "__code__", None)
        raise users_error(error, code.co_filename if code else repr(function)) from error
