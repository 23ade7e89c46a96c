"""The compiled side of boards, for other compiled code. Importing it loads Numba."""

from games.board.compiled.bitboards import (
    FIRST_LINE,
    OPEN,
    Board,
    bit_count,
    board_of,
    can_win,
    fill_facts,
    first_move,
    lowest_bit,
    move_cells,
    play_move,
    result_of,
    site_table,
)
from games.board.compiled.search import UNKNOWN, Memory, position_hash, secures
from games.board.compiled.solver import HALF
from games.compiling import compiled, compiled_in_place, inlined, spliced, typed_like
from games.graph import CAN_WIN, THREATENED, Graph, count_paths

__all__ = [
    "CAN_WIN",
    "FIRST_LINE",
    "HALF",
    "OPEN",
    "THREATENED",
    "UNKNOWN",
    "Board",
    "Graph",
    "Memory",
    "bit_count",
    "board_of",
    "can_win",
    "compiled",
    "compiled_in_place",
    "count_paths",
    "fill_facts",
    "first_move",
    "inlined",
    "lowest_bit",
    "move_cells",
    "play_move",
    "position_hash",
    "result_of",
    "secures",
    "site_table",
    "spliced",
    "typed_like",
]
