"""What a generation of 400 programs costs under each selection method, in processor time."""

import time
from statistics import median

from gp import Evolution, GameSettings

GENERATIONS = 10


def milliseconds(rules: str, method: str, seed: int) -> float:
    settings = {"population": 400, "grammar": {"rules": rules}, "selection": {"method": method}}
    evolution = Evolution(GameSettings.model_validate(settings | {"seed": seed}))
    evolution.step()
    began = time.process_time()
    for _ in range(GENERATIONS):
        evolution.step()
    return 1000 * (time.process_time() - began) / GENERATIONS


if __name__ == "__main__":
    for rules in ("facts", "cells"):
        usual, lexicase = (
            median(milliseconds(rules, method, seed) for seed in (1, 2, 3))
            for method in ("tournament", "lexicase")
        )
        times = f"tournament {usual:.0f} ms, lexicase {lexicase:.0f} ms"
        print(f"{rules}: {times}, {lexicase / usual:.1f} times")
