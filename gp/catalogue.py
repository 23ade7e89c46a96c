"""The former home of `make_problem`."""

from gp.evolution import make_problem

__all__ = ["make_problem"]
