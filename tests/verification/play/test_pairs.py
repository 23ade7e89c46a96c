"""The compiled walk of two players agrees with their b-threads."""

import contextlib
import dataclasses
import functools
from itertools import permutations

import pytest

from games import load_game, solve
from games.arena import SIDES
from players import load_player
from verification.play.duels import compiled_differences, compiled_duel, duel, find_differences
from verification.play.move_graphs import move_graph_of


def stalling(player):
    return dataclasses.replace(player, contexts=player.contexts[:-1], name="stalling")


def players_of(case):
    if case == "memory":
        return [load_player("classic"), stalling(load_player("evolved-smallest"))]
    game = load_game(case)
    lines = load_player("connect-four-lines", game)
    return [load_player("random", game), lines, stalling(stalling(lines))]


@pytest.fixture
def graph():
    """Open each player's move graph once for each seat."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda *seat: stack.enter_context(move_graph_of(*seat)))


@pytest.mark.parametrize(
    "case",
    [
        "memory",
        "mnk:columns=3,rows=2,connect=3",
        "connect-four-pop:columns=3,rows=2,connect=3,move_limit=8",
    ],
)
def test_duels_and_differences_are_those_of_the_runtime(case, graph, monkeypatch):
    monkeypatch.setattr("verification.kernel.pairs.CHUNK", 7)
    differences = 0
    for pair in permutations(players_of(case), 2):
        names, game = tuple(player.name for player in pair), pair[0].game
        solution = solve(game)
        expected = duel(names, (graph(pair[0], "O"), graph(pair[1], "X")), game, "exhaustive")
        assert compiled_duel(names, pair, solution).to_json() == pytest.approx(expected.to_json())
        for first in SIDES if names[0] < names[1] else ():
            graphs = graph(pair[0], first), graph(pair[1], first)
            expected = find_differences(names, graphs, solution, first)
            found = compiled_differences(names, pair, solution, first)
            assert found == [d._replace(probability=pytest.approx(d.probability)) for d in expected]
            differences += len(found)
    assert differences
