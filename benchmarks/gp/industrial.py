"""Industrial models: `python benchmarks/gp/industrial.py FOLDER agv mri --seeds 1 3`.

For each model under `FOLDER/cif`, a controller is evolved with default settings. A model in a
folder of its own is the file that no other imports. Each run has a process of its own, and its time
is all that a user waits for. `benchmarks/verification/model_files.py` checks nets.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Figures = dict[str, Any]


def models_in(folder: Path) -> dict[str, Path]:
    files = sorted(folder.glob("cif/**/*.cif"))
    imported = {
        (file.parent / name).resolve()
        for file in files
        for statement in re.findall(r"^\s*import\b([^;]*);", file.read_text(), re.MULTILINE)
        for name in re.findall(r'"([^"]+)"', statement)
    }
    return {
        file.relative_to(folder / "cif").with_suffix("").as_posix(): file
        for file in files
        if file.resolve() not in imported
    }


def evolve_controller(path: Path, seed: int, seconds: float) -> Figures:
    import bpevo

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "run"
        run: Any = bpevo.evolve(
            "controller", plant=str(path), seed=seed, out=out, max_seconds=seconds
        )
    return {
        "states": run.verification.best_states,
        "transitions": run.verification.best_transitions,
        "rules": len(run.champion.rules),
        "size": run.champion.size,
        "greedy": run.greedy_size,
        "verdict": verdict_of(run.verification),
    }


def verdict_of(verification: Any) -> str:
    if verification.maximal:
        return "maximal"
    if verification.is_correct:
        return "correct, not maximal"
    if verification.safe is False:
        return "unsafe"
    return "blocking" if verification.nonblocking is False else "no verdict"


def usage() -> Figures:
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return {
        "processor": sum(one.ru_utime + one.ru_stime for one in usages),
        "megabytes": max(one.ru_maxrss for one in usages) / 1024,
    }


def in_a_fresh_process(path: Path, seed: int, seconds: float) -> Figures:
    command = [sys.executable, __file__, str(path), "--only", str(seed), "--seconds", str(seconds)]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        figures: Figures = {"verdict": f"failed: {last_line}"}
    else:
        figures = json.loads(done.stdout.splitlines()[-1])
    return figures | {"seconds": time.perf_counter() - began}


def cell(key: str, value: Any) -> str:
    if value is None:
        return ""
    if key in ("seconds", "processor"):
        return f"{value:.1f} s"
    if key == "megabytes":
        return f"{value:,.0f} MB"
    if isinstance(value, int):
        return f"{value:,}" if value < 10**12 else f"{value:.2e}"
    return str(value)


COLUMNS = {
    "seed": "Seed",
    "states": "States",
    "transitions": "Transitions",
    "greedy": "Greedy size",
    "size": "Evolved size",
    "rules": "Rules",
    "verdict": "Verdict",
    "seconds": "Whole run",
    "processor": "Processor time",
    "megabytes": "Peak memory",
}


def print_table(models: dict[str, Path], seeds: range, seconds: float) -> None:
    print(f"| Model | {' | '.join(COLUMNS.values())} |\n{'|---' * (len(COLUMNS) + 1)}|")
    for name, path in models.items():
        for seed in seeds:
            figures = in_a_fresh_process(path, seed, seconds) | {"seed": seed}
            cells = [cell(key, figures.get(key)) for key in COLUMNS]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="parts of names; by default, every model")
    parser.add_argument("--without", nargs="+", default=(), help="parts of names to leave out")
    parser.add_argument("--seeds", nargs=2, type=int, default=(1, 3), metavar=("FIRST", "LAST"))
    parser.add_argument("--seconds", type=float, default=600, help="the limit on each search")
    parser.add_argument("--only", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.only is not None:
        figures = evolve_controller(given.folder, given.only, given.seconds)
        print(json.dumps(figures | usage()))
        return

    if not (known := models_in(given.folder)):
        parser.error(f"{given.folder} has no cif/*.cif")
    for part in (*given.names, *given.without):
        if not any(part in name for name in known):
            parser.error(f"no model has {part!r} in its name; there are {', '.join(known)}")
    if not (seeds := range(given.seeds[0], given.seeds[1] + 1)):
        parser.error("the last seed is below the first")
    chosen = {
        name: path
        for name, path in known.items()
        if any(part in name for part in given.names or [""])
        and not any(part in name for part in given.without)
    }
    print_table(chosen, seeds, given.seconds)


if __name__ == "__main__":
    main()
