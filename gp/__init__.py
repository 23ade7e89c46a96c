"""Genetic programming: a loop built on DEAP, and the problems that it solves.

`evolution` has the loop, and `problem` what it asks of a kind of program. There are three kinds:
`rule_lists` (decision lists over facts), `cells` (rules that list cells) and `controllers`.
"""

from gp.controllers.table import NoController
from gp.plugins import (
    Callback,
    Candidate,
    Crossover,
    FitnessFunction,
    Generation,
    Operator,
    Selector,
)
from gp.score import Score

__all__ = [
    "Callback",
    "Candidate",
    "Crossover",
    "FitnessFunction",
    "Generation",
    "NoController",
    "Operator",
    "Score",
    "Selector",
]
