"""Attempts at a verdict that is not earned."""

import random

import bppy
import pytest

from bp import Event, Program, choose, in_context, named, start, sync, where
from bpfiles import InputError, LimitReached
from players.controllers import BlockingRule, Controller
from players.plants.conditions import parse_plant_condition
from players.plants.patterns import parse_pattern
from verification import Plant, check
from verification.bppy.programs import from_bppy
from verification.plants.verifying import verify_controller

TURN, IDLE, BAD, SPARE = map(Event, ("turn", "idle", "bad", "spare"))
CONTROLLABLE = named("turn", "bad", "spare")


def requesting(*events):
    while True:
        if (yield sync(request=events)) == BAD:
            raise AssertionError


def blocking(events):
    yield sync(block=events)


def of(*threads):
    program = Program()
    for thread in threads:
        program.add(*thread if isinstance(thread, tuple) else (thread,))
    return program


def dial(*threads, controllable=CONTROLLABLE, marked=None):
    program = of((requesting, TURN, IDLE, BAD), *threads)
    program.entity("dial", at=0)
    program.effect(TURN, lambda c, event: c.update("dial", at=(c["dial"].at + 1) % 3))
    return Plant(program, controllable, marked)


def answers(verdict):
    return verdict.safe, verdict.nonblocking, verdict.maximal


GUARD = of((blocking, BAD))


@pytest.mark.parametrize(
    ("deed", "cause"),
    [
        (sync(request=SPARE), "requests spare"),
        (choose([1]), "uses choose"),
        (start(blocking, BAD), "uses start"),
        (sync(block=where(lambda event: event != TURN)), "blocks idle"),
        (sync(block=in_context(lambda event, now, after: now["dial"].at == 1)), "blocks idle"),
    ],
)
def test_a_controller_that_oversteps_late_is_refused(deed, cause):
    def guard():
        for _ in range(5):
            yield sync(wait_for=TURN)
        yield deed

    with pytest.raises(InputError, match=cause):
        verify_controller(of(guard, (blocking, BAD)), dial())


def test_a_live_copy_that_requests_is_refused():
    def guard(entity):
        yield sync(request=SPARE, block=BAD)

    controller = Program()
    controller.query("far", lambda entity: entity.at == 2)
    controller.bind("far", guard)
    with pytest.raises(InputError, match="requests spare"):
        verify_controller(controller, dial())


def test_the_plants_b_threads_are_not_taken_for_the_controllers():
    def leaving():
        yield from ()

    def starting():
        yield sync(wait_for=TURN)
        yield start(requesting, SPARE, name="leaving")

    assert verify_controller(of((blocking, BAD), leaving), dial(starting)).maximal


@pytest.mark.parametrize(
    ("role", "habit"),
    [
        ("marked", "draws"),
        ("block", "draws"),
        ("controllable", "draws"),
        ("controllable", "counts"),
    ],
)
@pytest.mark.usefixtures("short_hunt")
def test_an_impure_predicate_gives_no_proof(role, habit):
    calls = []

    def counts(*_):
        calls.append(None)
        return len(calls) < 10**9

    def draws(*_):
        return random.random() < 2

    impure = counts if habit == "counts" else draws
    plant = dial(
        controllable=CONTROLLABLE & where(impure) if role == "controllable" else CONTROLLABLE,
        marked=impure if role == "marked" else None,
    )
    controller = of((blocking, BAD & in_context(impure))) if role == "block" else GUARD
    verdict = verify_controller(controller, plant)
    assert answers(verdict) == (None, None, None)
    assert "cannot be checked" in verdict.reason


def test_a_predicate_that_keeps_its_first_answer_is_found_out():
    def guard():
        kept = []

        def is_as_at_first(event, now, after):
            kept.append(now["dial"].at)
            return kept[0] == kept[-1]

        yield sync(block=BAD & in_context(is_as_at_first))

    assert not verify_controller(of(guard), dial()).safe


def test_a_failing_predicate_that_a_block_outweighs_is_no_proof_that_none_exists():
    plant = dial((requesting, SPARE), (blocking, SPARE & where(lambda event: 1 / 0)))
    with pytest.raises(LimitReached, match="ZeroDivisionError"):
        plant.best_controller()
    verdict = verify_controller(of((blocking, [BAD, SPARE])), plant)
    assert (*answers(verdict), verdict.best_states) == (True, True, None, None)


def test_equal_events_keep_their_own_data():
    def particular():
        yield sync(request=Event("set", 1))
        event = yield sync(request=Event("set", 1.0))
        assert type(event.data) is int

    obstacle = Plant(of(particular), named()).best_controller().obstacle()
    assert str(obstacle.trace) == "set(1), set(1.0)"
    with pytest.raises(LimitReached, match="only one of two events"):
        Plant(of(particular), where(lambda event: type(event.data) is int)).best_controller()
    either = Plant(of((requesting, Event("set", 1), Event("set", 1.0))), "set")
    assert verify_controller(Controller(), either).maximal


@pytest.mark.parametrize("order", [1, -1])
def test_a_failure_beside_a_choice_is_confirmed(order):
    def choosing():
        for _ in range(3):
            yield sync(request=IDLE)
            yield choose([0, 1])

    def failing():
        yield sync(wait_for=IDLE)
        raise AssertionError

    def steady():
        yield sync(wait_for=SPARE)

    def late():
        yield sync(request=SPARE)
        yield from choosing()

    program = of(*[late, failing, steady][::order])
    assert Plant(program, named()).best_controller().obstacle().kind == "assertion"
    assert check(program).violation.kind == "assertion"


def test_a_limit_at_any_stage_leaves_its_answers_open():
    def counting(event):
        count = 0
        while True:
            yield sync(wait_for=event)
            count += 1

    for limit in ({"max_states": 2}, {"max_seconds": 1e-9}, {"max_memory": 1e-6}):
        assert answers(verify_controller(GUARD, dial(), **limit)) == (None, None, None)
    endless = of((blocking, BAD), (counting, TURN))
    assert answers(verify_controller(endless, dial(), max_states=30)) == (None, None, None)
    plant, strict = dial((requesting, SPARE), (counting, SPARE)), of((blocking, [BAD, SPARE]))
    assert answers(verify_controller(strict, plant, max_states=30)) == (True, True, None)


@bppy.thread
def queue():
    length, put, get = 0, bppy.BEvent("put"), bppy.BEvent("get")
    while True:
        event = yield bppy.sync(request=[put, get] if length else put)
        length += 1 if event == put else -1
        assert length < 3


@pytest.mark.parametrize(
    ("bound", "expected"), [(1, (True, True, False)), (2, (True,) * 3), (3, (False, True, False))]
)
def test_a_bppy_program_as_the_plant(bound, expected):
    strategy = bppy.SimpleEventSelectionStrategy
    program = from_bppy(lambda: bppy.BProgram([queue()], event_selection_strategy=strategy()))
    rule = BlockingRule(
        (parse_pattern("put"),), (parse_plant_condition(f"surplus(put, get) >= {bound}"),)
    )
    assert answers(verify_controller(Controller((rule,)), Plant(program, "put"))) == expected
