"""Programs that fail in some plain run, in ways that a search with caches could miss.

Each `reader` is one event from its start and each `writer` two, so a breadth-first search runs the
reader's step before the writer's, and would not run it again.
"""

import csv
import decimal
import enum
import functools
import http
import importlib
import io
import json
import logging
import operator
import random
import secrets
import statistics
import string
import sys
import tempfile
import textwrap
import time
import uuid
import warnings
import weakref
from dataclasses import dataclass, field

import networkx as nx
import numpy as np
import pydantic
from scipy import special

from bp import Event, Program, choose, current_context, sync

TICK = sync(request=Event("tick"))
VIOLATED, REFUSED = {}, {}


def program_of(*threads):
    program = Program()
    for thread in threads:
        program.add(thread)
    return program


def signal(name, write, is_unchanged):
    def reader():
        yield sync(request=Event("read"))
        assert is_unchanged()

    def writer():
        yield sync(request=Event("prepare"))
        yield sync(request=Event("write"))
        write()

    VIOLATED[name] = program_of(reader, writer)


def violated(thread):
    VIOLATED[thread.__name__] = program_of(thread)


def reading(name, is_fine):
    def sensor():
        while True:
            yield TICK
            assert is_fine()

    REFUSED[name] = program_of(sensor)


def either():
    """Return false or true, and leave nothing behind that tells the two apart."""
    return (yield choose([False, True]))


# The order of a set.


@violated
def set_that_once_was_larger():
    seats = {1, 8}
    if (yield from either()):
        seats.update(range(20, 60))
        seats.difference_update(range(20, 60))
        seats -= {8}
    seats.discard(8)
    yield TICK
    seats.add(8)
    assert next(iter(seats)) == 8


@violated
def set_with_a_deleted_slot():
    seats = {0, 8} if (yield from either()) else {8}
    seats.discard(0)
    yield TICK
    seats.add(16)
    assert [*seats] == [8, 16]


@violated
def set_with_an_alias_that_looks():
    seats = set()
    holder = [seats]
    seats.update((8, 0) if (yield from either()) else (0, 8))
    yield TICK
    assert [*holder[0]] == [0, 8]


class Job:
    def __init__(self, number):
        self.number = number

    def __hash__(self):
        return self.number

    def __lt__(self, other):
        return False


JOBS = Job(0), Job(8)


@violated
def tie_for_the_least():
    jobs = set()
    jobs.update(JOBS[::-1] if (yield from either()) else JOBS)
    yield TICK
    assert min(jobs).number == 0


class Hall:
    def first_seat(self):
        return next(iter(self.seats))


@violated
def attribute_whose_order_a_method_sees():
    hall = Hall()
    hall.seats = set()
    hall.seats.update((8, 0) if (yield from either()) else (0, 8))
    yield TICK
    assert hall.first_seat() == 0


POOL = {0, 1, 2, 3}
signal("shared_set_popped_and_refilled", lambda: POOL.add(POOL.pop()), lambda: spare() == 0)


def spare():
    POOL.add(member := POOL.pop())
    return member


# Caches.


class Basket:
    def __init__(self):
        self.items = []

    @functools.lru_cache(maxsize=16)  # noqa: B019
    def count(self, extra=0):
        return len(self.items) + extra


@violated
def bounded_cache_with_keywords():
    basket = Basket()
    if (yield from either()):
        basket.count(extra=1)
    yield TICK
    basket.items.append(1)
    assert basket.count(extra=1) == 2


@dataclass(unsafe_hash=True)
class Room:
    number: int

    def __post_init__(self):
        self.guests = 0


@functools.cache
def guests_in(room):
    return room.guests


@violated
def cache_keyed_by_an_equal_object():
    room = Room(1)
    if (yield from either()):
        guests_in(room)
    yield TICK
    room.guests += 1
    assert guests_in(room) == 1


@functools.cache
def lamps_lit():
    return current_context()["lamp"].lit


def switch_twice():
    yield sync(request=Event("switch"))
    yield sync(request=Event("switch"))


def switch(context, event):
    assert lamps_lit() == context["lamp"].lit
    context.update("lamp", lit=not context["lamp"].lit)


VIOLATED["cache_in_an_effect"] = lamp = program_of(switch_twice)
lamp.entity("lamp", lit=False)
lamp.effect("switch", switch)

# Identity.


@dataclass(frozen=True)
class Token:
    number: int


MASTER, ADMIN = Token(1), "admin"


@violated
def equal_copy_of_a_constant():
    token = Token(1) if (yield from either()) else MASTER
    yield TICK
    assert token is MASTER


@violated
def equal_tuples():
    first = (len(ADMIN), 2)
    second = (len(ADMIN), 2) if (yield from either()) else first
    yield TICK
    assert id(first) == id(second)


@violated
def equal_text():
    role = "ADMIN".lower() if (yield from either()) else ADMIN
    yield TICK
    assert operator.is_(role, ADMIN)


@violated
def frozen_but_changed():
    first = Token(1)
    second = first if (yield from either()) else Token(1)
    yield TICK
    object.__setattr__(first, "number", 2)
    assert second.number == 1


@dataclass(frozen=True)
class Diary:
    @functools.cached_property
    def lines(self):
        return []


@violated
def frozen_with_a_memo():
    first = Diary()
    second = first if (yield from either()) else Diary()
    yield TICK
    first.lines.append(1)
    assert not second.lines


@violated
def weakly_held():
    first = Token(2)
    second = Token(2) if (yield from either()) else first
    yield TICK
    alive = weakref.WeakSet([first])
    del first
    assert second in alive


@violated
def not_a_number():
    first = float("nan")
    second = float("nan") if (yield from either()) else first
    yield TICK
    assert second in [first]


# State on Enum members and library classes, and library settings.


class Gate(enum.Enum):
    EAST = 1

    def __init__(self, number):
        self.queue = []


signal("enum_member_list", lambda: next(iter(Gate)).queue.append(1), lambda: not Gate(1).queue)
signal(
    "library_enum_member",
    lambda: setattr(http.HTTPStatus(200), "phrase", "Fine"),
    lambda: http.HTTPStatus(200).phrase == "OK",
)
signal(
    "library_class_by_computed_name",
    lambda: setattr(json.JSONEncoder, "ITEM_SEPARATOR".lower(), ";"),
    lambda: json.dumps([1, 2]) == "[1, 2]",
)
signal(
    "library_class_table",
    lambda: textwrap.TextWrapper.unicode_whitespace_trans.update({97: 98}),
    lambda: textwrap.fill("a") == "a",
)
signal(
    "library_class_of_an_instance",
    lambda: setattr(type(string.Template("")), "delimiter", "%"),
    lambda: string.Template("$$").substitute() == "$",
)
signal(
    "decimal_rounding",
    lambda: decimal.setcontext(decimal.Context(rounding=decimal.ROUND_UP)),
    lambda: decimal.Decimal("0.5").to_integral_value() == 0,
)
signal("numpy_errors", lambda: np.seterr(under="raise"), lambda: np.float64(1e-300) ** 2 == 0)
signal("warning_filters", lambda: warnings.simplefilter("error"), lambda: not warnings.warn("old"))  # noqa: B028
signal(
    "logging_level",
    lambda: logging.getLogger("plant").setLevel(logging.ERROR),
    lambda: logging.getLogger("plant").isEnabledFor(logging.WARNING),
)
signal(
    "logging_disabled",
    lambda: logging.disable(logging.ERROR),
    lambda: logging.getLogger("plant").isEnabledFor(logging.WARNING),
)
signal("level_names", lambda: logging.addLevelName(5, "A"), lambda: logging.getLevelName(5) != "A")
signal(
    "polynomial_style",
    lambda: np.polynomial.set_default_printstyle("ascii"),
    lambda: "**" not in str(np.polynomial.Polynomial([0, 0, 1])),
)
signal("scipy_errors", lambda: special.seterr(all="raise"), lambda: special.gammaln(0))


@dataclass(frozen=True)
class Item:
    name: str
    price: int = field(compare=False)


price = functools.cache(lambda item: item.price)
signal("loose_cache_key", lambda: price(Item("a", 2)), lambda: price(Item("a", 1)) == 1)
signal("csv_limit", lambda: csv.field_size_limit(2), lambda: next(csv.reader(["long"])))
signal("digits_limit", lambda: sys.set_int_max_str_digits(640), lambda: int("1" * 700))


@violated
def setting_behind_a_long_code():
    for digit in (3, 1, 4, 1, 5, 9):
        if (yield sync(request=[Event("key", key) for key in range(10)])).data != digit:
            return
    yield TICK
    if (yield from either()):
        Gate.EAST.queue.append(1)
    yield TICK
    assert not Gate.EAST.queue


# Shared objects found by name.


class Plugin:
    pass


class Mailer(Plugin):
    enabled = True


signal(
    "module_by_name",
    lambda: setattr(importlib.import_module("STRING".lower()), "digits", ""),
    lambda: importlib.import_module("STRING".lower()).digits,
)
signal(
    "attribute_of_a_logger",
    lambda: setattr(logging.getLogger("site"), "closed", True),
    lambda: not hasattr(logging.getLogger("site"), "closed"),
)
signal(
    "subclass_by_search",
    lambda: setattr(Plugin.__subclasses__()[0], "enabled", False),
    lambda: Plugin.__subclasses__()[0].enabled,
)
MAP = nx.path_graph(2)
signal("graph_attribute", lambda: MAP.nodes[0].update(shut=True), lambda: not MAP.nodes[0])

# Randomness or input through a library.

reading("library_draws", lambda: statistics.NormalDist().samples(1)[0] < 6)
reading("random_graph", lambda: nx.gnp_random_graph(9, 0.5).number_of_edges() > 0)
reading("unseeded_generator", lambda: np.random.default_rng().random() > 1e-9)
reading("numpy_global", lambda: np.random.normal() < 6)
reading("system_generator", lambda: random.SystemRandom().random() > 1e-9)
reading("secrets", lambda: secrets.randbelow(10**9))
reading("uuid", lambda: uuid.uuid4().int % 10**9)
reading("temporary_name", lambda: "aaaaa" not in tempfile.mktemp())
reading("clock_from_c", lambda: functools.partial(time.time)() < 1e10)
reading("log_record", lambda: logging.makeLogRecord({}).created < 1e10)
reading("numpy_clock", lambda: np.datetime64("now") < np.datetime64("2200"))
reading("rows_of_input", lambda: next(csv.reader(sys.stdin), ["0"]) != ["21"])
reading("lines_of_a_file", lambda: next(io.FileIO(__file__)))


class Sample(pydantic.BaseModel):
    noise: float = pydantic.Field(default_factory=random.random)
    taken: float = pydantic.Field(default_factory=time.time)


reading("model_draws", lambda: Sample(taken=0).noise > 1e-9)
reading("model_clock", lambda: Sample(noise=0).taken < 1e10)


def scipy_draw():
    from scipy import stats

    return stats.norm.rvs() < 6


reading("scipy_draws", scipy_draw)

# NumPy views.


def view(name, make, cut):
    def editor():
        table = make()
        draft = cut(table) if (yield from either()) else cut(make())
        yield TICK
        draft[...] = 1
        assert not any(bytes(table))

    VIOLATED[name] = program_of(editor)


view("slice", lambda: np.zeros(4), lambda table: table[1:])
view("view_of_a_subclass", lambda: np.zeros(4).view(np.recarray), lambda table: table[1:])
view("masked_view", lambda: np.ma.zeros(4), lambda table: table[1:])
view("view_of_a_buffer", lambda: bytearray(4), lambda table: np.frombuffer(table, np.uint8))


@violated
def views_at_other_places():
    table = bytearray(4)
    part = np.frombuffer(table, np.uint8, 1, (yield choose([0, 1])))
    yield TICK
    part[0] = 1
    assert table[0]


@violated
def only_the_mask_differs():
    readings = np.ma.array([999_999, 1], mask=[(yield from either()), False])
    yield TICK
    assert readings.count() == 2


@violated
def read_only_or_not():
    table = np.zeros(2)
    table.flags.writeable = not (yield from either())
    yield TICK
    table[0] = 1
