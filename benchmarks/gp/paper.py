"""The champions of `paper`, as the docs' tables: `python benchmarks/gp/paper.py [LOW HIGH]`."""

import statistics
import sys
import time
from typing import Any

import bpevo
from gp.cells.fitness import SamplingEvaluator
from verification.play.figures import percent

FRESH_GAMES = 10_000


def fitness_in_fresh_games(run: Any) -> float:
    """A champion's own figure is the luckiest of thousands, so it plays again under other seeds."""
    config = run.config
    opponents = [given.on(config.game) for given in config.opponents]
    seeds = range(1000, 1000 + FRESH_GAMES // config.fitness.games)
    evaluators = (
        SamplingEvaluator(config.model_copy(update={"seed": n}), opponents) for n in seeds
    )
    return statistics.fmean(
        -(evaluator.score([run.champion])[0].penalty or 0) for evaluator in evaluators
    )


def readings(count: Any) -> list[str]:
    rates = (count.share_of_paths, count.probability, count.against_all_games)
    return [f"{count.faultless:,} of {count.paths:,}", *map(percent, rates)]


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(row), "|")
    print()


def main(low: int = 1, high: int = 10) -> None:
    bpevo.evolve("paper", generations=0)  # Compiles and solves.
    overview, by_seat, seconds = [], {"X": [], "O": []}, []
    for seed in range(low, high + 1):
        began = time.perf_counter()
        run = bpevo.evolve("paper", seed=seed)
        seconds.append(time.perf_counter() - began)
        fitness = (f"{run.published_fitness:.2f}", f"{fitness_in_fresh_games(run):.2f}")
        overview.append([str(seed), *fitness, str(run.champion.size)])
        counts = bpevo.faultless_paths(run.champion, first="both")
        for first, seat in run.verification.items():
            overview[-1] += map(percent, (seat.optimal_play_rate, seat.loss_probability))
            by_seat[first].append([str(seed), *readings(counts[first])])
        print(f"{run.folder}: {seconds[-1]:.1f} s", *overview[-1], file=sys.stderr, flush=True)
    exact = [f"{name}, {first} opens" for first in by_seat for name in ("Optimal play", "Losses")]
    print_table(["Seed", "Published fitness", "In fresh games", "Size", *exact], overview)
    for first, rows in by_seat.items():
        against = f"Against all {counts[first].games:,} games"
        headings = [f"{first} opens", "Faultless paths", "Share of paths", "Probability", against]
        print_table(headings, [*rows, ["Lowest free cell", *readings(counts[first].baseline)]])
    print(f"Whole run: median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
