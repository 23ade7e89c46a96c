import io
import json
import os
import sys
from pathlib import Path

import pytest

import bpevo
from bpevo.cli import main
from bpevo.experiments.batch.plans import make_plan
from bpevo.experiments.config_files import find_config
from games import load_game
from players import read_player

GAME = "mnk:columns=3,rows=2"
QUITTERS = """
import sys
def at_once(): sys.exit(0)
def later():
    sys.exit(0)
    yield
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("verify quit.py:at_once --require optimal", "quit.py:3: SystemExit"),
        ("check quit.py:at_once", "quit.py:3: SystemExit"),
        ("compare quit.py:later random --game connect-four", "sys.exit()"),
        ("verify seat.py", "seat.py: in GAME or FIRST: unknown opener"),
        (f"verify {'a' * 300}.py", "no such file"),
        ("init --set seeds=abc", "expected seeds"),
        ("evolve quickstart --set variants.lucky.seed=3", "for the whole batch"),
        ("train td-mix --out .", "choose an empty or new folder"),
    ],
    ids=range(8),
)
def test_one_message_and_status_2(command, arguments, message):
    Path("quit.py").write_text(QUITTERS)
    Path("seat.py").write_text("player, FIRST = [], 3")
    done = command(*arguments.split())
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```yaml\nseed: 1\n```", "in '```yaml'"),
        ("seed: 1\nname:\xa0x", r"in 'name:\xa0x'"),
    ],
)
def test_an_error_shows_what_was_pasted(command, text, message):
    Path("c.yaml").write_text(text, encoding="utf-8")
    assert message in command("evolve", "c.yaml").stderr


def test_a_report_replaces_only_a_report_unless_told():
    Path("report.html").write_text("mine")
    with pytest.raises(bpevo.InputError, match="--out"):
        bpevo.report("random", game=GAME)
    assert Path("report.html").read_text() == "mine"
    bpevo.report("random", game=GAME, out="report.html")
    bpevo.report("random", game=GAME)


def status_with(monkeypatch, stream, *arguments):
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(sys, "argv", ["bpevo", *arguments])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code or 0


def test_a_closed_pipe_is_not_a_violation(monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as stream:
        assert status_with(monkeypatch, stream, "verify", "classic", "--require", "optimal") == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_output_to_a_full_disk_is_an_error(monkeypatch):
    with open("/dev/full", "w") as stream:
        assert status_with(monkeypatch, stream, "list") == 2


def test_play_survives_undecodable_keys_and_closed_streams(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\xff\n"), encoding="ascii"))
    screen = io.StringIO()
    assert status_with(monkeypatch, screen, "play", "classic") == 0
    assert "is not a legal move" in screen.getvalue()
    monkeypatch.setattr(sys, "stdin", None)
    assert status_with(monkeypatch, None, "play", "classic") == 0
    sys.stdin.close()
    sys.stdout.close()


def test_exported_source_is_utf_8_on_any_terminal(monkeypatch, cases):
    text = (cases / "players" / "textbook.yaml").read_text()
    Path("p.yaml").write_text(text.replace("name: ", "name: é"), encoding="utf-8")
    stream = io.TextIOWrapper(io.BytesIO(), encoding="latin-1")
    assert status_with(monkeypatch, stream, "export", "p.yaml") == 0
    assert stream.buffer.getvalue().decode() == bpevo.export("p.yaml")


def test_one_value_may_stand_for_a_list_in_python():
    config = {"game": GAME, "population": 10}
    batch = bpevo.evolve(config, seeds=3, overrides="generations=0", sweep={"first": "both"})
    assert [(row["variant"], row["seed"]) for row in batch.runs] == [("first=both", 3)]
    assert bpevo.explain("random", game=GAME, line=[1, 5]).line


@pytest.mark.parametrize(
    "name", ["fork \N{FORK AND KNIFE}", "\\ud83c\\udf74", "\\\N{FORK AND KNIFE}"]
)
def test_json_may_spell_any_letter_with_escapes(name):
    game = {"name": name, "cells": 2, "lines": [[1, 2]]}
    files = {"game": game, "player": {"name": name, "game": game, "contexts": []}}
    for kind, data in (files | {"config": {"name": name}}).items():
        Path(f"{kind}.json").write_text(json.dumps(data))
    assert load_game("game.json").name == read_player("player.json").name == name
    assert make_plan(find_config("config.json")).base.name == name


def test_a_fault_in_a_json_config_is_named_as_json():
    Path("run.json").write_text('// Mine\n{\n"seed": 1\n}')
    with pytest.raises(bpevo.InputError, match=r"^run\.json:1: is not valid JSON: .*// Mine"):
        find_config("run.json")


def test_seeds_may_have_a_decimal_point_like_other_whole_numbers():
    assert make_plan(find_config({"seeds": [1.0, "2.00", "4..5"]})).seeds == (1, 2, 4, 5)
    with pytest.raises(bpevo.InputError, match=r"expected seeds .* not '1\.5'"):
        make_plan(find_config({"seeds": [1.5]}))


def test_a_game_with_an_empty_name_gets_the_default():
    assert load_game({"name": " ", "cells": 2, "lines": [[1, 2]]}).name == "custom"


def test_an_empty_python_file_offers_no_names():
    Path("empty.py").touch()
    with pytest.raises(bpevo.InputError, match=r"unknown name 'game'; there are none$"):
        load_game("empty.py")
