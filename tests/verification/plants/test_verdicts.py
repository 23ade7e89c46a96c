"""What a verdict on a controller covers: stops, hangs, other claims, limits and changed plants."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import bpevo
from bp import Event, Program, choose, named, sync
from bpevo.subjects.plant_task import PlantConfig
from bpfiles.budget import Budget
from players.controllers import Controller
from verification import Plant
from verification.plants.verifying import verify_controller


def of(*threads):
    program = Program()
    for thread in threads:
        program.add(thread)
    return program


def blocking(name):
    def guard():
        yield sync(block=named(name))

    return of(guard)


def answers(verdict):
    return verdict.safe, verdict.nonblocking, verdict.maximal


def oven(is_hot=False):
    """A third loaf is a failure, so the only way to stay safe is to stop."""

    def baker():
        while True:
            yield sync(request=Event("load"), hot=is_hot)
            yield sync(request=Event("unload"))

    program = of(baker)
    program.entity("shelf", loaves=0)
    program.effect("unload", lambda c, event: c.update("shelf", loaves=c["shelf"].loaves + 1))
    program.always("room", lambda context: context["shelf"].loaves <= 2)
    return program


def is_full(context):
    return context["shelf"].loaves == 2


def test_a_controller_may_stop_the_plant_in_a_marked_state():
    run = bpevo.evolve("controller", plant=Plant(oven(), "load", is_full), out="run", generations=3)
    assert (*answers(run.verification), run.verification.states) == (True, True, True, 5)
    assert verify_controller(blocking("load"), Plant(oven(), "load", is_full)).safe is False


def test_but_not_without_a_marking_nor_while_a_b_thread_is_hot():
    assert not Plant(oven(is_hot=True), "load", is_full).best_controller().exists
    program = oven()
    program.always_possible("full", is_full)
    assert not Plant(program, "load").best_controller().exists


def test_the_fingerprint_from_before_marked_stops_is_still_known():
    def last_order():
        yield sync(wait_for=named("unload"))
        yield sync(wait_for=named("unload"))
        yield sync(block=named("load"))

    plant = Plant(oven(), "load", is_full)
    plant.program.add(last_order)
    old = "6e4ad54c879ed00a"  # As version 0.1.0 computed it.
    assert old != plant.best_controller().graph.fingerprint
    assert (plant.has_fingerprint(old, None), plant.has_fingerprint("0", None)) == (True, False)


def link():
    def sender():
        while True:
            yield sync(request=[Event("wire"), Event("radio")])
            yield sync(wait_for=Event("ack"))

    def receiver():
        while True:
            yield sync(wait_for=Event("wire"))
            yield sync(request=Event("ack"))

    return of(sender, receiver)


def test_a_hang_is_unsafe_whatever_the_controllers_own_b_threads_do():
    def leaving():
        yield sync(wait_for=Event("radio"))

    for controller in (Controller(), of(leaving)):
        verdict = verify_controller(controller, Plant(link(), "radio"))
        found = verdict.counterexample
        assert (verdict.safe, found.kind, str(found.trace)) == (False, "hang", "radio")
    assert verify_controller(blocking("radio"), Plant(link(), "radio")).maximal
    assert Plant(link(), "wire").best_controller().obstacle().kind == "hang"
    assert verify_controller(Controller(), Plant(link(), "radio", lambda context: True)).maximal


def test_a_verdict_names_the_claims_that_it_leaves_out():
    def eager():
        while True:
            yield sync(request=[Event("work"), Event("rest")], hot=True)

    program = of(eager)
    program.sometimes("it works", "work")
    program.leads_to("no idling", "rest", "work")
    plant = Plant(program, "work")
    verdict = bpevo.verify(blocking("work"), plant=plant)
    comparison = bpevo.compare(blocking("work"), Controller(), plant=plant)
    for result in (verdict, comparison):
        for shown in (str(result), result._repr_html_(), str(result.to_json())):
            assert "hot bids" in shown
            assert "it works" in " ".join(shown.split())
            assert "no idling" in " ".join(shown.split())
    assert verify_controller(blocking("radio"), Plant(link(), "radio")).left_out == ()


def test_no_controller_blocks_an_event_of_the_environment():
    program = link()
    program.environment("ack")
    assert verify_controller(blocking("radio"), Plant(program, "radio")).maximal
    with pytest.raises(bpevo.InputError, match="blocks ack, which is not controllable"):
        verify_controller(blocking("ack"), Plant(program, "radio"))
    with pytest.raises(bpevo.InputError, match="ack is an event of the program's environment"):
        verify_controller(Controller(), Plant(program, ["radio", "ack"]))


class Scale:
    most = 1


def weighing():
    while True:
        event = yield sync(request=[Event("put", 0), Event("put", 1)])
        if event.data > Scale.most:
            raise AssertionError
        del event


def test_nothing_is_remembered_of_a_plant(monkeypatch):
    plant = Plant(of(weighing), "put")
    run = bpevo.evolve("controller", plant=plant, out="run", generations=1)
    assert (run.champion.rules, plant.best_controller().transitions) == ((), 2)
    monkeypatch.setattr(Scale, "most", 0)
    assert plant.best_controller().transitions == 1
    for same in (plant, run.config.plant):
        assert bpevo.verify(run.champion, plant=same).best_transitions == 1
    assert bpevo.evolve("controller", plant=plant, out="new", generations=3).verification.maximal
    with pytest.raises(bpevo.InputError, match="made for another plant"):
        bpevo.load_run("run", plant=plant)
    plant.marked = lambda context: False
    assert not plant.best_controller().exists


def test_threads_can_share_a_plant():
    plant, ready = Plant(link(), "radio"), threading.Barrier(2)

    def judged(controller):
        ready.wait()
        return answers(verify_controller(controller, plant))

    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(judged, [blocking("radio"), Controller()]))
    assert found == [(True, True, True), (False, True, False)]


def test_values_that_are_equal_but_act_differently_get_no_common_verdict():
    def feeder():
        while True:
            yield sync(request=[Event("set", "whole"), Event("set", "real"), Event("use")])

    def store(context, event):
        context.update("cell", value=1 if event.data == "whole" else 1.0)

    def use(context, event):
        assert type(context["cell"].value) is int

    program = of(feeder)
    program.entity("cell", value=1)
    program.effect("set", store)
    program.effect("use", use)
    plant = Plant(program, "use")
    assert verify_controller(Controller(), plant).safe is False
    assert plant.best_controller().decisions.allowed.tolist() == [True, False]


def test_confirming_without_time_gives_no_verdict():
    task = PlantConfig(plant=Plant(link(), "radio")).task()
    with Budget(seconds=0):
        verdict = task.confirm(Controller(), 0)
    assert answers(verdict) == (None, None, None)
    assert "limit of 0 seconds" in verdict.reason
    assert task.is_incomplete(verdict)


@pytest.mark.parametrize(("levels", "is_told"), [((0, 1, 2, 3, 4), True), ((3, 4), False)])
def test_it_is_said_where_only_some_initial_states_are_hopeless(levels, is_told):
    def tank():
        level = yield choose(levels)
        assert level < 4
        while True:
            yield sync(request=Event("burst" if level == 3 else "drain"))
            assert level < 3

    message = Plant(of(tank), named("drain")).best_controller().obstacle().message
    assert ("initial states" in message) == is_told
    assert ("impossible from 2 of the 5" in message) == is_told
