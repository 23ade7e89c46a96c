"""Whether `own-game` finds the strategies of `strategy_games.py`, with a line for each run.

    python benchmarks/gp/strategies.py 1 5                          # the seven targets
    python benchmarks/gp/strategies.py 1 3 TUNED_ON HELD_OUT HARD   # groups, or names of games
    python benchmarks/gp/strategies.py 1 3 northcott --variants all no-listing no-breeding

Each run is the whole command `bpevo evolve`, in a process of its own. Its champion is *general* if
it then always wins the larger game unchanged.
"""

import argparse
import json
import logging
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import strategy_games

import bpevo
from games import load_game
from games.arena import Arena
from players import Context, Player, load_player
from players.player import decision_list

VARIANTS = {
    "all": [],
    "no-listing": ["--set", "grammar.formulas=bred"],
    "no-breeding": ["--set", "grammar.formulas=listed"],
    "no-formulas": ["--set", "grammar.formulas=none"],
    "blocks": ["--set", "grammar.blocks=true"],
}
MOST_SECONDS = 60


class Outcome(NamedTuple):
    is_proven: bool
    is_general: bool
    size: int
    seconds: float


def spec(name: str) -> str:
    return f"{strategy_games.__file__}:{name}"


@cache
def larger(name: str) -> Arena:
    rules = getattr(strategy_games, f"larger_{name}")
    rules.options = cache(rules.options)  # Only to check sooner: this game is not timed.
    return load_game(rules)


@cache
def wins_the_larger(name: str, first: str, contexts: tuple[Context, ...]) -> bool:
    """Seeds often agree on their rules, and verifying them can take minutes."""
    return bool(bpevo.verify(Player(larger(name), contexts), first=first).always_wins)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(name: str, variant: str, seed: int) -> Outcome:
    first = "X" if name in strategy_games.X_OPENS else "O"
    games = [spec(one) for one in strategy_games.FAMILIES.get(name, [name])]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "bpevo", "evolve", "own-game", "--first", first]
        command += [part for game in games for part in ("--game", game)]
        command += ["--seed", str(seed), "--set", f"stop.seconds={MOST_SECONDS}"]
        command += ["--out", f"{folder}/run", *VARIANTS[variant]]
        began, used = time.perf_counter(), processor_seconds()
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds, used = time.perf_counter() - began, processor_seconds() - used
        if not Path(folder, "run", "result.json").exists():
            raise SystemExit(done.stderr)
        result = json.loads(Path(folder, "run", "result.json").read_text())
        champion = load_player(f"{folder}/run/champion.yaml", larger(name))
    is_general = wins_the_larger(name, first, champion.contexts)
    rules = [" and ".join(map(str, rule.conditions)) for rule in decision_list(champion) or ()]
    print(
        f"{name}, {variant}, seed {seed}: {'proven' if result['success'] else 'NOT PROVEN'},",
        f"{'general' if is_general else 'NOT GENERAL'}, size {result['size']},",
        f"generation {result['generations']}, {seconds:.1f} s ({used:.1f} s of processor):",
        "; ".join(rules)[:160],
        flush=True,
    )
    return Outcome(result["success"], is_general, result["size"], seconds)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("seeds", type=int, nargs=2, help="the first and the last")
parser.add_argument("games", nargs="*", default=["TARGETS"])
parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["all"])
arguments = parser.parse_args()
logging.getLogger("bpevo").setLevel(logging.ERROR)  # Each champion is moved to another game.
names = []
for word in arguments.games:
    names += getattr(strategy_games, word) if word.isupper() else [word]

table = ["| Game | Variant | Proven | General | Size | Whole command | Slowest |", "|---" * 7 + "|"]
for name in names:
    for variant in arguments.variants:
        seeds = range(arguments.seeds[0], arguments.seeds[1] + 1)
        runs = [run(name, variant, seed) for seed in seeds]
        cells = (
            f"`{name}`",
            variant,
            f"{sum(one.is_proven for one in runs)} of {len(runs)}",
            f"{sum(one.is_general for one in runs)} of {len(runs)}",
            f"{statistics.median(one.size for one in runs):g}",
            f"{statistics.median(one.seconds for one in runs):.1f} s",
            f"{max(one.seconds for one in runs):.1f} s",
        )
        table.append(f"| {' | '.join(cells)} |")
print("", *table, sep="\n")
