"""Whole `own-game` commands on two games with loops: `python benchmarks/gp/loops.py 1 5`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bpevo

EXAMPLES = Path(__file__).parents[2] / "examples"
CASES = [("mu_torere.py", "X", "never_loses"), ("morris.py", "O", "always_wins")]


def evolved(game: str, first: str, seed: int) -> tuple[bpevo.Run, float]:
    """Time all from Python's start to the written report."""
    with tempfile.TemporaryDirectory() as folder:
        options = [f"--game={game}", f"--set=first={first}", f"--seed={seed}", f"--out={folder}"]
        began = time.perf_counter()
        command = [sys.executable, "-m", "bpevo", "evolve", "own-game", *options]
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - began
        return bpevo.load_run(folder, game=game), seconds


evolved(str(EXAMPLES / CASES[0][0]), "X", 0)  # Compiles.
print("| Game | Opener | Claim | Proven | Sizes | Whole command, seconds |")
print("|---|---|---|---|---|---|")
for name, first, claim in CASES:
    seeds = range(int(sys.argv[1]), int(sys.argv[2]) + 1)
    runs, times = zip(*[evolved(str(EXAMPLES / name), first, seed) for seed in seeds], strict=True)
    cells = (
        f"`examples/{name}`",
        first,
        claim.replace("_", " "),
        f"{sum(bool(getattr(run.verification, claim)) for run in runs)} of {len(runs)}",
        ", ".join(str(run.champion.size) for run in runs),
        ", ".join(f"{seconds:.0f}" for seconds in times),
    )
    print("|", " | ".join(cells), "|", flush=True)
