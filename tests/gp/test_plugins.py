"""A user's own functions have their say, under every method, with workers and on resuming."""

import dataclasses
import random
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from deap import base, tools

import bpevo
from bpfiles import InputError
from gp.evolution import Evolution
from gp.plugins import Plugins
from gp.rating import undominated
from gp.score import Costs, Individual
from gp.sections import Selection
from gp.selection import register_selection
from gp.settings import GameSettings

ENDLESS = {"stop.target": "none", "population": 16}


@pytest.fixture(autouse=True)
def brief_endings(search_only, monkeypatch):
    monkeypatch.setattr("gp.rule_lists.boards.BoardJudge.simplifying_effort", 50_000)


def smaller(player, score):
    return score.size


def larger(player, score):
    return -score.size


def errors(player, score):
    return score.errors


def spliced(one, other, random):
    contexts = (*one.contexts[:1], *other.contexts[1:])
    return dataclasses.replace(one, contexts=contexts)


def evolved(method, generations=8, **plugins):
    settings = GameSettings(
        population=20,
        grammar={"rules": "facts"},
        fitness={"floor": 0},
        selection={"method": method},
    )
    evolution = Evolution(settings, plugins=Plugins(**plugins))
    rows = [evolution.step() for _ in range(generations)]
    return evolution, rows


@pytest.mark.parametrize("method", ["tournament", "lexicase", "nsga2", "best"])
def test_opposite_costs_give_opposite_populations(method):
    (_, small), (last, large) = (evolved(method, fitness=cost) for cost in (smaller, larger))
    assert small[-1]["mean_size"] + 3 < large[-1]["mean_size"]
    assert large[-1]["cost"] == -large[-1]["size"] == last.champion.score.penalty


def test_lexicase_chooses_as_deap_does():
    draws = random.Random(1)
    population = [
        Individual(n, None, None, fitness=Costs(*[draws.randrange(3) for _ in range(6)]))
        for n in range(40)
    ]
    toolbox = base.Toolbox()
    register_selection(toolbox, Selection(method="lexicase"), random.Random(2))
    ours = toolbox.select(population, 200)
    before = random.getstate()
    random.seed(2)
    theirs = tools.selLexicase(population, 200)
    random.setstate(before)
    assert ours == theirs and len(set(ours)) > 5


@pytest.mark.parametrize(
    "function",
    [
        tools.selRoulette,
        tools.selStochasticUniversalSampling,
        lambda everyone, count: tools.selRoulette(everyone, count),
        lambda everyone, count: tools.selBest(everyone, 3),
        partial(tools.selTournament, tournsize=3),
        partial(tools.selDoubleTournament, fitness_size=4, parsimony_size=1, fitness_first=True),
        tools.selTournamentDCD,
        tools.selAutomaticEpsilonLexicase,
    ],
)
def test_a_selection_function_favours_low_costs_and_follows_the_seed(function):
    before = random.getstate(), np.random.get_state()[1].tolist()
    small, again, large = (
        evolved("tournament", selection=function, fitness=cost)[1]
        for cost in (smaller, smaller, larger)
    )
    assert small == again and small[-1]["mean_size"] < large[-1]["mean_size"]
    assert before == (random.getstate(), np.random.get_state()[1].tolist())


def test_selecting_the_worst_is_obeyed_too():
    best, worst = (
        evolved("tournament", selection=lambda all, _, f=f: f(all, 2), fitness=smaller)[1][-1]
        for f in (tools.selBest, tools.selWorst)
    )
    assert best["mean_size"] + 3 < worst["mean_size"]


def test_a_crossover_gets_two_parents():
    pairs = []

    def noted(one, other, random):
        pairs.append((one, other))
        return spliced(one, other, random)

    evolution, _ = evolved("tournament", 3, crossovers=[noted])
    assert evolution.operators["your noted"]["children"] == len(pairs)
    assert any(one != other for one, other in pairs)


@pytest.mark.parametrize(
    ("method", "plugins", "cause"),
    [
        ("best", {"selection": tools.selBest}, "has no say"),
        ("tournament", {"objectives": [smaller, errors]}, "nsga2 or lexicase"),
        ("nsga2", {"objectives": [smaller]}, "two or more"),
        ("nsga2", {"objectives": [smaller, lambda *_: None]}, "<lambda> must return a finite"),
        ("tournament", {"selection": lambda all, count: [1]}, "those that it is given"),
    ],
)
def test_a_plug_in_that_cannot_be_obeyed_is_refused(method, plugins, cause):
    with pytest.raises(InputError, match=cause):
        evolved(method, 2, **plugins)


def test_the_saved_champion_and_front_go_by_the_users_cost():
    config = {"grammar": {"rules": "facts"}, "selection": {"method": "nsga2"}}
    run = bpevo.evolve(config, generations=2, overrides=ENDLESS, fitness=larger)
    assert run.cost == -run.champion.size == run.history[-1]["cost"]
    assert bpevo.load_run(run.folder).cost == run.cost
    assert len(run.front) > 3 and all(row["cost"] == -row["size"] for row in run.front)


def test_the_front_is_that_of_the_users_objectives():
    def losses(player, score):
        return 1 - score.win_probability

    objectives = [errors, losses, larger]
    run = bpevo.evolve(
        generations=5, overrides=ENDLESS | {"fitness.floor": 0}, objectives=objectives
    )
    found = [tuple(row["objectives"]) for row in run.front]
    assert len(found) > 1 and sorted(undominated(found, tuple)) == sorted(found)
    assert [values[::2] for values in found] == [(r["errors"], -r["size"]) for r in run.front]
    assert run.config.selection.method == "nsga2" and "losses" in str(run)


def test_a_callback_sees_the_population_and_stops_the_run():
    seen = []

    def watch(generation):
        seen.append(generation)
        return generation.number == 2 or len(seen)

    options = {"overrides": ENDLESS, "callback": watch, "selection": tools.selRandom, "out": "run"}
    run = bpevo.evolve(generations=4, **options)
    assert (run.stopped_by, run.generations) == ("callback", 2)
    assert [len(one.population) for one in seen] == [16] * 3
    assert all(one.program.size == one.score.size for one in seen[-1].population)
    assert min(one.cost for one in seen[-1].population) == run.history[-1]["best_cost"]
    assert bpevo.evolve(generations=4, resume=True, **options).generations == 2
    assert bpevo.evolve(generations=5, resume=True, **options).generations == 5


def test_every_kind_gives_the_same_with_workers_and_on_resuming():
    plugins = {
        "crossovers": [spliced],
        "objectives": [errors, smaller],
        "selection": partial(tools.selTournament, tournsize=2),
        "callback": lambda generation: generation.number == 6,
        "overrides": ENDLESS | {"simplify": False},
    }
    bpevo.evolve(generations=3, out="broken", **plugins)
    resumed = bpevo.evolve(generations=9, out="broken", resume=True, **plugins)
    bpevo.evolve(generations=9, out="batch", seeds=[1, 2], workers=2, **plugins)
    other = bpevo.load_run(next(Path("batch").rglob("seed-1")))
    assert (other.stopped_by, other.generations) == ("callback", 6)
    assert (other.champion, other.front) == (resumed.champion, resumed.front)
    with pytest.raises(InputError, match="plugins"):
        bpevo.evolve(generations=10, out="broken", resume=True, **plugins | {"crossovers": []})


def test_fresh_children_owe_nothing_to_their_parents():
    settings = GameSettings(population=1, grammar={"rules": "facts"}, variation={"fresh": 1})
    evolution = Evolution(settings)
    assert [evolution.step()["candidates"] for _ in range(20)][-1] >= 19
    assert list(evolution.operators) == ["fresh"]
