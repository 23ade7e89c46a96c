"""Games until each learner stops losing, and the triplet-coverage start against the others."""

import statistics

from bpevo.experiments.batch.significance import rank_test
from bpevo.experiments.config_files import TRAINING, find_config, overridden
from bpevo.experiments.learner import Learner
from bpevo.experiments.training import TrainingConfig, checks

SEEDS = range(1, 11)


def games_until(goal: str, name: str, **changes: object) -> list[int | None]:
    found = []
    for seed in SEEDS:
        config = overridden(find_config(name, TRAINING), changes, {"seed": seed}).validate(
            TrainingConfig
        )
        rows = checks(config, Learner(config), verify=goal != "stable")
        found.append(next((row["games"] for row in rows if row[goal]), None))
    return found


def describe(label: str, found: list[int | None]) -> None:
    done = [games for games in found if games]
    spread = (
        f"; mean {statistics.mean(done):,.0f}, from {min(done):,} to {max(done):,}" if done else ""
    )
    print(f"{label}: {len(done)} of {len(found)} seeds{spread}", flush=True)


print("Games until the first check at which it never loses, on tic-tac-toe with X opening:")
for name in ("q-learning", "td-mix"):
    describe(name, games_until("never-loses", name, games=500_000))
for start in ("zero", "random", "tcd"):
    describe(
        f"td-self-play from {start}",
        games_until("never-loses", "td-self-play", start=start, games=500_000),
    )

print("Games until the results are stable, on cumulative tic-tac-toe:")
stable = {start: games_until("stable", "tcd", start=start) for start in ("tcd", "random", "zero")}
for start, found in stable.items():
    describe(start, found)
tcd, random = ([games or 10**6 for games in stable[start]] for start in ("tcd", "random"))
print(
    f"tcd needs {1 - statistics.mean(tcd) / statistics.mean(random):.1%} fewer games than random; "
    f"Mann-Whitney p = {rank_test(tcd, random)['p_value']:.2g}"
)
