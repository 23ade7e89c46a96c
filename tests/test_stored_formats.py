"""What a release stored must open in every later one. Never regenerate these samples."""

import json
import re
import shutil
from pathlib import Path

import pytest

import bpevo
from bpfiles.reading import read_json
from games import load_game
from players import load_player, read_player
from players.catalogue import built_in_players


@pytest.fixture(autouse=True)
def _samples(root, tmp_path):
    shutil.copytree(root / "tests" / "samples" / "format-1", tmp_path, dirs_exist_ok=True)


def test_a_run_folder_opens_and_its_checkpoint_continues():
    run = bpevo.load_run("run")
    assert (run.generations, len(run.history), run.verification.basis) == (2, 3, "exhaustive")
    assert bpevo.verify("run").paths == run.verification.paths
    assert all(read_player(run.folder / row["file"]).size == row["size"] for row in run.front)
    before = run.history
    longer = bpevo.evolve("run/config.yaml", generations=4, out="run", resume=True)
    assert longer.history[:3] == before
    assert longer.generations > 2


def test_a_record_of_written_files_is_still_understood(tmp_path):
    assert bpevo.load_run("recorded").verification.engines["runtime"] == "finished"
    with open("recorded/config.yaml", "a") as file:
        file.write("# Mine.\n")
    bpevo.evolve("recorded/config.yaml", generations=2, out="recorded", resume=True)
    assert [path.name for path in tmp_path.rglob("*.kept*")] == ["config.kept.yaml"]


def test_a_batch_opens_and_resumes():
    batch = bpevo.load_run("batch")
    assert [row["seed"] for row in batch.runs] == [1, 1]
    assert bpevo.evolve("study.yaml", out="batch", resume=True) == batch


def test_a_table_and_its_config_open():
    assert bpevo.verify("learned").basis == "exhaustive"
    assert bpevo.train("learned/config.yaml").games == 100


@pytest.mark.parametrize("name", [name for name in built_in_players() if "evolved" in name])
def test_shipped_champions_do_what_they_claim(name):
    claim = built_in_players()[name].partition(": bpevo ")[0].lower()
    proofs = [key for key in ("optimal", "never loses", "always wins") if key in claim]
    boards = re.findall(r"(\d) by (\d)", claim) if name.endswith("family") else []
    assert proofs
    for game in [f"connect-four:columns={c},rows={r}" for c, r in boards] or [None]:
        verdict = bpevo.verify(name, game=game)
        assert all(getattr(verdict, key.replace(" ", "_")) for key in proofs)


@pytest.mark.parametrize("name", ["evolved-ruthless", "evolved-smallest-lines"])
def test_a_shipped_champions_command_reproduces_it(command, name):
    arguments = built_in_players()[name].partition(": bpevo ")[2].split()
    champion = read_player(command(*arguments, "--json").json["champion"])
    assert champion.contexts == load_player(name).contexts


def test_a_run_of_a_game_in_python_opens_and_continues(root, cases):
    shutil.copytree(root / "tests" / "samples" / "format-2" / "run", "rules")
    game = f"{cases}/piles.py:again"
    before = bpevo.load_run("rules", game).history
    longer = bpevo.evolve("rules/config.yaml", game=game, generations=6, out="rules", resume=True)
    assert (len(before), longer.history[:5], longer.generations) == (5, before, 6)


def test_a_controller_and_a_plants_run_open_and_its_checkpoint_continues(root, cases):
    shutil.copytree(root / "tests" / "samples" / "controllers", "plants")
    plant = f"{cases}/factory.py"
    assert bpevo.verify("plants/guard.yaml", plant=plant).maximal
    before = bpevo.load_run("plants/run", plant=plant).history
    options = {"plant": plant, "generations": 6, "out": "plants/run", "resume": True}
    longer = bpevo.evolve("plants/run/config.yaml", **options)
    assert (len(before), longer.history[:5], longer.generations) == (5, before, 6)
    assert not list(longer.folder.glob("*.kept*"))


def test_a_run_on_diagrams_opens_and_its_checkpoint_of_format_2_continues(root):
    shutil.copytree(root / "tests" / "samples" / "controllers", "plants")
    options = {"plant": "plants/cell.cif", "out": "plants/on-diagrams", "resume": True}
    stored = bpevo.load_run("plants/on-diagrams", plant="plants/cell.cif")
    assert (stored.verification.maximal, stored.verification.states) == (True, 98)
    before = stored.history[:]
    longer = bpevo.evolve("plants/on-diagrams/config.yaml", generations=3, **options)
    assert (longer.history[:3], longer.generations) == (before, 3)


def test_a_player_over_a_boards_facts_plays_as_it_did(root):
    result = bpevo.verify(root / "tests" / "samples" / "format-2" / "lines.yaml")
    assert (result.size, result.paths, result.wins, result.losses) == (11, 234, 203, 31)


def test_players_with_formulas_answers_and_blocks_play_as_they_did(root):
    folder = root / "tests" / "samples" / "format-3"
    game = load_game(f"{folder}/heaps.py")
    assert f"fingerprint: {game.fingerprint}" in (folder / "formulas.yaml").read_text()
    result = bpevo.verify(folder / "formulas.yaml", game=game)
    assert (result.size, result.paths, result.wins) == (12, 20, 20)
    result = bpevo.verify(folder / "answers.yaml")
    assert (result.size, result.paths, result.wins, result.losses) == (11, 160_300, 13_000, 72_188)


def test_a_controller_with_formulas_guards_as_it_did(root, cases):
    file = root / "tests" / "samples" / "controllers" / "formula.yaml"
    verdict = bpevo.verify(file, plant=f"{cases}/factory.py:roomy")
    assert (verdict.maximal, verdict.size, verdict.states) == (True, 7, 10)


@pytest.fixture
def second_release(root, tmp_path, no_report):
    shutil.copytree(root / "tests" / "samples" / "release-0.2.0", tmp_path, dirs_exist_ok=True)


def lost(stored, opened):
    """Return the keys of a stored file whose values an opened result does not give back."""
    opened = json.loads(json.dumps(opened.to_json()))
    return [key for key, value in read_json(Path(stored)).items() if not holds(opened[key], value)]


def holds(now, stored):
    """Whether data is as it was stored. A later release may add keys."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.usefixtures("second_release", "search_only")
def test_a_batch_with_drawn_families_and_a_horizon_opens_whole_and_continues():
    batch = bpevo.load_run("batch")
    assert lost("batch/summary.json", batch) == []
    runs = list(map(batch.load, batch.runs))
    assert [lost(run.folder / "result.json", run) for run in runs] == [[], []]
    before = [run.history for run in runs]
    longer = bpevo.evolve("study.yaml", generations=4, out="batch", resume=True)
    assert [longer.load(row).history[:-1] for row in longer.runs] == before


@pytest.mark.usefixtures("second_release", "search_only")
def test_a_run_with_formulas_on_several_games_opens_whole_and_continues():
    games = ["heaps.py:small", "heaps.py:large"]
    run = bpevo.load_run("games", games)
    assert lost("games/result.json", run) == []
    before = run.history
    longer = bpevo.evolve("games/config.yaml", game=games, generations=4, out="games", resume=True)
    assert (longer.history[:-1], longer.success) == (before, True)


@pytest.mark.usefixtures("second_release")
def test_a_run_with_hidden_events_and_choices_opens_whole_and_continues():
    run = bpevo.load_run("hidden", plant="depot.py")
    assert lost("hidden/result.json", run) == []
    before = run.history
    options = {"plant": "depot.py", "generations": 3, "out": "hidden", "resume": True}
    longer = bpevo.evolve("hidden/config.yaml", **options)
    assert (longer.history[:-1], longer.success) == (before, True)


@pytest.mark.usefixtures("second_release")
@pytest.mark.parametrize(("name", "kind"), [("stuck", "hang"), ("unserved", "leads-to")])
def test_the_trace_of_a_hang_or_a_missing_response_replays(command, name, kind):
    done = command("replay", f"depot.py:{name}", f"{name}.json", "--json")
    assert (done.returncode, done.json["violation"]["kind"], done.json["note"]) == (1, kind, None)


@pytest.mark.usefixtures("no_report")
def test_a_plants_variants_keep_the_defaults_that_they_began_with(root, tmp_path):
    shutil.copytree(root / "tests/samples/controllers/variants", tmp_path, dirs_exist_ok=True)
    batch = bpevo.load_run("bays", plant="bay.py")
    assert batch.load(batch.runs[0]).verification.rules[0].event == "load(Colour.RED, 1)"
    longer = bpevo.evolve("study.yaml", plant="bay.py", generations=2, out="bays", resume=True)
    runs = [longer.load(row) for row in longer.runs]
    assert [(run.config.population, run.generations) for run in runs] == [(2, 2), (12, 2)]
