"""A scikit-learn decision tree beside the champions: `python benchmarks/gp/baseline.py 1 5`.

Names after the two seeds pick some of the games. The tree says whether a move is right. It splits
on all the tests that evolution is given, though not on invented formulas, and learns from the same
judge: each round adds the moves of the likeliest positions in which it still errs, so it need be
right only where it goes. It is grown by Gini impurity and by entropy, and the smaller one counts.
It is given up at as many rules as a run may have, `grammar.contexts`.

Its player has a rule for each leaf that holds a right move, the purest first. As in C4.5, those
rules are then pruned: each rule and condition goes that the proof does not need. In brackets is the
size of the unpruned tree, if each test counts only once and each such leaf 1.
Both times run from a solved game to a confirmed player, in processor seconds.
"""

import dataclasses
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import strategy_games
from sklearn.tree import DecisionTreeClassifier

from bpevo.experiments.conclusion import RUNTIME_STATES
from bpevo.experiments.config_files import find_config, overridden
from bpevo.experiments.running import run_experiment
from bpevo.subjects.game_task import GameConfig
from bpfiles.budget import Budget
from games import load_game, solve
from games.arena import Arena, Side
from gp.plugins import Plugins
from gp.rule_lists.problem import RuleListProblem
from gp.rule_lists.simplify import cuts_of
from gp.rule_lists.vocabulary import Rule, Rules, negation
from players import Player
from verification.kernel.faults import WRONG
from verification.play.move_graphs import RuleMoves
from verification.play.oracles import SolvedPlaces
from verification.play.walk import walk_into
from verification.tally import Ending, Tally

EXAMPLES = Path(__file__).parents[2] / "examples"
FEWEST_POSITIONS, GROWTH = 5, 0.05
"""A round adds so many positions, and this share of those that it has."""
MOST_SECONDS = 120


class Case(NamedTuple):
    config: str
    keys: dict[str, Any]
    larger: Any = None


class Outcome(NamedTuple):
    size: int
    is_proven: bool
    seconds: float
    wins_the_larger: bool
    size_as_a_tree: int = 0


def cases() -> dict[str, Case]:
    found = {}
    for name in [*strategy_games.TARGETS, "wythoff"]:
        small, larger = [getattr(strategy_games, prefix + name) for prefix in ("", "larger_")]
        first = "X" if name in strategy_games.X_OPENS else "O"
        found[name] = Case(
            "own-game", {"game": load_game(small), "first": first}, load_game(larger)
        )
    for name, first in (("mu_torere", "X"), ("morris", "O")):
        game = load_game(str(EXAMPLES / f"{name}.py"))
        found[name] = Case("own-game", {"game": game, "first": first})
    return found | {"tic-tac-toe": Case("quickstart", {}), "5x4": Case("connect-four-5x4", {})}


def config_of(case: Case, seed: int, keys: dict[str, Any]) -> GameConfig:
    options = {**case.keys, "seed": seed, **keys}
    return overridden(find_config(case.config), (), options).validate(GameConfig)


@cache
def places_of(game: Arena, first: Side) -> SolvedPlaces:
    """Solve a game once. Each call of `verify` would ask it everything again, for minutes."""
    return SolvedPlaces(solve(game).opened_by(first), first)


def wins_the_larger(player: Player, case: Case) -> bool:
    if case.larger is None:
        return False
    first = case.keys["first"]
    places, moved = places_of(case.larger, first), dataclasses.replace(player, game=case.larger)
    tally = Tally(places.position(0))
    walk_into(tally, RuleMoves(moved, places), places, Budget())
    return tally.paths(Ending.DRAW, Ending.LOSS, Ending.STALL) == 0


def evolved(case: Case, seed: int) -> Outcome:
    config, began = config_of(case, seed, {"stop.seconds": MOST_SECONDS}), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        run = run_experiment(config, Path(folder), False, plugins=Plugins(), alone=False)
    seconds = time.process_time() - began
    return Outcome(run.champion.size, run.success, seconds, wins_the_larger(run.champion, case))


def leaves(tree: Any, node: int = 0, path: Rule = frozenset()) -> Iterator[tuple[float, Rule]]:
    """Yield the share of right moves in each leaf, with the literals that lead there."""
    if tree.children_left[node] < 0:
        yield tree.value[node, 0, 1], path
        return
    test = int(tree.feature[node])
    yield from leaves(tree, tree.children_left[node], path | {negation(test)})
    yield from leaves(tree, tree.children_right[node], path | {test})


def fitted(problem: RuleListProblem, learner: DecisionTreeClassifier, deadline: float) -> Rules:
    """Add counterexamples until there are none. One that comes back weighs more each time."""
    judge, floor = problem.judge, problem.settings.fitness.floor
    tests, no_weights = range(len(judge.vocabulary.tests)), np.zeros(judge.cases)
    most_rules = problem.settings.grammar.contexts
    rules: Rules = ()
    features, labels = [], []
    while time.process_time() < deadline:
        score = judge.score(rules, no_weights, floor)
        if score.secure or score.oversized:
            break
        if not score.errors:
            floor /= 4
            continue
        evidence = judge.evidence(rules, floor)
        views = evidence.views(tests)
        count = FEWEST_POSITIONS + int(GROWTH * len(features))
        likeliest = np.argsort(-score.faults[:, WRONG], kind="stable")[:count]
        for case in score.cases[likeliest].tolist():
            moves = evidence.counterexample(case)
            packed = views[moves.right + moves.wrong].view(np.uint8)
            features.append(np.unpackbits(packed, axis=1, count=len(tests), bitorder="little"))
            labels += [True] * len(moves.right) + [False] * len(moves.wrong)
        learner.fit(np.concatenate(features), labels)
        ranked = sorted(leaves(learner.tree_), key=lambda leaf: -leaf[0])
        rules = tuple(path for share, path in ranked if share and path)
        if len(rules) >= most_rules:
            return rules[: most_rules - 1]
    return rules


def pruned(problem: RuleListProblem, rules: Rules, deadline: float) -> Rules:
    """Make every single cut after which the rules still meet the target."""
    no_weights, cuts = np.zeros(problem.cases), cuts_of(rules, len(rules))
    if not problem.judge.score(rules, no_weights, 0, 0).secure:
        return rules
    while time.process_time() < deadline and (cut := next(cuts, None)):
        index, shorter = cut
        if problem.judge.score(shorter, no_weights, 0, 0).secure:
            rules, cuts = shorter, cuts_of(shorter, min(index + 1, len(shorter)))
    return rules


def grown(case: Case, seed: int, criterion: str) -> Outcome:
    keys = {"grammar.formulas": "none", "fitness.win_reward": 0}
    # A tree sees all facts at once, and has no leaf that waits or blocks.
    keys |= {"grammar.families": "all", "grammar.answers": False, "grammar.blocks": False}
    config, began = config_of(case, seed, keys), time.process_time()
    problem, task = RuleListProblem(config), config.task()
    learner = DecisionTreeClassifier(criterion=criterion, random_state=seed)
    rules = fitted(problem, learner, began + MOST_SECONDS)
    player = problem.program(pruned(problem, rules, began + MOST_SECONDS))
    is_proven = task.proves_target(task.confirm(player, RUNTIME_STATES))
    seconds = time.process_time() - began
    splits = [int(test) for test in learner.tree_.feature if test >= 0]
    as_a_tree = len(rules) + sum(problem.judge.vocabulary.condition(test).size for test in splits)
    return Outcome(player.size, is_proven, seconds, wins_the_larger(player, case), as_a_tree)


def cells(outcomes: list[Outcome], case: Case) -> list[str]:
    sizes, proofs, seconds, larger, as_trees = zip(*outcomes, strict=True)
    size = f"{statistics.median(sizes):g}"
    if any(as_trees):
        size += f" ({statistics.median(as_trees):g})"
    return [
        f"{sum(proofs)} of {len(outcomes)}",
        size,
        f"{statistics.median(seconds):.1f} s",
        f"{sum(larger)} of {len(outcomes)}" if case.larger else "",
    ]


def main() -> None:
    known, seeds = cases(), range(int(sys.argv[1]), int(sys.argv[2]) + 1)
    if unknown := set(sys.argv[3:]) - set(known):
        sys.exit(f"unknown: {', '.join(unknown)}; the games are {', '.join(known)}")
    headings = ["proven", "Size", "Time", "Wins the larger game"]
    print("| Game | Evolved:", " | ".join(headings), "| Tree:", " | ".join(headings), "|")
    print("|---" * 9 + "|")
    for name in sys.argv[3:] or known:
        case = known[name]
        grown(case, 0, "gini")  # Solves and compiles.
        champions = [evolved(case, seed) for seed in seeds]
        trees = []
        for seed in seeds:
            both = [grown(case, seed, criterion) for criterion in ("gini", "entropy")]
            trees.append(min(both, key=lambda tree: (not tree.is_proven, tree.size)))
        print(
            "|", " | ".join([name, *cells(champions, case), *cells(trees, case)]), "|", flush=True
        )


if __name__ == "__main__":
    main()
