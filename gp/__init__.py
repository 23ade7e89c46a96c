"""Genetic programming: a loop built on DEAP, and the problems that it solves."""

from gp.catalogue import make_problem
from gp.evolution import Evolution, Memento
from gp.plants.failures import NoController
from gp.plants.problem import PlantProblem
from gp.plugins import FitnessFunction, Operator, Plugins
from gp.problem import Problem
from gp.score import Score
from gp.settings import Settings, setting

__all__ = [
    "Evolution",
    "FitnessFunction",
    "Memento",
    "NoController",
    "Operator",
    "PlantProblem",
    "Plugins",
    "Problem",
    "Score",
    "Settings",
    "make_problem",
    "setting",
]
