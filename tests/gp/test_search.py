import dataclasses
import itertools
import random
import threading
import time
from types import SimpleNamespace

import pytest

import bpevo
from games import solve
from gp.cells.fitness import Evaluator, SamplingEvaluator, paper_fitness
from gp.cells.simplify import simplify
from gp.evolution import Evolution
from gp.score import evaluate
from gp.settings import GameSettings
from players import Player, Term, load_player
from players.validation import validate

TIGHT = {
    "contexts": 4,
    "instances": 2,
    "slots": 3,
    "threads": 2,
    "waits": 1,
    "events": 2,
    "priorities": 5,
}


def evolved(generations, threads=1, **settings):
    evolution = Evolution(GameSettings(population=30, **settings), threads=threads)
    rows = [evolution.step() for _ in range(generations)]
    return evolution, rows


@pytest.mark.parametrize("features", [False, True])
@pytest.mark.parametrize("game", ["tic-tac-toe", "connect-four-pop:columns=3,rows=2,connect=3"])
def test_every_offspring_is_valid_and_within_the_grammar(game, features):
    flags = dict.fromkeys(["symmetry", "conditions", "blocks", "repeats"], features)
    settings = GameSettings(
        game=game, grammar=TIGHT | flags, variation={"crossover": 0.5}, population=30
    )
    evolution = Evolution(settings)
    for _ in range(25):
        evolution.step()
        for individual in evolution.population:
            contexts = validate(individual.genome).contexts
            threads = [thread for context in contexts for thread in context.threads]
            steps = [step for thread in threads for step in thread.steps]
            assert 1 <= len(contexts) <= 4
            assert all(
                len(c.instances) <= 2 and len(c.slots) <= 3 and len(c.threads) <= 2
                for c in contexts
            )
            assert all(len(thread.steps) <= 2 for thread in threads)
            assert all(max(map(len, s[:3])) <= 2 and s.priority <= 5 for s in steps)
            used = [c.symmetric or c.when for c in contexts] + [t.repeat for t in threads]
            assert features or not any(used + [step.block for step in steps])


def test_a_run_neither_depends_on_nor_disturbs_the_global_generator():
    random.seed(1)
    _, first = evolved(8)
    after = random.random()
    random.seed(2)
    assert evolved(8)[1] == first
    random.seed(1)
    assert random.random() == after
    assert evolved(8, seed=2)[1] != first


def test_the_first_generation_is_random_and_poor():
    evolution, _ = evolved(1)
    assert bpevo.verify(evolution.champion.genome).optimal_play_rate < 0.5


def test_stagnation_restarts_but_keeps_the_champion():
    evolution, rows = evolved(
        0, restart_after=3, variation={"repair": 0, "mutation": 0, "crossover": 0}
    )
    merits = []
    for _ in range(12):
        rows.append(evolution.step())
        merits.append(evolution.records.merit(evolution.champion.score))
    assert evolution.restarts >= 2
    assert merits == sorted(merits, reverse=True)
    assert rows[-1]["errors"] in {row["generation_errors"] for row in rows}


def test_stalling_at_once_is_not_the_best_start():
    settings = GameSettings(population=2)
    random_player = load_player("random")
    staller = dataclasses.replace(random_player.contexts[0], when=(Term("O", 0),))
    evolution = Evolution(settings, [Player(settings.game, (staller,)), random_player])
    evolution.step()
    assert evolution.champion.genome.contexts == random_player.contexts


@pytest.mark.parametrize("name", ["wide", "conditions", "classic", "stalls"])
def test_simplifying_makes_no_figure_worse(cases, name):
    player = load_player(cases / "players" / f"{name}.yaml")
    smaller = simplify(player, ["X"])
    before, after = bpevo.verify(player), bpevo.verify(smaller)
    assert smaller.size <= player.size - (name != "stalls")
    for gain in ("optimal_play_rate", "optimal_move_rate", "win_probability", "blocks_made"):
        assert getattr(after, gain) >= getattr(before, gain) - 1e-12
    for harm in ("loss_probability", "losses", "stalls"):
        assert getattr(after, harm) <= getattr(before, harm) + 1e-12
    steps = [s for c in smaller.contexts for t in c.threads for s in t.steps if s.request]
    priorities = {step.priority for step in steps}
    assert priorities == set(range(1, len(priorities) + 1))


def test_the_most_that_an_optimal_player_can_win():
    solution = solve("tic-tac-toe")
    ceilings = [solution.best_wins(first)[0] for first in "XO"]
    assert ceilings == pytest.approx([866 / 945, 191 / 192], abs=1e-12)


@pytest.mark.parametrize("first", "XO")
@pytest.mark.parametrize("name", ["wide", "gravity", "stalls"])
def test_sampled_games_approach_the_exact_figures(cases, name, first):
    player = load_player(cases / "players" / f"{name}.yaml")
    settings = GameSettings(
        game=player.game, first=first, fitness={"method": "sampled", "games": 20000}
    )
    [sampled] = SamplingEvaluator(settings, [load_player("random", player.game)]).score([player])
    [exact] = Evaluator(settings).exact_scores([player])
    assert sampled.errors == pytest.approx(exact.errors, abs=0.02)
    assert sampled.win_probability == pytest.approx(exact.win_probability, abs=0.02)
    assert not sampled.optimal


def test_a_second_thread_changes_no_result():
    (one, rows), (two, same_rows) = (evolved(15, threads, first="both") for threads in (1, 2))
    assert (one.memento(), rows) == (two.memento(), same_rows)


def test_a_scorer_serves_one_thread_at_a_time_and_its_error_ends_the_evaluation(monkeypatch):
    monkeypatch.setattr("gp.score.SECONDS_BEFORE_THREADS", 0)

    def new_scorer():
        lock = threading.Lock()

        def score(batch):
            assert lock.acquire(blocking=False)
            time.sleep(0.001)
            lock.release()
            return [1 / genome for genome in batch]

        return score

    scorers = [new_scorer() for _ in range(3)]
    assert evaluate(range(1, 300), scorers) == [1 / genome for genome in range(1, 300)]
    threads = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        evaluate(range(300), scorers)
    assert threading.active_count() <= threads


def test_the_counts_of_operators_survive_a_memento():
    whole, _ = evolved(6)
    part, _ = evolved(3)
    resumed, _ = evolved(0)
    resumed.restore(part.memento())
    for _ in range(3):
        resumed.step()
    assert resumed.operators == whole.operators != part.operators


def test_the_papers_fitness_and_opponent():
    classic = load_player("classic")
    evaluator = SamplingEvaluator(
        GameSettings(first="both", fitness={"method": "paper"}), [classic]
    )
    [score] = evaluator.score([classic])
    assert score.win_probability == 0
    assert paper_fitness(5, 0, 7, 0, 0) == 100
    assert paper_fitness(1, 1, 0, 4, 3) == pytest.approx(30 * 0.62246 - 3, abs=1e-3)


@pytest.mark.parametrize(("seconds", "here"), [(0, 0), (2.5, 2), (100, 6)])
def test_threads_take_over_only_once_a_generation_has_proved_slow(monkeypatch, seconds, here):
    monkeypatch.setattr("gp.score.SECONDS_BEFORE_THREADS", seconds)
    monkeypatch.setattr("gp.score.time", SimpleNamespace(perf_counter=itertools.count().__next__))

    def scorer(genomes):
        return [(genome, threading.current_thread()) for genome in genomes]

    genomes, threads = zip(*evaluate(range(6), [scorer, scorer]), strict=True)
    assert genomes == tuple(range(6))
    assert threads.count(threading.current_thread()) == here
