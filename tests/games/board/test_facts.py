import random

import numpy as np
import pytest

from games import Move, Position, load_game
from games.board.compiled.bitboards import board_of, fill_facts, site_table
from games.board.facts import cell_mask


def drawn(game, *rows):
    marks = "".join(rows)
    masks = [cell_mask(n for n, mark in enumerate(marks, 1) if mark == side) for side in "XO"]
    return Position(load_game(game), "O", *masks)


def other_than_zero(position, move):
    facts = {name: position.fact(name, move) for name in position.game.fact_names}
    return {name: value for name, value in facts.items() if value}


def test_the_facts_of_a_corner():
    position = drawn("tic-tac-toe", "XX.", ".O.", "...")
    assert other_than_zero(position, Move("O", 3)) == {
        "row": 3,
        "odd_row": True,
        "column": 3,
        "lines_through": 3,
        "X_beside": 1,
        "X_around": 1,
        "O_around": 1,
        "X_threats": 1,
        "marks": 3,
        "X_lines_lacking_1": 1,
        "X_lines_lacking_3": 1,
        "O_lines_lacking_2": 1,
        "O_lines_lacking_3": 1,
    }


def test_the_facts_of_a_drop():
    game = "connect-four:columns=3,rows=4,connect=3"
    position = drawn(game, "...", "O..", "X.O", "XXO")
    assert other_than_zero(position, Move("O", 8)) == {
        "row": 2,
        "column": 2,
        "side_distance": 1,
        "room_above": 2,
        "lines_through": 5,
        "X_under": 1,
        "X_beside": 1,
        "O_beside": 1,
        "X_around": 3,
        "O_around": 3,
        "O_threats": 2,  # Cells 6 and 8.
        "marks": 6,
        "X_lines_lacking_2": 2,  # 5-8-11 and 6-8-10.
        "X_lines_lacking_3": 1,  # 2-5-8.
        "O_lines_lacking_1": 1,  # 4-8-12.
        "O_lines_lacking_3": 1,
        "X_lines_lacking_2_above": 2,  # 5-8-11 and 3-5-7.
        "X_lines_lacking_3_above": 1,
        "O_lines_lacking_2_above": 2,  # 4-5-6 and 1-5-9.
        "O_lines_lacking_3_above": 1,
        "X_lines_lacking_3_two_above": 2,  # 1-2-3 and 2-5-8.
        "O_lines_lacking_3_two_above": 2,
    }


def test_a_threat_must_be_playable_and_a_pop_can_complete_a_line():
    game = "connect-four-pop:columns=3,rows=2,connect=3"
    assert drawn(game, "XX.", "OO.").fact("X_threats", Move("O", 6)) == 0
    position, pop = drawn(game, "X..", "OXX"), Move("O", 4, pop=True)
    assert position.fact("pop", pop) and position.fact("X_lines", pop) == 0
    assert position.after(pop).fact("X_lines", pop) == 1


def test_without_gravity_every_edge_is_a_side():
    position = load_game("mnk:columns=5,rows=3").start("O")
    distances = [position.fact("side_distance", move) for move in position.moves()]
    assert distances == [0] * 6 + [1] * 3 + [0] * 6


@pytest.mark.parametrize(
    "name",
    [
        "cumulative-tic-tac-toe",
        "mnk:columns=9,rows=7,connect=4",
        "connect-four",
        "connect-four-pop:columns=3,rows=4,connect=3",
        "pentagon",
        {"cells": 6, "lines": [[1, 2], [3], [4, 5, 6]], "gravity": [[2, 1, 5, 6], [4, 3]]},
    ],
    ids=str,
)
def test_the_compiled_facts_are_the_defined_ones(name, root):
    game = load_game(root / "examples" / "pentagon.yaml" if name == "pentagon" else name)
    dice, facts = random.Random(1), np.zeros(len(game.fact_names), np.int64)
    position = game.start("O")
    for _ in range(200):
        position = position if position.moves() else game.start(dice.choice("XO"))
        move = dice.choice(position.moves())
        for seen in (position, position := position.after(move)):
            fill_facts(
                board_of(game), site_table(game), seen.noughts, seen.crosses, move.number, facts
            )
            assert facts.tolist() == [seen.fact(fact, move) for fact in game.fact_names]
