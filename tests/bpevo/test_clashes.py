"""A user's files that have the names of our packages."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
LIBRARIES = [name for name in PACKAGES if name != "bpevo"]
MODEL = """
from bp import Event, Program, sync

def once():
    yield sync(request=Event("done"))

program = Program()
program.add(once)
"""


def write(path, text="raise RuntimeError('this must not run')"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=60)


def test_a_script_is_told_of_each_clash_and_keeps_its_own_experiments():
    for name in LIBRARIES:
        write(f"{name}.py")
    write("experiments/mine.py", "print('mine')")
    write("script.py", "import bpevo, games, experiments.mine; print(games.X(5))")
    done = python("-W", "error", "script.py")
    assert (done.returncode, done.stdout.split()) == (0, ["mine", "X(5)"])
    for name, line in zip(sorted(LIBRARIES), sorted(done.stderr.splitlines()), strict=True):
        assert line.startswith(str(Path(f"{name}.py").resolve()))
        assert line.endswith(f"rename it, for example to my_{name}.py")


def test_a_clash_that_was_imported_first_is_an_error():
    write("games/__init__.py", "")
    done = python("-c", "import games, bpevo")
    assert done.returncode == 1
    assert f"{Path('games').resolve()} was imported as 'games'" in done.stderr
    assert "rename it, for example to my_games" in done.stderr


def test_the_module_form_of_the_command_works_among_clashes():
    write("players/__init__.py")
    write("verification.py", MODEL)
    done = python("-m", "bpevo", "check", "verification.py")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line.split()[-1] for line in done.stderr.splitlines()] == [
        "my_players",
        "my_verification.py",
    ]


@pytest.mark.parametrize("name", PACKAGES)
def test_a_model_that_imports_a_hidden_sibling_is_told_why_that_fails(command, name):
    write(f"{name}.py", "SIZE = 3")
    write("model.py", f"from {name} import SIZE")
    done = command("check", "model.py")
    notice, error = done.stderr.splitlines()
    assert done.returncode == 2
    assert notice.startswith(str(Path(f"{name}.py").resolve()))
    assert error.startswith("error: model.py:1: ImportError")


def test_a_plain_folder_is_named_only_when_an_import_from_it_fails(command):
    write("games/model.py", MODEL)
    write("fine.py", MODEL)
    write("typo.py", "import games.absent")
    write("broken.py", "from games.model import program")
    assert command("check", "fine.py").stderr == ""
    assert "rename" not in command("check", "typo.py").stderr
    done = command("check", "broken.py")
    assert done.returncode == 2
    assert f"{Path('games').resolve()} has the name of one of bpevo's packages" in done.stderr


def test_a_game_in_games_py_is_loaded_with_one_notice(command, cases):
    write("games.py", (cases / "piles.py").read_text())
    done = command("solve", "games.py:game")
    assert done.returncode == 0
    assert done.stderr.count("my_games.py") == 1


def test_the_audits_new_interpreter_finds_our_packages_too():
    write("verification.py")
    write("model.py", MODEL)
    write(
        "script.py",
        "import bpevo, model, verification\n"
        "verification.checker.audit.processes.CAN_FORK = False\n"
        "print(verification.check(model.program))",
    )
    done = python("script.py")
    assert "in separate processes" in done.stdout, done.stderr
