import contextlib
import csv
import dataclasses
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import bpevo
from bpevo.experiments.batch.statistics import rank_tests
from verification.play.figures import interval

SMALL = {"game": "connect-four:columns=3,rows=3,connect=3", "population": 20, "generations": 6}


def champions(batch):
    return [(batch.load(row).champion, row["candidates"]) for row in batch.runs]


@pytest.mark.usefixtures("no_report")
def test_a_seed_gives_the_same_result_alone_in_a_batch_and_on_workers():
    here = bpevo.evolve(SMALL, seeds="1-3")
    assert champions(bpevo.evolve(SMALL, seeds=range(1, 4), workers=2)) == champions(here)
    assert bpevo.evolve(SMALL, seed=2).champion == champions(here)[1][0]
    assert bpevo.load_run(here.folder) == here


def test_variants_and_sweeps_give_one_summary(command):
    Path("study.yaml").write_text(
        "game: mnk:columns=3,rows=2\ngenerations: 2\nseeds: 1-2\ngrammar: {slots: 2}\n"
        "variants:\n  =1+1: {grammar: {waits: 0}}\n  plain:\n"
    )
    arguments = ("evolve", "study.yaml", "--sweep", "population=10,20", "--out", "study")
    summary = command(*arguments, "--json").json
    assert [variant["runs"] for variant in summary["variants"]] == [2] * 4
    assert len(summary["tests"]) == 3 * 6
    config = bpevo.load_run(Path("study", summary["runs"][2]["folder"])).config
    assert (config.grammar.slots, config.grammar.waits, config.population) == (2, 0, 20)
    rows = list(csv.DictReader(Path("study/summary.csv").read_text().splitlines()))
    assert rows[0]["name"] == "'=1+1, population=10"
    assert command(*arguments, "--resume", "--json").json == summary
    assert "only with the same config" in command(*arguments, "--resume", "--set", "first=O").stderr


@pytest.mark.usefixtures("no_report")
def test_a_crash_takes_only_its_own_seed():
    def crash_once(player, random):
        with contextlib.suppress(FileExistsError):
            Path("crashed").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return player

    options = {"seeds": "1-3", "workers": 2, "operators": [crash_once], "out": "batch"}
    batch = bpevo.evolve(SMALL | {"stop": {"target": "none"}}, **options)
    assert sum(bool(row["error"]) for row in batch.runs) == 1
    assert "failed: its process ended with status -9" in str(batch)
    mended = bpevo.evolve(SMALL | {"stop": {"target": "none"}}, resume=True, **options)
    assert not any(row["error"] for row in mended.runs)


@pytest.mark.usefixtures("no_report")
def test_plugged_in_functions():
    def drop_last(player, random):
        return dataclasses.replace(player, contexts=player.contexts[:-1] or player.contexts)

    run = bpevo.evolve(SMALL, operators=[drop_last], fitness=lambda player, score: score.size)
    assert run.champion.size == 2
    with pytest.raises(bpevo.InputError, match="needs drop_last, <lambda> passed from Python"):
        bpevo.evolve(run.folder / "config.yaml")
    with pytest.raises(bpevo.InputError, match="invalid player: expected a Player"):
        bpevo.evolve(SMALL, operators=[lambda player, random: None])


@pytest.mark.usefixtures("no_report")
def test_starting_from_a_given_file_stands_alone(cases):
    Path("mine.yaml").write_text((cases / "players" / "classic.yaml").read_text())
    run = bpevo.evolve({"start_from": "mine.yaml", "population": 5})
    assert (run.generations, run.success) == (0, True)
    Path("mine.yaml").unlink()
    assert bpevo.evolve(run.folder / "config.yaml", out=run.folder, resume=True) == run
    with pytest.raises(bpevo.InputError, match="expected a player file"):
        bpevo.evolve({"start_from": "code.py:player"})


def test_statistics():
    assert interval(9, 10) == pytest.approx((0.5958, 0.9821), abs=1e-4)

    def runs(name, values, success):
        measures = [{"seconds": n, "candidates": n, "size": n} for n in values]
        return [{"variant": name, "success": success, **row} for row in measures]

    test = rank_tests(runs("slow", [5, 6, 7, 8], True) + runs("gave up", [1, 2, 3, 4], False))[0]
    assert test["first_better"] == 1
    assert test["p_value"] < 0.05


@pytest.mark.usefixtures("no_report")
def test_spawned_workers_take_lambdas_and_refuse_what_cannot_travel(monkeypatch):
    monkeypatch.setattr("bpevo.experiments.batch.jobs.START_METHOD", "spawn")
    options = {"seeds": "1", "fitness": lambda player, score: score.errors}
    spawned = bpevo.evolve(SMALL, workers=2, **options)
    assert champions(spawned) == champions(bpevo.evolve(SMALL, **options))
    lock = threading.Lock()
    with pytest.raises(bpevo.InputError, match="<lambda> cannot be sent to another process"):
        bpevo.evolve(SMALL, seeds="1", workers=2, fitness=lambda *_: lock.locked(), out="never")
    assert not Path("never").exists()


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


@pytest.fixture
def when():
    """Act from another thread once a condition holds, however late, but never after the test."""
    over = threading.Event()
    threads = []

    def watch(condition, act):
        wait_until(lambda: over.is_set() or condition())
        if not over.is_set():
            act()

    def begin(condition, act):
        threads.append(threading.Thread(target=watch, args=(condition, act)))
        threads[-1].start()

    yield begin
    over.set()
    for thread in threads:
        thread.join()


def interrupt():
    os.kill(os.getpid(), signal.SIGTERM)


ENDLESS = SMALL | {"generations": 10**9, "stop": {"target": "none"}, "checkpoint_seconds": 0}


def test_stopped_workers_save_first(when):
    # Only the save on stopping can write these checkpoints.
    config = ENDLESS | {"checkpoint_seconds": 10**6}

    def note_the_search(player, random):
        Path(f"searching-{os.getpid()}").touch()
        return player

    when(lambda: len(list(Path().glob("searching-*"))) == 2, interrupt)
    with pytest.raises(KeyboardInterrupt) as stop:
        bpevo.evolve(config, seeds="1-3", workers=2, operators=[note_the_search])
    assert "0 of 3 runs finished, and a checkpoint of 2 more" in stop.value.kept


@pytest.mark.usefixtures("no_report")
def test_a_real_cluster_through_a_dead_worker_an_interrupt_and_a_dead_scheduler(caplog, when):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"

    def launch(name, *arguments):
        Path(name).mkdir()
        dask = [sys.executable, "-m", "dask", *arguments, "--no-dashboard"]
        environment = {**os.environ, "TMPDIR": str(Path(name).resolve())}
        return subprocess.Popen(
            [*dask, "--host", "127.0.0.1"], cwd=name, env=environment, stderr=subprocess.DEVNULL
        )

    processes = [
        launch("scheduler", "scheduler", "--port", str(port), "--dashboard-address", "127.0.0.1:0")
    ]
    processes += [launch(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in "ab"]

    def busy():
        return set(Path().glob("[ab]/bpevo-*"))

    def die_once(player, random):
        if os.getpid() != this_process:
            with contextlib.suppress(FileExistsError):
                death.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
        return player

    this_process, death = os.getpid(), Path("death").resolve()
    config = SMALL | {"generations": 25, "stop": {"target": "none"}}
    options = {"seeds": "1-3", "cluster": address, "operators": [die_once]}
    try:
        batch = bpevo.evolve(config, **options)
        assert [process.poll() for process in processes].count(-signal.SIGKILL) == 1
        assert champions(batch) == champions(bpevo.evolve(config, **options | {"cluster": None}))

        mine = batch.folder / "seed-1" / "champion.yaml"
        mine.write_text(edited := mine.read_text() + "# Mine.\n")
        bpevo.evolve(config, generations=26, out=batch.folder, resume=True, **options)
        assert [path.read_text() for path in batch.folder.rglob("*.kept*")] == [edited]

        abandoned = busy()
        when(lambda: busy() - abandoned, interrupt)
        with pytest.raises(KeyboardInterrupt) as stop:
            bpevo.evolve(ENDLESS, **options)
        assert "0 of 3 runs finished; the cluster's jobs were cancelled" in stop.value.kept
        wait_until(lambda: busy() == abandoned)

        options["seeds"] = "1-5"  # Some must still be waiting when the first is reported.
        orphaned = bpevo.evolve(config, progress=lambda row: processes[0].kill(), **options)
        assert f"The Dask scheduler at {address} stopped answering" in caplog.text
        assert {row["error"] for row in orphaned.runs} == {None, "the scheduler was lost"}
    finally:
        for process in processes:
            process.kill()
            process.wait()
