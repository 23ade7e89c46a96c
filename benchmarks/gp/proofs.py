"""Decision lists on boards, from random programs to a proof: `python benchmarks/gp/proofs.py 5x4`.

Without arguments it runs every case, which takes about 40 minutes. Some boards are then searched
by OpenSpiel's alpha-beta and by bpevo's oracle. Those two find only the value of the empty board.
"""

import signal
import sys
import time
from typing import Any, NamedTuple

import pyspiel
from bundled import benchmark
from open_spiel.python.algorithms.minimax import alpha_beta_search

import bpevo
from games.board.compiled.search import SearchOracle

ALPHA_BETA_SECONDS = 120
_SOONER = ("stop.seconds=150", "fitness.size_half_life=1000")


class Case(NamedTuple):
    config: str
    seeds: int
    keys: tuple[str, ...] = ()
    beside_alpha_beta: bool = False


def board(columns: int, rows: int) -> str:
    return f"game=connect-four:columns={columns},rows={rows}"


CASES = {
    "smallest": Case("smallest", 5),
    "5x4": Case("connect-four-5x4", 5, beside_alpha_beta=True),
    "4x5": Case("connect-four-5x4", 1, (board(4, 5),)),
    "4x6": Case("connect-four-5x4", 1, (board(4, 6),)),
    "mnk": Case("connect-four-5x4", 1, ("game=mnk:columns=4,rows=4,connect=4",)),
    "optimal": Case("connect-four-5x4", 3, ("stop.target=optimal",)),
    "6x4": Case("connect-four-6x4", 3, beside_alpha_beta=True),
    "family": Case("connect-four-family", 1),
    "5x5": Case("connect-four-5x4", 1, (board(5, 5), *_SOONER)),
    "6x5": Case("connect-four-5x4", 1, (board(6, 5), *_SOONER, "fitness.weight_rise=0.02")),
}


def give_up(*_: Any) -> None:
    raise TimeoutError


def search_for_the_value(game: Any) -> None:
    columns, rows = len(game.stacks), len(game.stacks[0])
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
    found = SearchOracle(game).value(game.start("X"))
    print(f"bpevo's oracle: {found}, {time.perf_counter() - began:.2f} s", flush=True)


if unknown := set(sys.argv[1:]) - set(CASES):
    sys.exit(f"unknown: {', '.join(unknown)}; the cases are {', '.join(CASES)}")
bpevo.evolve("quickstart")  # Compiles.
for case in map(CASES.__getitem__, sys.argv[1:] or CASES):
    runs = benchmark(case.config, range(1, case.seeds + 1), list(case.keys))
    if case.beside_alpha_beta:
        search_for_the_value(runs[0].run.config.game)
