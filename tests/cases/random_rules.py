"""Random formulas and answering rules, and a game with rows, grids and loops to try them on."""

import numpy as np

from games.board.relations import RELATIONS, relations_of
from players import answer_rule, block_rule, move_rule
from players.conditions import (
    COMPARISONS,
    OPERATORS,
    SYMMETRIES,
    Calculation,
    Fact,
    Measure,
    Number,
    compared,
)

NUMBERS = [-3, -1, 0, 1, 2, 3, 10**15 - 1]


def formula(dice, leaves, depth):
    """Return a formula with at least one of these leaves."""
    if not depth:
        return dice.choice(leaves)
    sign = dice.choice([*OPERATORS, "//", "%"])
    operands = [formula(dice, leaves, depth - 1)]
    if sign != "abs":
        other = formula(dice, leaves, dice.randrange(depth))
        operands.append(dice.choice([other, Number(dice.choice(NUMBERS))]))
    return Calculation(sign, tuple(dice.sample(operands, len(operands))))


def condition(dice, leaves):
    right = dice.choice([formula(dice, leaves, dice.randrange(2)), dice.randint(-1, 2)])
    return compared(formula(dice, leaves, dice.randint(1, 3)), dice.choice([*COMPARISONS]), right)


def both_times(names):
    return [Fact(name, time) for name in names for time in ("now", "after")]


def board_rules(dice, game):
    """Return two answers, two blocks and a request, most of them on formulas."""
    leaves = both_times(["row", "column", "marks", "X_around", "O_lines_lacking_2"])
    relations = [dice.choice(relations_of(game) or RELATIONS), dice.choice(RELATIONS)]

    def conditions(count):
        return [condition(dice, leaves) for _ in range(count)]

    return (
        *[answer_rule(one, conditions(dice.randrange(2)), dice.randint(2, 4)) for one in relations],
        block_rule(conditions(2), answers=relations[0]),
        block_rule([*conditions(1), compared(Fact("column"), "==", 2)]),
        move_rule(conditions(1), 2),
    )


class Wheel:
    """The state goes round, a side can move twice, and rows and grids come in every shape."""

    name = "wheel"
    rows = ((), (0,), (3, -2, 3), (5, 0, 0, 7), (-4, -1), (10**15, 10**15))
    grids = (
        ((1, 2), (2, 0)),
        ((0, 1), (2, 0)),
        ((1, 0, 1), (2, 2, 2)),
        ((1, 2, 3), (3, 2, 1)),
        ((), (-1, 4), ()),
        ((1, 2), (2,)),
        (),
    )

    def start(self, first):
        return first, 0

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return [] if state[1] == 41 else ["on 1", "on 4", "on 9"]

    def play(self, state, move):
        at = (state[1] + int(move[-1])) % 42
        return state[0] if at % 5 == 0 else "XO"[state[0] == "X"], at

    def winner(self, state):
        return state[0]

    def facts(self, state):
        at = state[1]
        row, grid = self.rows[at % 6], self.grids[at % 7]
        return {"at": at, "row": np.array(row, dtype=np.int64), "grid": list(map(list, grid))}


def measures(time):
    """Return every kind of number that can be taken from the wheel's row and grid."""
    row, grid = Fact("row", time), Fact("grid", time)
    return [
        *[Measure(name, fact) for name in ("sum", "xor", "max", "min") for fact in (row, grid)],
        *[Measure("count", fact, 0) for fact in (row, grid)],
        *[Measure("entry", row, (index,)) for index in (0, 2, -2)],
        *[Measure("entry", grid, indexes) for indexes in ((1, 0), (-1, -2), (2, 0))],
        *[Measure("symmetric", grid, symmetry) for symmetry in SYMMETRIES],
        Measure("symmetric", row),
    ]


def wheel_rules(dice):
    leaves = [*both_times(["at"]), *measures("now"), *measures("after")]
    requests = [move_rule([condition(dice, leaves)], priority) for priority in (1, 2, 2, 3)]
    on_4 = compared(Fact("move", "move"), "==", "on 4")
    return (*requests, block_rule([on_4, condition(dice, leaves)]), move_rule([], 0))
