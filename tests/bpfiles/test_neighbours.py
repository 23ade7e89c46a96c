"""A loaded file imports the modules beside it as `python FILE` would, and afresh each time."""

import importlib
import sched
import subprocess
import sys
from pathlib import Path

import pytest

from bpevo.experiments.packing import pickled
from bpfiles import InputError
from bpfiles.modules import load_python
from games import load_game
from gp.plugins import Plugins
from verification import check
from verification.checker.audit import processes
from verification.loading import load_program

LATE = """
from bp import Event, Program, sync

def count():
    from {module} import SIZE
    for number in range(SIZE):
        yield sync(request=Event("count", number))

program = Program()
program.add(count)
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def found_by(file):
    return load_python(file, "found")[0]


@pytest.mark.parametrize(
    "code",
    [
        "import sched; found = sched.SIZE",
        "import yaml as mine, json; found = mine.SIZE + len(json.dumps(1))",
        "from random import *; found = SIZE",
        "import email.utils; found = email.utils.SIZE + email.SIZE",
        "from email.utils import SIZE as found",
        "from email import relative; found = relative.SIZE",
        "from helper import SIZE as found",
        "import importlib; found = importlib.import_module('SCHED'.lower()).SIZE",
        "import time, os; found = hasattr(time, 'SIZE') + hasattr(os, 'SIZE')",
        "import logging; found = logging.WARNING",
    ],
)
def test_a_file_finds_what_it_would_as_a_script(code):
    for size, name in enumerate(["sched", "yaml", "random", "time", "os", "email/__init__"], 1):
        write(f"{name}.py", f"SIZE = {size}")
    write("email/utils.py", "SIZE = 10")
    write("email/relative.py", "from .utils import SIZE")
    write("helper.py", "from sched import SIZE")
    write("logging/notes.txt", "A folder that is no package hides nothing.")
    write("model.py", f"{code}\nprint(found)")
    script = subprocess.run([sys.executable, "-S", "model.py"], capture_output=True, check=True)
    assert found_by("model.py") == int(script.stdout)
    assert importlib.import_module("sched") is sched


@pytest.mark.parametrize("can_fork", [processes.CAN_FORK, False])
@pytest.mark.parametrize("module", ["queue", "helper"])
def test_a_late_import_finds_the_neighbour_in_the_audit_too(monkeypatch, module, can_fork):
    monkeypatch.setattr(processes, "CAN_FORK", can_fork)
    write("queue.py", "SIZE = 3")
    write("helper.py", "from queue import SIZE")
    write("model.py", LATE.format(module=module))
    result = check(load_program("model.py"))
    assert (result.verdict, result.states) == ("holds", 4)
    assert "in separate processes" in result.rests_on[0]


def test_b_threads_that_share_a_neighbours_variable_get_no_proof():
    write("sched.py", "taken = []")
    write(
        "model.py",
        "from bp import Event, Program, sync\n"
        "def take(name):\n"
        "    import sched\n"
        "    yield sync(request=Event(name))\n"
        "    sched.taken.append(name)\n"
        "    assert sched.taken != ['b', 'a']\n"
        "program = Program(); program.add(take, 'a'); program.add(take, 'b')",
    )
    result = check(load_program("model.py"))
    assert result.verdict != "holds"
    assert "changes sched.taken" in result.reason


@pytest.mark.parametrize("module", ["helper", "sched", "parts.helper"])
def test_an_edit_shows_in_the_next_call(module):
    write("model.py", LATE.format(module=module))
    for size in (2, 3):
        write(f"{module.replace('.', '/')}.py", f"SIZE = {size}")
        assert check(load_program("model.py")).states == size + 1


@pytest.mark.parametrize("module", ["helper", "sched", "parts.helper"])
def test_two_folders_each_keep_their_own(module):
    for size, folder in enumerate("abc", 1):
        write(f"{folder}/model.py", LATE.format(module=module))
        write(f"{folder}/{module.replace('.', '/')}.py", f"SIZE = {size}")
    programs = [load_program(f"{folder}/model.py") for folder in "abca"]
    assert [check(program).states for program in programs] == [2, 3, 4, 2]


def test_what_a_file_did_to_its_neighbour_is_forgotten():
    write("helper.py", "parts = []")
    write("model.py", "from helper import parts as found; found.append(1)")
    assert [found_by("model.py"), found_by("model.py")] == [[1], [1]]


def test_a_program_that_two_files_extend_is_built_for_each():
    write("base.py", "import bp; program = bp.Program()")
    for name in "ab":
        write(f"{name}.py", "from base import program; program.entity('x')")
    assert load_program("a.py") is not load_program("b.py")


def test_two_files_share_a_neighbours_classes_with_each_other_and_with_the_host(monkeypatch):
    write("kinds.py", "class Kind: pass")
    for name in "ab":
        write(f"{name}.py", "from kinds import Kind as found")
    for _ in range(2):
        assert found_by("a.py") is found_by("b.py")
    write("own/sorts.py", "class Kind: pass")
    write("own/a.py", "from sorts import Kind as found")
    monkeypatch.syspath_prepend(Path("own").resolve())
    kind = importlib.import_module("sorts").Kind
    assert found_by("own/a.py") is found_by("own/a.py") is kind
    write("own/sorts.py", "class Kind: size = 2")
    assert found_by("own/a.py").size == 2


def test_an_error_calls_a_neighbour_by_the_users_name():
    write("sched.py", "")
    write("model.py", "import sched\nsched.SIZE")
    with pytest.raises(InputError, match=r"model\.py:2: AttributeError: module 'sched' has no"):
        load_program("model.py")


def test_a_game_takes_its_rules_from_an_edited_neighbour(cases):
    write("game.py", "from sched import game")
    source = (cases / "piles.py").read_text()
    for name in ("first", "other"):
        write("sched.py", f"{source}\nobject.__setattr__(game, 'name', {name!r})")
        assert load_game("game.py").name == name


def test_a_plug_in_takes_its_neighbours_to_another_process():
    write("sched.py", "SIZE = 3")
    write("queue.py", "SIZE = 4")
    write("mine.py", "import sched\ndef found():\n import queue\n return sched.SIZE, queue.SIZE")
    sent = pickled(Plugins(fitness=found_by("mine.py")), None)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[0].fitness())"
    done = subprocess.run([sys.executable, "-P", "-c", code], input=sent, capture_output=True)
    assert done.stdout.strip() == b"(3, 4)", done.stderr
