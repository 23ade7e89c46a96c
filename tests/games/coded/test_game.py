"""Games in Python and from OpenSpiel: their figures, and what is said about a mistake in one."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyspiel
import pytest

from bpevo import InputError
from games import load_game, solve

PILES = Path(__file__).parents[2] / "cases" / "piles.py"


def test_a_pile_is_solved_for_either_opener():
    solution = solve(str(PILES))
    # The games are the ways to write 7 as a sum of ones and twos.
    assert solution.census()[1:] == (14, 14, 1, 21, 11, 10, 0, "X")
    start = solution.game.start("O")
    assert (solution.value(start), *map(str, solution.optimal_moves(start))) == ("O", "O:take 1")


@pytest.mark.parametrize(
    ("name", "states", "value"),
    [
        ("nim", 752, "O"),
        ("hex(board_size=3)", 5514, "X"),
        ("dots_and_boxes(num_rows=2, num_cols=2)", 5547, "X"),
    ],
)
def test_openspiels_games_have_the_known_figures(name, states, value):
    solution = solve(f"openspiel:{name}")
    assert (solution.positions, solution.value()) == (states, value)


@pytest.mark.parametrize("first", "XO")
def test_a_tensor_is_always_seen_as_o_sees_it(first):
    name = "clobber(rows=2,columns=3)"
    position, state = (
        load_game(f"openspiel:{name}").start(first),
        pyspiel.load_game(name).new_initial_state(),
    )
    for _ in range(2):
        seen = state.observation_tensor(int(first == "X"))
        assert seen != state.observation_tensor(int(first == "O"))
        facts = position.facts()
        assert [value for value in facts.values() if isinstance(value, int)] == [*seen, False]
        assert facts["tensor_1"] == (tuple(seen[6:9]), tuple(seen[9:12]))
        position, state = position.after(position.move(0)), state.child(state.legal_actions()[0])


def test_a_flat_tensor_is_a_row_and_a_plane_that_hides_history_is_no_fact():
    position = load_game("openspiel:nim(pile_sizes=1;2)").start("O")
    row = position.facts()["tensor"]
    assert row == tuple(position.facts()[f"tensor_{index}"] for index in range(len(row)))
    assert any(row)
    while position.moves():
        position = position.after(position.move(0))
    assert position.facts()["tensor"] == (0,) * len(row)
    boxes = load_game("openspiel:dots_and_boxes(num_rows=1,num_cols=2)")
    assert [name for name in boxes.fact_names if name.count("_") == 1] == ["tensor_0"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("backgammon", "backgammon has chance"),
        ("phantom_ttt", "phantom_ttt has hidden information"),
        ("matrix_rps", "has simultaneous moves"),
        ("nimm", "did you mean 'nim'"),
        ("hex(size=3)", "Unknown parameter 'size'"),
    ],
)
def test_openspiels_other_games_are_refused_by_name(name, message, capfd):
    with pytest.raises(InputError, match=message):
        load_game(f"openspiel:{name}")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("method", "message", "way"),
    [
        ("play(self, s, m): return [*Pile.play(self, s, m)]", "unhashable", "X:take 1"),
        ("play(self, s, m): return object()", "two unequal states", "X:take 1"),
        (
            "play(self, s, m): return Pile.play(self, s, m)[0 * (1 // (s[1] - 6)) :]",
            "ZeroDiv",
            "X:take 1, O:take 1",
        ),
        ("turn(self, s): return s[0] if s[1] > 5 else 1", 'not "X" or "O"', "X:take 1, O:take 1"),
        ("winner(self, s): return 'draw'", "None for a draw", "X:take 1, .*X:take 1"),
        ("play(self, s, m): Pile.play(self, s, m)", "is a `return` missing", "X:take 1"),
        ("play(self, s): return s", "takes 2 positional arguments", "X:take 1"),
        ("moves(self, s): Pile.moves(self, s)", "is a `return` missing", ""),
        ("moves(self, s): return 'take 1'", "not a list of moves", ""),
        ("moves(self, s): return 2", "not iterable", ""),
        ("moves(self, s): return [1, 2]", "a move is text", ""),
        ("start(self, first): return 'O', 7", "let X open, but it is O's turn", ""),
        ("facts(self, s): return {'half': s[1] / 2}", "a fact is a whole number", "none"),
        ("facts(self, s): return {f'n{s[1]}': 1}", "the same names", "X:take "),
    ],
)
def test_a_mistake_gets_its_file_and_line_and_the_moves(method, message, way):
    source = f"{PILES.read_text()}\nclass Faulty(Pile):\n    def {method}\ngame = Faulty()\n"
    Path("faulty.py").write_text(source)
    line = source.count("\n") - 1
    with pytest.raises(InputError, match=rf"faulty.py:{line}: .*{message}") as caught:
        load_game("faulty.py").description()
    assert not way or re.search(f"lead there: {way}", str(caught.value))


def test_a_game_without_an_end_is_refused(monkeypatch):
    monkeypatch.setattr("games.coded.game.MAX_STATES", 50)

    class Growing(type(load_game(str(PILES)).code.rules)):
        def play(self, state, move):
            return "XO"[state[0] == "X"], state[1] + 1

    with pytest.raises(InputError, match=r"test_game.py:\d+: play\(\) has led to 50 moves"):
        solve(Growing())


def test_a_changed_state_is_noticed():
    class Count:
        left = 2

        def __eq__(self, other):
            return self.left == other.left

        def __hash__(self):
            return 0

    class InPlace(type(load_game(str(PILES)).code.rules)):
        def start(self, first):
            return Count()

        def turn(self, state):
            return "X"

        def moves(self, state):
            return ["take 1"][: state.left]

        def play(self, state, move):
            state.left -= 1
            return state

    with pytest.raises(InputError, match=r"test_game.py:\d+: play\(\) changed the state"):
        solve(InPlace())


class Countdown:
    """X takes one stone at a time. The state is a tuple around a counter of any class."""

    def __init__(self, counter):
        self.counter = counter

    def start(self, first):
        return (self.counter(2),)

    def turn(self, state):
        return "X"

    def moves(self, state):
        return ["take 1"][: state[0].left]

    def play(self, state, move):
        return (self.counter(state[0].left - 1),)

    def winner(self, state):
        return "X"


@pytest.mark.parametrize("left", [1, []])
def test_a_change_deep_in_a_state_is_noticed(left):
    @dataclass(slots=True)
    class Counter:
        left: int

        def __hash__(self):
            return hash(type(self.left)() * 0)

    class InPlace(Countdown):
        def play(self, state, move):
            state[0].left = left
            return state

    with pytest.raises(InputError, match=r"test_game.py:\d+: play\(\) changed the state"):
        solve(InPlace(Counter))


def test_a_state_that_cannot_be_compared_gets_its_line():
    class Counter:
        def __init__(self, left):
            self.stones = np.ones(left)

        def __eq__(self, other):
            return self.stones == other.stones

        def __hash__(self):
            return len(self.stones)

    with pytest.raises(InputError, match=r"test_game.py:\d+: start\(\) gave the incomparable"):
        solve(Countdown(Counter))


def test_a_state_may_fill_a_cached_property():
    @dataclass(frozen=True)
    class State:
        stones: tuple

        @cached_property
        def counter(self):
            return type("Counter", (), {"left": len(self.stones)})

        def __getitem__(self, _):
            return self.counter

    class Cached(Countdown):
        def start(self, first):
            return State((1, 1))

        def play(self, state, move):
            return State(state.stones[1:])

    assert solve(Cached(None)).positions == 3


def test_the_fingerprint_follows_what_a_game_does_and_not_how_it_is_written():
    Path("same.py").write_text(f"# A comment.\n{PILES.read_text()}")
    Path("other.py").write_text(PILES.read_text().replace("% 3", "% 4"))
    prints = [
        load_game(file).description()["fingerprint"] for file in (PILES, "same.py", "other.py")
    ]
    assert prints[0] == prints[1] != prints[2]
