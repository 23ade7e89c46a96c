"""What happens to a proven list at the end: rules that are worth their size, and shared blocks."""

import pytest

from bpevo.subjects.game_task import GameConfig
from games import load_game
from gp.evolution import Evolution, make_problem
from gp.rule_lists.simplify import _with_blocks
from gp.rule_lists.wins import WinSeeker
from players import Player, move_rule, parse_condition
from verification.play.engines import verify_seat

BOARD = "mnk:columns=4,rows=3,connect=4"


def problem_of(game=BOARD, **grammar):
    grammar = {"rules": "facts", **grammar}
    return make_problem(GameConfig(game=game, grammar=grammar, stop={"target": "never-loses"}))


def genome_of(problem, *rules):
    contexts = [move_rule(map(parse_condition, rule), -n) for n, rule in enumerate(rules, -9)]
    return problem.genome(Player(problem.game, tuple(contexts)))


def improved(problem, rules, price, most_size=None):
    return WinSeeker(problem.judge, price, most_size, 100, float("inf")).improved(rules)


def test_a_rule_is_added_just_if_it_gains_its_price_and_fits():
    problem = problem_of()
    careful = genome_of(problem, ["X_lines_lacking_1 >= 1"])
    before = verify_seat(problem.program(careful), "X")
    size = problem.program(careful).size
    after = verify_seat(problem.program(improved(problem, careful, 0.001, size + 2)), "X")
    gain = after.win_probability - before.win_probability
    assert before.never_loses and after.never_loses and gain > 0.01
    assert improved(problem, careful, 0.99 * gain / 2) != careful
    assert improved(problem, careful, 1.01 * gain / 2) == careful
    assert improved(problem, careful, 0.001, size + 1) == careful


def test_a_list_without_a_proof_gains_no_rule():
    problem = problem_of()
    assert improved(problem, (), 0.001) == ()


class Tempting:
    """O can draw, or leave X a choice that it gets wrong half the time. A third move loses."""

    def start(self, first):
        return first

    def turn(self, state):
        return "O" if state == "O" else "X"

    def moves(self, state):
        return {"X": ["O"], "O": ["drawn", "trap", "lost"], "trap": ["won", "drawn"]}.get(state, [])

    def play(self, state, move):
        return move

    def winner(self, state):
        return {"won": "O", "lost": "X"}.get(state)

    def facts(self, state):
        return {}


def test_a_table_gains_wins_too():
    problem = problem_of(load_game(Tempting()))
    meek = genome_of(problem, ['move == "drawn"'])
    [score] = problem.exact_scores([improved(problem, meek, 0.02)])
    assert score.secure and (score.win_probability, score.size) == (0.5, 2)


def test_a_test_that_many_rules_share_becomes_one_block():
    problem, spares = problem_of("connect-four:columns=4,rows=4", blocks=True), "X_under == 0"
    tests = ["X_lines_lacking_1 >= 1", "X_lines_lacking_2 >= 1", "O_lines_lacking_2 >= 1"]
    rules = genome_of(problem, *[[test, spares] for test in tests], [spares])
    [player] = map(problem.program, _with_blocks(rules, problem.judge.vocabulary))
    conditions = [list(map(str, context.conditions)) for context in player.contexts]
    assert conditions == [["X_under >= 1"], *[[test] for test in tests], []]
    assert player.contexts[0].threads[0].only_blocks
    assert player.size < problem.program(rules).size


def test_a_reward_on_a_board_brings_enough_wins_and_simplifying_keeps_them():
    fitness = {"win_reward": 30, "enough_wins": 0.85}
    config = GameConfig(grammar={"rules": "facts"}, fitness=fitness, stop={"target": "never-loses"})
    evolution = Evolution(config)
    while evolution.step()["errors"] or evolution.champion.score.wins_missed:
        assert evolution.generation < 2000
    simple = evolution.problem.simplify(evolution.champion.genome, 1000)
    verdict = verify_seat(evolution.problem.program(simple), "X")
    assert verdict.never_loses and verdict.win_probability >= 0.85
    assert evolution.problem.exact_scores([simple])[0].win_probability == pytest.approx(
        verdict.win_probability
    )
