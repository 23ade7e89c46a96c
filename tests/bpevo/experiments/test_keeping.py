"""Nothing that the user wrote is lost, and nothing that bpevo wrote is left as litter."""

import json
import shutil
from pathlib import Path

import pytest

import bpevo
from bpfiles.writing import write_output

GAME = "mnk:columns=3,rows=2"
FRONT = {
    "game": "connect-four:columns=3,rows=3,connect=3",
    "population": 12,
    "selection": {"method": "nsga2"},
    "stop": {"target": "none"},
}


@pytest.fixture(autouse=True)
def _short_reports(monkeypatch):
    monkeypatch.setattr("bpevo.api.reporting.document", lambda result, *_: repr(result))


@pytest.fixture
def samples(root, tmp_path):
    shutil.copytree(root / "tests" / "samples" / "format-1", tmp_path, dirs_exist_ok=True)


def kept(folder="."):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*.kept*")}


def edit(*names):
    """Append to each file what leaves it readable, and return what must be kept."""
    expected = {}
    for path in map(Path, names):
        note = {".json": b"  \n", ".csv": b"my,note\n"}.get(path.suffix, b"# My note.\n")
        path.write_bytes(path.read_bytes() + note)
        expected[path.with_suffix(f".kept{path.suffix}").as_posix()] = path.read_bytes()
    return expected


@pytest.mark.parametrize("name", ["graph.dot", "graph.json", "page.html"])
def test_an_output_replaces_only_its_own_unedited_self(command, root, name):
    arguments = ["check", root / "examples" / "hot_cold.py", "--graph", name]
    if name == "page.html":
        arguments = ["report", "random", "--game", GAME, "--out", name]
    path = Path(name)
    path.write_text("notes")
    assert f"kept as {path.stem}.kept{path.suffix}" in command(*arguments).stderr
    assert "kept" not in command(*arguments).stderr
    path.write_bytes(edited := path.read_bytes() + b" ")
    assert command(*arguments).returncode == 0
    assert sorted(kept().values()) == sorted([b"notes", edited])
    assert len(list(Path().iterdir())) == 3


def test_new_content_replaces_old_output_and_a_lost_record_costs_only_a_copy(monkeypatch):
    write_output(Path("a.dot"), "one")
    write_output(Path("a.dot"), "two")
    assert not kept()
    monkeypatch.setenv("BPEVO_CACHE", f"{__file__}/cannot be made")
    write_output(Path("a.dot"), "three")
    assert (kept(), Path("a.dot").read_text()) == ({"a.kept.dot": b"two"}, "three")


def test_a_link_is_kept_and_so_is_its_target():
    write_output(Path("target.dot"), "one")
    Path("link.dot").symlink_to("target.dot")
    write_output(Path("link.dot"), "two")
    assert Path("link.kept.dot").is_symlink()
    assert Path("target.dot").read_text() == "one"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check loud.py --graph missing/g.dot", "cannot be written"),
        ("check loud.py --graph folder.html/../folder.dot", "is a directory"),
        ("report loud.py --out folder.html", "is a directory"),
        ("report loud.py random --out notes.txt", "ends in .html"),
        ("export loud.py --out loud.py", "exists already"),
    ],
)
def test_a_bad_destination_is_refused_before_any_work(command, arguments, message):
    Path("loud.py").write_text("open('ran', 'w').close()")
    Path("folder.html").mkdir()
    Path("folder.dot").mkdir()
    done = command(*arguments.split())
    assert (done.returncode, message in done.stderr, Path("ran").exists()) == (2, True, False)


def test_resuming_keeps_every_edit_and_nothing_else(caplog):
    bpevo.evolve(FRONT, generations=1, out="first")
    Path("first").rename("run")
    run = bpevo.evolve(FRONT, generations=4, out="run", resume=True)
    assert not kept()
    assert {f"front/{path.name}" for path in Path("run/front").iterdir()} == {
        row["file"] for row in run.front
    }
    history = run.history
    names = ["champion.yaml", "config.yaml", "history.csv", "result.json", "report.html"]
    expected = edit(*(f"run/{name}" for name in [*names, run.front[0]["file"]]))
    own = [Path("run", name) for name in ("front/size-999.yaml", "notes.txt", ".film.1.part")]
    for path in own:
        path.write_text("mine")
    longer = bpevo.evolve(FRONT, generations=5, out="run", resume=True)
    assert kept() == expected
    assert all(str(Path(name)) in caplog.text for name in expected)
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert longer.history[:-1] == history


def test_an_edit_during_a_run_is_kept():
    expected = {}

    def meddle(row):
        if row["generation"] == 2:
            Path("run/history.csv").write_bytes(
                Path("run/history.csv").read_bytes().replace(b"\n", b"\r\n")
            )
            expected.update(edit("run/champion.yaml", "run/history.csv"))

    config = FRONT | {"checkpoint_seconds": 0, "generations": 3}
    run = bpevo.evolve(config, out="run", progress=meddle)
    assert kept() == expected
    assert [row["generation"] for row in run.history] == [0, 1, 2, 3]


def test_a_run_without_a_record_gets_spare_copies_once(samples):
    expected = edit("run/champion.yaml", "run/config.yaml", "run/result.json")
    bpevo.evolve("run/config.yaml", generations=4, out="run", resume=True)
    once = kept()
    assert expected.items() <= once.items()
    bpevo.evolve("run/config.yaml", generations=5, out="run", resume=True)
    assert kept() == once


def test_an_edited_front_from_the_first_release(samples):
    [edited] = edit("run/front/size-2.yaml").values()
    bpevo.evolve("run/config.yaml", generations=4, out="run", resume=True)
    assert edited in [path.read_bytes() for path in Path("run/front").iterdir()]


def test_a_batch_without_a_record_keeps_every_edit(samples):
    names = ["summary.tex", "summary.json", "runs.csv", "batch.json"]
    expected = edit(*(f"batch/{name}" for name in names))
    assert len(bpevo.evolve("study.yaml", seeds="1-2", out="batch", resume=True).runs) == 4
    assert expected.items() <= kept().items()


@pytest.mark.parametrize("record", ["", "[]", json.dumps({"format": 1, "sha256": {"a": 1}})])
def test_a_damaged_record_loses_nothing(samples, record):
    Path("run/.written.json").write_text(record)
    expected = edit("run/champion.yaml")
    bpevo.evolve("run/config.yaml", generations=3, out="run", resume=True)
    assert expected.items() <= kept().items()


def test_training_keeps_what_appears_in_its_folder():
    Path("learned").mkdir()
    Path("learned/.DS_Store").touch()

    def meddle(row):
        for name in ("table.json", "history.csv"):
            Path("learned", name).write_text("mine")

    bpevo.train({"game": GAME, "games": 10}, out="learned", progress=meddle)
    assert kept() == {"learned/table.kept.json": b"mine", "learned/history.kept.csv": b"mine"}
