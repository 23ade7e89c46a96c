"""Runs and batches of a game in Python, of which their files hold only a fingerprint."""

import re
import shutil
from pathlib import Path

import pytest

import bpevo

GAME = "piles.py:again"
ENDLESS = {"stop.target": "none", "population": 8, "first": "both"}


@pytest.fixture(autouse=True)
def _game_file(cases):
    shutil.copy(cases / "piles.py", "piles.py")


def evolve(out, generations, **options):
    options = {"game": GAME, "overrides": ENDLESS, **options}
    return bpevo.evolve("own-game", out=out, generations=generations, **options)


def course(run):
    return run.champion.contexts, [{**row, "seconds": 0} for row in run.history]


@pytest.mark.parametrize("config", ["own-game", "quickstart"])
def test_from_a_game_to_a_proof_and_an_agent(command, config):
    result = command("evolve", config, "--game", "piles.py", "--out", "run", "--json").json
    assert result["verification"]["engines"] == {"rules": "finished", "runtime": "finished"}
    assert (result["optimal"], result["size"] <= 5) == (True, True)
    assert bpevo.agent("run", "piles.py").choices(["X:take 2"]) == ["O:take 2"]
    Path("run/report.html").unlink()
    assert "give it with --game" in command("report", "run").stderr
    assert command("report", "run", "--game", "piles.py").returncode == 0
    assert Path("run/report.html").exists()


@pytest.mark.usefixtures("no_report")
def test_a_resumed_run_is_the_same_run():
    evolve("halves", 3)
    assert course(evolve("halves", 6, resume=True)) == course(evolve("whole", 6))
    assert course(bpevo.load_run("halves", GAME)) == course(bpevo.load_run("whole", GAME))


@pytest.mark.usefixtures("no_report")
def test_a_changed_game_or_champion_is_refused():
    evolve("run", 1)
    with pytest.raises(bpevo.InputError, match=r"config.yaml:\d+: game: .*files hold no code"):
        bpevo.load_run("run")
    champion = Path("run/champion.yaml")
    champion.write_text(re.sub(r"request: .*?,", "block: O(move),", champion.read_text()))
    with pytest.raises(bpevo.InputError, match="disagree"):
        bpevo.load_run("run", GAME)
    Path("piles.py").write_text(Path("piles.py").read_text().replace("first, 7", "first, 8"))
    for attempt in (lambda: bpevo.load_run("run", GAME), lambda: evolve("run", 2, resume=True)):
        with pytest.raises(bpevo.InputError, match=r"config.yaml:\d+: .* other moves, results"):
            attempt()


@pytest.mark.usefixtures("no_report")
def test_a_champion_can_found_another_run_with_plug_ins():
    first = evolve("first", 5)
    overrides = {**ENDLESS, "start_from": "first/champion.yaml", "simplify": False}
    plugins = {"operators": [lambda player, random: player], "fitness": lambda p, s: s.errors}
    second = evolve("second", 1, overrides=overrides, **plugins)
    assert second.history[0]["errors"] <= first.history[-1]["errors"]
    assert course(bpevo.load_run("second", GAME)) == course(second)


def test_a_file_named_in_capitals_is_loaded_and_sent_to_workers(monkeypatch):
    monkeypatch.setattr("bpevo.experiments.batch.jobs.START_METHOD", "spawn")
    shutil.copy("piles.py", "PILES.PY")
    batch = evolve("batch", 2, game="PILES.PY:again", seeds="2", workers=2)
    assert course(batch.load(batch.runs[0])) == course(evolve("alone", 2, seed=2))
