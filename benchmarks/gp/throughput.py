"""How many distinct programs the whole loop breeds and scores in a second, until it has a proof.

A program counts once in a run, however often it is bred, and only if a scorer was given it.
"""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from bpevo.experiments.config_files import find_config
from bpevo.subjects.game_task import GameConfig
from gp import Score
from gp.evolution import Evolution, make_problem
from gp.problem import Problem

SEEDS = {"quickstart": 200, "cells": 20}


def note_scoring(problem: Problem, scored: list[Any]) -> None:
    def score(scorer: Any, genomes: Sequence[Any]) -> list[Score]:
        scored.extend(genomes)
        return scorer(genomes)

    scorers = problem.scorers
    problem.scorers = lambda threads: [partial(score, one) for one in scorers(threads)]


def search(name: str, seed: int, threads: int) -> tuple[int, int, float]:
    config = find_config(name).with_value("seed", seed, "seed").validate(GameConfig)
    problem, scored = make_problem(config), list[Any]()
    note_scoring(problem, scored)
    evolution = Evolution(config, problem=problem, threads=threads)
    scored.clear()
    began = time.perf_counter()
    while evolution.generation < 0 or not evolution.champion.score.optimal:
        evolution.step()
    seconds = time.perf_counter() - began
    return len(set(map(problem.key, scored))), len(scored), seconds


for name, count in SEEDS.items():
    search(name, 0, 1)  # Compiles, or loads what was compiled.
    for threads in (1, 2):
        runs = [search(name, seed, threads) for seed in range(1, count + 1)]
        distinct, scored, seconds = map(sum, zip(*runs, strict=True))
        print(
            f"{name}, {count} seeds, {threads} threads: {distinct:,} distinct candidates, "
            f"{distinct / seconds:,.0f} a second; with repeats, {scored / seconds:,.0f}"
        )
