"""Batches on a Dask cluster without the user's code: `python benchmarks/bpevo/cluster.py 3`.

The scheduler and two workers are processes on loopback. The user's files are written to a folder
that is on no path of theirs, and deleted before the first job is sent. Each champion is compared
with that of the same seed in this process.
"""

import importlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from distributed import Client

import bpevo

ROOT = Path(__file__).parents[2]
EXAMPLES = ("nim", "two_locks", "forks")
# The second file shows that what a function imports travels too.
OWN_FILES = {
    "costs": "from weights import weighed\n\ndef cost(player, score):\n    return weighed(score)\n",
    "weights": "def weighed(score):\n    return score.errors + score.size / 1000\n",
}


def users_code(folder: Path) -> dict[str, Any]:
    """Import the user's modules from a folder that is then deleted."""
    folder.mkdir()
    for name in EXAMPLES:
        shutil.copy(ROOT / "examples" / f"{name}.py", folder)
    for name, source in OWN_FILES.items():
        (folder / f"{name}.py").write_text(source)
    sys.path.append(str(folder))
    modules = {name: importlib.import_module(name) for name in (*EXAMPLES, *OWN_FILES)}
    sys.path.remove(str(folder))
    shutil.rmtree(folder)
    return modules


@contextmanager
def cluster(folder: Path) -> Iterator[str]:
    """Give the address of a scheduler with two workers, each in an empty folder."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    worker = ("worker", address, "--nthreads", "1", "--no-nanny")
    scheduler = ("scheduler", "--port", str(port), "--dashboard-address", "127.0.0.1:0")
    dask = Path(sys.executable).with_name("dask")
    with ExitStack() as stack:
        for name, arguments in {"scheduler": scheduler, "a": worker, "b": worker}.items():
            (folder / name).mkdir()
            process = subprocess.Popen(
                [dask, *arguments, "--no-dashboard", "--host", "127.0.0.1"],
                cwd=folder / name,
                env={**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": str(folder / name)},
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
        yield address


def champions(batch: Any) -> list[bytes]:
    """Return the champions' files, in the order of their seeds."""
    return [path.read_bytes() for path in sorted(batch.folder.rglob("champion.yaml"))]


def main(seeds: int, folder: Path) -> bool:
    """Print a row for each batch, and return whether all champions are the same."""
    code, all_same = users_code(folder / "code"), True
    nim = {"config": "own-game", "game": code["nim"].game}
    batches: dict[str, dict[str, Any]] = {
        "A game in Python, `nim.py`": nim,
        "A plant, `two_locks.py`": {"config": "controller", "plant": code["two_locks"].plant},
        "Facts of your own, `forks.py`": {"game": code["forks"].game},
        "`nim.py`, and a fitness function in two files": {**nim, "fitness": code["costs"].cost},
    }
    with cluster(folder) as address:
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            for name in code:
                if any(client.run(find_spec, name).values()):
                    raise SystemExit(f"a worker can import {name}, so this would show nothing")
        print("| The user's code | Proven | Same file as locally | Cluster | Locally |")
        print("|---|---|---|---|---|")
        for number, (name, options) in enumerate(batches.items()):
            done, seconds = [], []
            for place in (address, None):
                began, out = time.perf_counter(), folder / f"{number}-{len(done)}"
                done.append(bpevo.evolve(**options, seeds=f"1-{seeds}", cluster=place, out=out))
                seconds.append(f"{time.perf_counter() - began:.0f} s")
            same = sum(map(bytes.__eq__, *map(champions, done)))
            proven = sum(bool(row["success"]) for row in done[0].runs)
            all_same &= same == seeds
            cells = (name, f"{proven} of {seeds}", f"{same} of {seeds}", *seconds)
            print("|", " | ".join(cells), "|", flush=True)
    return all_same


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(int(sys.argv[1]), Path(scratch)))
