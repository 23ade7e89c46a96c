import io
import os
import sys
from pathlib import Path

import pytest

import bpevo
from bpevo.reports.play import diagrams
from games import load_game
from players import Context, Player, Step, Term, Thread, load_player, move_rule
from players.conditions import parse_condition
from players.player import Tie
from tests.cases.piles import Pile


def test_rules_are_recognised_from_behaviour():
    rules = bpevo.explain("classic").rules
    purposes = [
        "complete a line",
        "block a line",
        *["open"] * 2,
        "fill in",
        *["prevent a fork"] * 2,
    ]
    assert [rule.purpose for rule in rules] == purposes
    assert sum(rule.decides for rule in rules) == pytest.approx(1, abs=0.01)
    assert all(rule.optimal_play_rate_without < 1 for rule in rules)


def test_blocking_rules_and_python_players_are_explained(cases):
    rules = {rule.name: rule for rule in bpevo.explain(cases / "players" / "stalls.yaml").rules}
    assert rules["keep off the far end until X is in the centre"].purpose == "rule out a move"
    (rule,) = bpevo.explain("michie", game="mnk:columns=3,rows=2").rules
    assert (rule.decides, rule.optimal_play_rate_without) == (pytest.approx(1), 0)


def test_a_line_shows_who_requested_blocked_and_won(command, cases):
    arguments = ("explain", cases / "players" / "conditions.yaml", "--line")
    line = command(*arguments, "X1,O3,X5", "--json").json["line"]
    assert line[1]["won_by"] == ["take it (3)"]
    assert line[1]["blocked_by"]["O2"] == ["keep off the near side (1, 9, 2)"]
    assert (line[3]["move"], line[3]["selectable"]) == (None, ["O9"])
    assert "never plays O2 here" in command(*arguments, "1 2").stdout
    assert "not a legal move" in command(*arguments, "X1,O1").stderr


def test_compare_shows_who_is_right_where_players_differ():
    difference = bpevo.compare("classic", "textbook").to_json()["differences"][0]
    assert (difference["board"], difference["right"]) == (["X..", ".OX", "..."], ["classic"])
    assert difference["probability"] == pytest.approx(16 / 63)


def test_playing_names_the_rule_behind_each_move(command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n1\n2\n4\n"))
    done = command("play", "classic")
    for part in (
        "top left",
        "O5, by: take the centre",
        "not a legal move",
        "O3, by: stop their line",
        "O wins.",
    ):
        assert part in done.stdout
    assert command("play", "classic", "--first", "O").returncode == 0


def test_names_stay_text_in_a_plain_terminal(installed, cases):
    text = (cases / "players" / "textbook.yaml").read_text()
    Path("odd.yaml").write_text(
        text.replace("take a corner", r'"[/bold] \e[2J :smile: ü角"'), "utf-8"
    )
    environment = {**os.environ, "PYTHONIOENCODING": "ascii", "NO_COLOR": "1"}
    done = installed("verify", "odd.yaml", env=environment, check=True)
    assert r"[/bold] \x1b[2J :smile: \xfc\u89d2" in done.stdout
    assert "\x1b" not in done.stdout


def by_facts(game):
    conditions = [], ["X_under >= 1", "row == 1"], ["O_lines_lacking_1 >= 1"]
    rules = [move_rule(map(parse_condition, c), priority) for priority, c in enumerate(conditions)]
    return Player(load_game(game), tuple(rules), "facts", ties=(Tie(True, "lines_through"),))


def test_rules_are_printed_strongest_first_and_then_the_ties():
    player = by_facts("connect-four:columns=3,rows=3,connect=3")
    explanation = bpevo.explain(player)
    _, cards = bpevo.report(player).read_text("utf-8").split("<h2>Rules</h2>")
    for shown in (str(player), str(explanation), cards):
        places = [shown.index(part) for part in ("rule 3.1", "rule 2.1", "rule 1.1", "Among moves")]
        assert places == sorted(places)
    data = explanation.to_json()
    assert [rule["name"] for rule in data["rules"]] == ["rule 1.1", "rule 2.1", "rule 3.1"]
    assert data["ties"].endswith("the cells on the most lines.")


def test_a_line_says_why_a_rule_was_silent_and_what_lost_on_ties():
    explanation = bpevo.explain(by_facts("connect-four:columns=3,rows=3,connect=3"), line="X8")
    turn = explanation.to_json()["line"][1]
    assert [(silence["rule"], silence["reason"]) for silence in turn["silent"]] == [
        (2, "no legal move meets O_lines_lacking_1 >= 1"),
        (1, "no legal move meets X_under >= 1 and row == 1 at once"),
    ]
    assert (turn["selectable"], turn["lost_on_ties"]) == (["O5"], ["O7", "O9"])
    assert {request["priority"] for request in turn["requests"]} == {0}
    assert "O7 at priority 0, by rule 1.1 (7): lost by the order of ties" in str(explanation)


def test_why_rules_that_list_cells_are_silent():
    def rule(cells, *steps, when=()):
        return Context(("a", "b"), (cells,), (Thread(steps),), when)

    own, theirs = (Term("O", 0),), (Term("X", 1),)
    rules = (
        rule((5, 5), Step(own)),
        rule((1, 1), Step(own)),
        rule((3, 9), Step(wait=theirs), Step(own)),
        rule((3, 9), Step(own), when=theirs),
        rule((7, 7), Step(own, priority=-1)),
    )
    turn = bpevo.explain(Player(load_game("tic-tac-toe"), rules), line="1 5 2").line[-1]
    assert [silence.reason for silence in turn.silent] == [
        "it has finished",
        "its cells are taken",
        "still waiting for X9",
        "no instance meets X(b)",
    ]


def test_a_large_player_is_measured_without_a_walk_on_the_runtime(monkeypatch):
    monkeypatch.setattr("verification.explain.profiles.decision_graph", None)
    monkeypatch.setattr("verification.play.oracles.solve", None)
    player = by_facts("connect-four:columns=4,rows=3,connect=3")
    anywhere, never, win = bpevo.explain(player).rules
    assert (never.decides, anywhere.decides + win.decides) == (0, pytest.approx(1))
    assert (win.purposes, anywhere.never_loses_without) == ({"complete a line": 1}, False)
    monkeypatch.setattr("verification.explain.explanation._SPEED_OF_THE_KERNEL", 0)
    monkeypatch.setattr("bpevo.reports.play.players._MEASURING_BUDGET", 1)
    page = bpevo.report(player).read_text("utf-8")
    assert "The rules were not measured" in page
    assert '"player">random</td>' in page
    assert "Rows count from 1 at the bottom" in page
    assert "Cells count from 1 at the top left" in page


def test_printing_a_line_measures_no_rule(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("verification.explain.explanation._measured", None)
        player = by_facts("connect-four:columns=3,rows=3,connect=3")
        explanation = bpevo.explain(player, line="X8")
        assert "Cells count from 1 at the top left" in str(explanation)
    assert explanation.rules == bpevo.explain(player).rules


class Countdown(Pile):
    def start(self, first):
        return first, 5

    def facts(self, state):
        """The <b>stones</b> left."""
        return {"left": state[1], "many": state[1] > 3}


def test_a_rule_of_a_game_in_python_shows_what_it_reads_before_and_after_the_move():
    conditions = map(parse_condition, ["after(left % 3) == 0", "many"])
    player = Player(load_game(Countdown()), (move_rule(conditions, 2), move_rule([], 1)), first="O")
    for shown in (bpevo.explain(player), bpevo.explain(player, line="O:take 2")):
        words = " ".join(str(shown).split())
        assert "The game says of its facts: The <b>stones</b> left." in words
        assert "with take 2 before after" in words
        assert "left 5 3 many true false left % 3 2 0" in words
    page = bpevo.report(player).read_text("utf-8")
    assert "<td><code>left % 3</code></td><td>2</td><td>0</td>" in page
    assert "The &lt;b&gt;stones&lt;/b&gt; left." in page


def test_a_rule_for_single_cells_is_drawn_with_all_of_them():
    corners = diagrams.of_rules(load_player("textbook"))[3]
    assert sorted(corners.highlighted) == [1, 3, 7, 9]
