"""How many distinct programs the whole loop breeds and verifies in a second."""

import time

from experiments.config import Config, find_config
from gp.evolution import Evolution

seconds, distinct = 0.0, 0
for seed in range(1, 21):
    evolution = Evolution(
        find_config("quickstart").with_value("seed", seed, "seed").validate(Config)
    )
    seen: set[bytes] = set()
    began = time.perf_counter()
    while evolution.generation < 0 or not evolution.champion.score.optimal:
        evolution.step()
        seen.update(individual.packed for individual in evolution.population)
    seconds, distinct = seconds + time.perf_counter() - began, distinct + len(seen)
print(f"{distinct:,} distinct candidates in {seconds:.1f} s: {distinct / seconds:,.0f} a second")
