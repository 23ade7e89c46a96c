"""Whole `own-game` commands on two games with loops: `python benchmarks/gp/loops.py 1 5`."""

import sys
from pathlib import Path

from bundled import benchmark

import bpevo

EXAMPLES = Path(__file__).parents[2] / "examples"
OPENERS = {"mu_torere.py": "X", "morris.py": "O"}

for name, first in OPENERS.items():
    keys = [f"game={EXAMPLES / name}", f"first={first}"]
    bpevo.evolve("own-game", generations=0, overrides=keys)  # Compiles.
    benchmark("own-game", range(int(sys.argv[1]), int(sys.argv[2]) + 1), keys)
