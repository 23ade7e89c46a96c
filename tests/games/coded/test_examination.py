"""A user's game is asked, not believed, and nothing is remembered about it between calls."""

import importlib
import itertools
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import bpevo
from bpevo import InputError, with_facts
from games import load_game, solve
from games.board.compiled.search import SearchOracle
from games.coded.answers import CheckedRules
from games.coded.inspection import contents
from players import load_player

OTHER = {"X": "O", "O": "X"}
BOARD = "mnk:columns=3,rows=2,connect=3"
SETTINGS = {"extra": 0}


class Pile:
    """Take one or two stones. The last one wins, so the opener loses at multiples of three."""

    stones = 6

    def start(self, first):
        return first, self.stones + SETTINGS["extra"]

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return [f"take {n}" for n in (1, 2) if n <= state[1]]

    def play(self, state, move):
        return OTHER[state[0]], state[1] - int(move[-1])

    def winner(self, state):
        return OTHER[state[0]]

    def facts(self, state):
        return {"spare": state[1] % 3}


def pile_that_calls(method, function):
    def asked(self, *arguments):
        function()
        return getattr(Pile, method)(self, *arguments)

    return type("Drawing", (Pile,), {method: asked})()


@pytest.mark.parametrize("method", ["start", "turn", "moves", "play", "winner", "facts"])
def test_chance_is_refused_in_each_method_though_it_changes_no_answer(method):
    with pytest.raises(InputError, match=rf"{method}\(\) draws a random number at .*nation.py:\d+"):
        solve(pile_that_calls(method, lambda: random.randrange(1000)))


OWN, NUMPYS = random.Random(1), np.random.default_rng(1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: OWN.random(),
        lambda: random.Random().random(),
        lambda: os.urandom(1),
        lambda: NUMPYS.integers(1000),
        lambda: np.random.rand(),
        lambda: np.random.default_rng().random(),
        lambda: time.time_ns(),
    ],
)
def test_each_source_of_chance_is_seen_in_a_game_and_in_a_fact(draw):
    with pytest.raises(InputError, match=r"winner\(\) (draws a random number|reads the clock)"):
        solve(pile_that_calls("winner", draw))
    with pytest.raises(InputError, match=r"the fact rare (draws a random number|reads the clock)"):
        with_facts(BOARD, rare=lambda position, move: draw() is None)


@pytest.mark.parametrize(
    "harmless",
    [
        lambda: random.Random(7).random(),
        lambda: np.random.default_rng(7).random(),
        lambda calls=[]: calls.append(1),
    ],
)
def test_a_seeded_generator_or_a_count_of_calls_is_allowed(harmless):
    assert solve(pile_that_calls("winner", harmless)).value() == "O"


@pytest.mark.parametrize("folder", ["site-packages", "dist-packages"])
def test_an_installed_game_may_not_read_the_clock_but_a_library_may(folder):
    Path(folder).mkdir()
    Path(folder, "stamps.py").write_text("import time\ndef stamp(*given): return time.time() > 0")
    sys.path.insert(0, str(Path(folder).resolve()))
    stamp = importlib.import_module("stamps").stamp
    assert solve(pile_that_calls("winner", stamp)).value() == "O"
    with pytest.raises(InputError, match="the fact stamp reads the clock"):
        with_facts(BOARD, stamp)


class NotesTheMover(Pile):
    def start(self, first):
        return first, 4

    def play(self, state, move):
        self.last = move
        return super().play(state, move)

    def winner(self, state):
        return "X" if self.last == "take 2" else "O"


class NotesTheOpener(Pile):
    def start(self, first):
        self.first = first
        return super().start(first)

    def winner(self, state):
        return self.first


class CheatsNowAndThen(Pile):
    def __init__(self):
        self.turns = itertools.cycle(["O"] * 200 + ["X"])

    def winner(self, state):
        return next(self.turns)


@pytest.mark.parametrize("game", [NotesTheMover, NotesTheOpener, CheatsNowAndThen])
def test_a_game_that_keeps_state_on_itself_is_refused(game):
    with pytest.raises(InputError, match=r"winner\(\) gave '.' and later '.'"):
        solve(game())


@dataclass(frozen=True)
class Hiding:
    side: str
    stones: int
    opening: str = field(default="", compare=False, repr=False)

    def __getitem__(self, index):
        return (self.side, self.stones)[index]


class KeepsTheOpening(Pile):
    def start(self, first):
        return Hiding(first, 8)

    def play(self, state, move):
        return Hiding(*super().play(state, move), state.opening or move)


class UsesTheOpening(KeepsTheOpening):
    def winner(self, state):
        return "X" if state.opening == "take 2" else "O"


class OneOrTrue(Pile):
    def play(self, state, move):
        return (*super().play(state, move), True if move == "take 2" else 1)

    def facts(self, state):
        return {"doubled": state[-1] is True}


@pytest.mark.parametrize(("game", "method"), [(UsesTheOpening, "winner"), (OneOrTrue, "facts")])
def test_equal_states_must_act_alike(game, method):
    with pytest.raises(InputError, match=rf"{method}\(\) gave .* which compares equal"):
        solve(game)


@dataclass(frozen=True, slots=True)
class Slotted:
    mark: object = field(compare=False)


class Pair(NamedTuple):
    mark: object


class Text(str):
    def __new__(cls, mark):
        text = super().__new__(cls)
        text.mark = mark
        return text


@pytest.mark.parametrize(
    "around",
    [
        Slotted,
        Pair,
        Text,
        lambda mark: frozenset([Pair(mark)]),
        lambda mark: Slotted([{"key": mark}]),
        lambda mark: Slotted(np.array([mark])),
    ],
)
def test_a_difference_is_found_wherever_a_state_holds_it(around):
    one, again, true = (contents(around(mark), None) for mark in (1, 1, True))
    assert one == again != true


def test_a_field_that_changes_nothing_makes_no_more_positions():
    assert solve(KeepsTheOpening).positions == 16


@pytest.mark.parametrize("held", [lambda game: game, type, load_game])
def test_a_change_to_a_class_or_a_global_is_seen(held, monkeypatch):
    game = held(Pile())
    assert bpevo.verify("minimax", game=game).always_wins
    monkeypatch.setattr(Pile, "stones", 7)
    assert not bpevo.verify("minimax", game=game).always_wins
    monkeypatch.setitem(SETTINGS, "extra", 2)
    assert bpevo.verify("minimax", game=game).always_wins


def test_a_player_or_an_agent_does_not_answer_for_an_earlier_game(monkeypatch):
    game = Pile()
    rule = "{slots: m, instances: every move, when: 'after(spare) == 0', threads: %s}"
    thread = "{steps: {request: O(m)}}"
    Path("player.yaml").write_text(
        f"format: 2\ngame: {load_game(game).description()}\ncontexts: [{rule % thread}]"
    )
    rules, minimax = load_player("player.yaml", game), load_player("minimax", game)
    agent = bpevo.agent(rules)
    assert agent.choices(["X:take 1"]) == ["O:take 2"]
    assert bpevo.verify(rules).always_wins and bpevo.verify(minimax, game=game).always_wins
    monkeypatch.setattr(Pile, "stones", 7)
    assert not bpevo.verify(rules).always_wins
    for call in (lambda: bpevo.verify(minimax), lambda: agent.choices(["X:take 1"])):
        with pytest.raises(InputError, match="has changed"):
            call()


def test_a_file_is_run_again_and_keeps_its_arena_while_nothing_changes(root):
    source = (root / "examples" / "nim.py").read_text().replace("(1, 3, 5, 7)", "(1, PILE)")
    Path("game.py").write_text(
        f"{source}\nimport pathlib\nPILE = len(pathlib.Path('n').read_text())"
    )
    Path("n").write_text("|")
    solution = solve("game.py")
    assert solution.value() == "O" and load_game("game.py") is solution.game
    Path("n").write_text("||")
    assert solve("game.py").value() == "X"


def test_a_boards_facts_are_asked_again(monkeypatch):
    board = with_facts(BOARD, extra=lambda position, move: SETTINGS["extra"])
    assert load_game(board) is board
    monkeypatch.setitem(SETTINGS, "extra", 5)
    start = load_game(board).start("O")
    assert start.fact("extra", start.moves()[0]) == 5


@pytest.fixture
def threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        yield pool
    sys.setswitchinterval(interval)


def test_threads_may_share_a_game(threads):
    game = load_game(type("Large", (Pile,), {"stones": 300}))

    def walk(seed):
        dice, position, stones = random.Random(seed), game.start("X"), 300
        while moves := position.moves():
            move = dice.choice(moves)
            position, stones = position.after(move), stones - int(move.name[-1])
            assert position.state[1] == stones
        return solve(game).positions

    assert set(threads.map(walk, range(4))) == {600}
    assert len(game.known) == 600


def test_threads_may_share_an_oracle(threads):
    solution = solve("mnk:columns=4,rows=3")
    oracle = SearchOracle(solution.game)
    positions = [solution.position(index) for index in range(400)]
    assert list(threads.map(oracle.value, positions)) == list(map(solution.value, positions))


def test_a_state_that_can_change_is_watched_after_plain_ones_and_at_each_question():
    @dataclass(unsafe_hash=True)
    class Counted:
        stones: int

    class Emptying(Pile):
        def turn(self, state):
            return "X"

        def moves(self, state):
            state.stones = 0
            return []

    code = CheckedRules(Emptying())
    state = Counted(6)
    assert code.turn(("X", 6)) == code.turn(state) == "X"
    with pytest.raises(InputError, match="changed the state that it was given"):
        code.moves(state)
