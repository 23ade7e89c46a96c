import math
from collections import Counter
from random import Random

import numpy as np
import pytest

import bpevo
from games import load_game
from gp import Score
from gp.cells.fitness import SamplingEvaluator
from gp.evolution import make_problem
from gp.score import Individual
from gp.settings import GameSettings
from players import Context, Player, Step, Term, Thread, load_player
from players.validation import validate

GAME = load_game("tic-tac-toe")
PUBLISHED = {"fitness": {"method": "paper"}, "variation": {"method": "blame", "repair": 0}}


def in_order(*cells):
    """A context for each cell, which requests it; the earlier, the stronger."""
    steps = [Step(request=(Term("O", 0),), priority=10 - rank) for rank in range(len(cells))]
    pairs = zip(cells, steps, strict=True)
    return Player(GAME, tuple(Context(("a",), ((c,),), (Thread((s,)),)) for c, s in pairs))


def one_game(first, player, opponent):
    settings = GameSettings(first=first, fitness={"method": "paper", "games": 1})
    [score] = SamplingEvaluator(settings, [opponent]).score([player])
    return -score.penalty, score.blame[1][:, : len(player.contexts)].tolist()


def problem_at(level, opponents=()):
    levels = dict.fromkeys(("context", "instance", "thread", "step"), 0) | {level: 1}
    variation = PUBLISHED["variation"] | {"levels": levels}
    return make_problem(GameSettings(**PUBLISHED | {"variation": variation}), opponents)


def blamed(gained, lost):
    owners = np.array([(index, 0, 0) for index in range(len(gained))])
    blame = owners, np.array([gained, lost], float)
    return Score(0, 0, False, np.empty((0, 5)), penalty=0, blame=blame)


def changed(parent, child):
    pairs = zip(parent.contexts, child.contexts, strict=True)
    return [index for index, (old, new) in enumerate(pairs) if old.packed != new.packed]


QUARTER = (1 - math.exp(-0.25)) / (1 - math.exp(-1))


def test_blocks_count_for_each_line_and_for_every_copy_that_requested_the_move():
    # X1 O4 X5 O6 X3 O9 X2: O6 leaves one line open, and O9 blocks one of three.
    fitness, (gained, lost) = one_game("X", in_order(4, 6, 9, 9), in_order(1, 5, 3, 2))
    assert fitness == pytest.approx(70 * QUARTER)
    assert (gained, lost) == ([0, 0, 1, 1], [0, 1, 2, 2])


def test_wins_count_for_each_line():
    # O1 X4 O2 X7 O5 X6 O9: O5 misses one line, and O9 completes one of three.
    fitness, (gained, lost) = one_game("O", in_order(1, 2, 5, 9), in_order(4, 7, 6))
    assert fitness == pytest.approx(30 * QUARTER)
    assert (gained, lost) == ([0, 0, 0, 2], [0, 0, 2, 4])


def test_a_stall_misses_its_block_and_costs_a_point():
    assert one_game("X", in_order(4), in_order(1, 5)) == (-1, [[0], [0]])


def test_mutation_goes_to_net_losers_and_crossover_overwrites_net_gainers():
    problem, random = problem_at("instance"), Random(1)
    parent, donor = in_order(1, 2, 3), in_order(7, 8, 9)
    score = blamed(gained=[50, 2, 0], lost=[50, 0, 1])
    mutants = [problem.mutate(parent, score, random).genome for _ in range(200)]
    places = Counter(index for child in mutants for index in changed(parent, child))
    assert places[2] > 170 and places.total() == 200
    children = [
        problem.mate(Individual(0, parent, score), Individual(1, donor, score), random)
        for _ in range(200)
    ]
    assert children.count(in_order(1, 8, 3)) > 150


def test_the_child_of_a_crossover_plays_for_blame_of_its_own():
    problem, random = problem_at("instance", [in_order(1, 5, 3, 2)]), Random(1)
    child = in_order(4, 6, 9, 7, 8)
    places = Counter(
        changed(child, problem.mutate(child, None, random).genome)[0] for _ in range(60)
    )
    assert places[1] + places[2] > 50


@pytest.mark.parametrize("level", ["context", "instance", "thread", "step"])
def test_a_mutation_replaces_one_node_and_keeps_what_is_under_it(level):
    def share_a_start(old, new):
        return all(a == b for a, b in zip(old, new, strict=False))

    def differing(old, new):
        return [(a, b) for a, b in zip(old, new, strict=True) if a != b]

    problem, random, parent = problem_at(level), Random(1), load_player("classic")
    for _ in range(100):
        child = validate(problem.mutate(parent, blamed([0], [1]), random).genome)
        [index] = changed(parent, child)
        old, new = parent.contexts[index], child.contexts[index]
        threads = [[thread.steps for thread in context.threads] for context in (old, new)]
        if level == "context":
            assert all(map(share_a_start, old.instances, new.instances))
            assert len(new.slots) < len(old.slots) or share_a_start(*threads)
        elif level == "instance":
            [cells] = differing(old.instances, new.instances)
            assert len(differing(*cells)) == 1 and old.threads == new.threads
        else:
            [(before, after)] = differing(*threads)
            if level == "thread":
                assert before[-1] == after[-1] and share_a_start(before[:-1], after[:-1])
            else:
                [steps] = differing(before, after)
                assert len(differing(*steps)) == 1


def test_a_run_reports_the_published_fitness_whatever_the_cost():
    small = {"population": 6, "generations": 2, "grammar.contexts": 2, "first": "X"}
    small["game"] = "connect-four:columns=3,rows=3,connect=3"
    run = bpevo.evolve("paper", overrides=small, out="run")
    opponents = [load_player("random", small["game"])]
    [score] = SamplingEvaluator(run.config, opponents).score([run.champion])
    assert run.published_fitness == -score.penalty == -min(r["best_cost"] for r in run.history)
    assert bpevo.load_run("run").to_json()["published_fitness"] == run.published_fitness
    said = f"{run.published_fitness:.2f} of 100"
    assert said in (run.folder / "report.html").read_text() and said in " ".join(str(run).split())
    own = bpevo.evolve("paper", overrides=small, fitness=lambda player, score: 1000 + score.size)
    [score] = SamplingEvaluator(own.config, opponents).score([own.champion])
    assert own.published_fitness == -score.penalty
