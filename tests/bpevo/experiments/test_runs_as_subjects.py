"""A run serves wherever its folder does, and is never shown for what it was not made on."""

import shutil
from pathlib import Path

import pytest

import bpevo
from bpevo import InputError
from bpevo.reports.play.verdicts import verdict
from bpfiles.modules import load_python
from players import load_player

TINY, OTHER = "mnk:columns=3,rows=2,connect=3", "connect-four:columns=3,rows=3,connect=3"


@pytest.fixture(autouse=True)
def _files(cases, _own_folder, search_only):
    for name in ("factory.py", "piles.py"):
        shutil.copy(cases / name, ".")


def controlled(**options):
    return bpevo.evolve("controller", plant="factory.py", generations=3, **options)


def test_a_run_serves_as_its_folder():
    run = bpevo.evolve(game=TINY, first="O", out="run")
    assert run.config.first == "O"
    for call in (bpevo.verify, bpevo.explain, bpevo.load_run):
        assert call(run).to_json() == call("run").to_json()
    assert bpevo.compare(run, "random").to_json() == bpevo.compare("run", "random").to_json()
    assert bpevo.export(run, out="run.py") == bpevo.export("run") == Path("run.py").read_text()
    assert bpevo.agent(run).choices([]) == bpevo.agent("run").choices([])
    assert load_player(run) == load_player("run")
    again = bpevo.evolve(game=TINY, first="O", overrides={"start_from": run})
    assert (again.success, again.generations) == (True, 0)


def test_a_run_brings_its_game_in_python():
    run = bpevo.evolve("own-game", game="piles.py")
    assert bpevo.verify(run).optimal and bpevo.load_run(run).success


def test_a_run_is_not_shown_for_a_game_that_has_changed_since():
    game = load_python("piles.py", "game")[0]
    run = bpevo.evolve("own-game", game=game)
    game.winner = lambda state: state[0]
    for call in (bpevo.report, bpevo.load_run):
        with pytest.raises(InputError, match="made for another game"):
            call(run)


def test_a_training_serves_as_its_folder():
    found = bpevo.train(game=TINY, out="table", overrides={"games": 20})
    assert bpevo.verify(found) == bpevo.verify("table") == found.verification


def test_a_controllers_run_serves_as_its_folder():
    run = controlled(out="run")
    assert bpevo.verify(run, plant="factory.py") == bpevo.verify("run", plant="factory.py")
    assert bpevo.export(run) == bpevo.export("run")
    assert bpevo.explain(run).to_json() == bpevo.explain("run").to_json()
    assert bpevo.controller(run).start().trace == bpevo.controller("run").start().trace
    assert controlled(overrides={"start_from": run}).config.start_from == (run.champion,)
    for option in ({"game": TINY}, {"first": "O"}):
        with pytest.raises(InputError, match=next(iter(option))):
            bpevo.report(run, **option)
    with pytest.raises(InputError, match="another plant"):
        bpevo.report(run, plant="factory.py", controllable="start1")


def test_a_report_of_a_run_is_about_the_game_and_seat_asked_for():
    run = bpevo.evolve(game=TINY)
    page = bpevo.report(run, game=OTHER, first="O").read_text()
    assert f"in {OTHER}, O opening" in page and "PROVEN OPTIMAL" not in page
    assert bpevo.report(run, game=TINY) == run.folder / "report.html"
    with pytest.raises(InputError, match="for a game, not for a plant"):
        bpevo.report(run, plant="factory.py")


@pytest.mark.parametrize("option", [{"game": OTHER}, {"first": "O"}, {"plant": "factory.py"}])
def test_a_batch_is_shown_only_as_it_was_run(option):
    batch = bpevo.evolve(game=TINY, seeds=[1], out="batch")
    for subject in (batch, "batch"):
        for call in [bpevo.report] if "first" in option else [bpevo.report, bpevo.load_run]:
            with pytest.raises(InputError, match=r"was run on|--first|not for a plant"):
                call(subject, **option)


def test_a_comparison_is_shown_only_on_its_game():
    comparison = bpevo.compare("random", "michie", game=TINY)
    for option in ({"game": OTHER}, {"plant": "factory.py"}):
        with pytest.raises(InputError, match="this comparison was made on"):
            bpevo.report(comparison, **option)


@pytest.mark.parametrize("file", ["champion.yaml", "config.yaml"])
def test_a_batch_whose_run_was_changed_does_not_open(file):
    bpevo.evolve(game=TINY, seeds=[1], out="batch")
    path = Path("batch/seed-1", file)
    path.write_text(path.read_text().replace("rows=2", "rows=3"))
    with pytest.raises(InputError, match="changed after the run"):
        bpevo.load_run("batch")


def test_a_run_that_met_its_target_leads_with_its_proof():
    run = bpevo.evolve(game=OTHER, overrides={"stop.target": "never-loses"})
    assert run.success and run.verification.optimal is False
    for shown in (str(run), bpevo.report(run).read_text()):
        assert "PROVEN NEVER TO LOSE" in shown and "NOT OPTIMAL" not in shown


def test_a_lost_game_can_be_played_securely():
    found = bpevo.verify("random", game="piles.py")
    assert found.secures and not found.never_loses
    assert verdict(found).startswith("PROVEN SECURE")
