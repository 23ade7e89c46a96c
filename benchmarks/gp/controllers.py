"""Controllers for a folder of plants: `python benchmarks/gp/controllers.py FOLDER agv --seeds 1 5`.

The folder holds a JSON file for each plant, and a `plants.py` that has `load(path)`,
`program(model)` and `marked(model)`. Each run has a process of its own, and its time is all that a
user waits for: starting, exploring, searching and confirming.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def measure(folder: Path, name: str, seed: int) -> dict[str, Any]:
    sys.path.insert(0, str(folder))
    import bp
    import bpevo
    from verification import Plant

    plants: Any = __import__("plants")
    model = plants.load(folder / f"{name}.json")
    controllable = bp.named(*sorted(model.controllable))
    plant = Plant(plants.program(model), controllable, plants.marked(model), name)
    with tempfile.TemporaryDirectory() as out:
        run: Any = bpevo.evolve("controller", plant=plant, seed=seed, out=Path(out) / "run")
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return {
        "states": run.verification.best_states,
        "entries": run.verification.best_decisions,
        "greedy": run.greedy_size,
        "size": run.champion.size,
        "maximal": bool(run.verification.maximal),
        "search": run.seconds,
        "processor": sum(usage.ru_utime + usage.ru_stime for usage in usages),
        "megabytes": max(usage.ru_maxrss for usage in usages) / 1024,
    }


def in_a_fresh_process(folder: Path, name: str, seed: int) -> dict[str, Any]:
    command = [sys.executable, __file__, str(folder), name, "--only", str(seed)]
    began = time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    figures: dict[str, Any] = json.loads(output.splitlines()[-1])
    return figures | {"seconds": time.perf_counter() - began}


def row(name: str, runs: list[dict[str, Any]]) -> str:
    cells = [
        f"`{name}`",
        *(f"{runs[0][key]:,}" for key in ("states", "entries", "greedy")),
        ", ".join(str(run["size"]) for run in runs),
        f"{sum(run['maximal'] for run in runs)} of {len(runs)}",
    ]
    for key in ("search", "seconds", "processor"):
        times = [run[key] for run in runs]
        cells.append(f"{min(times):.1f} to {max(times):.1f} s")
    return f"| {' | '.join(cells)} | {max(run['megabytes'] for run in runs):,.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default, every plant in the folder")
    parser.add_argument("--seeds", nargs=2, type=int, default=(1, 5), metavar=("FIRST", "LAST"))
    parser.add_argument("--only", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    known = sorted(path.stem for path in given.folder.glob("*.json"))
    if not (given.folder / "plants.py").is_file() or not known:
        parser.error(f"{given.folder} needs a plants.py and a JSON file for each plant")
    if unknown := [name for name in given.names if name not in known]:
        parser.error(f"{given.folder} has no {unknown[0]}.json")
    if not (seeds := range(given.seeds[0], given.seeds[1] + 1)):
        parser.error("the last seed is below the first")
    if given.only is not None:
        print(json.dumps(measure(given.folder, given.names[0], given.only)))
        return
    print(
        "| Plant | Best states | Table entries | Greedy size | Evolved sizes | Maximal | Search "
        f"| Whole run | Processor time | Peak memory |\n{'|---' * 10}|"
    )
    for name in given.names or known:
        runs = [in_a_fresh_process(given.folder, name, seed) for seed in seeds]
        print(row(name, runs), flush=True)


if __name__ == "__main__":
    main()
