"""Programs whose verdict depends on a part of a value that is easily overlooked."""

import array
import collections
import dataclasses
import datetime
import decimal
import errno
import functools
import io
import itertools
import math
import random
import re
import types

import numpy as np
import pytest

from bp import Event, Program, choose, sync
from verification import check
from verification.checker import opaque_loops

A, B = Event("a"), Event("b")


def program_of(*functions):
    program = Program()
    for function in functions:
        program.add(function)
    return program


def require(claim):
    """Pytest rewrites an `assert` to use `locals()`, which would keep every local alive."""
    assert claim


def given(value, /, **attributes):
    for name, attribute in attributes.items():
        setattr(value, name, attribute)
    return value


class Zone(datetime.tzinfo):
    def __repr__(self):
        return "Zone()"


class Point:
    pass


@dataclasses.dataclass(frozen=True)
class Stack(list):
    pass


def with_its_attributes(is_lent):
    point = Point()
    return point, vars(point) if is_lent else {}


def with_a_twin(is_shared):
    point = Point()
    return point, given(Point(), __dict__=vars(point) if is_shared else {})


def two_nans(is_one):
    first = decimal.Decimal("nan")
    return [first], first if is_one else decimal.Decimal("nan")


def with_a_spare_draw(has_spare):
    return given(random.Random(1), gauss_next=0.5 if has_spare else None)


def with_a_flag(is_set):
    context = decimal.Context()
    context.flags[decimal.Inexact] = is_set
    return context


def stale_group(is_stale):
    groups = itertools.groupby([1, 1, 1])
    first = next(groups)[1]
    latest = type(first)(groups, 1)
    return first if is_stale else latest


def stale_loop(is_stale):
    queue = collections.deque([1, 1])
    loop = iter(queue)
    if is_stale:
        queue.rotate()
    return loop


def fails(iterator):
    try:
        next(iterator)
    except (RuntimeError, StopIteration):
        return True
    return False


def moved(is_moved):
    order = collections.OrderedDict(a=1, b=1)
    order.move_to_end("a", last=is_moved)
    return order


# Each makes two values, from False and from True, and reads back which of them it was.
PAIRS = {
    "filename": (lambda b: OSError(errno.ENOENT, "gone", str(b)), lambda v: v.filename == "True"),
    "import": (lambda b: ImportError("no", name=str(b)), lambda v: v.name == "True"),
    "stop": (lambda b: given(StopIteration(), value=b), lambda v: v.value),
    "context": (
        lambda b: given(KeyError(), __suppress_context__=b),
        lambda v: v.__suppress_context__,
    ),
    "partial": (lambda b: given(functools.partial(max), on=b), lambda v: v.on),
    "ordered": (lambda b: given(collections.OrderedDict(), on=b), lambda v: v.on),
    "order": (moved, lambda v: next(iter(v)) == "b"),
    "name": (lambda b: given(lambda: 0, __name__=str(b)), lambda v: v.__name__ == "True"),
    "zone": (lambda b: datetime.time(tzinfo=given(Zone(), on=b)), lambda v: v.tzinfo.on),
    "fold": (lambda b: datetime.datetime(2020, 1, 1, fold=int(b)), lambda v: v.fold),
    "nan": (lambda b: math.copysign(math.nan, -b or 1), lambda v: math.copysign(1, v) < 0),
    "one nan": (two_nans, lambda v: v[1] in v[0]),
    "lent": (with_its_attributes, lambda v: bool(given(v[0], on=1) and v[1])),
    "twin": (with_a_twin, lambda v: bool(given(v[0], on=1) and vars(v[1]))),
    "gauss": (with_a_spare_draw, lambda v: v.gauss_next),
    "flags": (with_a_flag, lambda v: v.flags[decimal.Inexact]),
    "group": (stale_group, fails),
    "deque": (stale_loop, fails),
    "metadata": (
        lambda b: np.zeros(1, np.dtype(int, metadata={"on": b})),
        lambda v: v.dtype.metadata["on"],
    ),
    "mask": (lambda b: np.ma.array([1], mask=[b]), lambda v: v.mask[0]),
}


@pytest.mark.parametrize("name", PAIRS)
def test_values_that_differ_in_one_part_are_told_apart(name, unaudited):
    make, read = PAIRS[name]

    def holder():
        value = make((yield sync(request=[A, B])) == B)
        yield sync(request=[A, B])
        yield sync(request=Event("read", bool(read(value))))

    program = program_of(holder)
    for answer in (False, True):
        program.sometimes(str(answer), Event("read", answer))
    result = check(program)
    assert (result.verdict, result.unmerged) == ("holds", ()), str(result)
    assert [result.witnesses[answer][0] for answer in ("False", "True")] == [A, B]


def test_a_frozen_dataclass_does_not_freeze_its_base(unaudited):
    def filler():
        stack = Stack()
        for _ in range(2):
            stack.append((yield sync(request=[A, B])).name)
        yield sync(request=Event("".join(stack)))

    program = program_of(filler)
    program.sometimes("both", Event("ba"))
    assert check(program).verdict == "holds"


@dataclasses.dataclass(unsafe_hash=True)
class Key:
    number: int


@pytest.mark.parametrize("make", [set, dict.fromkeys])
def test_a_key_that_changed_in_its_table_stays_lost(make, unaudited):
    def filer():
        key = Key((yield sync(request=[A, B])) == B)
        table = make([key])
        key.number = False
        yield sync(request=[A, B])
        require(key in table)

    assert check(program_of(filer)).violation.trace == [B, A]


@dataclasses.dataclass(frozen=True)
class Memo:
    word: str


@pytest.mark.parametrize(
    "write",
    [
        lambda memo, word: object.__setattr__(memo, "word", word),
        lambda memo, word: vars(memo).update(word=word),
        lambda memo, word: memo.__init__(word),
    ],
)
def test_a_frozen_object_that_is_changed_all_the_same_is_copied(write, unaudited):
    def writer():
        memo = Memo("")
        alias = memo if (yield sync(request=[A, B])) == B else Memo("")
        for _ in range(2):
            name = (yield sync(request=[A, B])).name
            write(memo, memo.word + name)
        yield sync(request=Event("word", (memo.word, alias.word)))

    graph = check(program_of(writer), graph=True).graph.to_networkx()
    words = {event.data for *_, event in graph.edges(data="event") if event.name == "word"}
    assert words == {(word, seen) for word in ("aa", "ab", "ba", "bb") for seen in ("", word)}


class SchemaValidator:
    """Has the name of a class in pydantic that never changes."""


validator, action = SchemaValidator(), functools.partial(max)


@pytest.mark.parametrize("change", [lambda: given(validator, on=1), lambda: given(action, on=1)])
def test_a_change_to_any_part_of_a_shared_object_is_seen(change):
    def meddler():
        yield sync(request=A)
        change()

    assert "meddler changes the global" in check(program_of(meddler)).reason


def test_where_an_error_was_raised_is_not_merged_away():
    def fail(is_early):
        if is_early:
            raise KeyError
        raise KeyError

    def handler():
        try:
            fail((yield sync(request=[A, B])) == B)
        except KeyError as error:
            yield sync(request=A)
            line = error.__traceback__.tb_next.tb_lineno
        require(line != early)

    early = fail.__code__.co_firstlineno + 2
    assert check(program_of(handler)).violation.trace == [B, A]


LOOPS = {
    "deque": lambda: collections.deque("aab"),
    "reversed deque": lambda: reversed(collections.deque("aab")),
    "ordered": lambda: collections.OrderedDict(a=1, b=1, c=2).values(),
    "reversed ordered": lambda: reversed(collections.OrderedDict(a=1, b=1, c=2).items()),
    "reversed dict": lambda: reversed({"a": 1, "b": 1, "c": 2}),
    "array": lambda: array.array("i", [1, 1, 2]),
    "counter": lambda: collections.Counter("aab").elements(),
    "chain map": lambda: collections.ChainMap({"a": 1}, {"b": 1, "c": 1}),
    "proxy": lambda: types.MappingProxyType({"a": 1, "b": 1, "c": 2}),
    "numpy": lambda: np.arange(3),
    "cycle": lambda: itertools.islice(itertools.cycle("ab"), 3),
    "groups": lambda: (next(group) for _, group in itertools.groupby("aabcc")),
    "tee": lambda: itertools.tee("aab")[0],
    "longest": lambda: itertools.zip_longest("a", "aab"),
    "product": lambda: itertools.product("aab", "c"),
    "permutations": lambda: itertools.permutations("aab", 1),
    "enumerate": lambda: enumerate(zip("aab", "aab", strict=True)),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_over_a_container_holds_with_a_state_for_each_item(name, unaudited):
    make = LOOPS[name]

    def rota():
        while True:
            for item in make():
                yield sync(request=[Event("work", repr(item)), B])

    result = check(program_of(rota), max_states=50)
    assert (result.verdict, result.states, result.unmerged) == ("holds", 3, ())


def test_a_group_goes_on_where_it_was_in_every_branch(unaudited):
    def shop():
        taken = ""
        for _, same in itertools.groupby("aab"):
            yield sync(request=[A, B])
            taken += next(same) + (yield sync(request=[A, B])).name
        yield sync(request=Event("taken", taken))

    graph = check(program_of(shop), graph=True).graph.to_networkx()
    taken = {event.data for *_, event in graph.edges(data="event") if event.name == "taken"}
    assert taken == {"aaba", "aabb", "abba", "abbb"}


def logger():
    log = io.StringIO()
    while True:
        log.write((yield sync(request=[A, B])).name)


def delegator():
    yield from logger()


def chooser():
    log = io.StringIO()
    while (yield choose([True, False])):
        log.write("again")
    yield sync(request=A)


def batcher():
    log = io.StringIO()
    while True:
        for _ in range(40):
            log.write((yield sync(request=[A, B])).name)


def scanner():
    while True:
        for _ in re.finditer("a", "aa"):
            yield sync(request=A)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (logger, "b-thread logger loops while its variable log holds an io.StringIO"),
        (delegator, "b-thread delegator loops while its variable log holds an io.StringIO"),
        (batcher, "b-thread batcher loops while its variable log holds an io.StringIO"),
        (chooser, "b-thread chooser loops while its variable log holds an io.StringIO"),
        (scanner, f"loops while at line {scanner.__code__.co_firstlineno + 3} it holds a"),
    ],
)
def test_a_loop_through_an_opaque_value_is_named_at_once(function, words, monkeypatch):
    monkeypatch.setattr(opaque_loops, "STEPS_FOLLOWED", 100)
    result = check(program_of(function))
    assert result.verdict == "incomplete"
    assert words in result.reason
    assert result.states < 300


def test_a_finite_loop_through_an_opaque_value_holds():
    def reader():
        for _ in io.StringIO("same\n" * 500):
            yield sync(request=A)

    assert check(program_of(reader)).verdict == "holds"


def test_an_endless_b_thread_with_an_opaque_value_holds_in_a_finite_program():
    def listener():
        log = io.StringIO()
        while True:
            log.write((yield sync(wait_for=A)).name)

    def driver():
        for _ in range(300):
            yield sync(request=A)

    result = check(program_of(listener, driver))
    assert (result.verdict, result.states) == ("holds", 301)


def test_a_violation_beside_an_opaque_loop_is_still_found():
    def impatient():
        for _ in range(30):
            yield sync(wait_for=B)
        raise AssertionError

    assert check(program_of(logger, impatient)).violation.trace == [B] * 30
