"""Genetic programming: a loop built on DEAP, and the problems that it solves.

`evolution` has the loop, and `problem` what it asks of a kind of program. There are three kinds:
`rule_lists` (decision lists over facts), `cells` (rules that list cells) and `controllers`.
"""

from gp.controllers.table import NoController
from gp.evolution import Evolution, Memento, make_problem
from gp.plugins import (
    Callback,
    Candidate,
    Crossover,
    FitnessFunction,
    Generation,
    Operator,
    Plugins,
    Selector,
)
from gp.problem import Problem
from gp.rating import Records, undominated
from gp.score import Score
from gp.settings import GameSettings, PlantSettings, SearchSettings, setting

__all__ = [
    "Callback",
    "Candidate",
    "Crossover",
    "Evolution",
    "FitnessFunction",
    "GameSettings",
    "Generation",
    "Memento",
    "NoController",
    "Operator",
    "PlantSettings",
    "Plugins",
    "Problem",
    "Records",
    "Score",
    "SearchSettings",
    "Selector",
    "make_problem",
    "setting",
    "undominated",
]
