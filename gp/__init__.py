"""Genetic programming over player files: grammar, variation, fitness and the DEAP loop."""

from gp.fitness import Score
from gp.grammar import Builder

__all__ = ["Builder", "Score"]
