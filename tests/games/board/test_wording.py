import dataclasses

import pytest

from games import load_game


@pytest.mark.parametrize(
    ("game", "parts"),
    [
        ("tic-tac-toe", ["mark a free cell on a board of 3 by 3", "3 in a row", "wins"]),
        ("misere-tic-tac-toe", ["diagonally, loses"]),
        ("cumulative-tic-tac-toe", ["more complete lines of 3 wins"]),
        ("connect-four:columns=5,rows=4", ["drop a disc", "5 by 4", "4 in a row"]),
        ("connect-four-pop:double=popper-loses", ["or to pop", "both sides loses", "84 moves"]),
        ("connect-four-pop:move_limit=1", ["after 1 move or"]),
        ({"cells": 3, "lines": [[1, 2], [2, 3]], "gravity": [[1, 2]]}, ["a stack", "its 2 lines"]),
        ("openspiel:nim", ["that OpenSpiel allows"]),
    ],
)
def test_a_game_states_its_rules(game, parts):
    sentence = load_game(game).in_words()
    assert [part for part in parts if part not in sentence] == []


def test_a_game_in_python_is_described_by_its_author(root):
    nim = load_game(root / "examples" / "nim.py")
    assert nim.in_words().endswith("from one pile. Whoever takes the last stone wins.")

    @dataclasses.dataclass
    class Silent(type(nim.code.rules)):
        stones: int = 1

    class Spoken(Silent):
        """Take
        stones.

        More."""

    assert "its Python code allows" in load_game(Silent()).in_words()
    assert load_game(Spoken()).in_words() == "Take stones."
