"""A plant whose context holds every kind of value, and random rules over it."""

import dataclasses
import enum
import random
from typing import NamedTuple

from bp import Event, Program, current_context, named, sync
from players import Condition
from players.conditions import OPERATORS, Calculation, Number, compared
from players.controllers import BlockingRule, Controller
from players.plants.facts import Reading
from players.plants.patterns import ANY, Pattern


class Mode(enum.Enum):
    OFF = 0
    ON = 1


class Spot(NamedTuple):
    x: int
    y: float


@dataclasses.dataclass(frozen=True)
class Order:
    size: int
    mode: Mode


ODD = 'it\'s "odd"\n\\ é {{ 1 }} """'
VALUES = [None, 0, 1, 2, True, 0.5, "a", ODD, Mode.OFF, Mode.ON, (), (1, "a"), Spot(1, 0.5)]
VALUES += [frozenset({1, 2}), {"a": 1, Mode.ON: 2}, Order(2, Mode.ON), float("inf"), b"raw"]
VALUES += [(1,), (1, (2, 3), 2), frozenset(), frozenset({Mode.ON}), {}, {"a": (1, 2)}]
SPELLED = [None, 0, 1, 2, -1, 0.5, True, False, "a", ODD, "ON", (), (1, "a"), (1, 2), (2, "ON")]
IDS, KEYS = ["tank", "context", 7, ODD], ["level", "class"]
EVENTS = [Event("go"), Event("go", 1), Event("go", (1, "a")), Event("go", (2, "a")), Event(ODD)]
EVENTS += [Event("set", Mode.ON), Event("set", Mode.OFF), Event("not"), Event("not", {"a": 1})]
PATTERNS = [*map(Pattern.of, EVENTS), Pattern("go", (ANY, "a")), Pattern("go", (1, ANY))]
PATTERNS += [Pattern(name) for name in ("go", "set", "not", ODD)]
CONTROLLABLE = named("go", "set", "not", ODD)


def anything(events):
    while True:
        # An effect that fails would end the run, so such an event is left out.
        context = current_context()
        yield sync(request=[e for e, needed in events if needed is None or needed in context])


def workshop(seed, events=EVENTS, may_fail=False):
    """Each event sets, adds or removes something. With `may_fail`, some effects can fail."""
    draw, program, offers = random.Random(seed), Program(), []
    for id in IDS[:3]:
        program.entity(id, "thing", **{key: draw.choice(VALUES) for key in KEYS})
    program.query("things", kind="thing")
    program.query(ODD, lambda entity: bool(entity.level))
    for event in events:
        id, key, value = draw.choice(IDS), draw.choice(KEYS), draw.choice(VALUES)
        program.effect(event, effect(draw.random() < 0.25, id, key, value))
        offers.append((event, None if may_fail else id))
    program.add(anything, tuple(offers))
    return program


def effect(is_removal, id, key, value):
    def change(context, event):
        if not is_removal:
            context.update(id, **{key: value})
        elif id == IDS[0] and IDS[3] not in context:
            context.add(IDS[3], level=value)
        else:
            context.remove(id)

    return change


KINDS = ("value", "value", "len", "has", "count", "since", "times", "surplus")


def controller(seed, kinds=KINDS, formulas=False):
    """Return up to three random rules over facts of these kinds, perhaps with formulas."""
    draw = random.Random(seed)

    def patterns(least):
        return tuple(draw.sample(PATTERNS, draw.randint(least, 2)))

    def reading():
        kind = draw.choice(kinds)
        path = (draw.choice(IDS), draw.choice(KEYS))
        path += (draw.choice([0, "x", "a", "ON", "size"]),) * (draw.random() < 0.2)
        subjects = {"value": path, "len": path, "has": (*path, draw.choice(SPELLED))}
        subjects["count"] = (draw.choice(["things", ODD, "unknown"]),)
        return Reading(kind, subjects.get(kind) or (patterns(1), patterns(0)), draw.random() < 0.5)

    def formula(depth):
        if not depth:
            return clause(1) if draw.random() < 0.15 else reading()
        operator = draw.choice(list(OPERATORS))
        operands = [formula(draw.randrange(depth))]
        if operator != "abs":
            operands.append(Number(draw.randint(-2, 3)) if draw.random() < 0.5 else reading())
        return Calculation(operator, tuple(operands))

    def clause(depth=0):
        shape, order = draw.random(), draw.choice(["==", "!=", "<", "<=", ">", ">="])
        if formulas and not depth and draw.random() < 0.7:
            other = formula(draw.randrange(2)) if shape < 0.4 else draw.choice([0, 1, 2, 0.5])
            return compared(formula(draw.randrange(3)), order, other)
        if shape < 0.25:
            return Condition.on(reading(), draw.choice(["==", "!="]))
        if shape < 0.45:
            values = [value for value in SPELLED if not isinstance(value, bool)]
            return Condition.on(reading(), draw.choice(["==", "!="]), draw.choice(values))
        terms = [
            (draw.choice([1, 1, 2, -1]), clause(1) if draw.random() < 0.3 - depth else reading())
            for _ in range(draw.randint(1, 3))
        ]
        return Condition(tuple(terms), order, draw.choice([0, 1, 2, -1, 0.5]))

    names = draw.sample(["", "", "sync", "class", "fact", "times", "rule_1", ODD, "1"], 3)
    rules = [
        BlockingRule(patterns(0), tuple(clause() for _ in range(draw.randint(0, 2))), name)
        for name in names[: draw.randint(0, 3)]
    ]
    return Controller(tuple(rules), patterns(1), draw.choice(["guard", ODD]))
