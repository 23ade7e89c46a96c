import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("hot_cold", "cold, hot, cold, hot, cold, hot"),
        ("philosophers", "take("),
        ("smart_building", "alarm('kitchen')\nclear('kitchen')\nenter('kitchen')\nlight on"),
        ("level_crossing", "lower"),
        ("production_cell", "place('buffer')"),
        ("two_locks", "deadlock"),
    ],
)
def test_examples_run(root, name, output):
    script = root / "examples" / f"{name}.py"
    assert output in subprocess.check_output([sys.executable, script], text=True)


@pytest.mark.parametrize(
    ("reference", "kind", "length"),
    [
        ("hot_cold.py", None, 0),
        ("hot_cold.py:unmixed", "assertion", 2),
        ("philosophers.py", None, 0),
        ("philosophers.py:naive", "deadlock", 3),
        ("philosophers.py:hungry", "hot-cycle", 4),
        ("smart_building.py", None, 0),
        ("level_crossing.py", None, 0),
        ("level_crossing.py:hasty", "invariant", 7),
        ("production_cell.py", "invariant", 12),
        ("two_locks.py", "deadlock", 2),
    ],
)
def test_examples_check(root, command, reference, kind, length):
    done = command("check", root / "examples" / reference, "--json")
    violation = done.json["violation"] or {"kind": None, "trace": []}
    assert (done.returncode, violation["kind"], len(violation["trace"])) == (
        bool(kind),
        kind,
        length,
    )


def test_limits_graphs_and_bad_files(root, command):
    taps = root / "examples" / "hot_cold.py"
    assert command("check", taps, "--max-depth", "2").returncode == 3
    assert command("check", taps, "--graph", "taps.json").returncode == 0
    assert len(json.loads(Path("taps.json").read_text())["nodes"]) == 7
    assert "did you mean 'unmixed'" in command("check", f"{taps}:unmixd").stderr
    Path("broken.py").write_text("x = 1\nprogram = 1 / 0")
    done = command("check", "broken.py")
    assert (done.returncode, done.stderr) == (
        2,
        "error: broken.py:2: ZeroDivisionError: division by zero\n",
    )


def test_the_examples_are_copied_whole_and_each_says_what_it_is(root, command):
    listed = command("examples", "--json").json["examples"]
    originals = [path for path in (root / "examples").iterdir() if path.is_file()]
    assert {Path(path).name: Path(path).read_bytes() for path in listed} == {
        path.name: path.read_bytes() for path in originals
    }
    assert all(listed.values())
    assert listed["examples/cell.cif"] == "A machining cell"
    assert command("check", "examples/hot_cold.py").returncode == 0


def test_copying_the_examples_replaces_no_file(command):
    Path("mine").mkdir()
    Path("mine/nim.py").write_text("my own")
    Path("mine/heaps.py").symlink_to("nowhere")
    done = command("examples", "mine")
    assert done.returncode == 0
    assert Path("mine/nim.py").read_text() == "my own"
    assert Path("mine/heaps.py").is_symlink()
    assert "mine/nim.py is not bpevo's example" in done.stderr
    assert "mine/nim.py" not in done.stdout and "mine/morris.py" in done.stdout
    assert command("examples", "mine/nim.py").returncode == 2


def test_an_example_that_is_not_at_hand_says_how_to_get_it(command):
    assert "Run `bpevo examples` first" in command("check", "examples/hot_cold.py:unmixed").stderr
    assert "bpevo examples" not in command("check", "examples/mine.py").stderr
    command("examples")
    assert "bpevo examples" not in command("check", "examples/hot_cold.py:absent").stderr
