"""A solved game as arrays."""

from games.board.compiled.solver import CAN_WIN, THREATENED, Graph, count_paths

__all__ = ["CAN_WIN", "THREATENED", "Graph", "count_paths"]
