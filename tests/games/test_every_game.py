"""What every arena must pass: its rule b-threads, its positions and its solved graph agree."""

import dataclasses
import random
from pathlib import Path

import pyspiel
import pytest

from games import Move, Position, load_game, rules, solve
from games.arena import RESULTS
from games.catalogue import referee_of

PENTAGON = Path(__file__).parents[2] / "examples" / "pentagon.yaml"
GAMES = [
    "tic-tac-toe",
    "misere-tic-tac-toe",
    "cumulative-tic-tac-toe",
    "mnk:columns=4,rows=3,connect=3",
    "mnk:columns=4,rows=1,connect=2",
    "connect-four:columns=4,rows=4",
    "connect-four-pop:columns=3,rows=3,connect=3",
    "connect-four-pop:columns=3,rows=3,connect=3,double=popper-loses,move_limit=11",
    "connect-four-pop:columns=3,rows=1,connect=3",
    str(PENTAGON),
    {
        "cells": 6,
        "lines": [[1, 2], [3, 4, 5], [2, 6]],
        "gravity": [[3, 1], [4, 2, 6]],
        "scoring": "most lines",
    },
]

PILES = Path(__file__).parents[1] / "cases" / "piles.py"
OTHER_ARENAS = [
    *(f"{PILES}:{name}" for name in ("game", "again", "lopsided")),
    *(str(PENTAGON.with_name(name)) for name in ("nim.py", "notakto.py")),
    "openspiel:dots_and_boxes(num_rows=1,num_cols=2)",
]


def free_play(game, first):
    program = rules(game, first)
    for side in "XO":
        referee_of(game).add_free_player(program, side)
    return program


@pytest.mark.parametrize("first", "XO")
@pytest.mark.parametrize("name", GAMES + OTHER_ARENAS, ids=lambda name: Path(str(name)).name[:50])
def test_rules_positions_and_graph_agree(name, first):
    game = load_game(name)
    solution, program = solve(game).opened_by(first), free_play(game, first)
    referee = referee_of(game)
    for seed in range(40):
        position, index = game.start(first), 0
        with program.start(seed=seed) as run:
            while successors := solution.successors(index):
                assert solution.position(index, first) == position
                assert [move.number for move in position.moves()] == list(successors)
                assert sorted(map(position.move_of, run.selectable())) == position.moves()
                assert solution.opener_moves[index] == (position.turn == first)
                move = position.move_of(run.step())
                assert position.parse(str(move)) == position.move(move.number) == move
                assert referee.is_move(move.event)
                position, index = position.after(move), successors[move.number]
            assert [RESULTS[event] for event in set(run.selectable())] == [position.result()]
            assert solution.value(position) == position.result()


@pytest.mark.parametrize("name", GAMES, ids=lambda name: Path(str(name)).name[:50])
def test_symmetries_keep_the_rules(name):
    game = load_game(name)
    assert game.symmetries[0] == game.cells
    for image in game.symmetries:
        mapped = {frozenset(image[cell - 1] for cell in line) for line in game.lines}
        assert mapped == set(map(frozenset, game.lines))
        assert {image[up - 1]: image[down - 1] for up, down in game.below.items()} == game.below


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("mnk:columns=4,rows=3,connect=3", "mnk(m=4,n=3,k=3)"),
        ("mnk:columns=5,rows=6,connect=4", "mnk(m=5,n=6,k=4)"),
        ("connect-four", "connect_four"),
        ("connect-four:columns=5,rows=4,connect=3", "connect_four(columns=5,rows=4,x_in_row=3)"),
    ],
)
def test_the_rules_match_openspiels(ours, theirs):
    game, choices = load_game(ours), random.Random(1)
    program, columns = free_play(game, "X"), len(game.layout[0])
    for _ in range(25):
        state = pyspiel.load_game(theirs).new_initial_state()
        with program.start() as run:
            while not state.is_terminal():
                actions = {
                    (e.data - 1) % columns if game.stacks else e.data - 1: e
                    for e in run.selectable()
                }
                assert sorted(actions) == state.legal_actions()
                action = choices.choice(state.legal_actions())
                state.apply_action(action)
                run.step(actions[action])
            assert RESULTS[run.step()] == ("draw", "X", "O")[int(state.returns()[0])]


def test_the_full_board_has_the_published_counts():
    layer, counts = {Position(load_game("connect-four"))}, []
    for _ in range(6):
        counts.append(len(layer))
        layer = {position.after(move) for position in layer for move in position.moves()}
    assert counts == [1, 7, 49, 238, 1120, 4263]


@pytest.mark.parametrize(("rule", "winner"), [("popper-wins", "X"), ("popper-loses", "O")])
def test_a_pop_that_connects_for_both_sides(rule, winner):
    game = load_game(f"connect-four-pop:columns=3,rows=3,connect=3,double={rule}")
    # From the top: X . . / O X X / X O O. Popping cell 7 completes both lower rows.
    position = Position(game, "X", 0b001110001, 0b110001000, 8)
    assert (position.result(), position.after(Move("X", 7, pop=True)).result()) == (None, winner)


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
