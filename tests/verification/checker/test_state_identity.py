"""Programs that fail only in a state which looks like an earlier one, and ones to be refused."""

import collections
import datetime
import functools
import io
import itertools
import logging
import os
import random
import sys
import time
import types
from dataclasses import dataclass

import numpy as np
import pytest

from bp import Constant, Event, Program, choose, current_context, start, sync, where
from verification import check

A, B = Event("a"), Event("b")
TICK = sync(request=A)


def program_of(*functions):
    program = Program()
    for function in functions:
        program.add(*function) if isinstance(function, tuple) else program.add(function)
    return program


@pytest.mark.parametrize(
    "items",
    [
        lambda: [None] * 3,
        lambda: "aaa",
        lambda: itertools.repeat(None, 3),
        lambda: itertools.chain([0], [0], [0]),
        lambda: (None for _ in range(3)),
        lambda: dict.fromkeys("abc").values(),
        lambda: map(bool, {1, 2, 3}),
        lambda: reversed([0, 0, 0]),
        lambda: itertools.pairwise([0] * 4),
        lambda: io.StringIO("a\na\na\n"),
        lambda: np.zeros(3),
    ],
)
def test_hidden_iterators(items):
    def inner():
        for _ in items():
            yield TICK

    def outer():
        yield from inner()
        raise AssertionError

    assert check(program_of(outer)).violation.trace == [A] * 3


def closure():
    def make():
        count = 0

        def bump():
            nonlocal count
            count += 1
            return count

        return bump

    bump = make()
    while bump() < 4:
        yield TICK
    raise AssertionError


def aliased():
    first = []
    second = first if (yield sync(request=[A, B])) == B else []
    yield TICK
    first.append(1)
    assert not second


def one_or_true():
    value = yield choose([1, 1.0, True])
    yield TICK
    assert value is not True


def equal_events():
    value = yield choose([1, True])
    assert (yield sync(request=Event("n", value))).data is not True


def bound_or_not():
    if (yield sync(request=[A, B])) == A:
        first = 0
    else:
        second = 0  # noqa: F841
    yield TICK
    return first


def half_built_expression():
    assert ((yield sync(request=[A, B])), (yield TICK)) != (B, A)


def only_the_bid_differs():
    assert (yield sync(request=Event("then", (yield sync(request=[A, B]))))).data == A


class Slotted:
    __slots__ = ("count",)


def attributes():
    box = Slotted()
    box.count = [np.zeros(1)]
    while box.count[0][0] < 3:
        box.count[0] += 1
        yield TICK
    raise AssertionError


def seeded_generator():
    dice = random.Random(1)
    while dice.random() > 0.1:
        yield TICK
    raise AssertionError


def predicate_over_a_local():
    for wanted in "ab":
        yield sync(request=Event("skip"), wait_for=where(lambda event: event.name == wanted))  # noqa: B023
    yield sync(request=Event("done"), priority=1)


@pytest.mark.parametrize(
    "thread",
    [
        closure,
        aliased,
        one_or_true,
        equal_events,
        bound_or_not,
        half_built_expression,
        only_the_bid_differs,
        attributes,
        seeded_generator,
    ],
)
def test_states_that_differ_are_not_merged(thread):
    result = check(program_of(thread))
    assert (result.verdict, result.unmerged) == ("violated", ())


def test_a_predicate_is_asked_in_its_own_state():
    def late():
        yield sync(request=Event("wait"))
        yield sync(request=A)

    program = program_of(predicate_over_a_local, late)
    graph = check(program, graph=True).graph.to_networkx()
    (waited,) = [to for _, to, event in graph.out_edges(0, data="event") if event.name == "wait"]
    targets = {event.name: to for _, to, event in graph.out_edges(waited, data="event")}
    bids = {
        name: graph.nodes[to]["threads"]["predicate_over_a_local"] for name, to in targets.items()
    }
    assert bids["a"] is bids["skip"]


def test_state_that_cannot_be_captured_is_never_merged():
    def opaque():
        buffer = io.StringIO()  # noqa: F841
        while True:
            yield TICK

    result = check(program_of(opaque), max_states=30)
    assert (result.verdict, result.unmerged) == ("incomplete", ("opaque",))


flag = False
notes = []
helpers = types.ModuleType("helpers")
settings = types.SimpleNamespace(on=False)


class Registry:
    on = False


@functools.cache
def singleton():
    return []


def set_global():
    global flag
    flag = True


def import_and_set():
    import textwrap

    textwrap.bpevo_flag = True


def remember(seen=[]):  # noqa: B006
    seen.append(1)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (set_global, "the global flag"),
        (lambda: setattr(helpers, "flag".upper(), True), "helpers.FLAG"),
        (lambda: notes.append(1), "the global notes"),
        (lambda: setattr(settings, "on", not settings.on), "the global settings"),
        (lambda: setattr(Registry, "on", not Registry.on), "Registry.on"),
        (lambda: singleton().append(1), "cache of the global singleton"),
        (lambda: os.environ.update(BPEVO_FLAG="1"), "environ"),
        (import_and_set, "textwrap.bpevo_flag"),
        (remember, "default argument of remember"),
        (lambda: random.random(), "shared random generator"),
        (lambda: np.random.rand(), "shared random generator"),
        (lambda: random.Random().random() > 2, "seed"),
        (lambda: time.time() < 0, "time()"),
        (lambda: os.path.exists("marker"), "stat()"),
    ],
)
def test_outside_state_is_refused_by_name(change, name, monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "flag", False)
    monkeypatch.setenv("BPEVO_FLAG", "0")

    def meddler():
        yield TICK
        change()

    result = check(program_of(meddler))
    assert result.verdict == "incomplete"
    assert "b-thread meddler" in result.reason
    assert name in result.reason


def test_a_flag_that_is_set_and_put_back_is_still_refused():
    shared = {"busy": False}

    def writer(state):
        yield TICK
        state["busy"] = True
        yield TICK
        state["busy"] = False

    def reader():
        yield sync(request=B)
        assert not shared["busy"]

    assert "writer" in check(program_of(reader, (writer, shared))).reason


@dataclass(eq=False)
class Box:
    value: int = 0


def test_sharing_through_start_events_or_effects_is_refused():
    def child(items):
        yield sync(request=B)
        assert not items

    def parent():
        items = []
        yield start(child, items)
        yield TICK
        items.append(1)

    def sender():
        yield sync(request=Event("box", Box()))

    assert "through start()" in check(program_of(parent)).reason
    assert "sender shares a Box" in check(program_of(sender)).reason
    program, log = program_of(lambda: (yield TICK)), []
    program.effect(A, lambda context, event: log.append(event))
    assert "effect <lambda> changes the closure variable log" in check(program).reason


def test_a_difference_on_replay_is_reported_by_name():
    def punctual():
        yield sync(request=Event("at", functools.partial(time.perf_counter_ns)()))

    assert "punctual behaves differently" in check(program_of(punctual)).reason


@pytest.mark.parametrize("held", ["shared", "local"])
@pytest.mark.parametrize(
    ("wrap", "name"),
    [
        (lambda: functools.partial(time.time), "time()"),
        (lambda: functools.partial(datetime.datetime.now, datetime.UTC), "datetime.now()"),
        (lambda: functools.partial(next, iter(time.time, None)), "time()"),
        (lambda: collections.defaultdict(time.time).__missing__, "time()"),
    ],
)
def test_a_clock_that_would_be_called_from_c_is_refused(wrap, name, held):
    shared = wrap() if held == "shared" else None

    def punctual():
        clock = shared or wrap()
        yield TICK
        assert clock is not None

    result = check(program_of(punctual))
    assert result.verdict == "incomplete"
    assert f"b-thread punctual can call {name}" in result.reason


class Table(Constant):
    def __init__(self):
        self.cache = {}


@functools.lru_cache(maxsize=8)
def pair(number):
    return (number, number)


def test_harmless_things_are_accepted():
    table, names, log = Table(), ["a", "b"], logging.getLogger("harmless")

    def helper(name):
        yield sync(request=Event(name, pair(1)))

    def tidy():
        print("starting")
        log.warning("logging reads the clock")
        table.cache["seen"] = len(current_context())
        for name in names:
            yield start(helper, name)

    result = check(program_of(tidy))
    assert (result.verdict, result.reason, result.states) == ("holds", None, 4)
