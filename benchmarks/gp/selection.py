"""What a generation of 400 programs costs under each selection method, in processor time."""

import time
from statistics import median

from deap import tools

from gp.evolution import Evolution
from gp.settings import GameSettings


def milliseconds(rules: str, method: str, seed: int, is_deaps: bool = False) -> float:
    settings = {"population": 400, "grammar": {"rules": rules}, "selection": {"method": method}}
    evolution = Evolution(GameSettings.model_validate(settings | {"seed": seed}))
    generations = 10
    if is_deaps:
        evolution.toolbox.register("select", tools.selLexicase)
        generations = 2
    evolution.step()
    began = time.process_time()
    for _ in range(generations):
        evolution.step()
    return 1000 * (time.process_time() - began) / generations


if __name__ == "__main__":
    ways = [("tournament", False), ("lexicase", False), ("lexicase", True)]
    for rules in ("facts", "cells"):
        usual, lexicase, deaps = (
            median(milliseconds(rules, method, seed, is_deaps) for seed in (1, 2, 3))
            for method, is_deaps in ways
        )
        times = f"tournament {usual:.0f} ms, lexicase {lexicase:.0f} ms"
        print(f"{rules}: {times}, {lexicase / usual:.1f} times; DEAP's lexicase {deaps:.0f} ms")
