import importlib
import pickle
import sys
from pathlib import Path

import pytest

from bpevo.experiments.packing import digests_of, pickled
from bpfiles import InputError
from gp.plugins import Plugins


def imported(monkeypatch, **sources):
    monkeypatch.syspath_prepend(Path.cwd())
    for name, source in sources.items():
        Path(f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        module = importlib.import_module(name)
    return module


def test_a_plug_in_travels_with_the_files_that_it_imports(monkeypatch):
    sources = {
        "far_weights": "def weighed(n): return 3 * n",
        "far_costs": "import far_weights\ndef cost(player, n): return far_weights.weighed(n)",
    }
    sent = pickled(Plugins(fitness=imported(monkeypatch, **sources).cost), None)
    for name in sources:
        Path(f"{name}.py").unlink()
        del sys.modules[name]
    assert pickle.loads(sent)[0].fitness(None, 2) == 6


def test_a_plug_in_that_cannot_travel_is_refused_by_name(monkeypatch):
    source = "import threading\nlock = threading.Lock()\ndef cost(player, n): return lock.locked()"
    cost = imported(monkeypatch, far_lock=source).cost
    with pytest.raises(InputError, match="cost cannot be sent to another process"):
        pickled(Plugins(fitness=cost), None)
    del sys.modules["far_lock"]


def test_a_digest_covers_a_file_that_a_plug_in_imports_in_its_body(tmp_path):
    def fitness(player, score):
        from scales import WEIGHT

        return WEIGHT * score.size

    sys.path.append(str(tmp_path))
    digests = []
    for weight in (1, 1, 2):
        Path("scales.py").write_text(f"WEIGHT = {weight}\n")
        digests.append(digests_of(Plugins(fitness=fitness)))
    assert digests[0] == digests[1] != digests[2]
