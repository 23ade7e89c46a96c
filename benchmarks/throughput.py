"""How many distinct programs the whole loop breeds and verifies in a second."""

import time

from bpevo.experiments.config import Config, find_config
from gp.evolution import Evolution

for threads in (1, 2):
    seconds, distinct = 0.0, 0
    for seed in range(1, 21):
        config = find_config("quickstart").with_value("seed", seed, "seed").validate(Config)
        evolution, seen = Evolution(config, threads=threads), set[object]()
        began = time.perf_counter()
        while evolution.generation < 0 or not evolution.champion.score.optimal:
            evolution.step()
            seen.update(individual.key for individual in evolution.population)
        seconds, distinct = seconds + time.perf_counter() - began, distinct + len(seen)
    print(
        f"{threads} threads: {distinct:,} distinct candidates, {distinct / seconds:,.0f} a second"
    )
