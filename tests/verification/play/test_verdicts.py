"""Each verdict, on cases that tell it from its neighbours."""

import dataclasses
from pathlib import Path

import pytest

import bpevo
from bp import Event, Program, sync
from bpevo.subjects.game_task import GameConfig
from games import load_game
from players import Player, load_player, write_player
from verification import BothSeats, Verification, check
from verification.checker.space.state_space import StateSpace

SQUARE = "mnk:columns=2,rows=2,connect=2"  # The opener wins, whatever it does.
ROW = "mnk:columns=3,rows=1,connect=2"  # The opener wins in the middle, and can never lose.
BLIND = "mnk:columns=3,rows=2,connect=3"  # Rules that were drawn at random miss a block.
TARGETS = {
    "optimal": "optimal",
    "never_loses": "never-loses",
    "secures": "secure",
    "always_wins": "always-wins",
}
PLANT = """
from bp import Event, Program, sync
from bpevo import Plant

CHOICES = [Event(name) for name in ("work", "rest", "wander", "crash")]

def robot():
    while (name := (yield sync(request=CHOICES)).name) != "wander":
        assert name != "crash"
        yield sync(request=Event("home"))
    while True:
        yield sync(request=Event("circle"))

program = Program()
program.add(robot)
plant = Plant(program, CHOICES, marked=Event("home"))
"""


@pytest.mark.parametrize(
    ("name", "game", "first", "proven"),
    [
        ("random", SQUARE, "O", "optimal never_loses secures always_wins"),
        ("random", SQUARE, "X", "optimal secures"),
        ("random", ROW, "O", "never_loses"),
        ("silent", SQUARE, "O", ""),
        ("classic", "tic-tac-toe", "O", "never_loses secures"),
    ],
)
def test_a_players_verdicts_decide_each_target_and_requirement(command, name, game, first, proven):
    player = Player(load_game(game), ()) if name == "silent" else load_player(name, game)
    write_player(player, Path("player.yaml"))
    found = bpevo.verify(player, first=first)
    for verdict, target in TARGETS.items():
        expected = verdict in proven.split()
        task = GameConfig(game=game, first=first, stop={"target": target}).task()
        options = "--json", "--first", first, "--require", verdict.replace("_", "-")
        assert getattr(found, verdict) is expected, verdict
        assert task.proves_target(found) is expected, verdict
        assert command("verify", "player.yaml", *options).returncode == (not expected), verdict


def test_finding_no_fault_proves_nothing_unless_every_tie_was_seen(monkeypatch):
    monkeypatch.setattr(Player, "basis", "sampled")
    found = bpevo.verify("random", game=SQUARE, first="O")
    assert found.wins == found.paths
    assert [getattr(found, verdict) for verdict in TARGETS] == [None] * 4


@pytest.mark.parametrize("verdict", TARGETS)
def test_both_seats_need_a_proof_each(verdict):
    def together(*answers):
        seat = Verification("player", "game", "X", "kernel", "exhaustive")
        seats = [dataclasses.replace(seat, **{verdict: answer}) for answer in answers]
        return getattr(BothSeats(zip("XO", seats, strict=True)), verdict)

    assert together(True, True) is True
    assert together(True, None) is together(None, True) is None
    assert together(True, False) is together(False, True) is together(None, False) is False


def test_a_score_is_optimal_only_in_every_seat():
    problems = [
        GameConfig(game="tic-tac-toe", first=first).task().problem() for first in ("X", "O", "both")
    ]
    scores = [problem.exact_scores([load_player("classic")])[0] for problem in problems]
    assert [score.optimal for score in scores] == [True, False, False]


@pytest.mark.parametrize(
    ("blocked", "limit", "answers", "statuses"),
    [
        ("crash wander", 99, (True, True, True), [0, 0, 0, 0]),
        ("crash wander rest", 99, (True, True, False), [0, 0, 0, 1]),
        ("crash", 99, (True, False, False), [1, 0, 1, 1]),
        ("wander", 99, (False, True, False), [1, 1, 1, 1]),
        ("crash wander", 1, (None, None, None), [3, 3, 3, 3]),
    ],
)
def test_a_controllers_verdicts_decide_each_requirement(command, blocked, limit, answers, statuses):
    Path("robot.py").write_text(PLANT)
    Path("rules.yaml").write_text(f"rules: [{{block: {blocked.split()}}}]\n")
    found = bpevo.verify("rules.yaml", plant="robot.py", max_states=limit)
    assert (found.safe, found.nonblocking, found.maximal) == answers
    assert (bool(found), found.optimal) == (all(answers[:2]), all(answers))
    arguments = "verify", "rules.yaml", "--json", "--plant", "robot.py", "--max-states", limit
    requirements = [(), *[("--require", name) for name in ("safe", "nonblocking", "maximal")]]
    assert [command(*arguments, *more).returncode for more in requirements] == statuses


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"game": BLIND}, False),
        ({"game": [SQUARE, BLIND]}, False),
        ({"stop.size": 1}, False),
        ({"stop.win_probability": 0.5, "grammar.rules": "cells"}, False),
    ],
)
def test_success_needs_every_proof_and_the_whole_target(changes, expected, monkeypatch):
    monkeypatch.setattr("bpevo.api.evolving.report", lambda run: None)
    fixed = {"game": SQUARE, "population": 2, "simplify": False}
    assert bpevo.evolve(generations=0, overrides=fixed | changes).success is expected


def counting():
    for number in range(5):
        yield sync(request=Event("count", number))


@pytest.mark.parametrize("claim", ["sometimes", "always_possible"])
def test_a_search_that_is_cut_short_does_not_deny_a_goal(claim):
    program = Program()
    program.add(counting)
    getattr(program, claim)("the last", Event("count", 4))
    assert check(program, max_states=3).verdict == "incomplete"


def test_a_violation_that_the_plain_runtime_does_not_repeat_is_not_reported(monkeypatch):
    program = Program()
    program.add(counting)
    monkeypatch.setattr(StateSpace, "successors", lambda *_: [])
    result = check(program)
    assert (result.verdict, result.violation) == ("incomplete", None)
    assert "a plain run does not repeat: every request is blocked" in result.reason
