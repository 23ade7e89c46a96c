"""Genetic programming: a loop built on DEAP, and the problems that it solves."""

from gp.problem import Problem
from gp.score import Score

__all__ = ["Problem", "Score"]
