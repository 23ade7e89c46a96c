import dataclasses
import json
import shutil
from pathlib import Path

import pytest

import bpevo
from players import load_player, write_player

TINY = {"game": "mnk:columns=3,rows=2", "population": 10, "generations": 1}


def contents(folder):
    paths = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"]
    return {path: path.read_bytes() for path in paths}


@pytest.fixture
def samples(root, tmp_path):
    shutil.copytree(root / "tests" / "samples" / "format-1", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "names",
    [["config.yaml"], ["config.yaml", "history.csv", "champion.yaml"], [".film.part"]],
)
def test_resuming_leaves_a_users_own_folder_alone(names):
    Path("mine").mkdir()
    for name in names:
        Path("mine", name).write_text(f"# My notes.\n{json.dumps(TINY)}")
    before = contents("mine")
    with pytest.raises(bpevo.InputError, match="holds other files"):
        bpevo.evolve(TINY, out="mine", resume=True)
    assert contents("mine") == before


def test_a_run_without_its_checkpoint_starts_again(samples):
    for name in ("checkpoint.json", "result.json"):
        Path("run", name).unlink()
    assert bpevo.evolve("run/config.yaml", out="run", resume=True).generations == 2


def test_a_verdict_does_not_outlive_an_edit_of_its_champion(samples, command):
    champion = bpevo.load_run("run").champion
    write_player(dataclasses.replace(champion, name="renamed"), Path("run/champion.yaml"))
    assert bpevo.load_run("run").champion.name == "renamed"
    write_player(load_player("random", champion.game), Path("run/champion.yaml"))
    for arguments in (["report", "run"], ["evolve", "run/config.yaml", "--out", "run", "--resume"]):
        done = command(*arguments)
        assert done.returncode == 2
        assert "champion.yaml and result.json disagree" in done.stderr


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("run/result.json", "seconds", "soon"),
        ("run/result.json", "front", [{}]),
        ("run/result.json", "verification", {}),
        ("batch/summary.json", "variants", [{}]),
        ("batch/summary.json", "runs", [3]),
    ],
)
def test_a_damaged_result_is_named(samples, file, key, value):
    path = Path(file)
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    with pytest.raises(bpevo.InputError, match=f"{file}: is damaged"):
        bpevo.report(path.parent)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("batch.json", '{"format": 1, "variants": 3}'),
        ("batch.json", "1" * 5000),
        ("1-grammar.symmetry-True/seed-1/config.yaml", "["),
    ],
    ids=["shape", "digits", "config"],
)
def test_a_damaged_batch_is_named_and_kept(samples, file, text):
    Path("batch", file).write_text(text)
    before = contents("batch")
    with pytest.raises(bpevo.InputError, match=file):
        bpevo.evolve("study.yaml", out="batch", resume=True)
    assert contents("batch") == before


@pytest.mark.parametrize("text", ["", "a\n1\n", "generation,errors,size\n0,nan,1\n"])
def test_a_damaged_history_is_named(samples, text):
    Path("run/history.csv").write_text(text)
    with pytest.raises(bpevo.InputError, match=r"history\.csv"):
        bpevo.report("run")


def test_an_unfinished_batch_says_how_to_go_on(samples):
    Path("batch/summary.json").unlink()
    with pytest.raises(bpevo.InputError, match="--resume"):
        bpevo.load_run("batch")
