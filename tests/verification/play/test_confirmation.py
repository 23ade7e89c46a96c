"""Two engines have to agree on a champion, on every path or else on sampled games."""

import dataclasses
import re

import pytest

from games import load_game
from players import Player, block_rule, load_player, move_rule, parse_condition
from verification.kernel import layers
from verification.play import decisions, move_graphs
from verification.play.confirmation import confirm
from verification.play.engines import verify_seat

BOARD = "mnk:columns=3,rows=2,connect=3"


@pytest.fixture(params=["kernel", "rules"])
def quick(request):
    return request.param


@pytest.fixture
def player(quick, cases):
    return load_player("random", BOARD if quick == "kernel" else f"{cases / 'piles.py'}:again")


def test_within_its_budget_the_runtime_walks_every_path_too(player, quick):
    verdict = confirm(player, "X", 10_000)
    assert (verdict.engine, verdict.engines) == (
        "runtime",
        {quick: "finished", "runtime": "finished"},
    )
    assert verdict.paths == verify_seat(player, "X").paths


def test_beyond_its_budget_the_runtime_replays_games_and_says_so(player, quick):
    verdict = confirm(player, "X", 1)
    assert (verdict.engine, verdict.basis) == (quick, "exhaustive")
    assert re.match(r"only replayed \d+ sampled games", verdict.engines["runtime"])
    assert confirm(player, "X", 0).engines["runtime"].startswith("not run")


@pytest.mark.parametrize(("budget", "message"), [(10_000, "on "), (1, "after X")])
def test_engines_that_differ_give_no_verdict(player, quick, monkeypatch, budget, message):
    if quick == "kernel":
        player = Player(player.game, (move_rule((), 0),))
        real, silent = layers.Bids, dataclasses.replace(player, contexts=())
        monkeypatch.setattr(layers, "Bids", lambda _: real(silent))
    else:
        monkeypatch.setattr(move_graphs.RuleMoves, "deciders", lambda *_: {})
    with pytest.raises(RuntimeError, match=f"the engines disagree {message}"):
        confirm(player, "X", budget)


def test_a_decision_list_decides_without_its_b_threads_as_with_them(cases, monkeypatch):
    game = load_game(f"{cases / 'piles.py'}:again")
    rules = (*load_player("random", game).contexts, move_rule((), 0), move_rule((), -1))
    rules += (block_rule([parse_condition("after(left) == 4")]),)
    graphs = []
    for budget in (0, 10_000):
        monkeypatch.setattr(decisions, "_recent", {})
        confirm(Player(game, rules), "X", budget)
        assert len(decisions._recent) == (1 if budget else 0)
        graphs.append(decisions.decision_graph(Player(game, rules), "X"))
    assert graphs[0] == graphs[1]
    assert any(node.blockers for node in graphs[0])
