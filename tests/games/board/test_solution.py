"""Solved boards: their known figures, and their cache on disk."""

import os
from pathlib import Path

import numpy as np
import pytest

from games import Position, load_game, solve
from games.board import solution as cache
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
    assert count_paths(starts, targets, ending, 1) == [3**layers]


GAME = load_game("mnk:columns=3,rows=1,connect=2")
afresh = cache.solve_board.__wrapped__


@pytest.fixture
def saved(monkeypatch):
    """The file of a game that is small enough to damage at every byte."""
    monkeypatch.setenv("BPEVO_CACHE", "cache")
    monkeypatch.setattr(cache, "_WORTH_SAVING", 0)
    afresh(GAME)
    (file,) = Path("cache").iterdir()
    return file


def is_solved_rightly():
    return afresh(GAME).games() == {"X": 4, "O": 0, "draw": 2}


def test_a_large_solution_is_saved_once_and_read_back(monkeypatch):
    monkeypatch.setenv("BPEVO_CACHE", "cache")
    game = load_game("connect-four:columns=4,rows=4")
    solved = afresh(game)
    monkeypatch.delattr(cache, "build_graph")
    loaded = afresh(game)
    assert sum(loaded.games().values()) == 47_982_540
    for ours, theirs in zip(solved.graph, loaded.graph, strict=True):
        assert ours.dtype == theirs.dtype and np.array_equal(ours, theirs)


def is_absent_or_the_same(graph, original):
    return graph is None or all(map(np.array_equal, graph, original))


def test_no_changed_byte_and_no_other_length_gives_another_graph(saved):
    content, original = saved.read_bytes(), cache.load_graph(GAME)
    assert original is not None
    with saved.open("r+b", buffering=0) as file:
        for at in range(0, len(content), 3):
            file.seek(at)
            file.write(bytes([content[at] ^ 1 << at % 8]))
            assert is_absent_or_the_same(cache.load_graph(GAME), original), at
            file.seek(at)
            file.write(content[at : at + 1])
        for length in reversed(range(0, len(content), 7)):
            file.truncate(length)
            assert cache.load_graph(GAME) is None, length


def test_a_damaged_header_cannot_shorten_an_array(saved):
    game = load_game("tic-tac-toe")
    saved.unlink()
    afresh(game)
    (file,) = saved.parent.iterdir()
    file.write_bytes(file.read_bytes().replace(b"(5478,)", b"(1478,)", 1))
    assert cache.load_graph(game) is None


def another_game(file):
    afresh(load_game("mnk:columns=3,rows=1,connect=3"))
    (other,) = file.parent.iterdir()
    other.rename(file)


def a_pipe(file):
    if not hasattr(os, "mkfifo"):
        pytest.skip("needs named pipes")
    os.mkfifo(file)


@pytest.mark.parametrize("stand_in", [another_game, a_pipe, Path.touch])
def test_what_stands_in_a_files_place_is_replaced(saved, stand_in):
    saved.unlink()
    stand_in(saved)
    assert is_solved_rightly()
    assert cache.load_graph(GAME) is not None


def test_a_cache_that_cannot_be_written_is_done_without(saved, monkeypatch):
    saved.unlink()
    saved.mkdir()
    (saved / "notes.txt").write_text("mine")
    assert is_solved_rightly()
    monkeypatch.setenv("BPEVO_CACHE", str(saved / "notes.txt"))
    assert is_solved_rightly()
    assert (saved / "notes.txt").read_text() == "mine"
    assert list(saved.parent.iterdir()) == [saved]
