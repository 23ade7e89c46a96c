"""A bundled experiment on a range of seeds: `python benchmarks/gp/bundled.py ruthless 1 10`."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any, NamedTuple

import bpevo
from verification.play.figures import each_seat, percent

PROOFS = ("optimal", "always_wins", "never_loses")


class Timed(NamedTuple):
    run: Any
    seconds: float
    megabytes: float | None = None


def in_this_process(name: str, seed: int, keys: list[str]) -> Timed:
    began = time.perf_counter()
    run = bpevo.evolve(name, seed=seed, overrides=keys)
    return Timed(run, time.perf_counter() - began)


def as_a_command(name: str, seed: int, keys: list[str]) -> Timed:
    """Time all from Python's start to the written report. The run stays under `runs`."""
    os.makedirs("runs", exist_ok=True)
    folder = tempfile.mkdtemp(prefix=f"{name}-{seed}-", dir="runs")
    command = [sys.executable, "-m", "bpevo", "evolve", name, f"--seed={seed}", f"--out={folder}"]
    with open(f"{folder}.log", "w") as log:
        began = time.perf_counter()
        process = subprocess.Popen(command + [f"--set={k}" for k in keys], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    if os.waitstatus_to_exitcode(status) not in (0, 3):  # With 3, the champion has no verdict.
        sys.exit(f"status {os.waitstatus_to_exitcode(status)} after {seconds:.0f} s: {log.name}")
    return Timed(bpevo.load_run(folder), seconds, usage.ru_maxrss / 1024)


def describe(seat: Any) -> str:
    """Return a verdict in one line, with the strongest thing that it proves."""
    if seat.basis != "exhaustive":
        return f"no verdict: {seat.reason}"
    proofs = [key for key in PROOFS if getattr(seat, key)] or ["can_lose"]
    optimal = "unknown" if seat.optimal is None else percent(seat.optimal_play_rate)
    return (
        f"{proofs[0].replace('_', ' ')}; optimal play {optimal}, wins "
        f"{percent(seat.win_probability)}, losses {percent(seat.loss_probability)}, "
        f"{seat.states:,} states"
    )


def benchmark(name: str, seeds: range, keys: list[str], measure: Any = as_a_command) -> list[Timed]:
    """Print each seed's figures, and then a summary."""
    found = []
    for seed in seeds:
        found.append(timed := measure(name, seed, keys))
        run, memory = timed.run, f", {timed.megabytes:.0f} MB" if timed.megabytes else ""
        print(
            f"seed {seed}: {timed.seconds:.1f} s{memory}, size {run.champion.size}; search "
            f"{run.seconds:.1f} s, {run.candidates:,} candidates, {run.restarts} restarts"
        )
        for seat in [*each_seat(run.verification), *run.more_games]:
            runtime = f"runtime {seat.engines['runtime']}" if seat.engines else "not confirmed"
            print(f"  {seat.game}, {seat.first} opens: {describe(seat)}; {runtime}", flush=True)
    runs, seconds, _ = zip(*found, strict=True)
    print(
        f"{' '.join([name, *keys])}: {sum(run.success for run in runs)} of {len(runs)} met the "
        f"target; whole run: median {statistics.median(seconds):.1f} s, slowest "
        f"{max(seconds):.1f} s; median size {statistics.median(r.champion.size for r in runs)}",
        flush=True,
    )
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("low", type=int)
    parser.add_argument("high", type=int)
    parser.add_argument("keys", nargs="*", metavar="key=value")
    parser.add_argument("--command", action="store_true", help="time whole commands, with memory")
    given = parser.parse_args()
    bpevo.evolve(given.name, generations=0, overrides=given.keys)  # Compiles and solves.
    how = as_a_command if given.command else in_this_process
    benchmark(given.name, range(given.low, given.high + 1), given.keys, how)
