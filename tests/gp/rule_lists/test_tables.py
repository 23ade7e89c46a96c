"""Evolving decision lists in games that are solved into a table."""

import itertools
from random import Random

import pytest

import bpevo
from bpevo.subjects.game_task import GameConfig
from games import load_game
from games.catalogue import solution_of
from gp.evolution import Evolution, make_problem
from gp.settings import GameSettings
from players import Condition, Player, move_rule, parse_condition
from players.conditions import MOVE, Fact


class Heaps:
    """Take from one of two heaps. Whoever takes the last stone wins."""

    name = "heaps"

    def __init__(self, *stones, facts=lambda a, b: {"a": a, "b": b}, again=None):
        self.stones, self.view, self.again = stones, facts, again

    def start(self, first):
        return first, None, *self.stones

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return [f"{heap}{n}" for heap in (0, 1) for n in range(1, min(state[2 + heap], 3) + 1)]

    def play(self, state, move):
        left = [stones - int(move[1]) * (move[0] == str(n)) for n, stones in enumerate(state[2:])]
        return state[0] if sum(left) == self.again else "XO"[state[0] == "X"], state[0], *left

    def winner(self, state):
        return state[1]

    def facts(self, state):
        return self.view(*state[2:])


def problem_of(rules, first="X", **settings):
    return make_problem(GameSettings(game=load_game(rules), first=first, **settings))


def champion(rules, **settings):
    evolution = Evolution(GameSettings(game=load_game(rules), population=30, **settings))
    while evolution.step()["errors"] and evolution.generation < 300:
        pass
    return evolution.problem, evolution.champion


@pytest.mark.parametrize("target", ["optimal", "secure", "never-loses"])
def test_a_score_agrees_with_the_runtime_on_random_rules(target):
    facts = lambda a, b: {"a": a, "b": b * 10**13, "odd": a % 2 == 1, "word": "abc"[b % 3]}  # noqa: E731
    game = load_game(Heaps(3, 3, facts=facts, again=3))
    problem = make_problem(GameConfig(game=game, first="both", stop={"target": target}))
    random, last_rules = Random(1), set()
    for _ in range(10):
        genome = problem.mutate(problem.random_genome(random), None, random).genome
        [score], player = problem.exact_scores([genome]), problem.program(genome)
        seats = bpevo.verify(player, first="both", engine="runtime").values()
        assert score.size == player.size and not any(seat.stalls for seat in seats)
        assert score.win_probability == pytest.approx(sum(s.win_probability for s in seats) / 2)
        assert not score.optimal or all(seat.optimal for seat in seats)
        assert problem.read_parts(*problem.write_parts([genome]), "here") == [genome]
        last_rules.add(not player.contexts[-1].conditions)
    assert last_rules == {False, True}


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("target", ["secure", "always-wins"])
def test_a_weaker_target_is_met_just_where_the_verifier_says_so(target):
    overrides = {"stop.target": target, "first": "O", "population": 20}
    run = bpevo.evolve("own-game", game=Heaps(2, 5), overrides=overrides)
    assert run.success and run.verification.always_wins
    problem, random = make_problem(run.config), Random(1)
    champion, found = problem.genome(run.champion), set()
    for _ in range(25):
        genome = problem.mutate(champion, None, random).genome
        achieves = problem.achieves(genome, problem.exact_scores([genome])[0])
        assert achieves == bpevo.verify(problem.program(genome), first="O").always_wins
        found.add(achieves)
    assert found == {False, True}


def test_a_position_with_more_moves_than_a_word_has_bits():
    class Wide(Heaps):
        def moves(self, state):
            return [f"01 {n}" for n in range(150 * (state[2] > 0))]

    problem = problem_of(Wide(1, 0), "O")
    assert len(problem.judge.vocabulary.tests) == 150
    for sign, played in ((("==", "01 140"), 1), (("!=", "01 64"), 149), (("==", "02"), 0)):
        rule = move_rule([Condition.on(MOVE, *sign)], 1)
        rules = problem.genome(Player(problem.game, (rule,)))
        assert len(problem.judge.evidence(rules, 0).played_by(0)) == played


def test_a_founders_condition_that_is_no_test_is_kept():
    problem = problem_of(Heaps(2, 3), "O")
    rule = move_rule([parse_condition("2 * after(a) - 2 * after(b) == 0")], 1)
    rules = problem.genome(Player(problem.game, (rule,)))
    assert problem.program(rules).contexts == (rule,)
    assert problem.exact_scores([rules])[0].optimal


@pytest.mark.usefixtures("no_report")
def test_a_game_whose_moves_all_look_alike_gets_the_rule_that_takes_any():
    run = bpevo.evolve("own-game", game=Heaps(1, 0, facts=lambda a, b: {}), overrides=["first=O"])
    assert run.success and run.champion.size == 1


def test_a_side_that_moves_twice_is_played_optimally_in_both_seats():
    problem, best = champion(Heaps(4, 5, again=4), first="both")
    smaller = problem.simplify(best.genome, 1)
    assert bpevo.verify(problem.program(smaller), first="both").optimal
    assert problem.program(smaller).size < best.score.size


def test_simplifying_finds_the_one_condition_behind_a_table():
    problem = problem_of(Heaps(2, 3), "O")
    cases = [[Condition.on(Fact(name, "after"), "==", n) for name in "ab"] for n in range(3)]
    table = problem.genome(Player(problem.game, tuple(map(move_rule, cases, (3, 2, 1)))))
    assert [
        list(map(str, rule.conditions))
        for rule in problem.program(problem.simplify(table, 1)).contexts
    ] == [["after(a) - after(b) == 0"]]


def test_repair_outranks_the_rule_that_errs():
    problem, random = problem_of(Heaps(2, 3), "O"), Random(1)
    anything = problem.genome(Player(problem.game, (move_rule((), 1),)))
    [before] = problem.exact_scores([anything])
    children = [problem.repair(anything, before.faults[0], random).genome for _ in range(40)]
    assert sum(0 not in score.cases for score in problem.exact_scores(children)) > 20


def test_a_reward_for_wins_reaches_the_ceiling():
    settings = GameSettings(game=load_game(Heaps(3, 3)), first="O", fitness={"win_reward": 1})
    evolution = Evolution(settings.model_copy(update={"population": 30}))
    wins = [evolution.step()["win_probability"] for _ in range(40)]
    assert wins[0] < wins[-1] == pytest.approx(solution_of(settings.game).best_wins("O")[0])


@pytest.mark.parametrize("first", "XO")
@pytest.mark.parametrize("stones", range(1, 10))
def test_facts_are_refused_just_when_no_order_of_moves_is_optimal(stones, first):
    problem = problem_of(Heaps(stones, 0, facts=lambda a, b: {}), first)
    named = [[Condition.on(MOVE, "==", f"0{n}")] for n in (1, 2, 3)]
    players = [
        Player(problem.game, tuple(map(move_rule, named, order)))
        for order in itertools.permutations((1, 2, 3))
    ]
    scores = problem.exact_scores(list(map(problem.genome, players)))
    assert (problem.obstacle() is None) == any(score.optimal for score in scores)


def test_too_few_facts_are_shown_before_a_folder_is_made(tmp_path):
    blind = Heaps(12, 0, facts=lambda a, b: {"many": a > 4})
    with pytest.raises(bpevo.InputError, match="cannot tell a right move") as refusal:
        bpevo.evolve("own-game", game=blind)
    assert str(refusal.value).count("  After X:0") == 2
    assert not list(tmp_path.iterdir())


def test_positions_that_look_alike_name_their_games_by_place():
    family = [Heaps(stones, 0, facts=lambda a, b: {"some": a >= 0}) for stones in (4, 5)]
    with pytest.raises(bpevo.InputError, match=r"\(game 2\) \(right"):
        bpevo.evolve("own-game", game=family, first="O")
