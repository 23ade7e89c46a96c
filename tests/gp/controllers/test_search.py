import json
from pathlib import Path
from random import Random

import pytest

import bp
import bpevo
from bpevo.subjects.plant_task import PlantConfig
from bpfiles import InputError
from bpfiles.schema import Document
from bpfiles.writing import to_yaml
from gp import NoController
from gp.evolution import Evolution, make_problem
from gp.settings import PlantSettings
from players.controllers import (
    BlockingRule,
    Controller,
    controller_data,
    controller_from,
    read_controller,
    rule_sentence,
)
from players.plants.conditions import parse_plant_condition
from players.plants.patterns import parse_pattern
from verification import Plant
from verification.plants.plant import load_plant
from verification.plants.verifying import verify_controller

PHILOSOPHERS = Path(__file__).parents[3] / "examples" / "philosophers.py"
LOOKING_AHEAD = {"lookahead": True}


def forever(names):
    while True:
        yield bp.sync(request=[bp.Event(name) for name in names])


def line(controllable=("start",)):
    """A machine fills a shelf with two places. Once started, it cannot be kept from finishing."""

    def machine():
        while True:
            yield bp.sync(request=bp.Event("start"))
            yield bp.sync(request=bp.Event("finish"))

    def move(context, event):
        parts = context["shelf"].parts + (1 if event.name == "finish" else -1)
        context.update("shelf", parts=min(max(parts, 0), 3))

    program = bp.Program()
    program.entity("shelf", parts=0)
    program.add(machine)
    program.add(forever, ("fetch",))
    program.effect(bp.named("finish", "fetch"), move)
    program.always("room", lambda context: context["shelf"].parts <= 2)
    return Plant(program, list(controllable), name="line")


def dial(values, unsafe):
    """A dial turns through some values, and to press at an unsafe place is a failure."""

    def turner():
        place = 0
        while True:
            event = yield bp.sync(request=bp.Event("turn", (place + 1) % len(values)))
            place = event.data

    def watcher():
        place = 0
        while True:
            event = yield bp.sync(wait_for=bp.named("turn", "press"))
            assert event.name == "turn" or place not in unsafe
            place = place if event.name == "press" else event.data
            del event

    program = bp.Program()
    program.entity("dial", shows=values[0])
    program.add(turner)
    program.add(watcher)
    program.add(forever, ("press",))
    program.effect(bp.named("turn"), lambda c, event: c.update("dial", shows=values[event.data]))
    return Plant(program, "press", name="dial")


def evolved(plant, generations=4, founders=(), **settings):
    evolution = Evolution(PlantSettings(plant=plant, population=4, **settings), founders)
    while evolution.generation < generations or not evolution.champion.score.optimal:
        assert evolution.step()["generation"] < 200
    return evolution


def champion_of(evolution, share=10):
    problem = evolution.problem
    return problem.program(problem.simplify(evolution.champion.genome, share))


def verdict_on(controller, problem):
    return verify_controller(controller, problem.plant)


def rule(block, *when):
    return BlockingRule(tuple(map(parse_pattern, block)), tuple(map(parse_plant_condition, when)))


@pytest.fixture(scope="module")
def naive():
    return load_plant(f"{PHILOSOPHERS}:naive", ["take"])


def test_a_champion_speaks_of_the_present_where_that_costs_nothing():
    evolution = evolved(line(), grammar=LOOKING_AHEAD)
    champion = champion_of(evolution)
    assert [rule_sentence(own) for own in champion.rules] == [
        "Block any controllable event while shelf.parts is 2."
    ]
    assert verdict_on(champion, evolution.problem).maximal
    assert evolution.problem.greedy_size() == 2


@pytest.mark.parametrize(
    ("condition", "unsafe"),
    [
        ("dial.shows % 2 == 1", {1, 2}),
        ("dial.shows * dial.shows > dial.shows", {1, 4, 5}),
        ("(dial.shows ^ 1) + (dial.shows == none) >= 2", {0, 4, 5}),
        ("dial.shows != min(dial.shows, 1)", {0, 3, 4, 5}),
    ],
)
def test_a_search_can_start_from_a_formula_and_store_it(condition, unsafe):
    founder = Controller((rule(["press"], condition),))
    plant = dial([None, -3, 1, "on", 2.5, 10**20], frozenset(unsafe))
    problem = make_problem(PlantSettings(plant=plant))
    genome = problem.genome(founder)
    assert problem.exact_scores([genome])[0].optimal
    [restored] = problem.read_parts(*json.loads(json.dumps(problem.write_parts([genome]))), "file")
    assert problem.program(restored).rules == founder.rules
    assert champion_of(evolved(plant, 2, [founder])).size <= founder.size


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_philosophers_may_not_all_hold_their_first_fork(naive, seed):
    [found] = champion_of(evolved(naive, seed=seed, grammar=LOOKING_AHEAD), 1).rules
    assert list(map(str, found.when)) == [
        f"after(since(take({seat}, {seat}), put({seat}, {seat})))" for seat in range(3)
    ]


def test_by_default_no_rule_reads_the_next_state(naive):
    evolution = evolved(naive)
    champion = champion_of(evolution)
    assert not any(fact.is_after for own in champion.rules for fact in own.readings())
    assert verdict_on(champion, evolution.problem).maximal


@pytest.mark.parametrize(
    "values",
    [
        list(range(-10, 10)),
        [n / 8 - 2 for n in range(20)],
        [f"text {n}" for n in range(36)],
        [10**20 + n for n in range(12)],
        [None, True, False, "", "on", -3, 2.5, 7, "7", 1000],
        [1, None, -1, 2, -2, 3],
    ],
    ids=["negative", "floats", "texts", "huge", "mixed", "absent"],
)
def test_any_values_can_be_matched_and_written(values, tmp_path):
    unsafe = frozenset(Random(1).sample(range(len(values)), len(values) // 2))
    evolution = evolved(dial(values, unsafe), 1)
    problem = evolution.problem
    assert problem.twins is None
    path = tmp_path / "champion.yaml"
    path.write_text(to_yaml(controller_data(champion_of(evolution, 50))))
    champion = read_controller(path)
    assert verdict_on(champion, problem).maximal
    assert champion.size <= evolution.champion.score.size
    assert problem.exact_scores([problem.genome(champion)])[0].optimal
    assert 2 <= problem.greedy_size() <= 3 * len(unsafe)


def test_a_threshold_is_one_term_among_many_values():
    evolution = evolved(dial([n * 1.5 for n in range(60)], frozenset(range(37, 60))))
    assert [str(c) for own in champion_of(evolution).rules for c in own.when] == [
        "dial.shows >= 55.5"
    ]


@pytest.mark.parametrize("has_decisions", [True, False])
def test_a_safe_plant_gets_no_rules(has_decisions):
    program = bp.Program()
    program.add(forever, ("tick",))
    evolution = evolved(Plant(program, bp.named("tick" if has_decisions else "other")), 2)
    assert champion_of(evolution).rules == ()
    assert evolution.problem.greedy_size() == 0
    assert verdict_on(champion_of(evolution), evolution.problem).maximal


def test_an_event_that_is_never_safe_needs_no_facts():
    def fragile():
        yield bp.sync(wait_for=bp.Event("drop"))
        raise AssertionError

    program = bp.Program()
    program.add(forever, ("tick", "drop"))
    program.add(fragile)
    champion = champion_of(evolved(Plant(program, ["tick", "drop"]), 2))
    assert list(map(rule_sentence, champion.rules)) == ["Always block drop."]


def test_a_plant_that_cannot_be_saved_says_why():
    with pytest.raises(NoController, match="No controller exists for line") as caught:
        Evolution(PlantSettings(plant=line(["fetch"])))
    trace = json.loads(json.dumps(caught.value.to_json()))["counterexample"]["trace"]
    assert trace == ["start", "finish"] * 3


def test_with_twins_the_champion_is_safe_and_not_maximal():
    def gambler():
        while True:
            is_loaded = yield bp.choose({False: 1, True: 1})
            event = yield bp.sync(request=[bp.Event("fire"), bp.Event("spin")])
            assert not (is_loaded and event.name == "fire")

    program = bp.Program()
    program.add(gambler)
    evolution = evolved(Plant(program, "fire"), 2)
    verdict = verdict_on(champion_of(evolution), evolution.problem)
    assert "no fact tells two states apart" in evolution.problem.obstacle()
    assert (verdict.is_correct, verdict.maximal) == (True, False)


@pytest.mark.parametrize(
    ("when", "errors"),
    [
        (["shelf.parts == 2"], 0),
        (["shelf.parts >= 1"], 1),
        (["shelf.parts == 0"], 2),
        ([], 2),
        (["shelf.parts > 0", "shelf.parts != 1"], 0),
        (["shelf.parts + after(shelf.parts) >= 2"], 1),
        (["1000 * shelf.parts - (shelf.parts == 1) > 999.5"], 0),
        (["shelf.parts - 2 * (shelf.parts == 1) >= 0"], 1),
    ],
)
def test_a_users_rule_is_scored_as_the_checker_judges_it(when, errors):
    problem, controller = (
        make_problem(PlantSettings(plant=line(), grammar=LOOKING_AHEAD)),
        Controller((rule(["start"], *when),)),
    )
    genome = problem.genome(controller)
    [score] = problem.exact_scores([genome])
    assert (score.errors, len(score.faults), score.size) == (errors, errors, controller.size)
    for program in (controller, problem.program(genome)):
        assert verdict_on(program, problem).maximal == (not errors)


def test_a_founder_that_blocks_too_much_is_mended():
    problem = make_problem(PlantSettings(plant=line()))
    genome = problem.genome(Controller((rule(["start"], "shelf.parts >= 1"),)))
    for _ in range(2):
        if len(faults := problem.exact_scores([genome])[0].faults):
            genome = problem.repair(genome, faults[0], Random(1)).genome
    assert problem.exact_scores([genome])[0].optimal


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (Controller((rule(["start"], "shelf.colour == 1"),)), "rule 1: .* no fact shelf.colour"),
        (Controller((rule(["finish"]),)), "rule 1: .*finish, which is not controllable"),
        (Controller((rule([], "shelf.parts == 2"),)), "rule 1: .*list of `controllable`"),
        ("rules", "expected a Controller"),
    ],
)
def test_a_founder_that_cannot_be_scored_is_refused(program, words):
    with pytest.raises(InputError, match=words):
        Evolution(PlantSettings(plant=line()), [program])


def test_a_resumed_search_goes_the_same_way(naive):
    settings = PlantSettings(plant=naive, population=4)
    whole, resumed = Evolution(settings), Evolution(settings)
    for _ in range(3):
        whole.step()
    memento = whole.memento()
    lists = {}
    for key in ("population", "hall_of_fame"):
        stored = json.loads(json.dumps(whole.problem.write_parts(getattr(memento, key))))
        lists[key] = resumed.problem.read_parts(*stored, "checkpoint")
    resumed.restore(memento._replace(**lists))
    assert [whole.step() for _ in range(6)] == [resumed.step() for _ in range(6)]
    assert champion_of(whole) == champion_of(resumed)


def test_the_limit_on_rules_holds():
    plant = dial([f"text {n}" for n in range(12)], frozenset(range(0, 12, 2)))
    evolution = Evolution(PlantSettings(plant=plant, grammar={"contexts": 2}))
    for _ in range(6):
        evolution.step()
        assert all(len(individual.genome) <= 2 for individual in evolution.population)
    assert len(champion_of(evolution).rules) <= 2


def test_a_stored_verdict_is_held_against_the_table():
    task = PlantConfig(plant=line()).task()
    right, timid = (Controller((rule(["start"], f"shelf.parts >= {n}"),)) for n in (2, 1))
    stored = json.loads(json.dumps(task.confirm(right, 0).to_json()))
    assert task.reopen(right, {"verification": stored})[-1] is None
    assert task.reopen(timid, {"verification": stored})[-1] == "maximal"
    assert task.reopen(right, {"verification": stored | {"size": 1}})[-1] == "size"


@pytest.mark.parametrize(
    ("when", "words"),
    [
        (["2 * (a.x == 1) - (b.x == 2) >= 1"], "a.x is 1"),
        (["(a.x == 1) + (b.x == 2) >= 1", "c.x == 3"], "(a.x is 1 or b.x is 2) and c.x is 3"),
    ],
)
def test_sums_of_clauses_read_without_ambiguity(when, words):
    data = {"format": 1, "rules": [{"block": "go", "when": when}]}
    [found] = controller_from(Document.of(data, "test")).rules
    assert rule_sentence(found) == f"Block go while {words}."


def board(is_unsafe, switches=4):
    """Switches flip by themselves, and to press while they are unsafe is a failure."""

    def press(context, event):
        assert not is_unsafe(*[context[f"s{n}"].on for n in range(switches)])

    def flip(context, event):
        context.update(event.name, on=not context[event.name].on)

    program, names = bp.Program(), [f"s{n}" for n in range(switches)]
    for name in names:
        program.entity(name, on=False)
    program.add(forever, ("press", *names))
    program.effect(bp.named(*names), flip)
    program.effect(bp.named("press"), press)
    return Plant(program, "press")


def weights_in(controller):
    return {w for own in controller.rules for condition in own.when for w, _ in condition.terms}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_truth_values_are_never_weighted_even_where_that_is_smaller(seed):
    plant = board(lambda a, b, c, d, e: 3 * a + 2 * b + 2 * c + d + e >= 5, 5)
    evolution = evolved(plant, seed=seed)
    champion = champion_of(evolution)
    assert verdict_on(champion, evolution.problem).maximal
    assert (weights_in(champion), champion.size > 5) == ({1}, True)


def test_a_founders_weighted_truth_values_give_way_to_a_plain_rule_that_is_no_larger():
    plant = board(lambda a, b, c, d: a and b + c + d >= 2)
    weighted = "2 * (s0.on == true) + (s1.on == true) + (s2.on == true) + (s3.on == true) >= 4"
    problem = make_problem(PlantSettings(plant=plant))
    founder = Controller((rule([], weighted),), (parse_pattern("press"),))
    champion = problem.program(problem.simplify(problem.genome(founder), 1))
    assert (weights_in(champion), champion.size) == ({1}, 4)
    assert verdict_on(champion, problem).maximal


def test_numbers_get_weights():
    def add(context, event):
        context.update(event.name, tokens=(context[event.name].tokens + 1) % 6)

    def press(context, event):
        assert 2 * context["a"].tokens + context["b"].tokens < 8

    program = bp.Program()
    for name in "ab":
        program.entity(name, tokens=0)
    program.add(forever, ("press", "a", "b"))
    program.effect(bp.named("a", "b"), add)
    program.effect(bp.named("press"), press)
    [found] = champion_of(evolved(Plant(program, "press"), 8), 1).rules
    assert list(map(str, found.when)) == ["2 * a.tokens + b.tokens >= 8"]


def test_a_run_that_began_under_earlier_defaults_is_resumed_under_them():
    earlier = {"population": 12, "grammar.contexts": 1000, "grammar.lookahead": True}
    bpevo.evolve("controller", plant=line(), out="run", generations=1, overrides=earlier)
    run = bpevo.evolve("controller", plant=line(), out="run", generations=2, resume=True)
    assert (run.generations, run.config.population, run.config.grammar.lookahead) == (2, 12, True)
    with pytest.raises(InputError, match=r"was run with grammar\.lookahead = True"):
        off = {"grammar.lookahead": False}
        bpevo.evolve("controller", plant=line(), out="run", resume=True, overrides=off)
