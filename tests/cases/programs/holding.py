"""Ordinary, correct programs. Each loops for ever, so it holds only if its states are merged."""

import bisect
import collections
import contextlib
import copy
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import hashlib
import heapq
import ipaddress
import itertools
import json
import logging
import math
import pathlib
import pprint
import random
import re
import statistics
import string
import struct
import sys
import textwrap
import threading
import time
import typing
import urllib.parse
import uuid
import warnings
from abc import ABC, abstractmethod

import networkx as nx
import numpy as np
import pydantic
import sortedcontainers
import yaml
from numpy.random import default_rng

import games
from bp import Constant, Event, Program, sync

A, B = Event("a"), Event("b")
HOLDING = {}


def holds(thread):
    HOLDING[thread.__name__] = program = Program()
    program.add(thread)


def keeping(**makers):
    """Each value is made again in every round, and is part of the state in between."""
    for name, make in makers.items():

        def keeper(make=make):
            while True:
                value = make()  # noqa: F841
                yield sync(request=[A, B])

        keeper.__name__ = name
        holds(keeper)


class Order(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True)
    item: str = "tea"
    count: int = pydantic.Field(1, ge=0)

    @pydantic.field_validator("item")
    @classmethod
    def lower(cls, item):
        return item.lower()


class Menu(pydantic.BaseModel):
    orders: list[Order] = [Order()]


class Shape(ABC):
    @abstractmethod
    def area(self): ...


@dataclasses.dataclass
class Square(Shape):
    side: int = 2

    def area(self):
        return getattr(self, "SIDE".lower()) ** 2

    @functools.cache  # noqa: B019
    def corners(self):
        return 4

    __hash__ = object.__hash__


class Colour(enum.Enum):
    RED = 1
    GREEN = 2


class Pair(typing.NamedTuple):
    left: int
    right: int


class Atlas(Constant):
    def route(self, start):
        return ROUTES.setdefault(start, (start, 0))


@contextlib.contextmanager
def nothing():
    yield


def within(manager, compute):
    with manager:
        return compute()


def sparse():
    from scipy import sparse

    return sparse.csr_array(np.eye(2))


def binomial():
    from scipy import special, stats

    return float(stats.binom.pmf(1, 2, 0.5) + special.comb(4, 2))


MENU, ROOMS, LOCK, ROUTES, ATLAS = Menu(), nx.grid_2d_graph(2, 2), threading.Lock(), {}, Atlas()
TABLE, VERBOSE, DOORS = np.arange(6).reshape(2, 3), False, {"front", "back", "side"}
HEADER = struct.Struct("i")

keeping(
    pydantic_read=lambda: (MENU.orders[0].count, MENU.model_dump(), MENU.model_dump_json()),
    pydantic_made=lambda: (Order(item="Tea").model_copy(update={"count": 2}), Menu()),
    networkx_views=lambda: (sorted(ROOMS.nodes), len(ROOMS.edges), ROOMS.degree[0, 0], ROOMS.adj),
    networkx_paths=lambda: (nx.shortest_path(ROOMS, (0, 0), (1, 1)), nx.is_connected(ROOMS)),
    networkx_own=lambda: nx.gnp_random_graph(3, 0.5, seed=1),
    numpy_generator=lambda: (generator := np.random.default_rng(1), generator.integers(6)),
    numpy_arrays=lambda: (TABLE[0].sum(), TABLE.T @ TABLE, np.linalg.norm(TABLE), str(TABLE)),
    numpy_context=lambda: within(np.errstate(all="ignore"), lambda: np.finfo(float).eps / 0),
    masked_array=lambda: np.ma.masked_less(TABLE, 2),
    scipy_sparse=sparse,
    scipy_functions=binomial,
    solved_game=lambda: (solution := games.solve("tic-tac-toe"), solution.value()),
    logging_by_name=lambda: logging.LoggerAdapter(logging.getLogger("pump"), {}).debug("on"),
    warning=lambda: within(warnings.catch_warnings(action="ignore"), lambda: warnings.warn("a")),  # noqa: B028
    paths=lambda: (path := pathlib.Path("a") / "b.txt", path.suffix, str(path.parent)),
    decimals=lambda: within(decimal.localcontext(prec=5), lambda: decimal.Decimal(1) / 3),
    numbers=lambda: (fractions.Fraction("1/3") + 1, statistics.stdev([1, 2]), math.comb(4, 2)),
    seeded=lambda: (dice := random.Random(1), dice.sample("abc", 2), dice.gauss()),
    seeded_library=lambda: statistics.NormalDist().samples(1, seed=1),
    dates=lambda: datetime.date(2020, 1, 1).replace(day=2) + datetime.timedelta(1),
    text=lambda: (re.sub("a+", r"\g<0>", "a"), textwrap.fill("a b", 1), pprint.pformat([1])),
    formats=lambda: (json.loads(json.dumps({"a": 1})), string.Template("$a").substitute(a=1)),
    addresses=lambda: (str(ipaddress.ip_address("::1")), urllib.parse.urlsplit("a://b/c").path),
    digests=lambda: (hashlib.sha256(struct.pack("i", 1)).hexdigest(), uuid.UUID(int=1)),
    containers=lambda: (collections.Counter("aab").most_common(), heapq.nsmallest(1, [2, 1])),
    searching=lambda: (bisect.bisect([1], 1), list(itertools.permutations("ab")), Pair(1, 2)),
    classes=lambda: (isinstance(Square(), Shape), Square().area(), dataclasses.asdict(Square())),
    copies=lambda: (copy.deepcopy([Square(), Colour.RED]), repr(Square()), Colour["RED"]),
    managers=lambda: (within(nothing(), int), within(LOCK, int), time.sleep(0)),
    printing=lambda: (print(end="", file=sys.stderr), sys.stdout.flush()),
    clock_not_read=lambda: VERBOSE and (time.time(), sys.stdin.readline()),
    unlisted_packages=lambda: (sortedcontainers.SortedList([2, 1]), yaml.safe_load("a: 1")),
    parsed_dates=lambda: datetime.datetime.strptime("2020", "%Y").strftime("%y"),
    networkx_built=lambda: nx.has_path(nx.path_graph(3), 0, 2),
    imported_by_name=lambda: (default_rng(1).random(), HEADER.pack(1)),
    windows=lambda: np.lib.stride_tricks.sliding_window_view(np.arange(3), 2),
    constant_with_a_memo=lambda: ATLAS.route(1),
)


@holds
def cached_method_that_is_never_stale():
    square = Square()
    while True:
        if (yield sync(request=[A, B])) == A:
            assert square.corners() == 4
        else:
            Square.corners.cache_clear()


@holds
def settings_made_at_the_start():
    decimal.getcontext().prec = 50
    logging.getLogger("set-up").setLevel(logging.INFO)
    while True:
        yield sync(request=Event("third", decimal.Decimal(1) / 3))


@holds
def identity_that_never_differs():
    ring = [Pair(0, 1), Pair(1, 0)]
    while True:
        for pair in ring:
            event = yield sync(request=[A, B])
            assert (event is A or event is B) and (pair is ring[0] or pair is ring[1])


@holds
def models_and_subclasses_as_events():
    while True:
        event = yield sync(request=[Event("order", Order(count=2)), Arrival(1)])
        assert event.name == "order" or event.floor == 1


class Arrival(Event):
    def __new__(cls, floor):
        return super().__new__(cls, "arrive", floor)

    def __init__(self, floor):
        self.floor = floor


@holds
def sets_whose_order_is_never_used():
    while True:
        locked = frozenset()
        squares = {Square(side) for side in range(4)}
        while len(locked) < 3 and squares:
            left = DOORS - locked
            locked |= {(yield sync(request=[Event("lock", door) for door in sorted(left)])).data}


@holds
def own_ring_of_frozen_values():
    phase = Phase(Phase())
    object.__setattr__(phase.following, "following", phase)
    while True:
        yield sync(request=A)
        phase = phase.following


@dataclasses.dataclass(frozen=True)
class Phase:
    following: typing.Any = None
