"""Break each operator, selection method and verdict on purpose, and see that a test fails.

Words on the command line choose the breaks whose names contain any of them. With `--fit`, no test
is run: it only sees that each break still fits its function. It needs `fork`.
"""

import argparse
import os
import sys
import tempfile

import of_the_search
import of_the_verdicts
from breaking import Trial, misfits

import bpevo
from gp.evolution import Evolution
from gp.settings import GameSettings

BREAKS = [*of_the_search.BREAKS, *of_the_verdicts.BREAKS]


def load_compiled_code() -> None:
    """Load once what every fork would otherwise load for itself."""
    for rules in ("cells", "facts"):
        evolution = Evolution(GameSettings(population=4, grammar={"rules": rules}))
        for _ in range(5):
            evolution.step()
    bpevo.verify("classic")


def main() -> int:
    """Return 0 only if every chosen break fits, and is noticed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    words = arguments.words or [""]
    chosen = [fault for fault in BREAKS if any(word in fault.name for word in words)]
    if not chosen:
        sys.exit(f"No break has {' or '.join(words)} in its name.")
    if problems := list(misfits(chosen)):
        sys.exit("\n".join(problems))
    if arguments.fit:
        print(f"All {len(chosen)} breaks fit.")
        return 0

    trial = Trial(chosen)
    with tempfile.TemporaryDirectory() as os.environ["BPEVO_CACHE"]:
        load_compiled_code()
        if status := trial.run():
            return status
    print(f"{len(trial.survivors)} of {len(chosen)} breaks survive.", *trial.survivors, sep="\n  ")
    if trial.undecided:
        print(f"{len(trial.undecided)} could not be tried.", *trial.undecided, sep="\n  ")
    return 1 if trial.survivors or trial.undecided else 0


if __name__ == "__main__":
    sys.exit(main())
