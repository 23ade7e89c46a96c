"""A plant as the problem of a run or a batch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest

import bpevo
from bpevo.experiments.batch.jobs import Job, PackedJob
from bpevo.subjects.plant import as_plant
from bpevo.subjects.plant_task import PlantConfig
from gp.plugins import Plugins

BRIEF = {"stop.patience": 20}


@pytest.fixture(autouse=True)
def _files(cases, _own_folder):
    shutil.copy(cases / "factory.py", ".")


def evolve(out, plant="factory.py", overrides=(), **options):
    changes = BRIEF | dict(overrides)
    return bpevo.evolve("controller", plant=plant, out=out, overrides=changes, **options)


def course(run):
    rows = [{key: row[key] for key in row if key != "seconds"} for row in run.history]
    return run.champion, run.stopped_by, rows


def test_a_run_ends_on_rules_a_proof_and_sizes(command):
    plant = "--plant", "factory.py:program", "--controllable", "start1,start2"
    done = command("evolve", "controller", *plant, "--set", "stop.patience=20", "--out", "run")
    assert done.returncode == 0
    page = Path("run/report.html").read_text()
    for words in ("Block ", "PROVEN SAFE, NONBLOCKING AND MAXIMAL", "greedy cover"):
        assert words in done.stdout
        assert words in page
    assert 'program.include(bpevo.controller("run/champion.yaml"))' in done.stdout
    assert bpevo.load_run("run", plant="factory.py").to_json()["maximal"]
    with pytest.raises(bpevo.InputError, match="files hold no code; give it with --plant"):
        bpevo.load_run("run")
    with pytest.raises(bpevo.InputError, match=r"config.yaml:\d+: the run was made for another"):
        evolve("run", "factory.py:roomy", resume=True)


@pytest.mark.usefixtures("no_report")
def test_patience_survives_resuming():
    whole = evolve("whole")
    records = [(row["errors"], row["size"]) for row in whole.history]
    assert records.index(records[-1]) == whole.generations - 20
    assert evolve("parts", generations=whole.generations - 7).stopped_by == "generations"
    assert course(evolve("parts", resume=True)) == course(whole)
    longer = evolve("parts", overrides={"stop.patience": 25}, resume=True)
    assert longer.generations >= whole.generations + 5


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("controller", 2, "needs a plant; give one with --plant"),
        ("quickstart --plant factory.py", 2, "is for games"),
        ("own-game --plant factory.py", 2, "is for games"),
        ("controller --plant factory.py --game nim", 2, "--game is for games"),
        ("controller --plant factory.py --set first=O", 2, "first is for games"),
        ("controller --plant factory.py --set stop.target=secure", 2, "optimal or none"),
        ("cells --set grammar.lookahead=yes", 2, "grammar.lookahead needs a plant"),
        ("controller --plant factory.py:bad_goal", 2, "factory.py:34: "),
        ("controller --plant factory.py:bad_set", 2, "factory.py:35: "),
        ("controller --plant factory.py --max-states 3", 3, "limit of 3 states"),
        ("controller --plant factory.py --max-seconds 0 --sweep population=4,6", 3, "no result"),
        ("controller --plant factory.py:hopeless", 1, "1. start2"),
    ],
)
def test_what_cannot_succeed_says_why_and_leaves_no_folder(command, arguments, status, words):
    done = command("evolve", *arguments.split())
    assert done.returncode == status
    assert words in done.stdout + done.stderr
    assert not Path("runs").exists()


def test_that_no_controller_exists_is_also_json(command):
    done = command("evolve", "controller", "--plant", "factory.py:hopeless", "--json")
    assert done.returncode == 1
    assert '"trace": ["start2"]' in json.dumps(done.json)


def test_twins_end_soon_on_a_safe_controller_that_is_not_maximal():
    run = evolve("run", "factory.py:secretive")
    assert (run.stopped_by, run.success) == ("obstacle", False)
    assert (run.verification.is_correct, run.verification.maximal) == (True, False)
    assert run.generations < 200
    assert "gambler chose True" in str(run)
    assert "reached its" not in str(run)


def test_founders_plug_ins_and_a_front():
    founder = evolve("first")
    seen = []

    def unchanged(controller, random):
        seen.append(controller)
        return controller

    changes = {"start_from": "first", "selection.method": "nsga2"}
    run = evolve("second", overrides=changes, operators=[unchanged], generations=5)
    assert (run.history[0]["errors"], run.history[0]["size"]) == (0, founder.champion.size)
    assert {type(controller) for controller in seen} == {bpevo.Controller}
    assert bpevo.verify(run.folder / run.front[-1]["file"], plant="factory.py").maximal
    assert "errors a game" not in str(run)


def test_a_batch_has_fitting_headings_and_the_results_of_single_runs():
    batch = evolve("batch", seeds=[1, 2], workers=2)
    assert [(row["success"], row["given_up"]) for row in batch.runs] == [(True, 0)] * 2
    assert course(batch.load(batch.runs[1])) == course(evolve("alone", seed=2))
    assert bpevo.load_run("batch") == batch
    for name in ("summary.csv", "summary.tex", "runs.csv", "report.html"):
        assert "optimal play" not in Path("batch", name).read_text().replace("_", " ")


def test_a_job_runs_where_the_plants_files_are_missing(tmp_path):
    Path("line.py").write_text("from factory import plant\n")
    config = PlantConfig(plant=as_plant("line.py"), generations=3)
    packed = cloudpickle.dumps(PackedJob.of(Job("", config, Path(), Plugins(), None)))
    Path("factory.py").unlink()
    Path("line.py").unlink()
    code = (
        "import sys, pathlib, pickle; from bpevo.experiments.batch.jobs import attempt;"
        "sys.exit(attempt(pickle.load(sys.stdin.buffer).job(pathlib.Path('run'))))"
    )
    subprocess.run([sys.executable, "-c", code], input=packed, check=True)
    assert json.loads(Path("run/result.json").read_text())["verification"]["best_states"] == 6
