"""The published operators work where the sampled games lay the blame and the credit."""

from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from gp.evolution import make_problem
from gp.score import Individual
from gp.settings import GameSettings
from players import Context, Player, Step, Term, Thread, load_player
from verification.kernel.simulator import GAINED, LOST

LEVELS = ["context", "instance", "thread", "step"]


def problem_at(level):
    variation = {"method": "blame", "levels": {name: int(name == level) for name in LEVELS}}
    settings = GameSettings(fitness={"method": "paper"}, variation=variation)
    return make_problem(settings, [load_player("random")])


def context_of(number):
    """It is never live, and shares no instance, thread or step with another number's."""
    wait = Step(wait=(Term("X", number % 3), Term("O", number // 3)))
    thread = Thread((wait, Step((Term("O", 0),), priority=number + 1)))
    return Context(tuple("abc"), ((number + 1,) * 3,), (thread,), (Term("X", 0), Term("O", 1)))


def blamed(problem, numbers, lost, gained):
    """Return a player, and a score in which one of its contexts lost and another gained."""
    player = Player(problem.game, tuple(map(context_of, numbers)))
    owners, credit = np.array([(n, 0, 0) for n in range(len(numbers))]), np.zeros((2, len(numbers)))
    credit[LOST, lost] = credit[GAINED, gained] = 5
    return player, problem.exact_scores([player])[0]._replace(blame=(owners, credit))


def changes(parent, children):
    pairs = (zip(parent.contexts, child.contexts, strict=True) for child in children)
    return Counter(n for own in pairs for n, (a, b) in enumerate(own) if a.packed != b.packed)


def pieces(context):
    return {*context.instances, *[step for thread in context.threads for step in thread.steps]}


@pytest.mark.parametrize("level", LEVELS)
def test_mutation_mostly_changes_what_lost(level):
    problem, random = problem_at(level), Random(1)
    parent, score = blamed(problem, range(4), lost=2, gained=1)
    changed = changes(parent, [problem.mutate(parent, score, random).genome for _ in range(100)])
    assert 70 < changed[2] < changed.total() <= 100


@pytest.mark.parametrize("level", LEVELS)
def test_crossover_mostly_puts_what_gained_in_the_donor_over_what_gained_in_the_parent(level):
    problem, random = problem_at(level), Random(1)
    parent, score = blamed(problem, range(4), lost=2, gained=1)
    donor, donors_score = blamed(problem, range(4, 8), lost=0, gained=3)
    children = [
        problem.mate(Individual(0, parent, score), Individual(1, donor, donors_score), random)
        for _ in range(100)
    ]
    assert changes(parent, children)[1] > 80
    assert sum(bool(pieces(c.contexts[1]) & pieces(donor.contexts[3])) for c in children) > 70


def test_the_games_blame_the_context_that_plays():
    problem, random = problem_at("instance"), Random(1)
    careless = load_player("random")
    parent = replace(careless, contexts=(*map(context_of, range(3)), *careless.contexts))
    [score] = problem.scorers(1)[0]([parent])
    assert (
        changes(parent, [problem.mutate(parent, score, random).genome for _ in range(100)])[3] > 70
    )
