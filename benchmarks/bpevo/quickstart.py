"""The installed command from a cold start: compiling, 20 seeds, memory, and a wider board."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

COMMAND = str(Path(sys.executable).with_name("bpevo"))
SEEDS = range(1, 21)
WIDER = "mnk:columns=4,rows=3"


class Timed(NamedTuple):
    seconds: float
    processor_seconds: float
    output: str


def processor_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(folder: str, *arguments: str) -> Timed:
    environment = {
        **os.environ,
        "NUMBA_CACHE_DIR": f"{folder}/numba",
        "BPEVO_CACHE": f"{folder}/cache",
    }
    began, used = time.perf_counter(), processor_seconds()
    done = subprocess.run(
        [COMMAND, *arguments],
        cwd=folder,
        env=environment,
        check=True,
        capture_output=True,
        text=True,
    )
    return Timed(time.perf_counter() - began, processor_seconds() - used, done.stdout)


def evolve(folder: str, seed: int, out: str) -> Timed:
    return timed(folder, "evolve", "quickstart", "--json", "--seed", str(seed), "--out", out)


def on_wider_board(folder: str, run: str) -> Any:
    done = timed(folder, "verify", f"{run}/champion.yaml", "--game", WIDER, "--json")
    return json.loads(done.output)


with tempfile.TemporaryDirectory() as scratch:
    cold = evolve(scratch, SEEDS[0], "cold")
    runs = [evolve(scratch, seed, f"seed{seed}") for seed in SEEDS]
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    help_seconds = max(timed(scratch, "--help").seconds for _ in range(5))
    wider = [on_wider_board(scratch, f"seed{seed}") for seed in SEEDS]

median = statistics.median
seconds, results = [run.seconds for run in runs], [json.loads(run.output) for run in runs]
losses = [figures["loss_probability"] for figures in wider]
for seed, result, figures in zip(SEEDS, results, wider, strict=True):
    print(
        f"seed {seed}: size {result['size']}; on {WIDER}, {figures['stalls']} stalls, "
        f"loses {figures['loss_probability']:.2%}"
    )
print(f"proven optimal: {sum(r['optimal'] is True for r in results)} of {len(results)} seeds")
print(f"size: median {median(r['size'] for r in results)}")
print(
    f"whole command: median {median(seconds):.2f} s, slowest {max(seconds):.2f} s; "
    f"on the processor, median {median(run.processor_seconds for run in runs):.2f} s"
)
print(f"search alone: median {median(r['seconds'] for r in results):.2f} s")
print(
    f"compiling: {cold.seconds - seconds[0]:.1f} s; "
    f"on the processor, {cold.processor_seconds - runs[0].processor_seconds:.1f} s"
)
print(
    f"on {WIDER}: {sum(figures['stalls'] > 0 for figures in wider)} champions stall; "
    f"they lose a median of {median(losses):.2%}, and at worst {max(losses):.2%}"
)
print(f"peak memory: {megabytes:.0f} MB")
print(f"--help: {help_seconds:.2f} s")
print(f"load on the machine over the last minute: {os.getloadavg()[0]:.1f}")
