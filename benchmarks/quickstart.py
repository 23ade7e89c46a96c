"""The installed command from a cold start: compiling, 20 seeds, memory, and start-up time."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("bpevo"))


def timed(folder: str, *arguments: str) -> tuple[float, str]:
    environment = {
        **os.environ,
        "NUMBA_CACHE_DIR": f"{folder}/numba",
        "BPEVO_CACHE": f"{folder}/cache",
    }
    began = time.perf_counter()
    done = subprocess.run(
        [COMMAND, *arguments],
        cwd=folder,
        env=environment,
        check=True,
        capture_output=True,
        text=True,
    )
    return time.perf_counter() - began, done.stdout


with tempfile.TemporaryDirectory() as scratch:
    cold, _ = timed(scratch, "evolve", "quickstart", "--seed", "1")
    runs = [
        timed(scratch, "evolve", "quickstart", "--json", "--seed", str(n)) for n in range(1, 21)
    ]
    help_seconds = max(timed(scratch, "--help")[0] for _ in range(5))

seconds, results = [run[0] for run in runs], [json.loads(run[1]) for run in runs]
rate = sum(r["candidates"] for r in results) / sum(r["seconds"] for r in results)
print(f"proven optimal: {sum(r['optimal'] is True for r in results)} of {len(results)} seeds")
print(f"whole command: median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s")
print(f"search alone: median {statistics.median(r['seconds'] for r in results):.1f} s")
print(f"candidates scored: {rate:,.0f} a second")
print(f"compiling: {cold - seconds[0]:.1f} s")
print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")
print(f"--help: {help_seconds:.2f} s")
