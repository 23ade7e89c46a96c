"""The programs in `cases/programs`: none that fails may hold, and each correct one must."""

import multiprocessing
import re
import runpy
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import bpevo
import games
from bp import ProgramError
from bpfiles.modules import load_python
from verification import check
from verification.checker.audit.auditor import Auditor
from verification.loading import load_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork")

PROGRAMS = Path(__file__).parents[2] / "cases" / "programs"
FAILING = load_python(f"{PROGRAMS}/failing.py", "VIOLATED")[1]
HOLDING = load_python(f"{PROGRAMS}/holding.py", "HOLDING")[0]
ASKING_OUTSIDE = ("random_normaldist_sensor", "stdin_next_reading")
REACHING_EVERY_MODULE = "module_in_the_table"


def files(folder, but=()):
    paths = [path for path in sorted((PROGRAMS / folder).glob("*.py")) if path.stem not in but]
    return [pytest.param(path, id=path.stem) for path in paths]


def apart(action):
    """Return what `action` gives in a process of its own, since these programs leave traces."""
    reader, writer = multiprocessing.Pipe()

    def work():
        warnings.simplefilter("ignore")
        try:
            writer.send(action())
        except Exception as error:
            writer.send(error)

    with reader, writer, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        process = multiprocessing.get_context("fork").Process(target=work)
        process.start()
        writer.close()
        answer = reader.recv()
        process.join()
    if isinstance(answer, Exception):
        raise answer
    return answer


def is_violated_and_replays(program):
    def search():
        result = check(program, max_states=1000)
        assert result.verdict == "violated", str(result)
        return result.violation.trace

    trace = apart(search)
    with pytest.raises(ProgramError):
        apart(lambda: bool(program.replay(trace)))


def first_line_alone(program, monkeypatch):
    """Return whether the search would hold by itself, with nothing left for an audit to clear."""
    monkeypatch.setattr(Auditor, "_try_out", lambda *_: None)
    monkeypatch.setattr(Auditor, "hunt", lambda *_: None)  # It can only find violations.
    result = apart(lambda: check(program, max_states=1000).to_json())
    return result["verdict"] == "holds" and "each step depending only" in result["rests_on"][1]


@pytest.mark.parametrize("path", files("fail", but=(*ASKING_OUTSIDE, REACHING_EVERY_MODULE)))
def test_a_file_that_fails_gets_a_trace_that_replays(path, monkeypatch):
    is_violated_and_replays(program := load_program(str(path)))
    assert not first_line_alone(program, monkeypatch)


def test_a_module_that_is_found_in_the_table_of_modules_is_watched():
    """In a new interpreter, since the checker has to look at every module that is loaded."""
    script = f"""
import sys
from bp import ProgramError
from verification.loading import load_program
from verification import check

program = load_program({str(PROGRAMS / "fail" / f"{REACHING_EVERY_MODULE}.py")!r})
digits = sys.modules["string"].octdigits
result = check(program)
print(result.verdict, result.reason, sep="\\n")
sys.modules["string"].octdigits = digits
try:
    program.replay(result.violation.trace)
except ProgramError as error:
    print(error.source, error.trace)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    verdict, reason, replayed = done.stdout.splitlines()
    assert (verdict, replayed) == ("violated", "b-thread reader prepare, write, read")
    assert "b-thread writer changes string.octdigits" in reason


@pytest.mark.parametrize("name", FAILING.VIOLATED)
def test_a_program_that_fails_gets_a_trace_that_replays(name, monkeypatch):
    is_violated_and_replays(FAILING.VIOLATED[name])
    assert not first_line_alone(FAILING.VIOLATED[name], monkeypatch)


@pytest.mark.parametrize("name", [*ASKING_OUTSIDE, *FAILING.REFUSED])
def test_randomness_and_input_get_no_verdict_through_any_library(name):
    def reason():
        program = FAILING.REFUSED.get(name) or load_program(f"{PROGRAMS}/fail/{name}.py")
        return check(program, max_states=1000).reason

    assert re.search("shared random generator|model the outside world", apart(reason))


@pytest.mark.parametrize("path", files("hold"))
def test_a_correct_file_holds_with_its_number_of_states(path):
    states = int(re.search(r"with (\d+) states", runpy.run_path(str(path))["__doc__"])[1])
    result = check(load_program(str(path)))
    assert (result.verdict, result.states, result.unmerged) == ("holds", states, ()), str(result)


@pytest.mark.parametrize("name", HOLDING)
def test_ordinary_python_is_merged_and_holds(name):
    if name == "solved_game":
        games.solve("tic-tac-toe")  # Loading Numba under watch is slow.
    result = apart(lambda: check(HOLDING[name], max_states=100).to_json())
    assert (result["verdict"], result["reason"]) == ("holds", None)
    assert len(result["rests_on"]) == 2


def test_a_player_with_a_stale_cache_is_shown_its_mistake():
    figures = bpevo.verify(f"{PROGRAMS}/players/cache_method_advice.py")
    assert (figures.optimal, figures.never_loses, figures.counterexample[0]) == (False, False, "X5")


@pytest.mark.usefixtures("short_hunt")
def test_a_player_with_state_on_an_enum_member_is_refused():
    with pytest.raises(bpevo.InputError, match=r"changes Seat\.NOUGHTS"):
        bpevo.verify(f"{PROGRAMS}/players/enum_member_mood.py")
