import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

HELPER = """
from games.compiling import inlined

@inlined
def helper():
    return {}
"""
CALLER = """
from games.compiling import compiled
from helping import helper

@compiled
def caller():
    return helper()

print(caller(), len(caller.stats.cache_hits))
"""
DOUBLING = """
from games.compiling import compiled_in_place

@compiled_in_place
def double(number):
    return 2 * number
"""


@pytest.fixture(autouse=True)
def _cache_beside_the_source(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")


def files(pattern="*.nb?"):
    return sorted(Path("__pycache__").glob(pattern))


def test_machine_code_is_kept_until_a_helper_in_another_file_changes():
    Path("calling.py").write_text(CALLER)

    def run(answer):
        Path("helping.py").write_text(HELPER.format(answer))
        return subprocess.check_output([sys.executable, "calling.py"], text=True).split()

    assert [run(1), run(1)] == [["1", "0"], ["1", "1"]]
    outdated = files()
    assert run(22) == ["22", "0"]
    assert len(files()) == len(outdated) == 2 and set(files()).isdisjoint(outdated)


def fresh():
    """Return the function as a new process would have it."""
    Path("doubling.py").write_text(DOUBLING)
    return runpy.run_path(str(Path("doubling.py").absolute()), run_name=__name__)["double"]


def outcome(number=21):
    double = fresh()
    return double(number), "loaded" if double.stats.cache_hits else "compiled"


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 3] ^= 4
    file.write_bytes(content)


DAMAGE = {
    "empty": lambda file: file.write_bytes(b""),
    "cut off": lambda file: file.write_bytes(file.read_bytes()[:-40]),
    "a flipped bit": flip_a_bit,
    "missing": Path.unlink,
    "a folder": lambda file: (file.unlink(), file.mkdir()),
}


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_healed(damage, pattern):
    fresh()(1)
    (file,) = files(pattern)
    DAMAGE[damage](file)
    assert [outcome(), outcome()] == [(42, "compiled"), (42, "loaded")]


def test_code_for_another_signature_is_never_run():
    fresh()(1)
    (index,) = files("*.nbi")
    for_whole_numbers = index.read_bytes()
    index.unlink()
    fresh()(1.5)
    index.write_bytes(for_whole_numbers)
    assert outcome(2**60 + 1) == (2**61 + 2, "compiled")


def test_a_cache_that_turns_unwritable_is_done_without():
    double = fresh()
    shutil.rmtree("__pycache__")
    Path("__pycache__").touch()
    assert double(21) == 42


def test_a_full_disk_is_no_fault():
    resource = pytest.importorskip("resource")
    double, limits = fresh(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        answer = double(21)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (answer, files("*.nbc"), files(".*")) == (42, [], [])
    assert [outcome(), outcome()] == [(42, "compiled"), (42, "loaded")]
