import os
import random
import runpy
from dataclasses import replace
from pathlib import Path

import bppy
import pytest

from bp import Context, Program, ProgramError
from bp.foresight import Scene
from bp.parts import apply_effects
from bp.program import recipe_of
from bpfiles import InputError
from bpfiles.modules import load_python
from players.controllers import BlockingRule, Controller, rule_sentence
from players.export import export_controller
from players.plants.conditions import parse_plant_condition
from players.plants.patterns import parse_pattern
from verification import Plant
from verification.plants.plant import load_plant
from verification.plants.verifying import verify_controller

SEEDS = range(200 if os.environ.get("THOROUGH") else 30)
MEMORIES = ("since", "times", "surplus")


@pytest.fixture(scope="module")
def shop(cases):
    return runpy.run_path(str(cases / "workshop.py"))


def exported(controller, target):
    source, module = export_controller(controller, target), {}
    assert source.isascii()
    exec(source, module)
    assert module["NAME"] == controller.name
    return module


def joined(*programs):
    whole = Program()
    for program in programs:
        whole.include(program)
    return whole


def walk(shop, seed, controller):
    """Yield a run under the controller at each step, and the event that it then takes."""
    run, draw = joined(shop["workshop"](seed), controller.program()).start(), random.Random(seed)
    for _ in range(12):
        possible = [event for event in shop["EVENTS"] if run.why_not(event).selectable]
        event = draw.choice(possible) if possible else None
        yield run, event
        if not event:
            return
        run.step(event)


def test_b_threads_block_what_the_rules_do(shop):
    answers = []
    for seed in SEEDS:
        controller = shop["controller"](seed, formulas=seed % 2)
        program = exported(controller, "bp")["program"]
        sentences = [thread.function.__doc__ for thread in recipe_of(program).threads]
        assert sentences == [rule_sentence(r, controller.controllable) for r in controller.rules]
        copy = joined(shop["workshop"](seed), program).start()
        for run, taken in walk(shop, seed, controller):
            for event in shop["EVENTS"]:
                answers.append(run.why_not(event).blocked_by)
                assert copy.why_not(event).blocked_by == answers[-1], (seed, event)
            if taken:
                copy.step(taken)
    assert 0.1 < sum(map(bool, answers)) / len(answers) < 0.9


def test_a_number_that_grows_to_infinity_counts_as_zero_in_a_formula():
    controller = Controller((rule("go", "tank.level * tank.level % 2 == 0"),))
    allows = exported(controller, "python")["Controller"]().allows
    levels = [3, 1e200, "full", 0.5]
    assert [allows("go", now={"tank": {"level": n}}) for n in levels] == [True, False, False, True]


def effects_fail(scene, event):
    try:
        apply_effects(scene.recipe.effects, scene.store, event)
    except ProgramError:
        return True
    return False


def test_plain_python_allows_what_the_rules_do(shop):
    def mapped(context):
        return {entity.id: vars(entity) for entity in context}

    for seed in SEEDS:
        controller = shop["controller"](seed, ("value", "len", "has", *MEMORIES), seed % 2)
        copy = exported(controller, "python")["Controller"]()
        recipe = recipe_of(shop["workshop"](seed))
        for run, taken in walk(shop, seed, controller):
            scene = Scene(recipe, run.context._source())
            for event in shop["EVENTS"]:
                now, after = mapped(Context(scene.store)), mapped(scene.after(event))
                is_blocked = bool(run.why_not(event).blocked_by)
                if not effects_fail(scene, event):
                    assert copy.allows(*event, now=now, after=after) != is_blocked, (seed, event)
                elif is_blocked:  # Then it must be, whatever a real machine would leave.
                    for anything in (now, {}, mapped(shop["workshop"](seed + 1).start().context)):
                        assert not copy.allows(*event, now=now, after=anything), (seed, event)
            if taken:
                copy.observe(*taken)


def test_bppy_blocks_what_the_rules_do(shop):
    # BPpy's data is a dictionary.
    events = [event for event in shop["EVENTS"] if event.data is None or event.name == "not"]
    shop = shop | {"EVENTS": events}
    originals = {event: bppy.BEvent(event.name, dict(event.data or {})) for event in events}
    for seed in SEEDS:
        controller, strategy = (
            shop["controller"](seed, MEMORIES, seed % 2),
            bppy.SimpleEventSelectionStrategy(),
        )
        threads = exported(controller, "bppy")["threads"]()
        copy = bppy.BProgram(threads, event_selection_strategy=strategy)
        copy.setup()
        for run, taken in walk(shop, seed, controller):
            bids = [*copy.tickets, {"request": list(originals.values())}]
            free = [originals[event] for event in events if not run.why_not(event).blocked_by]
            assert set(strategy.selectable_events(bids)) == set(free), seed
            if taken:
                copy.advance_bthreads(copy.tickets, originals[taken])


def rule(event, *conditions):
    return BlockingRule((parse_pattern(event),), tuple(map(parse_plant_condition, conditions)))


CELL = rule('pick("lathe")', "buffer.parts >= 2"), rule('pick("buffer")', 'mill.state != "idle"')
BACKUP, ROTATE = 'acquire("backup", "database")', 'acquire("rotate", "log")'
LOCKS = (
    rule(BACKUP, f'since({ROTATE}, acquire("rotate", "database"))'),
    rule(ROTATE, f'after(surplus({BACKUP}, acquire("backup", "log"))) == 1'),
)


@pytest.mark.parametrize(
    ("example", "rules", "maximal"),
    [("production_cell", CELL, True), ("two_locks", LOCKS, True), ("two_locks", LOCKS[:1], False)],
)
def test_the_module_gets_the_files_verdict(root, example, rules, maximal):
    plant, controller = load_plant(str(root / "examples" / f"{example}.py")), Controller(rules)
    Path("guard.py").write_text(export_controller(controller, "bp"))
    own = verify_controller(controller, plant)
    other = verify_controller(load_python("guard.py", "program")[0], plant)
    assert own.maximal is maximal
    assert replace(other, size=own.size, rests_on=own.rests_on).to_json() == own.to_json()


def test_the_module_splits_no_states_that_differ_only_in_shared_values(shop):
    plant = Plant(shop["workshop"](11, shop["EVENTS"][3:8]), shop["CONTROLLABLE"])
    program = exported(Controller((rule("go(9, _)"),)), "bp")["program"]
    assert verify_controller(program, plant).states == plant.best_controller().states


@pytest.mark.parametrize(
    ("target", "condition", "reason"),
    [
        ("bppy", "buffer.parts > 1", "rule 1: reads buffer.parts, but BPpy has no context"),
        ("python", "count(busy) > 1", "plain Python has no queries"),
        ("bpp", "buffer.parts > 1", "did you mean"),
    ],
)
def test_what_cannot_be_exact_is_refused(target, condition, reason):
    with pytest.raises(InputError, match=reason):
        export_controller(Controller((rule("go", condition),)), target)
