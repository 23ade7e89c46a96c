"""Genetic programming: a loop built on DEAP, and the problems that it solves."""

from gp.catalogue import make_problem
from gp.controllers.table import NoController
from gp.evolution import Evolution, Memento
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
from gp.settings import GameSettings, PlantSettings, SearchSettings, Settings, setting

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
    "Settings",
    "make_problem",
    "setting",
    "undominated",
]
