"""How much of a tic-tac-toe champion is given to the search: `python benchmarks/gp/given.py`.

It runs `quickstart` on ten seeds: without the tests that say "this wins" and "this blocks", and
with and without the tie-break by which simplifying prefers the vocabulary's first tests.
"""

import statistics
from unittest import mock

from bpevo.experiments.config_files import find_config, overridden
from bpevo.subjects.game_task import GameConfig
from gp.evolution import Evolution
from gp.rule_lists.vocabulary import Vocabulary

SEEDS = range(1, 11)
GENERATIONS = 2000
WIN, BLOCK = "O_lines_lacking_1 >= 1", "X_lines_lacking_1 >= 1"


def search(seed: int, without: list[str]) -> Evolution:
    """Run until the champion is optimal, or the generations are over."""
    changes = {"seed": seed, "grammar.without": without}
    evolution = Evolution(overridden(find_config("quickstart"), changes, {}).validate(GameConfig))
    evolution.step()
    while not evolution.champion.score.optimal and evolution.generation < GENERATIONS:
        evolution.step()
    return evolution


def report_search(without: list[str]) -> list[Evolution]:
    runs = [search(seed, without) for seed in SEEDS]
    optimal = [run for run in runs if run.champion.score.optimal]
    line = f"Without {without or 'nothing'}: {len(optimal)} of {len(runs)} optimal"
    if optimal:
        generations = statistics.median(run.generation for run in optimal)
        line += f", after a median of {generations:g} generations"
    errors = statistics.median(run.champion.score.errors for run in runs)
    print(f"{line}; median chance of a mistake {errors:.1%}", flush=True)
    return runs


def report_simplifying(label: str, runs: list[Evolution]) -> None:
    players = [run.problem.program(run.problem.simplify(run.champion.genome, 1)) for run in runs]
    openings = [
        [list(map(str, rule.conditions)) for rule in player.contexts[:2]] for player in players
    ]
    size = statistics.median(player.size for player in players)
    count = openings.count([[WIN], [BLOCK]])
    print(f'{label}: {count} of {len(runs)} begin "win, block"; median size {size:g}', flush=True)


usual = report_search([])
report_simplifying("With the tie-break", usual)
with mock.patch.object(Vocabulary, "obscurity", return_value=0):
    report_simplifying("Without the tie-break", usual)
report_search([WIN, BLOCK])
report_search(["O_lines_lacking_1", "X_lines_lacking_1"])
