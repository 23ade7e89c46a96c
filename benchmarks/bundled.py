"""A bundled experiment on a range of seeds: `python benchmarks/bundled.py ruthless 1 10`."""

import statistics
import sys
import time

import bpevo
from verification.figures import each_seat, percent

name, low, high = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
bpevo.evolve(name, generations=0)  # Compiles and solves.
seconds, runs = [], []
for seed in range(low, high + 1):
    began = time.perf_counter()
    runs.append(run := bpevo.evolve(name, seed=seed))
    seconds.append(time.perf_counter() - began)
    seats = [
        f"{seat.first} opens: optimal play {percent(seat.optimal_play_rate)}, wins "
        f"{percent(seat.win_probability)}, losses {percent(seat.loss_probability)}"
        for seat in each_seat(run.verification)
    ]
    print(
        f"seed {seed}: {seconds[-1]:.1f} s, size {run.champion.size};", "; ".join(seats), flush=True
    )
print(
    f"{name}: {sum(run.success for run in runs)} of {len(runs)} met the target; whole run: median "
    f"{statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s; "
    f"median size {statistics.median(run.champion.size for run in runs)}"
)
