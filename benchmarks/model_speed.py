"""The checker on ordinary models: `python benchmarks/model_speed.py [CHECKOUT]`.

With the folder of an earlier checkout, that one's checker runs each model too, up to a limit of
states, since it may take quadratic time. Each check has a process of its own.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

# A model, its arguments, and the states after which the earlier checker is stopped.
CASES = [
    ("counter", (10_000,), 750),
    ("counter", (100_000,), 0),
    ("sokoban", (5, 4), 4000),
    ("factory", (6, 2), 2000),
    ("factory", (7, 2), 0),
]


def measure(case: int, limit: int) -> None:
    import models

    from verification import check

    name, arguments, _ = CASES[case]
    program, began = getattr(models, name)(*arguments), time.perf_counter()
    result = check(program, max_states=limit or None)
    seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{name}{arguments}: {result.verdict}, {result.states:,} states in {seconds:.1f} s, "
        f"{result.states / seconds:,.0f} a second, {peak:.0f} MB"
    )


def run(checkout: Path | str, case: int, limit: int) -> None:
    command = [sys.executable, __file__, "--one", str(case), str(limit)]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(checkout)}, check=True)


if sys.argv[1:2] == ["--one"]:
    measure(*map(int, sys.argv[2:]))
else:
    for number, (_, _, most) in enumerate(CASES):
        run(Path(__file__).parents[1], number, 0)
        for earlier in sys.argv[1:2] if most else ():
            print("  earlier: ", end="", flush=True)
            run(earlier, number, most)
