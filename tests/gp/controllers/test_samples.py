"""The search on a supervisor whose decisions it only samples."""

import json
from pathlib import Path
from random import Random

import pytest

import bpevo
from bpfiles import InputError
from gp.controllers import growing, sample
from gp.controllers.rules import Rulebook
from gp.evolution import Evolution, make_problem
from gp.settings import PlantSettings
from players.controllers import BlockingRule, Controller
from players.plants.conditions import parse_plant_condition
from players.plants.patterns import Pattern
from verification.plants.plant import load_plant
from verification.plants.verifying import verify_controller

MACHINE = """
plant def Machine():
  controllable start, clear;
  uncontrollable finish;
  location idle: initial; marked; edge start goto busy;
  location busy: edge finish goto done;
  location done: edge clear goto idle;
end
"""


@pytest.fixture(autouse=True)
def _a_thin_sample(monkeypatch):
    monkeypatch.setattr(sample, "MOST_LISTED", 0)
    monkeypatch.setattr(sample, "FIRST_POINTS", 24)


def shop(machines=range(7), most=3):
    """Only so many machines may be done at once, and none can be kept from finishing."""
    done = " + ".join(f"(if m{n}.done: 1 else 0 end)" for n in machines)
    instances = "".join(f"m{n}: Machine();\n" for n in machines)
    Path("shop.cif").write_text(f"{MACHINE}{instances}requirement invariant {done} <= {most};\n")
    return load_plant("shop.cif")


def restored(evolution, plant):
    """Return another search that has read this one's checkpoint."""
    memento, resumed = evolution.memento(), Evolution(PlantSettings(plant=plant))
    genomes = [*memento.population, *memento.hall_of_fame]
    stored = json.loads(json.dumps(evolution.problem.write_parts(genomes)))
    *population, champion = resumed.problem.read_parts(*stored, "checkpoint")
    resumed.restore(memento._replace(population=population, hall_of_fame=[champion]))
    return resumed


@pytest.mark.parametrize("seed", [1, 2])
def test_a_count_is_learned_from_a_part_of_the_decisions(seed):
    plant = shop()
    evolution = Evolution(PlantSettings(plant=plant, seed=seed))
    problem = evolution.problem
    for _ in range(6):
        evolution.step()
    champion = problem.program(problem.simplify(evolution.champion.genome, 1))
    verdict = verify_controller(champion, plant)
    assert verdict.maximal
    assert 24 < len(problem.table.events) < verdict.best_decisions / 2
    assert champion.size == 14  # The seven starts, while at least 3 of seven are not idle.


def test_a_score_counts_all_decisions_whatever_the_sample_holds():
    problem = make_problem(PlantSettings(plant=shop()))
    starts = tuple(Pattern(f"m{n}.start") for n in range(7))
    at_work = " + ".join(f'(m{n}.at != "idle")' for n in range(7))

    def score(*conditions):
        rules = (BlockingRule(starts, tuple(map(parse_plant_condition, conditions))),)
        return problem.exact_scores([problem.genome(Controller(rules))])[0]

    assert score(f"{at_work} >= 3").optimal
    # Which three of seven work, each in one of two ways, and which of the others would start.
    assert score(f"{at_work} >= 4").errors == 35 * 8 * 4
    assert score(f"{at_work} >= 2").errors == 21 * 4 * 5
    but_one_state = '(m0.at != "done") + (m1.at != "done") + (m2.at != "done") >= 1'
    nearly = score(f"{at_work} >= 3", but_one_state)
    assert (nearly.errors, nearly.optimal) == (4, False)
    assert len(problem.table.events) == 24


def test_mutating_and_simplifying_keep_a_controller_exact_beyond_the_sample():
    plant = shop()
    problem = make_problem(PlantSettings(plant=plant))
    at_work = [f'(m{n}.at != "idle")' for n in range(7)]
    rules = [
        BlockingRule((Pattern(f"m{n}.start"),), (parse_plant_condition(f"{others} >= 3"),))
        for n in range(7)
        for others in [" + ".join(at_work[:n] + at_work[n + 1 :])]
    ]
    parent = problem.genome(Controller(tuple(rules)))
    simpler = problem.simplify(parent, 5)
    problem = make_problem(PlantSettings(plant=plant))
    mutant = problem.mutate(problem.genome(Controller(tuple(rules))), None, Random(1)).genome
    for genome in (simpler, mutant):
        assert problem.program(genome).size < problem.program(parent).size
        assert problem.is_maximal(problem.program(genome))


def test_a_resumed_search_has_the_same_sample_and_goes_the_same_way():
    plant = shop()
    whole = Evolution(PlantSettings(plant=plant))
    for _ in range(2):
        whole.step()
    resumed = restored(whole, plant)
    assert len(resumed.problem.table.events) == len(whole.problem.table.events) > 24
    assert [whole.step() for _ in range(3)] == [resumed.step() for _ in range(3)]
    assert whole.problem.table.stored() == resumed.problem.table.stored()
    assert whole.champion.key == resumed.champion.key


def test_a_sample_is_not_read_into_a_file_whose_parts_have_another_order():
    first = Evolution(PlantSettings(plant=shop()))
    for _ in range(2):
        first.step()
    resumed = restored(first, shop(range(6, -1, -1)))
    assert len(resumed.problem.table.events) == 24
    assert resumed.champion.score.errors == first.champion.score.errors


@pytest.mark.parametrize("text", ["AAAA", "eJz7/x8CAB7XB/k="])
def test_a_damaged_sample_is_refused(text):
    problem = make_problem(PlantSettings(plant=shop()))
    parts, numbers = problem.write_parts([()])
    parts["sample"] = f"{parts['sample'].partition(':')[0]}:{text}"
    with pytest.raises(InputError, match="checkpoint: its sample of decisions is damaged"):
        problem.read_parts(parts, numbers, "checkpoint")


@pytest.mark.usefixtures("no_report")
def test_a_run_is_resumed_from_its_folder_to_the_same_champion():
    plant = shop(range(5), 2)
    whole = bpevo.evolve("controller", plant=plant, out="whole", generations=3)
    bpevo.evolve("controller", plant=plant, out="parts", generations=1)
    resumed = bpevo.evolve("controller", plant=plant, out="parts", generations=3, resume=True)
    assert whole.success
    assert (resumed.champion, resumed.candidates) == (whole.champion, whole.candidates)


def test_a_greedy_cover_is_of_all_decisions_or_is_given_up(monkeypatch):
    problem = make_problem(PlantSettings(plant=shop(range(4), 2)))
    cover = problem.program(growing.greedy_cover(Rulebook(problem.table)))
    assert problem.is_maximal(cover)
    problem = make_problem(problem.settings)
    # At best, each start has a rule for each pair of the other three.
    assert problem.greedy_size() == cover.size >= 4 * 3 * 3
    assert len(problem.table.events) == 24
    monkeypatch.setattr(growing, "_MOST_GREEDY_RULES", 5)
    assert problem.greedy_size() is None
