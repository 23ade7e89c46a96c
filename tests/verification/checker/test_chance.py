"""A sample is no proof: set order, draws while a program is built, and asserts that are off."""

import contextlib
import logging
import os
import random
import subprocess
import sys
import textwrap
import time
import types
from pathlib import Path

import pytest

import bpevo
from bp import Event, Program, sync
from bpfiles import LimitReached
from bpfiles.budget import Budget
from verification import check, runs_of
from verification.checker.graph import Exploration
from verification.checker.search import Search
from verification.checker.space.state_space import StateSpace
from verification.checker.violations import Inspections
from verification.loading import load_program

HEAD = """\
import collections, copy, dataclasses, enum, itertools, os, random, secrets, time, uuid
import numpy as np
from bp import Constant, Event, Program, choose, named, start, sync
NAMES = {"ann", "bob", "cyril"}
program = Program()
def say(*data):
    yield sync(request=Event("say", data))
"""


def written(code):
    """Write a program, and return it with the place of the line that ends in `#!`."""
    lines = (HEAD + code).splitlines()
    Path("subject.py").write_text("\n".join(lines) + "\n")
    marked = [number for number, line in enumerate(lines, 1) if line.endswith("#!")]
    return load_program("subject.py"), f"subject.py:{marked[0]}: " if marked else None


def in_a_step(code):
    body = textwrap.indent(f"{code}\nyield sync(request=Event('done', x))", "    ")
    return f"def thread():\n{body}\nprogram.add(thread)"


def while_built(code):
    return f"{code}\nprogram.add(say, x)"


def in_a_builder(code):
    body = textwrap.indent(f"{code}\nmade = Program()\nmade.add(say, x)\nreturn made", "    ")
    return f"def program():\n{body}"


PLACES = pytest.mark.parametrize("place", [in_a_step, while_built, in_a_builder])

SEEING = [
    "x = list(NAMES)  #!",
    "x = [*{'a', 'b'}]  #!",
    "x = next(iter(NAMES))  #!",
    "x, _, _ = NAMES  #!",
    "x = set('abc').pop()  #!",
    "x = ','.join(NAMES)  #!",
    "x = f'{NAMES}'  #!",
    "x = max(NAMES, key=bool)  #!",
    "x = sorted(NAMES, key=len)  #!",
    "x = [name.upper() for name in NAMES - {'ann'}]  #!",
    "x = list(dict.fromkeys(NAMES))  #!",
    "x = {name: rank for rank, name in enumerate(NAMES)}  #!",
    "x = list({'a': 1, 'b': 2}.keys() | {'c': 3}.keys())  #!",
    "x = []\nx += NAMES  #!",
    "x = []\nx.extend(NAMES)  #!",
    "x = []\nfor name in NAMES:  #!\n    x.append(name)",
    "x = ''\nfor name in NAMES:  #!\n    x += name",
    "for x in NAMES:  #!\n    pass",
    "for name in NAMES:  #!\n    x = name\n    break",
    "x = 0\nfor name in NAMES:  #!\n    x = 2 * x + len(name)",
    "x = set()\nfor name in NAMES:  #!\n    if len(x) < 2:\n        x.add(name)",
    "ranks = itertools.count()\nx = sorted((name, next(ranks)) for name in NAMES)  #!",
    "teams = {'red': {'a', 'b'}}\nx = tuple(teams['red'])  #!",
    "def first(members):\n    return [*members][0]  #!\nx = first(NAMES)",
    "x = list(collections.deque(NAMES))  #!",
    "x = random.Random(1).choice(list(NAMES))  #!",
    "x = str([NAMES])  #!",
    "teams = {}\nteams['red'] = set('ab')\nx = list(teams['red'])  #!",
    "teams = [set('ab')]\nx = list(itertools.chain(*teams))  #!",
    "try:\n    x = 1 / 0\nexcept ZeroDivisionError:\n    x = [1, (2, list(NAMES))]  #!",
    "teams = dict(red=set('ab'))\nx = list(teams['red'])  #!",
    "x = hash('ann') % 2  #!",
    "x = sorted([[1]], key=id)  #!",
    "x = 'ann'.__hash__() % 2  #!",
    "x = '%s' % NAMES  #!",
    "x = set(map(max, NAMES, 'abc'))  #!",
    "x = min((name for name in NAMES if name), key=len)  #!",
    "x = sorted([name for name in NAMES if name], key=len)  #!",
    "import json\nx = json.dumps({'names': NAMES}, default=list)  #!",
    "x = list(max([NAMES], key=len))  #!",
    "x = list(list(map(set, ['abc']))[0])  #!",
    "first = lambda members: [*members][0]  #!\nx = first(NAMES)",
    "def both():\n    return 1, set('ab')\nsize, team = both()\nx = list(team)  #!",
    "for _, team in enumerate([NAMES]):\n    x = list(team)  #!",
    "for _, team in zip('a', [NAMES]):\n    x = list(team)  #!",
    "for _, team in sorted({'a': NAMES}.items()):\n    x = list(team)  #!",
    "@dataclasses.dataclass\nclass Team:\n    staff: set\nx = list(Team(NAMES).staff)  #!",
    "import types\nx = list(types.SimpleNamespace(staff=NAMES).staff)  #!",
    "class Team:\n    @property\n    def staff(self):\n        return NAMES\n"
    "x = list(Team().staff)  #!",
    "class Team:\n    def __iter__(self):\n        return iter(NAMES)  #!\nx = list(Team())",
    "x = list(itertools.product(*{'a': NAMES}.values()))  #!",
    "x = list(zip(*map({'a': NAMES}.get, 'a')))  #!",
    "x = list(itertools.chain(*(team for team in [NAMES])))  #!",
    "x = list(itertools.chain.from_iterable(map(lambda _: NAMES, 'a')))  #!",
    "x = list(itertools.chain.from_iterable(map(set, ['abc'])))  #!",
    "def teams():\n    yield NAMES\nx = list(itertools.chain.from_iterable(teams()))  #!",
    "x = list(map(','.join, filter(None, [NAMES])))  #!",
    "x = list(map(str, zip('a', [NAMES])))  #!",
    "x = sorted(map(list, [NAMES]))  #!",
    "x = len(max({frozenset('ab'), frozenset('bcd')}, key=str))  #!",
    "x = [frozenset('ab'), frozenset('bc')]\nx.sort(key=tuple)  #!",
    "x = dict([set('ab')])  #!",
    "x = []\nx[:] = NAMES  #!",
    "x = [0]\nx[len(x) :] = NAMES  #!",
    "x = [first for first, _ in [set('ab')]]  #!",
    "def fill(row):\n    row.extend(NAMES)  #!\nx = []\nfill(x)",
    "x = []\nrow = x\nfor name in NAMES:  #!\n    row.append(name)",
]
BLIND = [
    "teams = {'a': NAMES}\nx = sorted(itertools.chain(*teams.values())), sorted(teams, key=str)",
    "x = set(itertools.chain.from_iterable(team for team in [NAMES]))",
    "x = list(itertools.chain.from_iterable(sorted(team) for team in [NAMES]))",
    "x = list(itertools.product(*map(sorted, [NAMES]))), ','.join(n for n in sorted(NAMES))",
    "x = next(zip(*enumerate([NAMES]))), len(dict((1, team) for team in [NAMES]))",
    "grid = {(0, 1): NAMES}\nx = [row for row, _ in grid], sorted(map(str, grid)), len(dict(grid))",
    "rows = [0]\nrows[0] = NAMES\nrows[1:] = [NAMES]\nx = len(rows)",
    "import types\nx = types.SimpleNamespace(map=int).map()",
    "x = 'ann' in NAMES, len(NAMES), sorted(NAMES), min(NAMES), max(NAMES)",
    "x = max(NAMES, key=len), sorted(NAMES, key=lambda name: (len(name), name))",
    "x = any(n == 'ann' for n in NAMES), all(map(len, NAMES)), sum(len(n) for n in NAMES)",
    "x = sorted([n.upper() for n in NAMES if n]), {n[0] for n in NAMES}, {*NAMES, 'di'}",
    "x = (NAMES | {'di'}) - NAMES.intersection(['ann']) ^ {'ed'}, NAMES <= set(NAMES)",
    "x = list({3, 1, 2}), [n for n in set(range(5)) - {2}], next(iter({(0, 1), (1, 0)}))",
    "cells = {n * n for n in range(4)}\ncells.add(7)\nx = list(cells)",
    "x = 0\nfor name in NAMES:\n    size = len(name)\n    if size > 3:\n        x += size",
    "x = False\nfor name in NAMES:\n    if name == 'bob':\n        x = True\n        break",
    "x = set()\nfor name in NAMES:\n    assert name\n    x.add(name[0])",
    "found = []\nfor name in NAMES:\n    found.append(name)\nx = sorted(found)",
    "found = list(NAMES)\nfound.sort()\nx = found[0]",
    "sizes = {name: len(name) for name in NAMES}\nx = sizes['ann'], sum(sizes.values())",
    "print(NAMES, f'{NAMES}', ', '.join(NAMES))\nx = copy.deepcopy(NAMES)",
    "import contextlib\nwith contextlib.nullcontext():\n    x = 'ann' in NAMES",
    "box = []\nx = id(box) == id(box), hash(7)",
    "for key, team in sorted({'a': NAMES}.items()):\n    x = list(key), sorted(team)",
    "def both():\n    return 1, set('ab')\nsize, team = both()\nx = list(range(size))",
    "class Team:\n    def __init__(self):\n        self.staff = list(NAMES)\n"
    "x = 'ann' in Team().staff",
]


def left_to_chance(program):
    """Return what the checker finds, without the audit that would take most of the time."""
    with StateSpace(program) as space:
        assert Search(Exploration(space), Budget(), Inspections()).run() is None
        return space.monitor.left_to_chance()


@PLACES
@pytest.mark.parametrize("code", SEEING)
def test_a_line_that_sees_an_order_is_named(place, code):
    program, line = written(place(code))
    finding = left_to_chance(program)
    assert f"{line}this line " in finding and "depend" in finding
    assert "sort" in finding


@PLACES
@pytest.mark.parametrize("code", BLIND)
def test_what_no_order_can_change_is_let_pass(place, code):
    assert left_to_chance(written(place(code))[0]) is None


@pytest.mark.parametrize(
    "code",
    [
        in_a_step("x = yield sync(request={Event(n) for n in NAMES}, block=named(*NAMES - NAMES))"),
        in_a_step("x = yield sync(request=[Event(n) for n in NAMES], wait_for=named(*NAMES))"),
        in_a_step("events = [Event(n) for n in NAMES]\nx = yield sync(request=events)"),
        in_a_step("x = (yield choose(NAMES)), (yield choose(list(NAMES)))"),
        in_a_step("x = 1\nfor name in NAMES:\n    yield start(say, name)"),
        "def events():\n    return [Event(n) for n in NAMES]\n"
        + in_a_step("x = yield sync(request=events())"),
        "EVENTS = [Event(n) for n in NAMES]\n" + in_a_step("x = yield sync(request=EVENTS)"),
        "RANK = {'ann': 2, 'bob': 1, 'cyril': 3}\n"
        + while_built("x = min(NAMES, key=RANK.get), sorted(NAMES, key=lambda n: -RANK[n])"),
        while_built("x = sorted(NAMES, key=str.lower)"),
        in_a_step("x = min((name for name in NAMES if name != 'bob'), key=str.upper)"),
        in_a_step("x = sorted([name for name in NAMES if name != 'bob'], key=len)"),
        "@dataclasses.dataclass\nclass Team:\n    staff: set\n"
        + in_a_step("x = Team(NAMES).staff\nprint(f'{Team(x)}')"),
        "program.add(say)\nfor name in NAMES:\n"
        "    program.effect(events=name, function=lambda context, event: None)",
        in_a_step("x = list(map(lambda team: len(team), (team for team in [NAMES])))"),
        "def hire(name):\n    program.add(say, name)\nfor name in NAMES:\n    hire(name)",
        "for name in NAMES:\n    program.add(say, name)\n    program.entity(name, on=True)",
        "program.add(say)\n"
        "for name in NAMES:\n    program.entity(name, count=0)\n"
        "def count(context, event):\n"
        "    for name in NAMES:\n        context.update(name, count=context[name].count + 1)\n"
        "program.effect('say', count)",
        "program.add(say)\nprogram.entity('hall', inside=NAMES)\n"
        "program.always('known', lambda context: all(n for n in context['hall'].inside))",
        "unused = list(NAMES), random.random()\nprogram.add(say)\nprogram.run(secrets.randbits(8))",
        "class Size(enum.IntEnum):\n    S = 1\n    L = 2\n"
        "@dataclasses.dataclass(frozen=True)\nclass Cell:\n    row: int\n"
        + in_a_step("x = [*{Size.S, Size.L}], [cell.row for cell in {Cell(1), Cell(2)}]"),
    ],
)
def test_programs_that_use_sets_whole_hold(code):
    result = check(written(code)[0])
    assert (result.verdict, result.reason) == ("holds", None)


HALL = "program.add(say)\nprogram.entity('hall', inside=NAMES)\n"


@pytest.mark.parametrize(
    "code",
    [
        in_a_step("for x in NAMES:  #!\n    yield sync(request=Event(x))"),
        "import functools\n@functools.cache\ndef order():\n    return tuple(NAMES)  #!\norder()\n"
        + in_a_step("x = order()"),
        "A, B = frozenset('a'), frozenset('b')\n" + in_a_step("x = list(A | B)  #!"),
        "class Teams:\n    def __iter__(self):\n        return iter([NAMES])\n"
        + in_a_step("x = list(zip(*Teams()))  #!"),
        in_a_step(
            "for x in itertools.chain.from_iterable(team for team in [[1], NAMES]):  #!\n"
            "    yield sync(request=Event('next', x))"
        ),
        "def first(team):\n    return [*team][0]  #!\n" + in_a_step("x = set(map(first, [NAMES]))"),
        "A = {frozenset('a'), frozenset('b')}\n" + while_built("x = min(A)  #!"),
        in_a_step("x = list(itertools.chain.from_iterable([NAMES]))  #!"),
        in_a_step("x = sorted(sorted({frozenset('a'), frozenset('b')})[0])  #!"),
        in_a_step("sizes = {8 * len(n) for n in NAMES}\nx = list(sizes)  #!"),
        while_built("import graphlib\nx = graphlib.TopologicalSorter({'a': NAMES})  #!"),
        while_built("x = os.environ.get('PYTHONHASHSEED', '0')  #!"),
        while_built("x = random.Random(1)\nx.seed(hash('ann'))  #!\nx = x.random()"),
        "class Team:\n    def __str__(self):\n        return ' '.join(NAMES)  #!\n"
        + in_a_step("x = f'{Team()}'"),
        in_a_step("x = len([*{object(), object()}][:1])  #!"),
        "import networkx as nx\nG = nx.path_graph('ab')\n"
        + in_a_step("x = nx.dominating_set(G)  #!"),
        "class Rota(Constant):\n    def __init__(self):\n        self.staff = NAMES\n"
        "    def first(self):\n        return next(iter(self.staff))  #!\n"
        "ROTA = Rota()\n" + in_a_step("x = ROTA.first()"),
        "class Rota:\n    def __init__(self):\n        self.staff = set('ab')\n"
        "        self.order = list(self.staff)  #!\n"
        "ROTA = Rota()\n" + in_a_step("x = ROTA.order[0]"),
        "for name in NAMES:  #!\n    program.effect('say', lambda c, e, n=name: c.add(n))\n"
        "program.add(say)",
        HALL + "program.effect('say', lambda c, e: c.add(next(iter(c['hall'].inside))))  #!",
        HALL + "program.query('q', lambda hall: [*hall.inside][0] == 'ann')  #!",
        HALL + "program.always('named', lambda c: list(c['hall'].inside)[0])  #!",
    ],
)
def test_an_order_is_seen_in_every_part_of_a_program(code):
    program, line = written(code)
    result = check(program)
    assert result.verdict == "incomplete"
    assert line in result.reason


@pytest.mark.parametrize("claim", ["sometimes", "always_possible"])
def test_a_goal_that_another_order_meets_is_not_violated(claim):
    other = next(name for name in ("ann", "bob") if name != next(iter({"ann", "bob"})))
    code = "while True:\n    yield sync(request=Event(next(iter({'ann', 'bob'}))))  #!"
    program, line = written(in_a_step(code))
    getattr(program, claim)("the other is first", other)
    result = check(program, probabilities=True)
    assert (result.verdict, result.probabilities) == ("incomplete", {})
    assert line in result.reason


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="`any` of a generator is no longer a call")
def test_a_member_that_any_skips_may_fail_in_another_order():
    def thread(names, ages):
        yield sync(request=Event("adult", any(ages[name] > 17 for name in names)))

    names = {"ann", "bob"}
    program = Program()
    program.add(thread, names, eval("{next(iter(names)): 30}"))  # Hidden from the checker.
    assert "depends on the order of a set" in check(program).reason


def test_a_failure_in_the_order_at_hand_has_a_trace():
    program, _ = written(in_a_step("for x in NAMES:\n    yield sync(request=Event(x))\nassert 0"))
    assert {event.name for event in check(program).violation.trace} == {"ann", "bob", "cyril"}


OPTIONS = "@dataclasses.dataclass\nclass Options:\n    size: int\n    seed: object = None\n"
DRAWS = [
    "x = random.random()  #!",
    "from random import choice as pick\nx = pick('ab')  #!",
    "x = [1, 2]\nrandom.shuffle(x)  #!",
    "x = 1\nif random.random() < 0.5:  #!\n    x = 2",
    "x = random.random()  #!\nrandom.seed(1)",
    "random.seed()\nx = random.random()  #!",
    "random.seed(os.getenv('NO_SUCH_SEED'))\nx = random.random()  #!",
    "def roll(dice=random):  #!\n    return dice.random()\nx = roll()",
    "x = []\ndef fill(into):\n    into.append(random.random())  #!\n    return 1\nn = fill(x)",
    "class Job:\n    def roll(self):\n        self.size = random.random()  #!\n        return 1\n"
    "job = Job()\nn = job.roll()\nx = job.size",
    "import heapq\nx = []\nheapq.heappush(x, random.random())  #!",
    "def roll(dice=None):\n    return (dice or random.Random()).random()  #!\nx = roll()",
    "def roll(seed):\n    return seed or random.random()  #!\nx = roll(0)",
    "options = {}\nx = random.Random(options.get('seed')).random()  #!",
    f"{OPTIONS}x = random.Random(Options(2).seed).random()  #!",
    "class Job:\n    def __init__(self, seed=None):\n        self.seed = seed\n"
    "x = random.Random(Job().seed).random()  #!",
    "dice = np.random  #!\nx = dice.rand()",
    "def roll():\n    return random.random()  #!\ndef twice(draw):\n"
    "    return [draw() for _ in range(2)]\nx = twice(roll)",
    "x = collections.defaultdict(lambda: random.random())['a']  #!",
    "class Job:\n    @property\n    def size(self):\n        return random.random()  #!\n"
    "x = Job().size",
    "class Job:\n    def __init__(self):\n        self.size = random.random()  #!\n"
    "class Chore(Job):\n    pass\nx = Chore().size",
    "x = [1, 2]\ngone = x.pop(random.randrange(2))  #!",
    "x = [1, 2]\ndel x[random.randrange(2)]  #!",
    "x = [[]]\nfor row in x:\n    row.append(random.random())  #!",
    "x = [[1, 2]]\nrow = x[0]\nrandom.shuffle(row)  #!",
    "x = []\ndef fill(into):\n    into.append(random.random())  #!\nfill(into=x)",
    "random.seed(1)\nx = int(np.random.randint(3))  #!",
    "dice = random.Random()  #!\nx = dice.random()",
    "x = random.SystemRandom().random()  #!",
    "x = np.random.default_rng().random()  #!",
    "def roll(seed=None):\n    return random.Random(seed).random()  #!\nx = roll()",
    "x = secrets.token_hex()  #!",
    "x = uuid.uuid4().hex  #!",
    "x = os.urandom(1)  #!",
    "import networkx as nx\nx = len(nx.gnp_random_graph(3, 0.5).edges)  #!",
]
SEEDED = [
    "random.seed(3)\nx = random.random()",
    "def roll():\n    return random.random()\nrandom.seed(3)\nx = roll()",
    "np.random.seed(3)\nx = float(np.random.rand())",
    "x = random.Random(3).random(), np.random.default_rng(seed=3).random()",
    "dice = random.Random()\ndice.seed(3)\nx = dice.random()",
    "def roll(seed=None):\n    return random.Random(seed).random()\nx = roll(3)",
    "def roll(dice=random):\n    return dice.random()\nx = roll(random.Random(3))",
    "x = random.Random(os.getenv('NO_SUCH_SEED', 3)).random()",
    "began = time.time()\nx = time.gmtime(0).tm_year\nprint(x, time.time() - began)",
    f"{OPTIONS}x = random.Random(Options(2, 3).seed).random()",
    "def roll(dice=None):\n    return (dice or random).random()\nx = roll(random.Random(3))",
    "def roll(seed=None):\n    if seed is None:\n        seed = 0\n"
    "    return random.Random(seed).random()\nx = roll()",
    "def roll(seed=None):\n    return random.random() if seed is None else seed\nx = roll(0)",
    "def pick(options):\n    return random.choice(options)\nx = [1, 2]\nunused = pick(x)",
    "x = uuid.uuid5(uuid.NAMESPACE_DNS, 'a').hex",
]


@pytest.fixture
def generators_restored():
    import numpy as np

    states = random.getstate(), np.random.get_state()
    yield
    random.setstate(states[0])
    np.random.set_state(states[1])


@pytest.mark.usefixtures("generators_restored")
@pytest.mark.parametrize("place", [while_built, in_a_builder])
@pytest.mark.parametrize("code", DRAWS + SEEDED)
def test_a_draw_while_building_needs_a_seed(place, code):
    program, line = written(place(code))
    finding = left_to_chance(program)
    assert f"{line}this line draws at random" in finding if line else finding is None


@pytest.mark.usefixtures("generators_restored")
@pytest.mark.parametrize("place", [while_built, in_a_builder])
@pytest.mark.parametrize(
    "code",
    [
        "x = time.time_ns()  #!",
        "from datetime import date\nx = date.today().weekday()  #!",
        "import datetime\nx = datetime.datetime.now().hour  #!",
        "class Job:\n    def __init__(self):\n        self.made = time.time()  #!\nx = Job().made",
        "random.seed(int(time.time()))  #!\nx = random.random()",
    ],
)
def test_a_program_is_not_built_from_the_clock(place, code):
    program, line = written(place(code))
    assert f"{line}this line reads the clock" in left_to_chance(program)


def test_a_clock_that_only_times_the_work_is_let_pass():
    class Stopwatch(contextlib.nullcontext):
        def __init__(self):
            super().__init__(time.time())

    class Shop:
        def __init__(self):
            self.opened = time.time()
            self.log = logging.getLogger("shop")
            self.log.debug("opened at %s", time.time())

        def sell(self):
            yield sync(request=Event("sale"))
            print(f"open since {self.opened}")

    while time.time():
        with Stopwatch():
            program = Program()
            program.add(Shop().sell)
            assert check(program).verdict == "holds"
        break


@pytest.mark.usefixtures("generators_restored")
@pytest.mark.parametrize("seeding", ["pass", "random.seed(1)"])
def test_what_a_fixture_gives_counts(seeding):
    code = f"""import pytest
@pytest.fixture(autouse=True)
def prepare():
    {seeding}
@pytest.fixture
def size():
    return random.random()  #!
def build(size):
    made = Program()
    made.add(say, size)
    return made
program = build(0.5)"""
    program, line = written(code)
    finding = left_to_chance(program)
    assert line in finding if seeding == "pass" else finding is None


@pytest.mark.parametrize("value", ["random.random()", "list({'a', 'b'})"])
@pytest.mark.parametrize(
    "use", ["from {0} import X as x", "import {0}\nx = {0}.X", "from {0} import *\nx = X"]
)
def test_what_a_neighbour_built_counts(value, use):
    try:
        Path("chancy.py").write_text(f"import random\nX = {value}\n")
        result = check(written(while_built(use.format("chancy")))[0])
    finally:
        sys.modules.pop("chancy", None)
    assert "chancy.py:2: this line" in result.reason


@pytest.mark.parametrize(("first", "holds"), [("pass", False), ("random.seed(1)", True)])
@pytest.mark.usefixtures("generators_restored")
def test_a_notebooks_earlier_cells_count(first, holds, monkeypatch):
    cells = [HEAD, first, "x = random.random()", "program.add(say, x)"]
    notebook = types.ModuleType("notebook")
    notebook._ih = ["", *cells]  # IPython's history of inputs.
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    for number, cell in enumerate(cells):
        path = Path(f"cell{number}.py").absolute()
        path.write_text(cell)
        exec(compile(cell, path, "exec"), vars(notebook))
    result = check(notebook.program)
    assert bool(result) == holds
    assert holds or "In[3]:1: this line draws" in result.reason


def test_a_draw_in_the_caller_of_check_counts():
    def say(number):
        yield sync(request=Event("say", number))

    def saying(number):
        program = Program()
        program.add(say, number)
        return program

    assert "draws at random" in check(saying(random.random())).reason
    for name in {"ann", "bob"}:
        assert check(saying(name))

    def report():
        found = {"result": check(saying(1))}
        found["afterwards"] = random.random()
        return found

    assert report()["result"]


def test_runs_players_and_plants_are_refused_too():
    program, line = written(in_a_step("x = list(NAMES)  #!"))
    with pytest.raises(LimitReached, match=line):
        runs_of(program)
    player = "from games import MOVES, current_position\n"
    player += "def player():\n    while True:\n"
    player += "        mine = {m.event for m in current_position().moves() if m.side == 'O'}\n"
    player += "        yield sync(request=list(mine)[:1], wait_for=MOVES)  #!\n"
    line = written(player)[1]
    with pytest.raises(bpevo.InputError, match=line):
        bpevo.verify("subject.py:player")
    with pytest.raises(LimitReached, match="depends on the order of a set"):
        program, _ = written(while_built("x = list(NAMES)"))
        bpevo.Plant(program, controllable=Event("say")).best_controller()


def test_asserts_that_are_switched_off_give_no_proof():
    Path("rules.py").write_text("def require(fact):\n    assert fact\n")
    script = """\
from bp import Event, Program, sync
from verification import check
from rules import require
def own():
    yield sync(request=Event("a"))
    assert False
def neighbours():
    require((yield sync(request=Event("a"))) is None)
def none():
    yield sync(request=Event("a"))
for thread in (own, neighbours, none):
    program = Program()
    program.add(thread)
    result = check(program)
    print(result.verdict, result.reason)
"""
    Path("script.py").write_text(script)
    environment = {**os.environ, "PYTHONOPTIMIZE": "1"}
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, env=environment, check=True
    )
    own, neighbours, none = done.stdout.splitlines()
    assert own.startswith("incomplete") and "script.py:6: this assert is switched off" in own
    assert neighbours.startswith("incomplete") and "rules.py:2: this assert" in neighbours
    assert none == "holds None"


def test_what_runs_only_on_import_counts_however_deep_it_stands():
    built = """x = "a"
if __name__ == "__main__":
    pass
else:
    if True:
        x = list({"a", "b", "c"})[0]
program.add(say, x)
"""
    result = check(written(built)[0])
    assert result.verdict == "incomplete" and "order of a set" in result.reason


def test_the_clock_of_an_installed_test_runner_does_not_count():
    runner = Path("site-packages", "runner.py")
    runner.parent.mkdir()
    runner.write_text("import time\nhook(time.time())\n")
    results = []

    def hook(began):
        results.append(check(written(while_built("x = 1"))[0]))

    exec(compile(runner.read_text(), str(runner), "exec"), {"__name__": "remote", "hook": hook})
    assert results[0].verdict == "holds"


@pytest.mark.parametrize(("said", "verdict"), [("x", "holds"), ("began", "incomplete")])
def test_a_clock_beside_a_value_counts_only_if_it_is_used(said, verdict):
    built = f"import time\nx, began = 1, time.time()\nprogram.add(say, {said})\nprint(began)"
    assert check(written(built)[0]).verdict == verdict
