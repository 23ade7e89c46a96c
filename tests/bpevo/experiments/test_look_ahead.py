"""Runs that a look-ahead judges. They wait for no oracle, and claim nothing that needs one."""

import threading

import pytest

import bpevo
from games import load_game
from players import Player, move_rule

SMALL = {
    "game": "connect-four:columns=4,rows=3",
    "grammar": {"rules": "facts"},
    "fitness": {"horizon": 2},
    "stop": {"target": "never-loses"},
}


@pytest.fixture(autouse=True)
def _own_oracles(monkeypatch):
    """The latest oracle is kept, and one that these tests have hobbled must not reach others."""
    monkeypatch.setattr("verification.play.oracles._oracles", threading.local())


def test_a_champion_is_proven_and_reopened_without_an_oracle(monkeypatch):
    monkeypatch.setattr("bpevo.experiments.conclusion.RUNTIME_STATES", 100)
    monkeypatch.setattr("verification.play.confirmation._MOST_REPLAYS", 5)
    monkeypatch.setattr("verification.play.oracles.SearchOracle", None)
    run = bpevo.evolve(SMALL, out="run")
    assert run.success and run.verification.never_loses
    assert (run.verification.optimal, run.verification.optimal_play_rate) == (None, None)
    assert (run.stored()["horizon"], run.stored()["proven_on"]) == (2, [SMALL["game"]])
    assert "No oracle judged the search" in " ".join(str(run).split())
    assert bpevo.load_run("run").verification == run.verification


def test_a_champion_that_loses_is_not_counted_to_the_end(monkeypatch, no_report):
    monkeypatch.setattr("bpevo.subjects.game_task._STATES_TO_REFUTE", (10, 4000))
    anything = Player(load_game(SMALL["game"]), (move_rule([], 1),))
    changes = {"population": 1, "start_from": anything, "simplify": False}
    run = bpevo.evolve(SMALL, generations=0, overrides=changes)
    assert "4,000 states, but it fails after" in run.verification.reason
    assert (run.success, run.is_incomplete, run.stored()["proven_on"]) == (False, True, [])


def test_a_target_that_is_out_of_reach_is_refused(monkeypatch):
    with pytest.raises(bpevo.InputError, match="X can force a draw"):
        bpevo.evolve(SMALL, overrides={"stop.target": "always-wins"})
    monkeypatch.setattr("verification.play.oracles.FIRST_STEPS", 0)
    with pytest.raises(bpevo.InputError, match=r"too large .* stop\.target=never-loses"):
        bpevo.evolve({"game": "connect-four:columns=8,rows=6", "grammar": {"rules": "facts"}})
