"""Each flag of `check`, `runs` and `replay` has its effect, or is refused by name."""

from pathlib import Path

import pytest

from bp import Event, Trace
from verification import load_trace, save_trace

PROGRAMS = """
import time
from bp import Event, Program, sync

def once():
    yield sync(request=Event("a"))

def spinner():
    yield sync(request=Event("a"))
    while True:
        pass

def clock():
    yield sync(request=Event("a", time.time()))

program, spinning, refused = Program(), Program(), Program()
program.add(once)
program.sometimes("b", "b")
program.always_possible("a", "a")
spinning.add(spinner)
refused.add(clock)
"""


@pytest.fixture(autouse=True)
def _files(_own_folder):
    Path("few.py").write_text(PROGRAMS)
    Path("endless.py").write_text("while True:\n    pass\n")
    save_trace(Trace([Event("a")]), "a.json")


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("check few.py --no-liveness --hot-program", "--hot-program"),
        ("check few.py --no-liveness --fairness weak", "--fairness"),
        ("runs few.py --list --seed 0", "--seed"),
        ("runs few.py --cover --max-steps 2 --keep-cut", "--keep-cut"),
    ],
)
def test_a_flag_that_could_have_no_effect_is_refused(command, line, flag):
    done = command(*line.split())
    assert done.returncode == 2 and f"error: {flag}" in done.stderr


def test_a_file_is_written_if_it_can_be_and_else_that_is_said(command):
    command("check", "few.py", "--all-violations", "--trace", "lost.json")
    assert load_trace("lost.json").violation.kind == "no-return"
    done = command("check", "few.py:refused", "--graph", "states.dot")
    assert "states.dot was not written" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "check endless.py",
        "check few.py:spinning --report page.html",
        "runs few.py:spinning",
        "replay few.py:spinning a.json",
    ],
)
def test_the_time_limit_ends_code_that_never_returns(command, line):
    done = command(*line.split(), "--max-seconds", "0.2")
    assert done.returncode == 3 and "limit of 0.2 seconds" in done.stdout + done.stderr


def test_a_long_reason_is_folded_under_its_own_beginning(command, root):
    done = command("check", f"{root}/examples/philosophers.py:hungry", "--fairness", "weak")
    reason = done.stdout.split("even under weak fairness\n")[1].split("  then, for ever:")[0]
    assert [line[:3] for line in reason.splitlines()] == ["  p", "  c"]
