import numpy as np
import pytest

from games import Position, solve
from games.graph import count_paths

KNOWN = {
    "tic-tac-toe": (5478, 765, 131184, 77904, 46080, "draw"),
    "misere-tic-tac-toe": (5478, 765, 77904, 131184, 46080, "draw"),
    "cumulative-tic-tac-toe": (6046, 850, 178560, 34560, 149760, "draw"),
    "mnk:columns=4,rows=3,connect=3": (111973, 28275, 79797600, 56875968, 14515200, "X"),
    "connect-four:columns=4,rows=3,connect=3": (7157, 3587, 68976, 49088, 15592, "X"),
    "connect-four:columns=4,rows=4": (161029, 80541, 8768620, 8543744, 30670176, "draw"),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_values(name):
    solution = solve(name)
    found = (solution.positions, solution.positions_up_to_symmetry(), *solution.games().values())
    assert (*found, solution.value()) == KNOWN[name]


def test_24_of_the_72_openings_hold_the_draw():
    solution = solve("tic-tac-toe")
    start = Position(solution.game)
    assert sum(len(solution.optimal_moves(start.after(move))) for move in start.moves()) == 24


def test_counts_do_not_overflow():
    layers = 200
    starts = np.minimum(3 * np.arange(layers + 2), 3 * layers).astype(np.int32)
    targets = np.repeat(np.arange(1, layers + 1), 3).astype(np.int32)
    ending = np.array([-1] * layers + [0], np.int8)
    assert count_paths(starts, targets, np.ones(len(targets), bool), ending, 1) == [3**layers]
