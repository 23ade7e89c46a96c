"""What each operator of the searches for cells and controllers does to a genome."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path
from random import Random

import pytest

from gp.controllers import variation
from gp.evolution import make_problem
from gp.score import Individual
from gp.settings import GameSettings, PlantSettings
from players import Context, Player, Step, Term, Thread, load_player
from verification.kernel.faults import WHERE
from verification.plants.plant import load_plant

FACTORY = Path(__file__).parents[1] / "cases" / "factory.py"
KINDS = ["cells", "plant"]
LEVELS = ["context", "instance", "thread", "step"]


@cache
def problem_of(kind):
    if kind in ("plant", "roomy"):
        return make_problem(
            PlantSettings(plant=load_plant(f"{FACTORY}:{kind}"), grammar={"lookahead": True})
        )
    return make_problem(GameSettings())


def at_level(level, **settings):
    levels = {name: int(name == level) for name in LEVELS}
    return make_problem(GameSettings(variation={"levels": levels}, **settings))


def scored(problem, genome):
    return genome, problem.exact_scores([genome])[0]


def mated(problem, parent, donor, random):
    parents = [Individual(None, *scored(problem, genome)) for genome in (parent, donor)]
    return problem.mate(*parents, random)


def context_of(cells, mark, priority):
    """Every slot is named more than twice, so that no single edit frees one."""

    def terms(kind, *slots):
        return tuple(Term(kind, slot) for slot in slots)

    threads = [
        Thread((Step(wait=terms(mark, *waits)), Step(terms("O", *asks), priority=priority + n)))
        for n, (waits, asks) in enumerate([((0, 1, 2), (1, 2, 3)), ((0, 2, 3), (0, 1, 3))])
    ]
    instances = tuple(tuple(map(int, text)) for text in cells.split())
    return Context(tuple("abcd"), instances, tuple(threads), terms(mark, 0, 1), True)


OWN = context_of("1234 5678", "X", 5), context_of("2143 6587", "X", 10)
FOREIGN = context_of("9753 8642", "O", 15)


def shares(outcomes):
    counts = Counter(outcomes)
    return Counter({outcome: count / counts.total() for outcome, count in counts.items()})


@pytest.mark.parametrize("kind", KINDS)
def test_random_genomes_differ_and_follow_the_seed(kind):
    problem = problem_of(kind)
    first, again = ([problem.random_genome(Random(n)) for n in range(40)] for _ in range(2))
    assert first == again
    assert len(set(map(problem.key, first))) >= 8


@pytest.mark.parametrize(
    ("level", "kinds"),
    [("context", "context"), ("instance", "instance"), ("thread", "thread"), ("step", "wait last")],
)
def test_a_child_has_a_part_of_the_donor_at_its_level(level, kinds):
    def pieces(player):
        for context in player.contexts:
            yield "context", context.packed
            yield from (("instance", cells) for cells in context.instances)
            for thread in context.threads:
                yield from zip(("thread", "wait", "last"), (thread, *thread.steps), strict=True)

    problem, random, seen = at_level(level), Random(1), set()
    parent, donor = Player(problem.game, OWN), Player(problem.game, (FOREIGN,))
    for _ in range(20):
        child = mated(problem, parent, donor, random)
        gifts = {kind for kind, _ in set(pieces(child)) & set(pieces(donor))}
        assert gifts and set(child.contexts) & set(OWN)
        seen |= gifts if level == "step" else gifts & {level}
    assert seen == set(kinds.split())


def test_a_child_blocks_what_its_parent_does_and_more_that_the_donor_does():
    problem, random, gains = problem_of("plant"), Random(1), 0
    for _ in range(40):
        parent, donor = (scored(problem, problem.random_genome(random)) for _ in range(2))
        [score] = problem.exact_scores([mated(problem, parent[0], donor[0], random)])
        assert set(score.cases) <= set(parent[1].cases)
        gains += score.errors < parent[1].errors
    assert gains > 5


def change(old, new):
    """Say whether one of some items was dropped, added or exchanged, or whether they moved."""
    lost, gained = set(old) - set(new), set(new) - set(old)
    if len(old) != len(new):
        return "drop" if len(new) < len(old) else "add"
    return "exchange" if lost or gained else "move" if old != new else "none"


def edit_of_cells(old, new):
    if len(old) < len(new):
        return "copy context" if new[-1].when == old[0].when else "add context"
    if len(old) > len(new) or old == new:
        return f"{change(old, new)} context"
    [(old, new)] = [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
    if old.when != new.when:
        return f"{change(old.when, new.when)} condition"
    if old.threads == new.threads:
        if (edit := change(old.instances, new.instances)) != "exchange":
            return f"{edit} instance"
        before, after = first_difference(old.instances, new.instances)
        if sum(a != b for a, b in zip(before, after, strict=True)) == 1:
            return "exchange cell"
        return "move cell" if sorted(before) == sorted(after) else "exchange instance"
    if (edit := change(old.threads, new.threads)) != "exchange":
        return f"{edit} thread"
    old, new = first_difference(old.threads, new.threads)
    if old.steps == new.steps:
        return "toggle repeat"
    if not set(old.steps) & set(new.steps):
        return "exchange thread"
    if (edit := change(old.steps, new.steps)) != "exchange":
        return f"{edit} wait"
    old, new = first_difference(old.steps, new.steps)
    if old.priority != new.priority:
        return "exchange priority" if old.request == new.request else "exchange action"
    return f"{change(old.request + old.wait, new.request + new.wait)} event"


def first_difference(old, new):
    return next(pair for pair in zip(old, new, strict=True) if pair[0] != pair[1])


@pytest.mark.parametrize(
    ("level", "edits"),
    [
        ("context", "drop context, add context, copy context, drop condition, add condition"),
        ("instance", "drop instance, add instance, exchange instance, exchange cell, move cell"),
        ("thread", "drop thread, add thread, exchange thread, toggle repeat"),
        ("step", "drop wait, add wait, exchange priority, exchange action"),
        ("step", "drop event, add event, exchange event"),
    ],
)
def test_mutation_of_cells_makes_each_kind_of_edit_at_its_level(level, edits):
    problem, random = at_level(level, grammar={"repeats": True}), Random(1)
    children = [problem.mutate(Player(problem.game, OWN), None, random).genome for _ in range(1000)]
    found = shares(edit_of_cells(OWN, child.contexts) for child in children)
    for edit in edits.split(", "):
        assert found[edit] > 0.01, edit


def test_mutation_of_cells_may_ask_for_another_mark_in_the_same_slot():
    problem, random = at_level("context"), Random(1)
    children = [problem.mutate(Player(problem.game, OWN), None, random) for _ in range(500)]
    changed = [player for player, operator in children if operator == "change_condition"]
    found = shares(edit_of_cells(OWN, player.contexts) for player in changed)
    assert set(found) <= {"exchange condition", "move condition", "none context"}
    assert found["exchange condition"] > 0.4


def mended(problem, random):
    """Repair a controller without rules until no fault is left."""
    genome = ()
    for _ in range(100):
        if not len(faults := problem.exact_scores([genome])[0].faults):
            return genome
        genome = problem.repair(genome, faults[0], random).genome
    raise AssertionError("the repairs do not end")


def longest_controller(problem):
    return max((mended(problem, Random(seed)) for seed in range(10)), key=len)


def test_mutation_of_a_controller_blocks_the_same_by_other_rules():
    problem, random = problem_of("plant"), Random(1)
    parents = [mended(problem, random) for _ in range(20)]
    children = [problem.mutate(parent, None, random).genome for parent in parents]
    assert all(score.optimal for score in problem.exact_scores(children))
    assert sum(child != parent for child, parent in zip(children, parents, strict=True)) > 5


def test_mutation_of_a_controller_often_grows_a_rule_from_one_that_it_took_out(monkeypatch):
    problem, random, starts = problem_of("plant"), Random(1), []
    parent, grown = longest_controller(problem), variation.grown
    monkeypatch.setattr(
        variation, "grown", lambda *given: starts.append(given[1].terms) or grown(*given)
    )
    for done in range(1, 161):
        variation.recreated(problem._book, parent, len, 100, random, stays_exact=True)
        del starts[done:]  # Only the first new rule of each round counts.
    own = {term for rule in parent for term in rule.terms}
    assert sum(map(bool, starts)) > 5
    assert {term for terms in starts for term in terms} <= own


def test_a_child_of_two_controllers_has_no_needless_rule():
    problem, random = problem_of("plant"), Random(1)
    for _ in range(10):
        parent, donor = (scored(problem, mended(problem, random)) for _ in range(2))
        child = mated(problem, parent[0], donor[0], random)
        whole, *cut = problem.exact_scores([child, *combinations(child, len(child) - 1)])
        assert whole.optimal and not any(score.optimal for score in cut)


def test_a_repair_grows_rules_that_are_smaller_than_greedy_conjunctions(monkeypatch):
    problem, random = problem_of("roomy"), Random(1)

    def least_size():
        return min(
            s.size for s in problem.exact_scores([mended(problem, random) for _ in range(10)])
        )

    assert least_size() < problem.greedy_size()
    # Where nothing grows, a conjunction has to do.
    monkeypatch.setattr(variation, "grown", lambda *_: None)
    assert least_size() == problem.greedy_size()


def repairs(problem, parent=None, count=100):
    """Yield a parent, a child, and whether the fault that was given has gone."""
    random = Random(1)
    for _ in range(count):
        genome, score = scored(problem, parent or problem.random_genome(random))
        if len(score.faults):
            fault = random.choice(score.faults)
            child, after = scored(problem, problem.repair(genome, fault, random).genome)
            yield genome, child, fault[WHERE] not in after.cases


@pytest.mark.parametrize(("kind", "least"), [("cells", 0.65), ("plant", 1)])
def test_a_repair_mends_the_fault_that_it_was_given(kind, least):
    found = shares(is_mended for _, _, is_mended in repairs(problem_of(kind)))
    assert found[True] >= least


def test_a_repair_adds_an_instance_to_a_context_of_the_same_form():
    problem = problem_of("cells")
    asks = Thread((Step((Term("O", 1),), priority=20),))
    like = Context(("a", "b"), ((1, 5),), (asks,), (Term("X", 0),), True)
    parent = Player(problem.game, (like, *load_player("random").contexts))
    grown = [
        child.contexts[0]
        for _, child, _ in repairs(problem, parent)
        if len(child.contexts) == len(parent.contexts)
    ]
    assert grown and all(len(context.instances) == 2 for context in grown)


@pytest.mark.parametrize("kind", KINDS)
def test_simplifying_removes_what_is_needless_and_nothing_else(kind):
    problem = problem_of(kind)
    if kind == "cells":
        needed = load_player("classic")
        padded = replace(needed, contexts=needed.contexts + needed.contexts[:1])
    else:
        needed = longest_controller(problem)
        padded = needed + needed[:1]
    share = 1000 if kind == "cells" else 20
    before, after = problem.exact_scores([needed, problem.simplify(padded, share)])
    assert after.size <= before.size
    assert after.errors <= before.errors + 1e-12
