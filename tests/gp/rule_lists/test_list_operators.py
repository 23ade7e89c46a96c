"""What the operators do to a decision list, under either judge."""

from collections import Counter
from functools import cache
from random import Random

import pytest

from games import load_game
from gp.evolution import make_problem
from gp.rule_lists.operators import MUTATIONS
from gp.rule_lists.vocabulary import number_of
from gp.score import Individual
from gp.settings import GameSettings
from players import Player, move_rule, parse_condition
from verification.kernel.faults import WHERE

pytestmark = pytest.mark.parametrize("kind", ["board", "table"])

LISTS = {
    "board": (
        "O_lines_lacking_2 >= 1, X_lines_lacking_2 >= 1, lines_through >= 3",
        "O_lines_lacking_2 >= 1, O_lines_lacking_1 >= 1, O_lines_lacking_3 >= 1",
        "X_lines_lacking_2 >= 1, X_lines_lacking_1 >= 1, O_lines_lacking_3 >= 1",
        "O_lines_lacking_1 >= 1, X_lines_lacking_1 >= 1, lines_through >= 3",
    ),
    "table": ("a == 1, b == 2", "a == 1, b == 3", "a == 3, b == 3", "a == 3, b == 5"),
}
GOOD = {
    "board": ("O_lines_lacking_1 >= 1", "X_lines_lacking_1 >= 1", "lines_through >= 4"),
    "table": ("after(a) - after(b) == 0", "after(a) - after(b) == -4"),
}
POOR = {"board": "O_lines_lacking_3 >= 1", "table": "a >= 1"}


class Heaps:
    """Take up to three stones from one of two heaps. Whoever takes the last wins."""

    name = "heaps"

    def start(self, first):
        return first, 5, 7

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return [f"{heap}{n}" for heap in (1, 2) for n in range(1, min(state[heap], 3) + 1)]

    def play(self, state, move):
        left = list(state[1:])
        left[int(move[0]) - 1] -= int(move[1])
        return self.winner(state), *left

    def winner(self, state):
        return "O" if state[0] == "X" else "X"

    def facts(self, state):
        return {"a": state[1], "b": state[2]}


@cache
def problem_of(kind, greedy=0.5):
    game = {"game": load_game(Heaps()), "first": "O"} if kind == "table" else {}
    rates = {"variation": {"greedy": greedy}, "fitness": {"floor": 0}}
    return make_problem(GameSettings(grammar={"rules": "facts"}, **rates, **game))


def list_of(problem, *texts):
    contexts = [
        move_rule(map(parse_condition, text.split(", ")), len(texts) - number)
        for number, text in enumerate(texts)
    ]
    return problem.genome(Player(problem.game, tuple(contexts)))


def repairs(problem, parent=None):
    """Yield children, and whether the fault that each was given has gone."""
    random = Random(1)
    for _ in range(100):
        genome = parent or problem.random_genome(random)
        [score] = problem.exact_scores([genome])
        if len(score.faults):
            fault = random.choice(score.faults)
            child = problem.repair(genome, fault, random)
            yield child, fault[WHERE] not in problem.exact_scores([child.genome])[0].cases


def test_random_lists_differ_and_follow_the_seed(kind):
    problem = problem_of(kind)
    first, again = ([problem.random_genome(Random(n)) for n in range(40)] for _ in range(2))
    assert first == again
    assert len(set(first)) > 30


def test_a_child_has_its_parents_rules_and_one_of_the_donors(kind):
    problem, random, gifts = problem_of(kind), Random(1), set()
    own, donor = list_of(problem, *LISTS[kind][:2]), list_of(problem, *LISTS[kind][1:])
    parents = [Individual(rules, rules, problem.exact_scores([rules])[0]) for rules in (own, donor)]
    for _ in range(20):
        child = problem.mate(*parents, random)
        assert tuple(rule for rule in child if rule in own) == own
        [gift] = set(child) - set(own)
        gifts.add(gift)
    assert gifts == set(donor) - set(own)


def edit_between(old, new, vocabulary):
    """Name the change from one list to another, as the operator that should make it is named."""
    if len(new) > len(old):
        return "add_rule"
    if len(new) < len(old):
        return "join_rules" if set(new) - set(old) else "drop_rule"
    if set(old) == set(new):
        distance = max(abs(new.index(rule) - index) for index, rule in enumerate(old))
        return {0: None, 1: "nudge_rule", 2: "nudge_rule"}.get(distance, "move_rule")
    [(before, after)] = [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
    if len(before) != len(after):
        return "add_condition" if before < after else "drop_condition"
    subjects = {vocabulary.tests[number_of(literal)].subject for literal in before ^ after}
    return "shift_condition" if len(subjects) == 1 else "exchange_condition"


def test_each_mutation_makes_the_edit_that_it_is_named_for(kind):
    problem, random = problem_of(kind), Random(1)
    parent, edits = list_of(problem, *LISTS[kind]), {}
    for _ in range(1500):
        child, operator = problem.mutate(parent, None, random)
        edits.setdefault(operator, Counter())[
            edit_between(parent, child, problem.judge.vocabulary)
        ] += 1
    assert len(edits) == len(MUTATIONS)
    # Among four rules, most moves to anywhere are short ones, and an edit may change nothing.
    far_moves = edits.pop("move_rule")
    assert far_moves["move_rule"] > 5 and set(far_moves) <= {"move_rule", "nudge_rule", None}
    for operator, made in edits.items():
        del made[None]
        assert made[operator] > 0.6 * made.total() > 0, operator


@pytest.mark.parametrize("greedy", [0, 1])
def test_a_repair_mends_the_fault_that_it_was_given(kind, greedy):
    children, outcomes = zip(*repairs(problem_of(kind, greedy)), strict=True)
    least = 0.3 if (kind, greedy) == ("table", 0) else 0.75
    assert outcomes.count(True) >= least * len(outcomes)
    operators = {child.operator for child in children}
    assert operators & {"greedy_repair", "random_repair"} == {
        ("random_repair", "greedy_repair")[greedy]
    }


def test_a_greedy_repair_leaves_fewer_errors_than_a_random_one(kind):
    def errors(greedy):
        problem = problem_of(kind, greedy)
        parent = list_of(problem, *(GOOD[kind] if kind == "board" else [POOR[kind]]))
        children = [child.genome for child, _ in repairs(problem, parent)]
        return sum(score.errors for score in problem.exact_scores(children))

    assert errors(1) < 0.9 * errors(0)


def test_a_repair_may_make_the_rule_that_errs_stricter(kind):
    problem = problem_of(kind)
    parent = list_of(problem, POOR[kind])
    stricter = [c.genome for c, _ in repairs(problem, parent) if c.operator == "tighten_rule"]
    assert 5 < len(stricter) < 50
    assert all(len(child) == 1 and child[0] > parent[0] for child in stricter)


def test_simplifying_removes_what_is_needless_and_nothing_else(kind):
    problem = problem_of(kind)
    needed = list_of(problem, *GOOD[kind])
    share = 10_000 if kind == "board" else 20
    before, after = problem.exact_scores([needed, problem.simplify(needed + needed[:1], share)])
    assert after.size <= before.size
    assert after.errors <= before.errors + 1e-12
