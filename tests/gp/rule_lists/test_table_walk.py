"""The table's judge on generated graphs with loops, against the engines; and its blocks."""

import runpy
from collections import Counter
from pathlib import Path
from random import Random

import pytest

import bpevo
from bpevo.subjects.game_task import GameConfig
from games import load_game, solve
from gp.evolution import make_problem
from players import Player, move_rule, parse_condition
from verification.play.engines import verify_seat

EXAMPLES = Path(__file__).parents[3] / "examples"
ENDS = {"won": "O", "lost": "X", "drawn": None}
PROOFS = {"optimal": "optimal", "secure": "secures", "never-loses": "never_loses"}


Listed = runpy.run_path(str(Path(__file__).parents[2] / "cases" / "listed.py"))["Listed"]


def generated(random):
    states = [f"{side}{n}" for side in "XO" for n in range(random.randint(2, 5))]
    ends = random.choice([["won"], ["won", "won"], ["won", "won", "lost"], list(ENDS)])
    return Listed({at: random.choices(states + ends, k=random.randint(2, 3)) for at in states})


def problem_of(game, target="optimal", first="O", **grammar):
    grammar = {"rules": "facts", "formulas": "none", **grammar}
    return make_problem(
        GameConfig(game=game, first=first, grammar=grammar, stop={"target": target})
    )


def genome_of(problem, *rules):
    contexts = [move_rule(map(parse_condition, rule), -n) for n, rule in enumerate(rules, -9)]
    return problem.genome(Player(problem.game, tuple(contexts)))


def test_scores_agree_with_the_engines_on_graphs_with_loops():
    random, seen = Random(1), Counter()
    for _ in range(60):
        game, first = load_game(generated(random)), random.choice("XO")
        target = random.choice(["optimal", "secure", "never-loses"])
        problem = problem_of(game, target, first, blocks=True)
        judge, genome = problem.judge.counting_wins(), problem.random_genome(random)
        for _ in range(6):
            [score], player = problem.exact_scores([genome]), problem.program(genome)
            verdict = verify_seat(player, first)
            if target != "never-loses" or solve(game).value(game.start(first)) != "X":
                assert score.secure == getattr(verdict, PROOFS[target])
            assert score.secure == (not score.errors) == (not len(score.faults))
            assert score.size == player.size
            assert (score.stall_probability > 0) == (verdict.stalls != 0)
            assert judge.score(genome, None).win_probability == pytest.approx(
                verdict.win_probability
            )
            seen[target, score.secure, verdict.cycle_start is not None] += 1
            seen["stalls"] += score.stall_probability > 0
            if score.secure:
                genome = problem.mutate(genome, None, random).genome
            else:
                genome = problem.repair(genome, random.choice(score.faults), random).genome
    assert seen["optimal", False, True] and seen["secure", False, True] and seen["stalls"]
    assert seen["never-loses", True, True] and seen["optimal", True, False]


DETOUR = {"O0": ["won", "X1", "X2"], "X0": ["O0"], "X1": ["O0"], "X2": ["O1"], "O1": ["won"]}


def test_a_slow_win_is_no_fault_but_a_cycle_is():
    problem = problem_of(load_game(Listed(DETOUR)))
    slow, circling = [genome_of(problem, [f'move == "{move}"']) for move in ("m2", "m1")]
    assert [score.optimal for score in problem.exact_scores([slow, circling])] == [True, False]
    moves = problem.judge.evidence(circling, 0).counterexample(0)
    assert (moves.right, moves.played) == ([0, 2], [1])


def test_one_list_is_judged_in_every_game():
    orders = (["won", "lost"], ["lost", "won"])
    games = [Listed({"O0": ends, "X0": ["O0"]}, name=ends[0]) for ends in orders]
    problem = problem_of(list(map(load_game, games)))
    by_name, by_result = ['move == "m0"'], ['after(at) == "won"']
    scores = problem.exact_scores([genome_of(problem, by_name), genome_of(problem, by_result)])
    assert [score.errors for score in scores] == [0.5, 0]
    blind = problem_of(list(map(load_game, games)), without=["at"])
    assert "in won" in blind.obstacle() and "in lost" in blind.obstacle()


def test_facts_that_only_a_formula_tells_apart_are_not_refused():
    class Rows(Listed):
        def facts(self, state):
            """The rows differ only in entries that no given test reads."""
            return {"row": (0,) * 200 + ((7, 8) if state == "O1" else (8, 7)) + (1,)}

    game = load_game(Rows({"X0": ["O0", "O1"], "O0": ["won", "lost"], "O1": ["lost", "won"]}))
    assert problem_of(game, first="X").obstacle() is None
    alike = load_game(Rows({"X0": ["O0", "O2"], "O0": ["won", "lost"], "O2": ["lost", "won"]}))
    assert "cannot tell" in problem_of(alike, first="X").obstacle()


@pytest.mark.usefixtures("no_report")
def test_mu_torere_is_never_lost():
    run = bpevo.evolve("own-game", game=str(EXAMPLES / "mu_torere.py"), seed=101)
    assert run.success and run.verification.never_loses and run.verification.endless
