"""The compiled side of boards, for other compiled code. Importing it loads Numba."""

from games.compiling import compiled, compiled_in_place, inlined
from games.counting import count_paths
from games.solver import CAN_WIN, HALF, THREATENED, Graph, cells_above, play_move, support_masks

__all__ = [
    "CAN_WIN",
    "HALF",
    "THREATENED",
    "Graph",
    "cells_above",
    "compiled",
    "compiled_in_place",
    "count_paths",
    "inlined",
    "play_move",
    "support_masks",
]
