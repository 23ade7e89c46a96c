import os
import subprocess
import sys
from pathlib import Path

import pytest

import bpevo

OWN_PLAYER = """
from bp import sync
from games import O

def corners():
    print("thinking")
    for cell in (1, 3, 7, 9):
        yield sync(request=O(cell))
"""


def test_quickstart_ends_with_a_proven_player(command):
    done = command("evolve", "quickstart", "--seed", "3")
    assert done.returncode == 0
    assert "PROVEN OPTIMAL" in done.stdout
    assert "runtime engine" in done.stdout
    assert "generation 0" in done.stderr
    run = bpevo.load_run("runs/quickstart-seed3")
    assert bpevo.verify(run.champion).optimal_play_rate == 1
    assert run.history[-1]["errors"] == 0
    assert command("verify", run.folder / "champion.yaml", "--require", "optimal").returncode == 0


@pytest.mark.usefixtures("search_only")
def test_a_run_never_overwrites_another(command):
    short = ("evolve", "quickstart", "--generations", "0", "--json")
    folders = [command(*short).json["folder"] for _ in range(2)]
    assert folders == ["runs/quickstart-seed1", "runs/quickstart-seed1-2"]
    refused = command(*short, "--out", folders[0])
    assert refused.returncode == 2
    assert "holds an earlier run" in refused.stderr


def test_a_seed_gives_the_same_champion_in_any_process(installed):
    for name in "12":
        environment = {**os.environ, "PYTHONHASHSEED": name}
        installed("evolve", "quickstart", "--out", name, env=environment, check=True)
    assert Path("1/champion.yaml").read_text() == Path("2/champion.yaml").read_text()


def test_verify_draws_the_counterexample(command):
    done = command("verify", "textbook", "--require", "never-loses")
    assert done.returncode == 1
    for part in ("X1 O5 X6 O7", "[O]", "take a corner", "Right: O2, O3, O8, O9"):
        assert part in done.stdout


def test_verify_in_both_seats(command):
    done = command("verify", "classic", "--first", "both", "--json", "--require", "never-loses")
    assert (done.returncode, done.json["X"]["optimal"], done.json["O"]["optimal"]) == (
        0,
        True,
        False,
    )


def test_a_limit_gives_status_3(command):
    assert command("verify", "classic", "--max-states", "9", "--require", "optimal").returncode == 3


@pytest.mark.usefixtures("search_only")
def test_init_writes_a_config_that_runs(command):
    assert command("init", "mine.yaml").returncode == 0
    assert command("init", "mine.yaml").returncode == 2
    assert command("evolve", "mine.yaml", "--generations", "1", "--json").json["name"] == "mine"


def test_list(command):
    names = command("list", "--json").json
    assert "quickstart" in names["configs"]
    assert {"random", "textbook", "classic", "michie", "minimax"} <= set(names["players"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("verify clasic", "did you mean 'classic'"),
        ("verify missing.yaml", "missing.yaml: cannot be read"),
        ("verify missing.py:x", "no such file"),
        ("verify classic --first Z", "unknown opener"),
        ("verify classic --engine fast", "'fast' is not one of"),
        ("verify classic --game mnk:columns=3,rows=2", "has cells 1 to 6"),
        ("verify michie --engine kernel", "player files only"),
        ("compare classic", "at least two"),
        ("evolve quikstart", "did you mean 'quickstart'"),
        ("evolve quickstart --set population", "expected key=value"),
        ("evolve quickstart --generations -1", "generations: must be"),
        ("evolve quickstart --max-seconds nan", "number of seconds"),
        ("evolve quickstart --game connect-four", "too large to solve"),
    ],
)
def test_bad_input_gets_status_2_and_one_message(command, arguments, message):
    done = command(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not Path("runs").exists()


def test_the_users_own_players_py_loads_by_path_beside_an_experiments_folder(installed):
    Path("players.py").write_text(OWN_PLAYER)
    Path("experiments").mkdir()
    Path("experiments/__init__.py").write_text("raise RuntimeError")
    done = installed(
        "verify", "players.py:corners", "--json", env={**os.environ, "PYTHONPATH": "."}
    )
    assert done.returncode == 0
    assert done.stdout.startswith("{")
    assert done.stderr.count("rename it, for example to my_players.py") == 1


def test_help_loads_no_heavy_library():
    code = "import sys, bpevo.cli; print({'numpy', 'numba', 'pydantic', 'deap'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
