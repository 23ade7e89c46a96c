"""A plant's graph is the same whichever engine walks it, and stored fingerprints stay known."""

import dataclasses

import numpy as np
import pytest

import bpevo
from bp import Event, Program, choose, named, sync
from bpevo.subjects.plant_task import PlantConfig
from players.controllers import Controller
from verification import Plant
from verification.plants.verifying import verify_controller

pytestmark = pytest.mark.usefixtures("quick_audit")


def working(machine):
    while True:
        yield sync(request=Event("load", machine))
        yield sync(request=Event("finish", machine))


def move_part(context, event):
    taken_from, put_in = f"buffer{event.data - 1}", f"buffer{event.data}"
    if event.name == "load" and taken_from in context:
        assert context[taken_from].parts, "nothing to take"
        context.update(taken_from, parts=context[taken_from].parts - 1)
    if event.name == "finish" and put_in in context:
        context.update(put_in, parts=context[put_in].parts + 1)


def line(machines=3, places=2):
    """Machines in a row, whose buffers must neither run dry nor overflow."""
    program = Program()
    for machine in reversed(range(machines)):
        program.add(working, machine, name=f"machine {machine}")
    for buffer in range(machines - 1):
        program.entity(f"buffer{buffer}", "buffer", parts=0)
    program.query("full", lambda buffer: buffer.parts == places, kind="buffer")
    program.effect(named("load", "finish"), move_part)
    program.always("room", lambda context: all(buffer.parts <= places for buffer in context))
    return Plant(program, "load", lambda context: not any(buffer.parts for buffer in context))


def wearing():
    wear = yield choose([0, 1])
    while True:
        event = yield sync(request=Event("load", 7), wait_for=Event("oil"), priority=1)
        wear = 0 if event.name == "oil" else wear + (yield choose([0, 1]))
        if wear > 2:
            raise AssertionError


def oiling():
    while True:
        yield sync(request=Event("oil"))


def worn_line():
    """It has choices, also at the start, and lower levels of priority."""
    plant = line(2)
    plant.program.add(wearing)
    plant.program.add(oiling)
    return plant


def asking():
    while True:
        event = yield sync(request=[Event("ask", 1), Event("skip")])
        if event.name == "ask":
            yield sync(request=Event("ask", 1.0))
        else:
            yield sync(wait_for=Event("never"))


def hanging():
    """It has a hang, and two events that are equal."""
    program = Program()
    program.add(asking)
    return Plant(program, "skip")


def all_about(plant):
    graph = plant.best_controller().graph
    parts = {field.name: getattr(graph, field.name) for field in dataclasses.fields(graph)}
    parts["contexts"] = [list(graph.contexts.now(state)) for state in range(graph.size)]
    parts["faults"] = list(map(str, graph.faults))
    parts["goals"] = [[mask.tolist() for mask in goal[1:]] for goal in graph.goals]
    plain = {key: v.tolist() if isinstance(v, np.ndarray) else v for key, v in parts.items()}
    return plain, verify_controller(Controller(), plant).to_json()


@pytest.mark.parametrize("make", [line, worn_line, hanging])
def test_a_graph_and_a_verdict_do_not_depend_on_when_compiled_code_took_over(make, compile_after):
    found = []
    for steps in (None, 1, 25):
        compile_after(steps)
        found.append(all_about(make()))
    assert found[0] == found[1] == found[2]


@pytest.mark.usefixtures("no_report")
def test_nor_does_a_run(compile_after):
    runs = []
    for steps in (None, 1):
        compile_after(steps)
        runs.append(bpevo.evolve("controller", plant=line(), generations=2, out=f"run{steps}"))
    assert runs[0].champion.rules
    assert runs[0].champion.rules == runs[1].champion.rules
    assert runs[0].verification.rules == runs[1].verification.rules


RELEASED = [
    (line, "076242ef1a1657b2"),
    (worn_line, "6a3ae22602875642"),
    (hanging, "06b3848b26a9c7c5"),
    (lambda: line(5, 3), "51fb18c9483578ec"),
]


@pytest.mark.parametrize(("make", "stored"), RELEASED)
def test_a_fingerprint_of_the_first_format_is_known(make, stored, compile_after):
    compile_after(1)
    assert make().has_fingerprint(stored, None)
    assert not line(2, 1).has_fingerprint(stored, None)


@pytest.mark.parametrize(
    ("make", "stored"), [(line, "2-43bb0db01f5ce7e1"), (worn_line, "2-86bb37cd774319fc")]
)
def test_so_is_one_of_the_second(make, stored):
    assert make().has_fingerprint(stored, None)
    unmarked = make()
    unmarked.marked = lambda context: True
    assert not unmarked.has_fingerprint(stored, None)


def test_uncontrollable_events_without_end_are_not_followed_once_they_force_a_failure():
    def running_away():
        while (yield sync(request=[Event("stay"), Event("go")])).name == "stay":
            pass
        count = 0
        while (yield sync(request=[Event("on"), Event("off")])).name == "on":
            count += 1
        del count
        for _ in range(3):
            yield sync(request=Event("slide"))
        raise AssertionError

    program = Program()
    program.add(running_away)
    allowed = Plant(program, "go").best_controller(max_states=100).decisions.allowed
    assert set(allowed.tolist()) == {False}


def test_a_checkpoint_may_name_facts_that_another_order_of_events_offered():
    problem = PlantConfig(plant=line().afresh()).task().problem()
    memory, present = "surplus(finish(0), load(1)) >= 2", "buffer0.parts >= 2"
    assert not any(column.reading.memory for column in problem.table.columns)
    parts = [[["load(0)"], [[1, text, True]], 1] for text in (memory, present)]
    [[by_memory, by_context]] = problem.read_parts(parts, [[0, 1]], "checkpoint")
    assert problem._book.blocked_by(by_memory) == problem._book.blocked_by(by_context) != 0
    for column in problem.table.columns:
        again = problem.table.column_of(column.reading)
        assert [again.domain[n] for n in again.codes] == [column.domain[n] for n in column.codes]
    with pytest.raises(bpevo.InputError, match="the search has no fact"):
        problem.read_parts([[[], [[1, "crane.parts >= 2", True]], 1]], [[0]], "checkpoint")
