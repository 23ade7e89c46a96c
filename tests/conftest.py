import gc
import itertools
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from verification.checker.audit import forking, processes

# On cores that are busy, as with a worker on each, OpenBLAS's threads spin waiting for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    phases=[Phase.explicit, Phase.generate],
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Those that compile the least come first.
OFTEN_FORKING = (
    "tests/verification/traces/",
    "tests/verification/bppy/",
    "tests/verification/checker/",
    "tests/verification/plants/",
    "tests/gp/controllers/",
    "tests/players/test_export_controllers.py",
    "tests/bpevo/test_controllers.py",
    "tests/bpevo/experiments/test_plants.py",
    "tests/test_examples.py",
)
_folder_numbers = itertools.count()


@pytest.hookimpl(tryfirst=True)  # Before any shuffling.
def pytest_collection_modifyitems(items):
    """Begin with the tests that make many checks, since a fork costs more as the process grows.

    They all go to xdist's first worker, so the second is alone in compiling the games' code.
    """

    def rank(item):
        places = (n for n, start in enumerate(OFTEN_FORKING) if item.nodeid.startswith(start))
        return next(places, len(OFTEN_FORKING))

    items.sort(key=rank)


def pytest_collection_finish():
    """Spare the garbage collector from going through all libraries and tests again and again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def tmp_path(tmp_path_factory):
    """As pytest's own, which lists all earlier tests' folders to find a number for the next."""
    return tmp_path_factory.mktemp(f"test{next(_folder_numbers)}", numbered=False)


@pytest.fixture(autouse=True, scope="session")
def _no_waiting_for_the_disk():
    """Only a power cut shows whether a file has reached the disk. A killed process does not."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", os.fstat)  # This too fails for a descriptor that is closed.
        yield


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def cases(root):
    return root / "tests" / "cases"


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    os.environ["BPEVO_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True, scope="session")
def _xdists_thread_is_no_host():
    """Let a check under xdist run as it does without, unless a test has threads of its own.

    Any other thread makes each check search the whole heap for locks. The one that listens for
    xdist holds none that a program needs, and is the only one that `threading` does not list.
    """

    def has_other_threads():
        others = set(threading.enumerate()) - {threading.current_thread()}
        is_hosted = any(thread.name not in forking.HARMLESS_THREADS for thread in others)
        return is_hosted and forking.has_other_threads()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processes, "has_other_threads", has_other_threads)
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Work in an empty folder, and leave none of its modules for the next test to import."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def no_report(monkeypatch):
    """For a test that does not open the page of its runs, which takes longer than a short run."""
    monkeypatch.setattr("bpevo.api.evolving.report", lambda run: None)


@pytest.fixture
def search_only(no_report, monkeypatch):
    """Also leave the verdict to the fast engine. The runtime is slow on a half-evolved player."""
    monkeypatch.setattr("bpevo.experiments.conclusion.RUNTIME_STATES", 0)


@pytest.fixture(scope="session")
def executable():
    return str(Path(sys.executable).with_name("bpevo"))


@pytest.fixture
def installed(executable):
    """Run the installed command in its own process."""

    def run(*arguments, **options):
        return subprocess.run([executable, *arguments], capture_output=True, text=True, **options)

    return run


@pytest.fixture
def command(capsys, monkeypatch):
    """Run the command line in this process, which spares loading Numba each time."""
    from bpevo.cli import main

    # What a command prints must not depend on how busy the machine is.
    monkeypatch.setattr("bpevo.cli.shell.QUIET_SECONDS", 1000.0)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bpevo", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        done = subprocess.CompletedProcess(arguments, stop.value.code or 0, out, err)
        done.json = json.loads(out) if "--json" in arguments and out else None
        return done

    return run
