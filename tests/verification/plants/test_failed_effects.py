"""No rule may block an event because the model's effect would fail: no real machine shows that."""

import json
from pathlib import Path

import pytest

import bpevo
from bp import Event, Program, ProgramError, in_context, named, sync
from gp.controllers.table import DecisionTable
from gp.evolution import Evolution, make_problem
from gp.settings import PlantSettings
from players.controllers import BlockingRule, Controller
from players.export import export_controller
from players.plants.conditions import parse_plant_condition
from players.plants.patterns import parse_pattern
from verification import Plant
from verification.plants.verifying import verify_controller

PUSH = Event("push")


def operator():
    while True:
        yield sync(request=[Event("swing"), PUSH, Event("lift")])


def swing(context, event):
    context.update("gate", is_open=not context["gate"].is_open)


def move(context, event):
    context.update("ram", depth=1 if event == PUSH else 0)


def require_closed(context, event):
    assert not context["gate"].is_open


def ram():
    """A push fails at an open gate, halfway: the ram has moved by then."""
    program = Program()
    program.entity("gate", is_open=False)
    program.entity("ram", depth=0)
    program.add(operator)
    program.effect("swing", swing)
    program.effect(named("push", "lift"), move)
    program.effect(PUSH, require_closed)
    return Plant(program, "push")


def rules(*conditions):
    blocked = (parse_pattern("push"),)
    return Controller(
        tuple(BlockingRule(blocked, (parse_plant_condition(text),)) for text in conditions)
    )


def exported(controller, target):
    module = {}
    exec(export_controller(controller, target), module)
    return module


@pytest.mark.parametrize(
    ("condition", "is_proven"),
    [
        ("after(gate.is_open)", False),
        ("(after(gate.is_open) == false) <= 0", False),
        ("gate.is_open + after(ram.depth) - ram.depth >= 1", False),
        ("(gate.is_open == true) - (after(ram.depth) == 5) >= 1", False),
        ("(gate.is_open == true) + (after(ram.depth) == 5) >= 1", True),
        ("(after(ram.depth) == 5) - 2 * (gate.is_open == true) <= -1", True),
        ("gate.is_open % 2 == 1", True),
        ("after(gate.is_open % 2) == 1", False),
        ("max(gate.is_open, 0 * after(ram.depth)) == 1", False),
        ("gate.is_open > after(ram.depth) - 1", False),
        ("(gate.is_open % 2 == 1) + (after(ram.depth ^ 1) == 5) >= 1", True),
    ],
)
@pytest.mark.usefixtures("quick_audit")
def test_a_rule_blocks_only_if_it_would_whatever_the_event_leaves(condition, is_proven):
    controller, plant = rules(condition), ram().afresh()
    verdict = verify_controller(controller, plant)
    assert (verdict.safe, verdict.maximal) == (is_proven, is_proven)
    assert verify_controller(exported(controller, "bp")["program"], plant).safe == is_proven
    problem = make_problem(PlantSettings(plant=plant, grammar={"lookahead": True}))
    assert problem.exact_scores([problem.genome(controller)])[0].optimal == is_proven
    if not is_proven:
        assert str(verdict.counterexample.trace) == "swing, push"
        assert "rule 1 reads what push would leave" in verdict.warnings[0]
        with pytest.raises(ProgramError, match="require_closed"):
            plant.under(controller.program()).replay(verdict.counterexample.trace)


def stays_closed(event, now, after):
    return not after["gate"].is_open


def opens(event, now, after):
    return after["gate"].is_open


def is_open(event, now, after):
    return now["gate"].is_open


@pytest.mark.parametrize(
    ("events", "is_safe"),
    [
        (in_context(opens), False),
        (~in_context(stays_closed), False),
        (in_context(opens) | ~in_context(stays_closed), False),
        (in_context(opens) | in_context(is_open), True),
    ],
)
def test_nor_does_a_b_thread_in_python_see_the_failure(events, is_safe):
    def guard():
        yield sync(block=PUSH & events)

    assert bpevo.verify(guard, plant=ram()).safe == is_safe


def test_a_query_that_would_fail_is_not_seen_either():
    def is_down(entity):
        assert entity.depth < 2
        return entity.depth > 0

    program = Program()
    program.entity("ram", "part", depth=0)
    program.entity("spare", "part", depth=0)
    program.query("down", is_down, kind="part")
    program.effect(PUSH, lambda c, event: c.update("ram", depth=c["ram"].depth + 1))
    program.add(operator)
    plant = Plant(program, "push")
    peeking = rules('after(count("down")) + count("down") >= 2')
    assert verify_controller(peeking, plant).safe is False
    assert plant.best_controller().unforeseeable.tolist() == [False, True]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_an_evolved_controller_guards_a_machine_that_has_no_assertion(seed):
    evolution = Evolution(PlantSettings(plant=ram(), seed=seed, grammar={"lookahead": True}))
    while evolution.generation < 5:
        evolution.step()
    problem = evolution.problem
    champion = problem.program(problem.simplify(evolution.champion.genome, 10))
    assert verify_controller(champion, ram()).maximal
    allows = exported(champion, "python")["Controller"]().allows
    for is_open in (False, True):
        for depth in (0, 1):
            now = {"gate": {"is_open": is_open}, "ram": {"depth": depth}}
            assert allows("push", now=now, after=now | {"ram": {"depth": 1}}) != is_open


def test_a_proof_that_an_older_version_stored_is_not_repeated():
    plant = ram()
    run = bpevo.evolve("controller", plant=plant, out="run", generations=3)
    assert (run.success, run.champion.size) == (True, 1)
    champion, result = Path("run/champion.yaml"), Path("run/result.json")
    champion.write_text("controllable: push\nrules: [{when: after(gate.is_open)}]\n")
    with pytest.raises(bpevo.InputError, match="disagree on 'safe'"):
        bpevo.load_run("run", plant=plant)
    stored = json.loads(result.read_text())
    del stored["verification"]["left_out"]
    result.write_text(json.dumps(stored))
    assert bpevo.load_run("run", plant=plant).verification.safe is False
    page = bpevo.report("run", plant=plant, out="again.html").read_text()
    assert ("UNSAFE" in page, "PROVEN" in page) == (True, False)


def test_the_facts_can_be_read_after_the_users_variables_have_changed():
    plant, settings = ram(), {"speed": 1}
    plant.program.effect(PUSH, lambda context, event: settings["speed"])
    best = plant.best_controller()
    settings["speed"] = 2
    assert sorted(DecisionTable(best, looks_ahead=True).unforeseeable) == [False, False, True, True]
