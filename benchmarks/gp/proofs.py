"""Decision lists on boards, from random programs to a proof: `python benchmarks/gp/proofs.py 5x4`.

Without arguments it runs every case, which takes over an hour. Some boards are then searched by
OpenSpiel's alpha-beta and by bpevo's oracle. Those two find only the value of the empty board.
The cases `6x6-...` and `5x6-...` each take one part of the search away.
"""

import argparse
import itertools
import signal
import time
from typing import Any, NamedTuple

import pyspiel
from bundled import benchmark, describe
from open_spiel.python.algorithms.minimax import alpha_beta_search

import bpevo
from games.board.compiled.search import SearchOracle

ALPHA_BETA_SECONDS = 120
_SOONER = ("stop.seconds=150", "fitness.size_half_life=1000")
_AS_A_DRAW = ("stop.target=never-loses", "fitness.size_half_life=5000", "fitness.size_in_wins=1")
"""For the config of 6 by 4 on a board that is a draw, and with no rules added for wins."""
_LIMIT = "stop.seconds=120"
_SHORT = ("stop.seconds=60", "simplify=false")
_LONG = "stop.candidates=150000"
_ABLATIONS = {
    "no-answers": "grammar.answers=false",
    "no-blocks": "grammar.blocks=false",
    "no-drawing": "grammar.families=all",
    "no-sample": "fitness.below_floor=skip",
}


class Case(NamedTuple):
    config: str
    seeds: int
    keys: tuple[str, ...] = ()
    beside_alpha_beta: bool = False
    also_on: tuple[str, ...] = ()
    """Boards that the search does not see, on which each champion is then verified."""


def game(columns: int, rows: int) -> str:
    return f"connect-four:columns={columns},rows={rows}"


def board(columns: int, rows: int) -> str:
    return f"game={game(columns, rows)}"


CASES = {
    "smallest": Case("smallest", 5),
    "5x4": Case("connect-four-5x4", 5, beside_alpha_beta=True),
    "4x5": Case("connect-four-6x4", 1, (board(4, 5), *_AS_A_DRAW)),
    "4x6": Case("connect-four-6x4", 1, (board(4, 6), *_AS_A_DRAW)),
    "mnk": Case("connect-four-6x4", 1, ("game=mnk:columns=4,rows=4,connect=4", *_AS_A_DRAW)),
    "optimal": Case("connect-four-6x4", 3, (board(5, 4), *_AS_A_DRAW, "stop.target=optimal")),
    "6x4": Case("connect-four-6x4", 3, beside_alpha_beta=True),
    "family": Case("connect-four-family", 5),
    "5x5": Case("connect-four-6x4", 1, (board(5, 5), *_AS_A_DRAW, *_SOONER)),
    "6x6": Case("connect-four-6x6", 5, (_LIMIT,), also_on=(game(6, 4), game(6, 8))),
    "5x6": Case("connect-four-6x6", 5, (board(5, 6), _LONG)),
    "7x4": Case("connect-four-6x6", 1, (board(7, 4), _LIMIT)),
    "6x5": Case("connect-four-6x6", 1, (board(6, 5), _LIMIT)),
    "7x6": Case("connect-four-6x6", 1, (board(7, 6), "first=O", _LIMIT)),
}
for name, key in _ABLATIONS.items():
    CASES[f"6x6-{name}"] = Case("connect-four-6x6", 3, (key, *_SHORT))
    CASES[f"5x6-{name}"] = Case("connect-four-6x6", 3, (board(5, 6), key, *_SHORT))
# On 6 by 6 the oracle does not even find the value of the empty board, so the run is refused.
CASES["5x6-oracle"] = Case("connect-four-6x6", 3, (board(5, 6), "fitness.horizon=0", *_SHORT))


def give_up(*_: Any) -> None:
    raise TimeoutError


def search_for_the_value(played: Any) -> None:
    columns, rows = len(played.stacks), len(played.stacks[0])
    theirs = pyspiel.load_game("connect_four", {"columns": columns, "rows": rows})
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(ALPHA_BETA_SECONDS)
    began = time.perf_counter()
    try:
        found = {1: "X", 0: "draw", -1: "O"}[alpha_beta_search(theirs)[0]]
    except TimeoutError:
        found = "not finished"
    signal.alarm(0)
    print(f"OpenSpiel's alpha-beta: {found}, {time.perf_counter() - began:.1f} s")
    began = time.perf_counter()
    found = SearchOracle(played).value(played.start("X"))
    print(f"bpevo's oracle: {found}, {time.perf_counter() - began:.2f} s", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", help=", ".join(CASES))
parser.add_argument("--first-seed", type=int, default=1)
parser.add_argument("--seeds", type=int, help="how many, in place of each case's own number")
parser.add_argument("--set", action="append", default=[], metavar="key=value")
given = parser.parse_args()
if unknown := set(given.cases) - set(CASES):
    parser.error(f"unknown: {', '.join(unknown)}; the cases are {', '.join(CASES)}")
bpevo.evolve("quickstart")  # Compiles.
for case in map(CASES.__getitem__, given.cases or CASES):
    seeds = range(given.first_seed, given.first_seed + (given.seeds or case.seeds))
    runs = [timed.run for timed in benchmark(case.config, seeds, [*case.keys, *given.set])]
    for run, other in itertools.product(runs, case.also_on):
        verdict = bpevo.verify(run.champion, game=other)
        print(f"seed {run.config.seed}, unchanged on {other}: {describe(verdict)}", flush=True)
    if case.beside_alpha_beta:
        search_for_the_value(runs[0].config.game)
