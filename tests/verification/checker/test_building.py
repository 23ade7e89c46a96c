"""Chance that gets into a program while it is built, by the ways in which people write Python.

Each case computes `x`, which a b-thread is given. Those that are refused give another `x` in
another process.
"""

import argparse
import ast
import random
import runpy
import sys
import textwrap
from pathlib import Path

import pytest

from bp import Event, Program, sync
from verification import check
from verification.checker.space.state_space import StateSpace
from verification.loading import load_program

HEAD = """\
import collections, dataclasses, enum, functools, itertools, operator, random, types, typing
from bp import Event, Program, sync
import staffing
def say(data):
    yield sync(request=Event("say", data))
"""
NEIGHBOUR = """\
import random
CREW = {"ann", "bob", "cyril"}
ROTA = []
def crew():
    return set(CREW)
def line_up(*groups):
    return [name for group in groups for name in group]
def in_order(*groups):
    return [name for group in groups for name in sorted(group)]
def enrol(name):
    ROTA.append(name)
def fill(rota, names):
    rota.extend(names)
    return len(rota)
def mix(rota):
    random.shuffle(rota)
    return len(rota)
"""
SETS = """\
crew = {"ann", "bob", "cyril"}
teams = {"day": {"ann", "bob", "cyril"}, "night": {"di", "ed"}}
"""
CONFIG = """\
@dataclasses.dataclass
class Config:
    crew: set
    doors: list
config = Config(crew, ["front", "back"])
"""
SHIFT = """\
class Shift(typing.NamedTuple):
    name: str
    crew: set
shift = Shift("day", crew)
"""

ORDERS = {
    "all members by one star": "(*x,) = crew",
    "itemgetter": "x = list(operator.itemgetter('day')(teams))",
    "attrgetter": CONFIG + "x = list(operator.attrgetter('crew')(config))",
    "getattr": CONFIG + "x = [list(getattr(config, part)) for part in ('crew', 'doors')]",
    "vars": CONFIG + "x = [name for part in vars(config).values() for name in part]",
    "asdict": CONFIG + "x = list(dataclasses.asdict(config)['crew'])",
    "replace": CONFIG.replace("(crew,", "([],")
    + "x = list(dataclasses.replace(config, crew=crew).crew)",
    "a record as text": CONFIG + "x = str(config)",
    "a record from a mapping": "@dataclasses.dataclass\nclass Plan:\n    day: set\n    night: set\n"
    "x = list(Plan(**teams).day)",
    "a default factory": "@dataclasses.dataclass\nclass Plan:\n"
    "    crew: set = dataclasses.field(default_factory=lambda: {'ann', 'bob', 'cyril'})\n"
    "x = list(Plan().crew)",
    "an unpacked record": SHIFT + "_, members = shift\nx = list(members)",
    "a namedtuple": "Shift = collections.namedtuple('Shift', 'name crew')\n"
    "x = list(Shift('day', crew).crew)",
    "a pydantic field": "import pydantic\nclass Plan(pydantic.BaseModel):\n    crew: set[str]\n"
    "x = list(Plan(crew=['ann', 'bob', 'cyril']).crew)",
    "an enum's value": "class Role(enum.Enum):\n    DAY = frozenset({'ann', 'bob', 'cyril'})\n"
    "x = list(Role.DAY.value)",
    "an iterable class": "class Teams:\n    def __iter__(self):\n        return iter([crew])\n"
    "x = [name for team in Teams() for name in team]",
    "a class with items": "class Teams:\n    def __getitem__(self, key):\n"
    "        return teams[key]\nx = list(Teams()['day'])",
    "a class as text": "class Team:\n    def __str__(self):\n        return ' '.join(crew)\n"
    "x = str(Team())",
    "an inherited constructor": "class Base:\n    def __init__(self, names):\n"
    "        self.order = list(names)\nclass Team(Base):\n    pass\nx = Team(crew).order",
    "a class method": "class Team:\n    def __init__(self, names):\n"
    "        self.order = list(names)\n    @classmethod\n    def usual(cls):\n"
    "        return cls(crew)\nx = Team.usual().order",
    "a subclass of set": "class Crew(set):\n    pass\nx = list(Crew(['ann', 'bob', 'cyril']))",
    "a method of such a subclass": "class Crew(set):\n    def first(self):\n"
    "        return next(iter(self))\nx = Crew(['ann', 'bob', 'cyril']).first()",
    "another name for frozenset": "Crew = frozenset\nx = list(Crew(['ann', 'bob', 'cyril']))",
    "*args": "def line_up(*groups):\n    return [n for g in groups for n in g]\nx = line_up(crew)",
    "**kwargs": "def line_up(**groups):\n    return list(groups['day'])\nx = line_up(day=crew)",
    "spread arguments": "def line_up(day, night):\n    return list(day)\nx = line_up(**teams)",
    "a starred target": "first, *rest = [[], crew]\nx = list(rest[0])",
    "merged mappings": "x = list({**teams, 'spare': []}['day'])",
    "a mapping from pairs": "x = list(dict(zip(['day'], [crew]))['day'])",
    "an updated mapping": "plan = {}\nplan.update(teams)\nx = list(plan['day'])",
    "a default of get": "x = list({}.get('day', crew))",
    "setdefault": "plan = {}\nfor name in ('ann', 'bob', 'cyril'):\n"
    "    plan.setdefault('day', set()).add(name)\nx = list(plan['day'])",
    "deep settings": "plan = {'site': {'hall': {'day': crew}}}\n"
    "x = list(plan['site']['hall']['day'])",
    "sets as keys": "doors = {frozenset(crew): 1}\nx = [list(key) for key, _ in doors.items()]",
    "views in variables": "old, new = dict(ann=1, bob=2, cyril=3).keys(), dict(di=1).keys()\n"
    "x = list(old - new)",
    "a union by reduce": "x = list(functools.reduce(operator.or_, teams.values()))",
    "a set of numbers that gains text": "codes = {0}\ncodes.update(['ann', 'bob', 'cyril'])\n"
    "x = list(codes)",
    "a closure": "def keeper(names):\n    return lambda: names\nx = list(keeper(crew)())",
    "a default argument": "def line_up(names=frozenset(crew)):\n    return list(names)\n"
    "x = line_up()",
    "a partial": "def line_up(names, count):\n    return list(names)[:count]\n"
    "x = functools.partial(line_up, crew)(2)",
    "a callback": "def apply(rule, names):\n    return rule(names)\nx = apply(list, crew)",
    "a table of functions": "rules = {'any': lambda names: list(names)}\nx = rules['any'](crew)",
    "a mapped helper": "def lead(team):\n    return next(iter(team))\n"
    "x = list(map(lead, teams.values()))",
    "a decorator": "def listed(f):\n    return lambda: list(f())\n@listed\ndef names():\n"
    "    return crew\nx = names()",
    "yield from": "def shifts():\n    yield from teams.values()\n"
    "x = [','.join(team) for team in shifts()]",
    "with": "import contextlib\n@contextlib.contextmanager\ndef hired():\n    yield crew\n"
    "with hired() as names:\n    x = list(names)",
    "match": "match teams:\n    case {'day': names}:\n        x = list(names)",
    "a walrus": "x = list(names := crew - {'di'})",
    "a queue of sets": "todo = collections.deque([crew])\nx = list(todo.popleft())",
    "product": "x = [list(team) for team, _ in itertools.product([crew], [1])]",
    "a neighbour's result": "x = list(staffing.crew())",
    "a neighbour's *args": "x = staffing.line_up(crew)",
    "a neighbour's list": "for name in crew:\n    staffing.enrol(name)\nx = staffing.ROTA",
    "a neighbour that fills a list": "x = []\ncount = staffing.fill(x, crew)",
    "a method by its name": "class Rota:\n    def day(self):\n        return list(crew)\n"
    "x = getattr(Rota(), 'day')()",
    "a list that an object fills": "class Rota:\n    def __init__(self, names):\n"
    "        self.names = names\n    def hire(self, more):\n        self.names.extend(more)\n"
    "x = []\nrota = Rota(x)\nrota.hire(crew)",
    "helpers that call each other": "x = []\ndef note(name):\n    x.append(name)\n"
    "def hire(name):\n    note(name)\nfor name in crew:\n    hire(name)",
    "a neighbour in a comprehension": "[staffing.enrol(name) for name in crew]\nx = staffing.ROTA",
    "a neighbour's list, extended": "staffing.ROTA.extend(crew)\nx = staffing.ROTA",
    "a constructor that keeps a list": "class Badge:\n    names = []\n"
    "    def __init__(self, name):\n        Badge.names.append(name)\n"
    "for name in crew:\n    Badge(name)\nx = Badge.names",
    "a constructor that counts": "class Badge:\n    numbers = itertools.count()\n"
    "    def __init__(self):\n        self.number = next(Badge.numbers)\n"
    "badges = {name: Badge() for name in crew}\nx = badges['ann'].number",
    "a decorator that registers": "rules = []\ndef rule(function):\n    rules.append(function)\n"
    "@rule\ndef anyhow():\n    return list(crew)\nx = rules[0]()",
    "a bound method": "x = []\nput = x.append\nfor name in crew:\n    put(name)",
    "a library that changes its argument": "import networkx as nx\ngraph = nx.Graph()\n"
    "nx.add_path(graph, list(crew))\nx = list(graph)",
    "recursive data": "tree = crew\nfor _ in range(9):\n    tree = [tree]\nx = str(tree)",
    "a grid": "grid = [[()] * 2 for _ in range(2)]\ngrid[0][1] = crew\n"
    "x = [list(cell) for row in grid for cell in row]",
    "a helper that stores a set": "def staff(plan):\n    plan['day'] = set(crew)\n"
    "plan = {}\nstaff(plan)\nx = list(plan['day'])",
    "__dict__": "class Plan:\n    def __init__(self, **parts):\n"
    "        self.__dict__.update(parts)\nx = list(Plan(day=crew).day)",
    "sets that are sorted": "x = [min(one) for one in sorted({frozenset([n]) for n in crew})]",
    "printing to a buffer": "import io\ntext = io.StringIO()\nprint(*crew, file=text)\n"
    "x = text.getvalue()",
}
DRAWS = {
    "a seeding that is switched off": "def roll(is_fixed):\n    if is_fixed:\n"
    "        random.seed(1)\n    return random.random()\nx = roll(False)",
    "a seed in one branch": "def roll(is_fixed):\n"
    "    return random.Random(1 if is_fixed else None).random()\nx = roll(False)",
    "a subclass of Random": "class Dice(random.Random):\n    pass\nx = Dice().random()",
    "a subclass that passes no seed on": "class Dice(random.Random):\n"
    "    def __init__(self, sides):\n        super().__init__()\nx = Dice(6).random()",
    "a generator as a default": "@dataclasses.dataclass\nclass Plan:\n"
    "    dice: random.Random = dataclasses.field(default_factory=random.Random)\n"
    "x = Plan().dice.random()",
    "a generator's class as an argument": "def roll(kind=random.Random):\n"
    "    return kind().random()\nx = roll()",
    "a generator that is seeded afresh": "dice = random.Random(1)\ndice.seed()\nx = dice.random()",
    "a seed from settings": "def roll(**options):\n"
    "    return random.Random(options['seed']).random()\nx = roll(seed=None)",
    "a seed that is spread": "def roll(*seed):\n    return random.Random(*seed).random()\n"
    "x = roll()",
    "a seed under a condition": "def roll(seed=None):\n    if seed is not None:\n"
    "        random.seed(seed)\n    return random.random()\nx = roll()",
    "a seeding that is never called": "def reset():\n    random.seed(1)\n    return len([])\n"
    "def roll():\n    return random.random()\nx = roll()",
    "a seeding that comes too late": "def roll():\n    return random.random()\nx = roll()\n"
    "random.seed(1)",
    "a draw by its name": "x = getattr(random, 'random')()",
    "a neighbour that shuffles": "x = list(range(9))\ncount = staffing.mix(x)",
}
FIXED = {
    "the only member": "(x,) = {name[:0] for name in crew}",
    "fields by a list of names": CONFIG + "x = [list(getattr(config, part)) for part in ['doors']]",
    "a table with many keys": "table = {a: {b: crew for b in 'abcdefghi'} for a in 'abcdefghi'}\n"
    "x = [sorted(table[a][b]) for a in table for b in table[a]]",
    "numbers that a set gains": "near = collections.defaultdict(set)\n"
    "for one, other in [(0, 1), (0, 2)]:\n    near[one].add(other)\nx = list(near[0])",
    "the cells of a map": "x = list({(0, n) for n, sign in enumerate('#.#') if sign == '#'})",
    "a union by the class": "x = sorted(set.union(*teams.values()))",
    "a seed with a fallback": "def roll(seed=None):\n"
    "    return random.Random(0 if seed is None else seed).random()\nx = roll()",
    "a record's other field": CONFIG + "x = list(config.doors), sorted(config.crew)",
    "a record's field by its name": CONFIG + "x = list(getattr(config, 'doors'))",
    "an unpacked record": SHIFT + "name, members = shift\nx = list(name), sorted(members)",
    "another key": "plan = {'crew': crew, 'doors': ['a', 'b']}\n"
    "x = list(plan['doors']), sorted(plan['crew']), list(plan)",
    "keys and sorted values": "x = [(shift, sorted(team)) for shift, team in teams.items()]",
    "rows by a column": "rows = sorted(teams.items(), key=operator.itemgetter(0))\n"
    "x = [(list(shift), len(team)) for shift, team in rows]",
    "the largest team": "x = sorted(max(teams.values(), key=len)), min(teams, key=str.upper)",
    "a name that is used again": "names = set(crew)\nnames = sorted(names)\nx = list(names)",
    "a loop's name that is used again": "x = []\nfor team in teams.values():\n"
    "    x += sorted(team)\nfor team in [['di']]:\n    x += team",
    "groups": "plan = collections.defaultdict(set)\nfor name in sorted(crew):\n"
    "    plan[len(name)].add(name)\nx = [sorted(plan[size]) for size in plan]",
    "a union": "x = sorted(set().union(*teams.values())), sorted(teams.keys() - {'day'})",
    "a union by reduce": "x = sorted(functools.reduce(operator.or_, teams.values()))",
    "sets of numbers in a mapping": "near = {0: {1, 2}, 1: {0}}\nx = [n for n in near[0]]",
    "a subclass of set": "class Crew(set):\n    pass\nx = sorted(Crew(['ann', 'bob']))",
    "a class that keeps a set": "class Team:\n    def __init__(self, names):\n"
    "        self.names = set(names)\n    def roll_call(self):\n        return sorted(self.names)\n"
    "x = Team(crew).roll_call()",
    "annotations": "def size(names: set[str]) -> int:\n    return len(names)\n"
    "spare: frozenset[str] = frozenset()\nx = size(crew), isinstance(spare, (set, frozenset))",
    "a cached helper": "@functools.cache\ndef names():\n    return frozenset(crew)\n"
    "x = sorted(names())",
    "a neighbour that sorts": "x = staffing.in_order(crew, staffing.crew(), staffing.CREW)",
    "sets that are handed over whole": "x = crew, teams, types.SimpleNamespace(crew=crew)",
    "a seeded subclass of Random": "class Dice(random.Random):\n    pass\nx = Dice(1).random()",
    "a generator in an annotation": "def roll(dice: random.Random):\n    return dice.random()\n"
    "kept: random.Random = random.Random(1)\nx = roll(kept), isinstance(kept, random.Random)",
    "a seeding in a helper": "def reset():\n    random.seed(1)\n"
    "def roll():\n    return random.random()\nreset()\nx = roll()",
}


def at_the_top(code):
    return f"{HEAD}{SETS}{code}\nprogram = Program()\nprogram.add(say, x)\n"


def in_a_function(code):
    body = f"{SETS}{code}\nmade = Program()\nmade.add(say, x)\nreturn made\n"
    return f"{HEAD}def program():\n{textwrap.indent(body, '    ')}"


@pytest.fixture(params=["loaded", "script"])
def finding_in(request, monkeypatch):
    """Return what is left to chance in a file that bpevo loads, or that runs by itself."""

    def finding(code):
        Path("staffing.py").write_text(NEIGHBOUR)
        if request.param == "loaded":
            Path("subject.py").write_text(at_the_top(code))
            program = load_program("subject.py")
        else:
            monkeypatch.syspath_prepend(Path.cwd())
            Path("subject.py").write_text(in_a_function(code))
            program = runpy.run_path("subject.py")["program"]()
        with StateSpace(program) as space:
            return space.monitor.left_to_chance()

    state = random.getstate()
    yield finding
    random.setstate(state)
    sys.modules.pop("staffing", None)


@pytest.mark.parametrize("case", ORDERS)
def test_a_set_is_followed_or_else_suspect(finding_in, case):
    assert "order of a set" in finding_in(ORDERS[case])


@pytest.mark.parametrize("case", DRAWS)
def test_a_draw_counts_unless_its_seed_is_in_sight(finding_in, case):
    assert "draws at random" in finding_in(DRAWS[case])


@pytest.mark.parametrize("case", FIXED)
def test_what_is_the_same_in_every_process_is_let_pass(finding_in, case):
    assert finding_in(FIXED[case]) is None


def saying(data):
    def say():
        yield sync(request=Event("say", data))

    program = Program()
    program.add(say)
    return program


@pytest.mark.parametrize(("flags", "holds"), [([], False), (["--seed", "1"], True)])
def test_a_seed_in_the_caller_of_check_is_judged_by_its_value(flags, holds):
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int)
    options = parser.parse_args(flags)
    result = check(saying(random.Random(options.seed).random()))
    assert result.verdict == "holds" if holds else "draws at random" in result.reason


@pytest.mark.parametrize(("text", "holds"), [("{'a', 'b'}", False), ("['a', 'b']", True)])
def test_a_set_in_the_caller_of_check_is_known_by_its_value(text, holds):
    names = ast.literal_eval(text)
    result = check(saying(tuple(names)))
    assert result.verdict == "holds" if holds else "order of a set" in result.reason


def test_an_early_return_decides_what_is_built():
    code = (
        "def program():\n    made = Program()\n    if random.random() < 0:\n        return made\n"
    )
    Path("subject.py").write_text(
        HEAD.replace("import staffing", "") + code + "    made.add(say, 1)\n    return made\n"
    )
    assert "draws at random" in check(load_program("subject.py")).reason
