"""Genetic programming over player files: grammar, variation, fitness and the DEAP loop."""

from gp.fitness import Score

__all__ = ["Score"]
