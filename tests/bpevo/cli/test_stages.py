"""Every stage of a command is held to the limits, and no option is ignored."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bpevo
from bpevo.experiments.stopping import Interrupted, signals_noted
from bpevo.subjects.subject import NotProven
from bpfiles import watchdog
from bpfiles.budget import Budget

pytestmark = pytest.mark.usefixtures("no_report")

BOARD = "mnk:columns=3,rows=2,connect=2"
TINY = {"game": BOARD, "generations": 1, "overrides": {"population": 4, "stop.target": "none"}}


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(watchdog, "GRACE_SECONDS", 0.05)


def spin(*arguments):
    while True:
        pass


def run_out_of_time(*arguments):
    """Stands for a stage that is too slow, without a limit that a busy machine could meet."""
    with Budget(seconds=0):
        spin()


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "from bp import sync\ndef player():\n    while True: pass\n    yield sync()",
    ],
    ids=["the file", "a b-thread"],
)
def test_a_player_that_never_goes_on_has_no_verdict(command, code):
    Path("stuck.py").write_text(code)
    options = ("--game", BOARD, "--first", "both", "--max-seconds", "0.2", "--json")
    done = command("verify", "stuck.py", *options, "--require", "never-loses")
    assert done.returncode == 3
    for seat in ("X", "O"):
        assert done.json[seat]["basis"] == "incomplete"
        assert done.json[seat]["reason"].startswith("stopped at the time limit")


def test_a_champion_that_is_not_confirmed_in_time_is_saved_without_a_verdict(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bpevo.subjects.game_task.GameTask.confirm", run_out_of_time)
        run = bpevo.evolve(**TINY)
    for one in (run, bpevo.load_run(run.folder)):
        assert (one.verification.basis, one.verification.never_loses) == ("incomplete", None)
        assert "limit" in one.verification.reason
        assert (one.success, one.front) == (False, [])
    assert bpevo.verify(run.folder).size == run.champion.size


def test_a_champion_that_is_not_simplified_in_time_is_confirmed_as_it_is(monkeypatch):
    plain = bpevo.evolve(**TINY | {"overrides": TINY["overrides"] | {"simplify": False}})
    monkeypatch.setattr(type(plain.config.task().problem()), "simplify", run_out_of_time)
    run = bpevo.evolve(**TINY)
    assert run.verification.basis == "exhaustive"
    assert run.champion.size == plain.champion.size


def test_a_generation_that_never_ends_leaves_the_best_before_it(monkeypatch):
    monkeypatch.setattr("bpevo.experiments.running.LEAST_SECONDS", 0.1)
    now = [0.0]  # The limit's clock stands still until the first generation is done.
    monkeypatch.setattr("bpfiles.budget._Clock.__call__", lambda clock: now[0])

    def stuck(row):
        now[0] = 100.0
        spin()

    with pytest.raises(bpevo.LimitReached, match=r"test_stages.py:\d+: stuck has run.*the best"):
        bpevo.evolve(**TINY, max_seconds=1, out="run", progress=stuck)
    assert bpevo.verify("run/champion.yaml").basis == "exhaustive"
    assert not Path("run/result.json").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="it prints no stack there")
def test_a_call_that_cannot_be_interrupted_ends_the_command():
    Path("hoard.py").write_text(
        "import itertools\nlist(itertools.islice(itertools.count(), 10**8))"
    )
    arguments = [sys.executable, "-m", "bpevo", "check", "hoard.py", "--max-memory", "100"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 3
    assert "stopped at the memory limit" in done.stderr
    assert "hoard.py" in done.stderr


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_signal_that_a_finalizer_swallows_comes_again(monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", lambda details: None)

    class Doomed:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(Interrupted), signals_noted(Path("run"), at_once=True):
        Doomed()
        while True:
            time.sleep(0.01)


def test_verify_takes_its_flags_as_keywords(command):
    found = bpevo.verify("minimax", game=BOARD, first="O", require="never_loses", faultless=True)
    shown = command("verify", "minimax", "--game", BOARD, "--first", "O", "--faultless", "--json")
    assert json.loads(json.dumps(found.to_json())) == shown.json
    assert found.faultless == bpevo.faultless_paths("minimax", game=BOARD, first="O")["O"]
    with pytest.raises(NotProven, match="never-loses") as caught:
        bpevo.verify("random", game=BOARD, require="never-loses")
    assert caught.value.result.losses
    with pytest.raises(bpevo.LimitReached, match="1 state"):
        bpevo.verify("random", game=BOARD, require="optimal", max_states=1)


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        (("verify", "random", "--timeout", "3"), "--timeout"),
        (("verify", "random", "--require", "safe"), "--require"),
        (("compare", "random", "michie", "--timeout", "3"), "--timeout"),
        (("compare", "random", "michie", "--games", "5"), "--games"),
        (("compare", "random", "michie", "--seed", "5"), "--seed"),
        (("play", "random", "--first", "both"), "--first"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused_by_name(command, arguments, flag):
    done = command(*arguments, "--game", BOARD)
    assert (done.returncode, f"error: {flag}" in done.stderr) == (2, True)
