"""Limits and faults end in a message and a fitting status, and long steps show progress."""

import os
import re
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import bpevo
from bpevo.cli import evolving, shell
from bpfiles.budget import Activity, Budget, activities
from games import load_game, solve
from gp.cells.fitness import Evaluator
from gp.cells.simplify import simplify
from gp.evolution import Evolution
from gp.settings import GameSettings
from players import load_player

SMALL = {"game": "connect-four:columns=3,rows=3,connect=3", "population": 12, "generations": 2}


@pytest.mark.parametrize(
    ("count", "unit", "shown"),
    [
        (1, "positions", "1 position"),
        (1200, "positions", "1,200 positions"),
        (1, "of 200 games", "1 of 200 games"),
    ],
)
def test_progress_counts_in_the_singular_and_the_plural(count, unit, shown):
    assert str(Activity("Solving", count, unit)) == f"Solving: {shown}"


def test_one_of_a_thing_is_not_a_plural():
    assert bpevo.verify("classic", max_states=1).reason == "stopped at the limit of 1 state"
    assert bpevo.verify("classic-lines", max_states=1).reason == "stopped at the limit of 1 state"
    row = {"generation": 0, "errors": 1.0, "size": 3, "candidates": 1, "seconds": 0}
    assert (
        evolving._progress(row, True) == "generation 0: 1 wrong decision, size 3, 1 candidate, 0 s"
    )


def raising(error):
    def fail(*arguments, **options):
        raise error

    return fail


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyError("x"), 3, "internal error: KeyError: 'x'"),
        (EOFError(), 3, "internal error: EOFError"),
        (SystemExit(1), 3, "internal error: SystemExit"),
        (SystemExit(0), 3, "internal error: SystemExit"),
        (GeneratorExit(), 3, "internal error: GeneratorExit"),
        (MemoryError(), 3, "the memory ran out"),
        (bpevo.LimitReached("stopped here"), 3, "no result: stopped here"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_only_a_violation_has_status_1(command, monkeypatch, error, status, message):
    monkeypatch.setattr("bpevo.api.explain", raising(error))
    done = command("explain", "classic")
    assert (done.returncode, message in done.stderr) == (status, True)
    assert "Traceback" not in done.stderr


def test_a_traceback_can_be_asked_for(command, monkeypatch):
    monkeypatch.setattr("bpevo.api.explain", raising(KeyError()))
    monkeypatch.setenv("BPEVO_TRACEBACK", "1")
    assert "Traceback" in command("explain", "classic").stderr


@pytest.mark.parametrize("arguments", ["check odd.py", "verify odd.py", "compare odd.py random"])
@pytest.mark.parametrize(
    "code", ["\nraise BaseException('odd')", "def player():\n raise BaseException('odd')"]
)
def test_any_exception_in_a_users_file_names_its_line(command, arguments, code):
    Path("odd.py").write_text(f"{code}\nprogram = player")
    done = command(*arguments.split())
    assert (done.returncode, "odd.py:2: BaseException: odd" in done.stderr) == (2, True)


def test_a_plug_in_that_exits_fails_only_its_run():
    with pytest.raises(bpevo.InputError, match=r"test_limits\.py:\d+: SystemExit"):
        bpevo.evolve(SMALL, operators=[lambda player, random: sys.exit(0)])
    batch = bpevo.evolve(SMALL, seeds="1-2", fitness=raising(GeneratorExit()))
    assert ["GeneratorExit" in row["error"] for row in batch.runs] == [True, True]


@pytest.mark.parametrize("method", ["tournament", "lexicase", "nsga2"])
def test_an_oversized_candidate_scores_worst_and_the_search_goes_on(monkeypatch, method):
    monkeypatch.setattr("gp.cells.fitness.MAX_CANDIDATE_STATES", 1000)
    settings = GameSettings(population=20, selection={"method": method})
    evolution = Evolution(settings, [load_player("random")] * 10)
    evolution.step()
    costs = {True: [], False: []}
    for individual in evolution.population:
        costs[individual.score.oversized].append(individual.cost)
    assert min(costs[True]) > max(costs[False])
    evolution.step()
    assert sum(individual.score.oversized for individual in evolution.population) < 10
    assert not evolution.champion.score.oversized


def test_being_oversized_does_not_depend_on_what_was_scored_before(monkeypatch):
    players = [load_player(name) for name in ("random", "classic")]
    used, fresh = Evaluator(GameSettings()), Evaluator(GameSettings())
    assert not any(score.oversized for score in used.exact_scores(players))
    monkeypatch.setattr("gp.cells.fitness.MAX_CANDIDATE_STATES", 4000)
    for judge in (used, fresh):
        assert [score.oversized for score in judge.exact_scores(players)] == [True, False]


def test_a_run_of_nothing_but_oversized_candidates_ends_with_its_report(monkeypatch):
    monkeypatch.setattr("gp.cells.fitness.MAX_CANDIDATE_STATES", 1)
    run = bpevo.evolve(SMALL | {"selection": {"method": "nsga2"}})
    assert (run.generations, run.front, run.success) == (2, [], False)
    assert (run.folder / "report.html").exists()


def test_simplifying_stops_at_its_budget_with_a_player_that_is_no_worse(caplog):
    caplog.set_level("INFO", "bpevo")
    player = load_player("classic")
    partly = simplify(player, ["X"], budget=50_000)
    assert "stopped at its budget of 50,000 states" in caplog.text
    assert player.size > partly.size > simplify(player, ["X"]).size
    assert bpevo.verify(partly).optimal


def test_a_verdict_says_which_engines_finished(monkeypatch):
    config = {"game": "mnk:columns=4,rows=1", "start_from": "random", "population": 2}
    both = bpevo.evolve(config)
    assert both.verification.engines == {"kernel": "finished", "runtime": "finished"}
    for module in ("bpevo.experiments.conclusion", "bpevo.reports.runs"):
        monkeypatch.setattr(f"{module}.RUNTIME_STATES", 5)
    run = bpevo.load_run(bpevo.evolve(config).folder)
    assert (run.success, run.verification.engine) == (True, "kernel")
    assert "kernel finished; runtime only replayed 200 sampled games, which agree" in str(run)
    assert "stopped at the limit of 5 states" in (run.folder / "report.html").read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        "verify classic --engine runtime --require optimal",
        "verify random --game mnk:columns=5,rows=2",
        "evolve quickstart --set population=2",
    ],
)
def test_the_memory_limit_gives_no_verdict(command, arguments):
    done = command(*arguments.split(), "--max-memory", "1")
    assert done.returncode == 3
    assert "stopped at the memory limit of 1 MB" in done.stdout + done.stderr


@pytest.mark.parametrize("generations_done", [2, 3], ids=["searching", "simplifying"])
@pytest.mark.usefixtures("no_report")
def test_a_run_that_is_stopped_by_a_limit_can_be_resumed(generations_done):
    config, rows = SMALL | {"checkpoint_seconds": 0, "stop": {"target": "none"}}, []
    with (
        Budget(stop_if=lambda: "full" if len(rows) == generations_done else None),
        pytest.raises(bpevo.LimitReached, match=r"full\. run holds .* --resume"),
    ):
        bpevo.evolve(config, out="run", progress=rows.append)
    assert bpevo.evolve(config, out="run", resume=True).champion == bpevo.evolve(config).champion


@pytest.mark.parametrize("options", ["population=1000000", "population=400000 --max-memory 1000"])
def test_a_huge_population_is_refused_at_once(command, options):
    done = command("evolve", "quickstart", "--set", *options.split())
    assert (done.returncode, "population" in done.stderr, os.listdir()) == (2, True, [])


def test_a_step_that_reports_nothing_still_shows_progress(command, monkeypatch):
    shown = []

    def wait_to_be_shown(game):
        deadline = time.monotonic() + 30
        while not any("Solving" in line for line in shown) and time.monotonic() < deadline:
            time.sleep(0.01)

    monkeypatch.setattr(shell, "QUIET_SECONDS", 0.02)
    monkeypatch.setattr(shell, "_write", lambda text, stream=None: shown.append(text))
    monkeypatch.setattr("games.board.solution.load_graph", wait_to_be_shown)
    done = command("solve", "mnk:columns=7,rows=1,connect=5", "--json")
    assert any(re.fullmatch(r"Solving mnk.* \(\d+ s in all\)\n", line) for line in shown)
    assert done.json["positions"] == solve(load_game("mnk:columns=7,rows=1,connect=5")).positions
    assert not activities


def test_a_report_that_fails_does_not_fail_the_run(command, monkeypatch):
    monkeypatch.setattr("bpevo.api.reporting.document", raising(RuntimeError("no fonts")))
    done = command("evolve", "quickstart", "--generations", "0", "--game", SMALL["game"])
    assert done.returncode == 0
    assert "its report could not be written (RuntimeError: no fonts)" in done.stderr
    assert "report.html" not in done.stdout


def test_numpy_numbers_stand_for_pythons():
    one, two = np.int64(1), np.uint8(2)
    numbers = {"generations": two, "max_seconds": np.float32(60), "max_memory": np.int32(10**6)}
    batch = bpevo.evolve(
        SMALL, seeds=np.arange(1, 3), workers=one, sweep={"population": np.array([12])}, **numbers
    )
    assert bpevo.evolve(SMALL, seed=two).champion == batch.load(batch.runs[1]).champion
    assert [row["seed"] for row in bpevo.evolve(SMALL, seeds=two).runs] == [2]
    large = {"game": "mnk:columns=16,rows=2,connect=2"}
    assert (
        bpevo.compare("random", "random", games=two, seed=one, **large).to_json()
        == bpevo.compare("random", "random", games=2, seed=1, **large).to_json()
    )
    assert "limit of 200 states" in bpevo.verify("classic", max_states=np.uint8(200)).reason
    assert bpevo.train({"game": SMALL["game"], "games": two}, seed=one).games == 2


def test_check_has_a_memory_limit(command, root):
    done = command("check", root / "examples" / "hot_cold.py", "--max-memory", "1")
    # On a busy machine it is the loading that meets the limit, which says so on standard error.
    assert (done.returncode, "memory limit of 1 MB" in done.stdout + done.stderr) == (3, True)
