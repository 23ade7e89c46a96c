"""Who breeds and who survives, on a problem whose genomes state their own errors."""

from collections import Counter
from random import Random
from typing import NamedTuple

import numpy as np
import pytest

from gp import Score
from gp.evolution import Evolution
from gp.problem import Problem
from gp.settings import GameSettings
from gp.variation import Child
from verification.kernel.faults import FAULT_COLUMNS, WHERE, WRONG


class Toy(NamedTuple):
    errors: tuple
    size: int = 1
    name: str = ""


class Toys(Problem):
    """Notes each call of an operator. A mutation gives `child_of` its parent."""

    cases = 3

    def __init__(self, child_of=lambda parent: parent):
        self.child_of, self.parents, self.mates, self.repaired = child_of, Counter(), [], Counter()

    def random_genome(self, random):
        return Toy((9, 9, 9), name=str(random.random()))

    def mate(self, parent, donor, random):
        self.mates.append((parent.genome, donor.genome))
        return parent.genome._replace(name="crossed")

    def mutate(self, genome, score, random):
        self.parents[genome] += 1
        return Child(self.child_of(genome), "mutation")

    def repair(self, genome, fault, random):
        self.repaired[fault[WHERE]] += 1
        return Child(genome._replace(name="repaired"), "repair")

    def genome(self, program):
        return program

    program = genome
    write_parts = read_parts = None

    def exact_scores(self, genomes):
        scores = []
        for errors, size, _ in genomes:
            faults = np.zeros((self.cases, FAULT_COLUMNS))
            faults[:, WHERE], faults[:, WRONG] = range(self.cases), errors
            scores.append(Score(sum(errors), size, False, faults[faults[:, WRONG] > 0]))
        return scores


def started(founders, toys=None, *, fitness=(), variation=(), restart_after=0, **selection):
    settings = GameSettings(
        population=len(founders),
        restart_after=restart_after,
        fitness={"weight_rise": 0, **dict(fitness)},
        variation={"crossover": 0, "repair": 0, **dict(variation)},
        selection={"elitism": 0, **selection},
    )
    evolution = Evolution(settings, founders, toys or Toys())
    evolution.step()
    return evolution


def stepped(founders, toys=None, **settings):
    evolution = started(founders, toys, **settings)
    evolution.step()
    return evolution


def genomes(evolution):
    return [individual.genome for individual in evolution.population]


def ranks(count=100):
    """Each errs more than the last, but they come in no order."""
    return Random(1).sample([Toy((1 + rank, 0, 0)) for rank in range(count)], count)


def worse(parent):
    return Toy((1000 + parent.errors[0], 0, 0), 1000)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_tournament_picks_the_best_of_its_size(size):
    parents = stepped(ranks(400), tournament_size=size).problem.parents
    mean = np.mean([parent.errors[0] for parent in parents.elements()])
    assert mean / 400 == pytest.approx(1 / (size + 1), abs=0.04)


@pytest.mark.parametrize("method", ["tournament", "lexicase", "best"])
def test_of_two_that_err_alike_the_smaller_breeds(method):
    small, large = Toy((1, 1, 1), 5), Toy((1, 1, 1), 6)
    parents = stepped([large, small] * 20, method=method, tournament_size=20).problem.parents
    assert set(parents) == {small}


def test_a_specialist_is_chosen_by_lexicase_and_never_by_a_tournament():
    specialist, generalist, plain = Toy((0, 8, 8)), Toy((1, 1, 1)), Toy((2, 2, 2))
    founders = [specialist, generalist, *[plain] * 58]
    parents = stepped(founders, method="lexicase").problem.parents
    assert set(parents) == {specialist, generalist}
    assert parents[specialist] / 60 == pytest.approx(1 / 3, abs=0.15)
    assert specialist not in stepped(founders, method="tournament").problem.parents


@pytest.mark.parametrize("count", [100, 101])
def test_nsga2_prefers_parents_that_dominate(count):
    parents = stepped(ranks(count), method="nsga2").problem.parents
    assert parents.total() == count
    mean = np.mean([parent.errors[0] for parent in parents.elements()])
    assert mean / count == pytest.approx(1 / 3, abs=0.05)


def test_nsga2_prefers_parents_with_room_around_them():
    pairs = [
        (Toy((10 * n, 0, 0), 999 - 10 * n), Toy((500 + n / 99, 0, 0), 400 - n))
        for n in range(1, 41)
    ]
    lonely, crowded = zip(*pairs, strict=True)
    parents = stepped([*lonely, *crowded], method="nsga2").problem.parents
    assert sum(parents[toy] for toy in lonely) > 2 * sum(parents[toy] for toy in crowded)


def test_nsga2_keeps_the_front_of_parents_and_children():
    large, middling, small = Toy((1, 0, 0), 9), Toy((5, 0, 0), 5), Toy((9, 0, 0), 1)
    founders = [Toy((2, 0, 0), 10), large, small]
    evolution = stepped(founders, Toys(lambda _: middling), method="nsga2")
    assert set(genomes(evolution)) == {large, middling, small}


def test_best_breeds_from_all_of_the_elite_and_keeps_it():
    evolution = stepped(ranks(), Toys(worse), method="best", elitism=3)
    assert set(evolution.problem.parents) == set(genomes(evolution)) == set(sorted(ranks())[:3])


def test_best_lets_a_child_that_is_as_good_take_its_parents_place():
    toys = Toys(lambda parent: parent._replace(name="child"))
    assert genomes(stepped(ranks(), toys, method="best")) == [Toy((1, 0, 0), name="child")]


@pytest.mark.parametrize("method", ["tournament", "lexicase"])
@pytest.mark.parametrize("elitism", [0, 3])
def test_the_elite_alone_survives_unchanged(method, elitism):
    after = genomes(stepped(ranks(), Toys(worse), method=method, elitism=elitism))
    assert len(after) == 100
    assert set(after) & set(ranks()) == set(sorted(ranks())[:elitism])


def test_weights_rise_where_the_leader_errs_until_another_leads():
    leader, rival = Toy((1, 0, 0)), Toy((0, 1.6, 0))
    fitness = {"weight_rise": 0.4, "weight_decay": 0.25}
    evolution = stepped([rival, leader], Toys(lambda _: rival), fitness=fitness, elitism=1)
    assert evolution.weights.extra.tolist() == pytest.approx([0.4 * 0.75 + 0.4, 0, 0])
    evolution.step()
    assert leader not in genomes(evolution)
    assert evolution.champion.genome == leader


def test_weights_that_are_even_rise_most_at_a_rare_fault():
    evolution = started([Toy((3, 1, 0))] * 2, fitness={"weight_rise": 1, "weighting": "even"})
    assert (evolution.weights.extra * (3, 1, 0)).tolist() == pytest.approx([2, 2, 0])


def test_a_restart_comes_after_its_idle_generations_and_forgets_all_but_the_champion():
    first, child = Toy((1, 0, 0)), Toy((0, 2, 0))
    evolution = started(
        [first] * 2, Toys(lambda _: child), fitness={"weight_rise": 1}, restart_after=3
    )
    assert [evolution.step()["restarts"] for _ in range(4)] == [0, 0, 0, 1]
    assert genomes(evolution) == [first] * 2
    assert evolution.weights.extra.tolist() == [1, 0, 0]


def test_a_restart_waits_for_as_long_as_there_is_progress():
    toys = Toys(lambda parent: Toy((parent.errors[0] / 2, 0, 0)))
    evolution = started([Toy((1, 0, 0))] * 2, toys, restart_after=1)
    assert [evolution.step()["restarts"] for _ in range(5)] == [0] * 5


def test_breeding_follows_the_rates():
    rates = {"crossover": 0.3, "repair": 0.5, "mutation": 0.4}
    evolution = stepped(ranks(400), variation=rates)
    toys, names = evolution.problem, Counter(genome.name for genome in genomes(evolution))
    counts = len(toys.mates), names["repaired"], toys.parents.total(), names["crossed"]
    assert [count / 400 for count in counts] == pytest.approx([0.3, 0.5, 0.2, 0.15], abs=0.06)
    assert sum(parent != mate for parent, mate in toys.mates) > 0.9 * len(toys.mates)


def test_a_share_of_the_children_is_drawn_afresh():
    children = genomes(stepped(ranks(400), variation={"fresh": 0.25}))
    assert len(set(children) - set(ranks(400))) / 400 == pytest.approx(0.25, abs=0.06)


def test_each_operator_is_credited_with_its_children_and_those_that_beat_their_parent():
    toys = Toys(lambda parent: parent._replace(errors=(1, 0, 0)))
    founders = [Toy((1, 0, 0)), Toy((2, 0, 0))] * 50
    rates = {"crossover": 0.3, "repair": 0.3}
    counts = stepped(founders, toys, variation=rates, tournament_size=1).operators
    gains = sum(parent.errors[0] == 2 for parent in toys.parents.elements())
    assert 0 < gains < toys.parents.total()
    assert counts["mutation"] == {"children": toys.parents.total(), "improved": gains}
    assert counts["repair"] == {"children": toys.repaired.total(), "improved": 0}
    assert counts["crossover"]["children"] == len(toys.mates) > counts["crossover"]["improved"] > 0


def test_breeding_repairs_the_costlier_faults_more_often():
    repaired = stepped([Toy((1, 0, 3))] * 200, variation={"repair": 1}).problem.repaired
    assert [repaired[case] / 200 for case in range(3)] == pytest.approx([0.25, 0, 0.75], abs=0.08)
