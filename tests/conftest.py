import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "seeded",
    phases=[Phase.explicit, Phase.generate],
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def cases(root):
    return root / "tests" / "cases"


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    os.environ["BPEVO_CACHE"] = str(tmp_path_factory.mktemp("cache"))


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

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bpevo", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        done = subprocess.CompletedProcess(arguments, stop.value.code or 0, out, err)
        done.json = json.loads(out) if "--json" in arguments and out else None
        return done

    return run
