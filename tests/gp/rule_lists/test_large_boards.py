"""What the search needs on a large board: answers, blocks, a look-ahead, and drawn families."""

import json
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pytest

import bpevo
from bpevo.experiments.config_files import find_config, overridden
from bpevo.subjects.game_task import GameConfig
from bpfiles import InputError
from games import load_game
from games.arena import other
from games.board.compiled.search import SearchOracle, secures_soon
from gp.evolution import Evolution, make_problem
from gp.rule_lists import boards
from gp.rule_lists.judge import PLAYED
from gp.rule_lists.vocabulary import BLOCKS, is_block, negation, number_of

DROP = "connect-four:columns=4,rows=3,connect=3"
POP = "connect-four-pop:columns=3,rows=3,connect=3"
PLAIN, MISERE = "tic-tac-toe", "misere-tic-tac-toe"
WIDE = str(Path(__file__).with_name("wide.yaml"))
KINDS = {"grammar.answers": True, "grammar.blocks": True}
DRAWN = {**KINDS, "grammar.families": "drawn", "fitness.below_floor": "sample"}


def config(**changes):
    return overridden(find_config("quickstart"), changes, {}).validate(GameConfig)


def random_lists(problem, count):
    """Return lists of which each has an answer, and every other one a block too."""
    vocabulary, random, found = problem.judge.vocabulary, Random(1), []
    for number in range(count):
        answer = frozenset({random.choice(vocabulary.offered_answers)})
        rules = (answer, *problem.random_genome(random))
        if number % 2:
            rules += (frozenset({BLOCKS, vocabulary.draw(random), vocabulary.draw(random)}),)
        found.append(rules)
    return found


@pytest.mark.parametrize("game", [PLAIN, DROP, POP, WIDE])
def test_answers_and_blocks_are_scored_as_the_kernel_plays_them(game):
    problem = make_problem(config(game=game, first="both", **KINDS))
    for rules in random_lists(problem, 4):
        [score], player = problem.exact_scores([rules]), problem.program(rules)
        rates = [seat.optimal_play_rate for seat in bpevo.verify(player, first="both").values()]
        assert score.errors == pytest.approx(1 - sum(rates) / 2, abs=1e-12)
        assert score.size == player.size
        assert problem.exact_scores([problem.genome(player)])[0].errors == pytest.approx(
            score.errors
        )
        assert problem.read_parts(*problem.write_parts([rules]), "here") == [rules]


def test_a_stall_is_a_fault_that_repair_answers_by_a_narrower_block():
    problem = make_problem(config(**KINDS))
    rules = (frozenset({BLOCKS, 0}), frozenset({BLOCKS, negation(0)}))
    [score] = problem.exact_scores([rules])
    assert score.errors == pytest.approx(1) and not score.secure
    child = problem.repair(rules, score.faults[0], Random(1))
    assert child.operator == "narrow_block"
    assert sorted(map(len, child.genome)) == [2, 3]


def test_the_evidence_names_the_deciding_rule_wherever_a_block_stands():
    judge = make_problem(config(**KINDS)).judge
    evidence = judge.evidence((frozenset({1}), frozenset({BLOCKS, 0}), frozenset({5})), 0)
    played = np.flatnonzero(evidence.notes & PLAYED).tolist()
    assert {evidence.decider(row) for row in played} == {0, 2, 3}
    for row in played:
        assert evidence.missed(row, frozenset({0}))
        assert (evidence.decider(row) == 0) == (not evidence.missed(row, frozenset({1})))


def test_the_operators_make_answers_and_blocks_that_a_player_can_hold():
    settings = config(game=DROP, first="O", **KINDS, **{"selection.method": "tournament"})
    evolution = Evolution(settings)
    answers = evolution.problem.judge.vocabulary.answers
    for _ in range(60):
        evolution.step()
        for rule in {rule for one in evolution.population for rule in one.genome}:
            assert len(rule & answers.keys()) <= 1 and rule != {BLOCKS}
            assert rule.isdisjoint(map(negation, [BLOCKS, *answers]))
    assert {"change_answer", "invert_rule", "block_repair"} <= evolution.operators.keys()


@pytest.mark.parametrize("key", KINDS)
def test_a_founder_needs_the_keys_for_its_kinds_of_rules(key):
    problem = make_problem(config(game=DROP, **KINDS))
    rules = random_lists(problem, 2)[1]
    assert is_block(rules[-1])
    with pytest.raises(InputError, match=f"needs {key}"):
        make_problem(config(game=DROP, **KINDS | {key: False})).genome(problem.program(rules))


@cache
def forces(position, side, results, plies):
    """Return whether a side can be sure that the game ends in one of the results so soon."""
    if position.result() or not plies:
        return position.result() in results
    answers = (forces(position.after(move), side, results, plies - 1) for move in position.moves())
    return any(answers) if position.turn == side else all(answers)


@pytest.mark.parametrize("name", [PLAIN, MISERE, "cumulative-tic-tac-toe", DROP, POP])
def test_the_look_ahead_sees_all_within_its_horizon_and_nothing_untrue(name):
    game, random, seen = load_game(name), Random(1), set()
    oracle = SearchOracle(game)
    for _ in range(10):
        position = game.start("X")
        while not position.result():
            position = position.after(random.choice(position.moves()))
            side = position.turn
            asked = position.marks(side), position.marks(other(side)), int(position.plies)
            for goal, results in enumerate([(side, "draw"), (side,)]):
                for horizon in (1, 2):
                    answer = secures_soon(oracle.board, oracle.memory, *asked, goal, horizon)
                    is_near = forces(position, side, results, 2 * horizon - 1)
                    assert is_near <= answer <= (oracle.value(position) in results)
                    assert answer == is_near or not goal
                    seen.add(answer)
    assert seen == {0, 1}


@pytest.mark.parametrize(
    ("game", "first", "target"),
    [(PLAIN, "X", "never-loses"), (MISERE, "X", "never-loses"), (DROP, "O", "always-wins")],
)
def test_a_walk_without_an_oracle_proves_just_what_the_kernel_does(game, first, target):
    keys = {"stop.target": target, "fitness.horizon": 1, "fitness.floor": 0}
    evolution, proofs = Evolution(config(game=game, first=first, **keys)), {}
    while True not in proofs.values():
        evolution.step()
        assert evolution.generation < 5000
        proofs[evolution.champion.genome] = evolution.champion.score.secure
    assert len(proofs) > 1
    for rules, is_proven in proofs.items():
        verdict = bpevo.verify(evolution.problem.program(rules), first=first)
        assert getattr(verdict, target.replace("-", "_")) == is_proven


def test_the_size_of_the_board_and_the_target_choose_the_judge():
    def horizon(rows, **keys):
        settings = config(game=f"connect-four:columns=6,rows={rows}", **keys)
        return settings.horizon_on(settings.game)

    weak = {"stop.target": "never-loses"}
    assert [horizon(4, **weak), horizon(6, **weak), horizon(6)] == [0, 3, 0]
    assert horizon(6, **weak, **{"fitness.horizon": 0}) == 0
    with pytest.raises(InputError, match="a look-ahead needs"):
        horizon(6, **{"fitness.horizon": 2})


def test_a_sample_below_the_floor_sees_the_faults_that_skipping_hides():
    def errors(floor, below):
        keys = {"stop.target": "never-loses", "fitness.horizon": 1, "fitness.below_floor": below}
        judge = make_problem(config(game="connect-four:columns=4,rows=4", **keys)).judge
        return judge.score((), np.zeros(judge.cases), floor).errors

    exact = errors(0, "skip")
    assert errors(0.001, "skip") < exact / 2
    assert errors(0.001, "sample") == pytest.approx(exact, rel=0.15)


@pytest.fixture
def short_restarts(monkeypatch):
    monkeypatch.setattr(boards, "_FIRST_EFFORT", 30_000)
    keys = {"stop.target": "never-loses", "fitness.horizon": 1, "fitness.floor": 0.05}
    return config(game="connect-four:columns=5,rows=4", **DRAWN, **keys)


def test_each_choice_of_families_has_its_turn_and_uses_no_other(short_restarts):
    evolution = Evolution(short_restarts)
    problem, vocabulary = evolution.problem, evolution.problem.judge.vocabulary
    while evolution.step()["restarts"] < 10:
        families = problem.draw_of(evolution.restarts).families
        for literal in frozenset().union(*evolution.population[0].genome) - {BLOCKS}:
            if literal in vocabulary.answers:
                assert "last move" in families
            else:
                assert vocabulary.tests[number_of(literal)].family in families
    turns = len(vocabulary.turns)
    drawn = Counter(tuple(problem.draw_of(restart).families) for restart in range(turns))
    assert len(drawn) == 14
    assert drawn["site",] > drawn[tuple(vocabulary.families)] == 1
    assert problem.draw_of(turns).effort == 2 * problem.draw_of(turns - 1).effort


def test_a_restart_scores_a_list_with_tests_that_it_does_not_see(short_restarts):
    judge = make_problem(short_restarts).judge
    narrow, rules = judge.in_restart(0), (frozenset({0}), frozenset({1}))
    assert "open lines" not in narrow.vocabulary.families
    errors = [one.score(rules, np.zeros(judge.cases), 0.01).errors for one in (judge, narrow)]
    assert errors[0] == errors[1] > 0


def test_threads_and_resuming_change_nothing_in_restarts_that_differ(short_restarts, monkeypatch):
    monkeypatch.setattr("gp.score.SECONDS_BEFORE_THREADS", 0)
    whole = Evolution(short_restarts)
    rows = [whole.step() for _ in range(30)]
    assert whole.restarts > 3
    before = Evolution(short_restarts, threads=2)
    assert [before.step() for _ in range(15)] == rows[:15]
    memento = before.memento()
    assert memento.origins[0][0] != memento.restarts
    after = Evolution(short_restarts)
    after.restore(memento._replace(origins=json.loads(json.dumps(memento.origins))))
    assert [after.step() for _ in range(15)] == rows[15:]
    assert after.memento() == whole.memento()
    assert after.champion_families == whole.champion_families


def test_drawing_families_does_not_prolong_simplifying_a_list_with_faults():
    efforts = []
    for families in ("all", "drawn"):
        problem = make_problem(config(**{"grammar.families": families}))
        problem.simplify((frozenset({0}),), 1)
        efforts.append(problem.judge.effort)
    assert efforts[0] == efforts[1] > 0
