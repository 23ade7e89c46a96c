"""Formulas: what they mean, how they are written, and what is refused."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

from bpfiles import InputError
from games.coded.game import CodedGame
from players.conditions import (
    COMPARISONS,
    OPERATORS,
    SYMMETRIES,
    Calculation,
    Condition,
    Fact,
    Measure,
    Number,
    columns,
    compared,
    fault_in,
    parse_condition,
)

NUMBERS = [0, 0, 1, -1, 2, 3, -7, 2**31, -(2**32), 10**15, -(10**15)]
NAMES = ["a", "b", "max", "pile 1", "true", "move"]


class Position:
    """Its facts are the same after any move, unless others are given."""

    def __init__(self, facts, later=None):
        self.facts, self.later = facts, later

    def after(self, move):
        return Position(self.later or self.facts)

    def fact(self, name, move):
        return self.facts[name]


def random_formula(dice, depth, time):
    if depth:
        operator = dice.choice(list(OPERATORS))
        operands = [random_formula(dice, depth - 1, time)]
        if operator != "abs":
            other = random_formula(dice, dice.randrange(depth), time)
            operands.append(Number(dice.choice(NUMBERS[:9])) if dice.random() < 0.3 else other)
            dice.shuffle(operands)
        return Calculation(operator, tuple(operands))
    time = time or dice.choice(["now", "after"])
    row, grid = Fact("r", time), Fact("g", time)
    measures = [
        Measure(dice.choice(["sum", "xor", "max", "min"]), dice.choice([row, grid])),
        Measure("count", dice.choice([row, grid]), dice.randint(-1, 1)),
        Measure("entry", row, (dice.randint(-2, 2),)),
        Measure("entry", grid, (dice.randint(-2, 2), 1)),
        Measure("symmetric", row),
        Measure("symmetric", grid, dice.choice(list(SYMMETRIES))),
    ]
    return dice.choice(measures) if dice.random() < 0.3 else Fact(dice.choice(NAMES), time)


def random_conditions(count):
    dice = random.Random(1)
    for _ in range(count):
        time = dice.choice(["now", "after", None])
        left, right = (random_formula(dice, dice.randrange(4), time) for _ in range(2))
        constant = dice.choice([*NUMBERS, 10**30])
        yield compared(left, dice.choice(list(COMPARISONS)), dice.choice([right, constant]))


def test_what_is_printed_or_read_aloud_reads_back_as_the_same():
    for condition in random_conditions(600):
        assert parse_condition(str(condition)) == condition
        if condition.has_formula:
            assert parse_condition(condition.in_words()) == condition


def test_columns_agree_with_plain_evaluation():
    dice = random.Random(2)

    def facts():
        row, *grid = (tuple(dice.choices(NUMBERS, k=dice.randrange(3))) for _ in range(3))
        return {name: dice.choice(NUMBERS) for name in NAMES} | {"r": row, "g": tuple(grid)}

    positions = [Position(facts(), facts()) for _ in range(20)]

    def column_of(leaf):
        return np.array([leaf.of(position, None) for position in positions])

    for condition in random_conditions(400):
        expected = [condition.holds(position, None) for position in positions]
        assert columns.holds(condition, column_of).tolist() == expected
        for _, operand in condition.terms:
            found = np.broadcast_to(columns.values(operand, column_of), len(positions))
            assert found.tolist() == [operand.of(position, None) for position in positions]


@pytest.mark.parametrize("kind", [np.bool_, np.uint8, np.int16, np.uint64, np.int64])
def test_no_type_of_column_overflows(kind):
    ends = [False, True] if kind is np.bool_ else [np.iinfo(kind).min, np.iinfo(kind).max]
    column = np.array(ends, kind)
    for operator, meaning in OPERATORS.items():
        others = [] if operator == "abs" else [column[::-1]]
        expected = map(meaning, ends, *[other.tolist() for other in others])
        assert columns.apply(operator, column, *others).tolist() == list(expected)
    assert columns.apply("+", column, column).tolist() == [2 * end for end in ends]


@pytest.mark.parametrize(
    "text",
    [
        "a // 2 == -4",
        "a % 3 == 2",
        "a // 0 == 0",
        "a % 0 == a",
        "a ^ 1 == -8",
        "a & 12 == 8",
        "min(a, 0, 5) == -abs(a)",
        "(a + 1) * (a - 1) == 48",
        "sum(r) * xor(r) == 7",
        "max(r) - min(r) == 2",
        "count(r, 3) == 2",
        "r[1] + r[-1] + r[3] + r[-4] == 4",
        "max(empty) + min(empty) + sum(empty) + xor(empty) + empty[0] == 0",
        "symmetric(r)",
        "symmetric(empty)",
        "sum(g) * count(g, 2) == 6",
        "g[1][0] + g[0][1] + g[2][0] == 2",
    ],
)
def test_what_a_formula_means(text):
    position = Position({"a": -7, "r": (3, 1, 3), "empty": (), "g": ((1,), (2, 3))})
    assert parse_condition(text).holds(position, None)
    assert not parse_condition(f"not {text}").holds(position, None)


@pytest.mark.parametrize(
    ("grid", "symmetries"),
    [
        (((1, 2, 3), (3, 2, 1)), ["half turn"]),
        (((1, 2, 1), (3, 3)), ["left-right"]),
        (((1, 2), (1, 2)), ["top-bottom"]),
        (((1, 2), (2, 3)), ["diagonal"]),
        (((1, 2), (3, 1)), ["anti-diagonal"]),
        (((0, 0),), ["half turn", "left-right", "top-bottom"]),
        ((), list(SYMMETRIES)),
    ],
)
def test_the_symmetries_of_a_grid(grid, symmetries):
    found = [name for name in SYMMETRIES if Measure("symmetric", Fact("g"), name).of_value(grid)]
    assert found == symmetries


@pytest.mark.parametrize(
    ("text", "written", "words", "size"),
    [
        (
            "after(a)^after(b)^after(c)=0",
            "after(a ^ b ^ c) == 0",
            "a ^ b ^ c == 0 after the move",
            3,
        ),
        ("a%7 == 2 after the move", "after(a % 7) == 2", "a % 7 == 2 after the move", 2),
        ("after(a) * 2 >= a", "after(a * 2) >= a", "after(a * 2) >= a", 2),
        ("5 & a % 7 == 0", "5 & (a % 7) == 0", "5 & (a % 7) == 0", 3),
        ("(a + 2*b) % 3 > c", "(a + 2 * b) % 3 > c", "(a + 2 * b) % 3 > c", 4),
        (
            "not symmetric(after(r))",
            "not after(symmetric(r))",
            "not symmetric(r) after the move",
            1,
        ),
        ("count(r,0) - g[1][2] < 1", *["count(r, 0) - g[1][2] < 1"] * 2, 3),
    ],
)
def test_how_a_formula_is_written_and_what_it_weighs(text, written, words, size):
    condition = parse_condition(text)
    assert (str(condition), condition.in_words(), condition.size) == (written, words, size)
    assert condition.has_formula


def test_a_weighted_sum_is_no_formula_however_it_is_spelled():
    plain = Condition(((2, Fact("a", "after")), (-2, Fact("b", "after"))), "==", 0)
    for text in ("2 * after(a) - 2 * after(b) == 0", "after((a - b) * 2) == 0"):
        assert parse_condition(text) == plain
    assert (plain.has_formula, plain.size) == (False, 2)
    assert parse_condition("+".join("a" * 499) + ">0").size == 499


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a ** 2 > 1", "the operators are"),
        ("1 << a > 1", "the operators are"),
        ("a * 0.5 > 1", "only whole numbers"),
        ("a % 2", "must be compared"),
        ("1 + 1 == 2", "needs a fact"),
        ("a % 10000000000000000 == 1", "between -1e15 and 1e15"),
        ("r[10000000000000000] == 1", "between -1e15 and 1e15"),
        ("^".join("a" * 60) + " == 0", "nested at most 50 deep"),
        ("+".join(["a%2"] * 200) + " == 0", "over 1,000 characters"),
        ("a" * 1001, "at most 1,000 characters"),
        ("-" * 990 + "a > 0", "expected a condition"),
        ("after(a) > 1 after the move", "a time twice"),
        ('move == "a" after the move', "takes no time"),
        ('after(move) == "a"', "takes no time"),
        ("n > 1 and n < 4", "list each by itself"),
        ("1 < n < 4", "list each by itself"),
        ("n > 1 after the move and n < 4 after the move", "list each by itself"),
        ("n == 1 or n == 4", "a rule for each alternative"),
        ("n in (1, 4)", "a rule for each alternative"),
        ("len(r) > 1", "unknown function 'len'"),
        ("after(n == 0)", "and no condition"),
        ("r[a] == 1", "an index"),
        ("count(r) == 1", "a row and a value"),
        ("sum(a, b) == 1", "one row or grid"),
        ('symmetric(g, "half-turn")', "did you mean 'half turn'"),
        ("n + r > 1", r"r is a row; take a number from it, such as sum\(r\) or r\[0\]"),
        ("after(g)", r"g is a grid; take a number .* g\[0\]\[0\]"),
        ("sum(n) > 1", "n is a number, but sum.n. needs a row or a grid"),
        ("g[0] > 1", r"an entry is written as g\[0\]\[0\]"),
        ("r[0][1] > 1", r"an entry is written as r\[0\]"),
        ('symmetric(r, "half turn")', "r is a row, which has one symmetry"),
        ("symmetric(g)", "name one of its symmetries"),
        ("word % 2 == 1", "word is text"),
        ("word == red", "word is text"),
        ("move == n", "move is text"),
        ('n % 2 == "a"', "compares text with a number"),
        ("n ^ wrod == 1", "unknown fact 'wrod'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named(text, cause):
    rules = SimpleNamespace(
        start=lambda first: first,
        turn=lambda state: state,
        moves=lambda state: [],
        play=lambda state, move: state,
        winner=lambda state: None,
        facts=lambda state: {"n": 1, "word": "red", "r": [1], "g": [[1]]},
    )
    with pytest.raises(InputError, match=cause):
        raise InputError(fault_in(parse_condition(text), CodedGame(rules)) or "it passed")
