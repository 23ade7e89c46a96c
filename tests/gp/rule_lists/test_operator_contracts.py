"""What holds of every child of a repair or a nudge, and not only of most."""

from functools import cache
from random import Random

import pytest

from gp.evolution import make_problem
from gp.rule_lists.operators import Language, nudge_rule, repair
from gp.settings import GameSettings


@cache
def problem():
    return make_problem(GameSettings(grammar={"rules": "facts"}))


def language():
    return Language(problem().judge.vocabulary, most_rules=20)


@cache
def repairs():
    """Return a parent's evidence, its one wrong move, and a child, for many random parents."""
    random, found = Random(1), []
    for _ in range(200):
        # The second copy of a rule never decides.
        parent = problem().random_genome(random) * 2
        evidence = problem().judge.evidence(parent, 0)
        case = int(random.choice(problem().exact_scores([parent])[0].cases))
        played = evidence.counterexample(case).played
        child = repair(parent, language(), evidence, case, 0.5, random)
        if child and len(played) == 1:
            found.append((parent, evidence, played[0], child))
    return found


@pytest.mark.parametrize("operator", ["random_repair", "greedy_repair", "tighten_rule"])
def test_the_rule_of_a_repair_never_holds_of_the_wrong_move(operator):
    tried = 0
    for parent, evidence, wrong_move, child in repairs():
        if child.operator == operator:
            for rule in set(child.genome) - set(parent):
                assert evidence.missed(wrong_move, rule)
                tried += 1
    assert tried > 5


def test_a_repair_that_adds_a_rule_drops_those_that_never_decide():
    sizes = [
        (len(parent), len(child.genome))
        for parent, _, _, child in repairs()
        if child.operator != "tighten_rule"
    ]
    assert sizes and all(after <= before // 2 + 1 for before, after in sizes)


def test_a_nudge_moves_a_rule_by_one_or_two_places():
    rules, random, distances = tuple(frozenset({n}) for n in range(10)), Random(1), set()
    for _ in range(100):
        child = nudge_rule(rules, language(), random)
        distances.add(max(abs(child.index(rule) - index) for index, rule in enumerate(rules)))
    assert distances - {0} == {1, 2}
