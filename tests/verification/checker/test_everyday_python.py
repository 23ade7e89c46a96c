"""Ordinary Python that must be accepted, and ordinary mistakes that must never get `holds`."""

import collections
import dataclasses
import enum
import functools
import io
import itertools
import re
import sys
import time
import types
import typing

import pytest

from bp import (
    Event,
    EventSet,
    Program,
    ProgramError,
    choose,
    current_context,
    first_in_order,
    sync,
    where,
)
from verification import check

A, B = Event("a"), Event("b")
Item = typing.TypeVar("Item")


def program_of(*functions):
    program = Program()
    for function in functions:
        program.add(function)
    return program


class Access(enum.Flag):
    READ = 1
    WRITE = 2
    RUN = 4


class Lazy:
    @functools.cached_property
    def value(self):
        return 1


@functools.singledispatch
def describe(value):
    return "anything"


@functools.cache
def access(number):
    return Access(number)


@functools.lru_cache
def count(lazy):
    return 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: ~Access.READ,
        lambda: getattr(Access, "write".upper()) | Access.RUN,
        lambda: Lazy().value,
        lambda: describe(1),
        lambda: access(1),
        lambda: count(Lazy()),
        lambda: re.match("a", "a"),
        lambda: collections.OrderedDict(a=1).items(),
        lambda: itertools.pairwise("abc"),
        lambda: (list[int], int | None),
    ],
)
def test_harmless_values_are_accepted_and_merged(make):
    def holder():
        while True:
            value = make()  # noqa: F841
            yield sync(request=[A, B])

    result = check(program_of(holder), max_states=20)
    assert (result.verdict, result.reason) == ("holds", None)


class Gate(EventSet):
    closed = False

    def __contains__(self, event):
        return self.closed


class Tally(typing.Generic[Item]):
    made = 0

    def __init__(self):
        type(self).made += 1


@dataclasses.dataclass(frozen=True)
class Frozen:
    size: int = 0


class Thawed(Frozen):
    pass


@dataclasses.dataclass(frozen=True)
class Journal:
    @functools.cached_property
    def lines(self):
        return []


@functools.lru_cache(maxsize=1)
def settings():
    return {}


@functools.lru_cache
def counter():
    numbers = itertools.count()
    return lambda: next(numbers)


gate, thawed, journal, problem, IntTally = Gate(), Thawed(), Journal(), ValueError(), Tally[int]
Made = types.new_class("Made")


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda: settings().update(on=True), "cache of the global settings"),
        (lambda: counter()() < 0, "cache of the global counter"),
        (lambda: setattr(gate, "closed", True), "the global gate"),
        (lambda: setattr(thawed, "on", True), "the global thawed"),
        (lambda: journal.lines.append(1), "the global journal"),
        (lambda: setattr(problem, "seen", True), "the global problem"),
        (lambda: IntTally(), "Tally.made"),
        (lambda: setattr(Made, "on", True), "Made.on"),
        (lambda: sys.stdin.readline(), "readline()"),
        (lambda: sys.exit(0), "sys.exit()"),
    ],
)
def test_less_obvious_outside_state_is_refused(change, name, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))

    def meddler():
        yield sync(request=A)
        change()

    assert name in check(program_of(meddler)).reason


def test_a_module_that_a_b_thread_imports_from_a_package_is_watched(tmp_path, monkeypatch):
    (tmp_path / "late_package").mkdir()
    (tmp_path / "late_package" / "__init__.py").touch()
    (tmp_path / "late_package" / "state.py").write_text("on = False")
    (tmp_path / "broken_module.py").write_text("1 / 0")
    monkeypatch.syspath_prepend(tmp_path)

    def writer():
        from late_package import state

        yield sync(request=A)
        state.on = True

    def unlucky():
        yield sync(request=A)
        import broken_module  # noqa: F401

    assert "late_package.state.on" in check(program_of(writer)).reason
    assert "ZeroDivisionError" in check(program_of(unlucky)).violation.message


def test_a_module_is_not_excused_for_being_named_like_logging():
    module = {"__name__": "logging_tools", "time": time}
    exec("def is_late():\n    return time.time() < 0", module)
    is_late = module["is_late"]

    def punctual():
        yield sync(request=B if is_late() else A)

    assert "time()" in check(program_of(punctual)).reason


def test_a_cache_over_the_context_is_refused():
    @functools.cache
    def size():
        return len(current_context())

    def reader():
        yield sync(request=Event("size", size()))

    assert "reader behaves differently" in check(program_of(reader)).reason


def test_a_method_that_changes_its_object_is_told_so():
    class Robot:
        def walk(self):
            self.steps = 1
            yield sync(request=A)

    assert "changes its Robot object" in check(program_of(Robot().walk)).reason


def test_choosing_for_ever_is_refused_but_retrying_is_not():
    def trapped():
        if (yield choose([False, True])):
            while True:
                yield choose([1, 2])
        yield sync(request=A)

    def retrying():
        while (yield choose([1, 2, 3])) != 3:
            pass
        yield sync(request=A)

    assert "trapped keeps choosing" in check(program_of(trapped)).reason
    assert check(program_of(retrying))


def once():
    yield sync(request=A)


def test_goals_with_one_name_are_each_tested():
    program, other = program_of(once), Program()
    program.sometimes("progress", A)
    other.sometimes("progress", B)
    program.include(other)
    assert check(program).violation.source == "progress #2"


def test_a_claim_or_effect_that_never_runs_is_an_error():
    async def effect(context, event):
        raise AssertionError

    programs = [program_of(once) for _ in range(3)]
    programs[0].always("all is well", lambda context: (False for _ in context))
    programs[1].sometimes("all is well", lambda context: (False for _ in context))
    programs[2].effect(A, effect)
    for program in programs:
        assert "which nothing runs" in check(program).violation.message


def careless():
    yield sync(block=where(lambda event: event.data > 0))


@pytest.mark.parametrize("order", [1, -1])
def test_runs_and_checks_agree_on_a_blocking_predicate_that_fails(order):
    def strict():
        yield sync(block=where(lambda event: True))

    program = program_of(once, *[careless, strict][::order])
    assert program.run().outcome == check(program).violation.kind == "deadlock"
    assert check(program_of(once, careless)).violation.kind == "exception"
    with pytest.raises(ProgramError):
        program_of(once, careless).run()


def test_first_in_order_does_not_ask_about_outranked_events():
    def urgent():
        yield sync(request=Event("stop", 0), priority=1)

    program = program_of(once, careless, urgent)
    program.end_on("stop")
    assert check(program)
    assert program.run(strategy=first_in_order).outcome == "ended"


def test_an_event_set_of_ones_own_works_in_runs_as_in_checks():
    def guarded():
        yield sync(request=A, block=Gate())

    assert check(program_of(guarded))
    assert program_of(guarded).run() == [A]


def test_awkward_failures_are_still_reported_as_violations():
    class Unprintable(Exception):
        def __str__(self):
            return self.missing

    def mumbling():
        raise Unprintable
        yield

    def bottomless():
        yield from bottomless()

    assert "raised Unprintable" in check(program_of(mumbling)).violation.message
    assert "raised RecursionError" in check(program_of(bottomless)).violation.message
    with pytest.raises(TypeError, match="name is text"):
        Program().add(once, name=3)
