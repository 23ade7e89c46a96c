import csv
import json
import shutil
from pathlib import Path

import pytest

import bpevo
from bpevo.reports import curves
from bpevo.reports.media import figures


@pytest.fixture(autouse=True)
def _samples(root, tmp_path):
    shutil.copytree(root / "tests" / "samples" / "format-1", tmp_path, dirs_exist_ok=True)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_runs_plots_are_saved_with_their_data_beside_a_users_file(command):
    Path("figures").mkdir()
    Path("figures/front.pdf").write_text("mine")
    assert command("report", "run", "--plots", "figures", "--json").json["plots"] == "figures"
    assert [path.read_text() for path in Path("figures").glob("*.kept*")] == ["mine"]
    sizes = [float(row["size"]) for row in rows_of("figures/size-by-generation.csv")]
    assert sizes == [row["size"] for row in bpevo.load_run("run").history]
    assert Path("figures/errors-by-generation.pdf").read_bytes().startswith(b"%PDF")


def test_a_pdf_has_no_date_and_embeds_truetype():
    plot = curves.front([{"errors": 1, "size": 2}], "")
    first, second = figures.image(plot, "pdf"), figures.image(plot, "pdf")
    assert first == second
    assert b"/FontFile2" in first
    assert b"/Type3" not in first
    assert b"Date" not in first


def test_a_curve_by_candidates_ends_with_the_run_that_was_cut_off():
    def history(*rows):
        return [dict(zip(("candidates", "errors", "size"), row, strict=True)) for row in rows]

    runs = [history((2, 8, 1), (3, 0, 1)), history((2, 8, 1), (4, 4, 1), (5, 2, 1))]
    runs.append(history((2, 6, 1), (9, 0, 1)))
    errors, _ = curves.learning_curves({"Mine": runs}, ends={"Mine": 5})
    medians = [(row["candidates"], row["median"]) for row in errors.rows]
    assert medians == [(2, 8), (3, 6), (4, 4), (5, 2)]


def test_a_budget_is_set_afterwards_or_in_the_config():
    bpevo.report("batch", budget=4)
    assert json.loads(Path("batch/summary.json").read_text())["quality"]["budget"] == 4
    assert "Rank tests after 4 candidates" in Path("batch/summary.tex").read_text()
    batch = bpevo.evolve("study.yaml", overrides=["budget=5"], out="batch", resume=True)
    assert batch.quality["budget"] == 5
    assert bpevo.load_run("batch") == batch


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        ("run", {"plots": "figures", "format": "eps"}, "pdf, svg or png, not 'eps'"),
        ("run", {"format": "pdf"}, "--plots"),
        ("run", {"budget": 5}, "runs of a batch"),
        ("batch", {"budget": 0}, "from 1 up"),
        ("textbook", {"plots": "figures"}, "run or batch"),
        ("run", {"plots": "study.yaml"}, "study.yaml: cannot be written"),
    ],
)
def test_what_cannot_be_plotted_is_refused(subject, options, message):
    with pytest.raises(bpevo.InputError, match=message):
        bpevo.report(subject, **options)
    assert not Path("figures").exists()


def test_a_batch_that_was_stored_with_lowered_names_resumes_in_its_folders():
    config = {"game": "ring.yaml", "population": 4, "generations": 1}
    bpevo.evolve(config | {"variants": {"nsga ii": {}, "no repair": {}}}, out="old")
    names = ["NSGA-II", "No_Repair"]
    config["variants"] = dict.fromkeys(names)
    for _ in range(2):
        progress = []
        batch = bpevo.evolve(config, out="old", resume=True, progress=progress.append)
        assert not progress
        assert [variant["name"] for variant in batch.variants] == names
        assert [row["folder"] for row in batch.runs] == ["1-nsga-ii/seed-1", "2-no-repair/seed-1"]
