"""The kernel against BPpy's depth-first search, on the `classic` strategy."""

import functools
import time
import timeit
from collections import Counter
from typing import Any

from bppy.utils.dfs import DFSBProgram
from programs_bppy import tic_tac_toe

from players import load_player
from verification.play.engines import verify_seat


@functools.cache
def endings(state: Any) -> Counter[str]:
    total: Counter[str] = Counter()
    for event, target in GRAPH[state].transitions.items():
        total += endings(target) or Counter([event.name])
    return total


classic = load_player("classic")
figures = verify_seat(classic, "X", "kernel")
ours = timeit.timeit(lambda: verify_seat(classic, "X", "kernel"), number=5000) / 5000
print(f"kernel: {ours * 1e6:.0f} microseconds; {figures.wins} wins, {figures.draws} draws")

began = time.perf_counter()
start, states = DFSBProgram(tic_tac_toe).run()
theirs = time.perf_counter() - began
GRAPH = {state: state for state in states}
print(f"BPpy: {theirs:.1f} s, {len(states)} states; {dict(endings(start))}")
assert endings(start) == {"O wins": figures.wins, "draw": figures.draws}
print(f"ratio: {theirs / ours:,.0f}")
