"""Rows and grids as people give them."""

import array
from collections import deque

import numpy as np
import pytest

from bpfiles import InputError
from games import load_game, with_facts
from games.arena import Grid, Row
from games.coded.fact_values import fact_value
from games.coded.game import CodedGame


class Countdown:
    def __init__(self, fact):
        self.fact = fact

    def start(self, first):
        return first, 3

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return ["take"] if state[1] else []

    def play(self, state, move):
        return "X" if state[0] == "O" else "O", state[1] - 1

    def winner(self, state):
        return state[0]

    def facts(self, state):
        return {"it": self.fact(state[1])}


def game_with(fact):
    return CodedGame(Countdown(fact))


@pytest.mark.parametrize(
    "row",
    [
        list,
        deque,
        bytes,
        np.array,
        lambda items: np.array(items, bool),
        lambda items: np.array(items, object),
        lambda items: array.array("b", items),
        lambda items: [np.uint8(item) for item in items],
        lambda items: [item == 1 for item in items],
    ],
)
def test_any_sequence_is_the_same_as_a_tuple(row):
    def fingerprints(row):
        games = (
            game_with(lambda n: row([1] * n)),
            game_with(lambda n: [row([0, 1])] * n + [row([])]),
        )
        assert [game.kind_of_fact("it") for game in games] == [Row, Grid]
        return [game.fingerprint for game in games]

    assert fingerprints(row) == fingerprints(tuple)


def test_an_array_of_two_dimensions_is_a_grid_even_once_it_is_empty():
    game = game_with(lambda n: np.ones((n, 1), np.int8))
    found = [position.facts()["it"] for position in game.positions("X")]
    assert repr(found) == repr([((1,),) * n for n in (3, 2, 1, 0)])


def test_a_list_that_the_game_fills_again_changes_no_kept_answer():
    shared = [[0]]

    def fact(n):
        shared[0][0] = n
        return shared

    found = [position.facts()["it"] for position in game_with(fact).positions("X")]
    assert found == [((n,),) for n in (3, 2, 1, 0)]


def test_a_row_that_differs_when_asked_again_is_refused():
    asked = []

    def fact(n):
        asked.append(n)
        return [n, len(asked)]

    with pytest.raises(InputError, match=r"facts\(\) gave .* and later"):
        game_with(fact).positions("X")


@pytest.mark.parametrize(
    ("fact", "cause"),
    [
        (lambda n: ["X", "O"], "only whole numbers, not 'X'"),
        (lambda n: [1, None], "only whole numbers, not None"),
        (lambda n: np.zeros(2), "only whole numbers, not 0.0"),
        (lambda n: np.zeros((1, 1, 1), int), r"only whole numbers, not \[0\]"),
        (lambda n: [1, [2]], "a grid only rows"),
        (lambda n: {1, 2}, "a row of whole numbers, or a grid of rows"),
        (lambda n: iter([1]), "a row of whole numbers, or a grid of rows"),
        (lambda n: [10**16], "between -1e15 and 1e15"),
        (lambda n: range(10**12), "at most 10,000 entries"),
        (lambda n: range(10**30), "at most 10,000 entries"),
        (lambda n: [[0] * 101] * 100, "at most 10,000 entries"),
        (lambda n: [n] if n else 0, "a row at first, and is a number here"),
        (lambda n: [[n]] if n else [0], "a grid at first, and is a row here"),
        (lambda n: [[0]] * (3 - n), r"starts empty as \[\[\]\]"),
    ],
)
def test_anything_else_is_refused_with_its_line_and_cause(fact, cause):
    with pytest.raises(InputError, match=rf"test_fact_values.py:\d+: facts\(\) .*{cause}"):
        game_with(fact).positions("X")


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="only whole numbers"):
        fact_value(endless)


def test_a_boards_own_fact_may_be_a_row():
    board = load_game("mnk:columns=2,rows=2,connect=2")
    game = with_facts(board, free=lambda position, move: [m.cell for m in position.moves()])
    position = game.start("O")
    assert game.kind_of_fact("free") is Row
    assert position.fact("free", position.parse("O1")) == (1, 2, 3, 4)
    with pytest.raises(InputError, match="a number at first, and is a row here"):
        with_facts(board, odd=lambda position, move: [1] if position.plies else 1)
