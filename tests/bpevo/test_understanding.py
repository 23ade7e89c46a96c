import io
import os
import sys
from pathlib import Path

import pytest

import bpevo


def test_rules_are_recognised_from_behaviour():
    rules = bpevo.explain("classic").rules
    purposes = [
        "complete a line",
        "block a line",
        "open",
        "open",
        "take an edge",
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
