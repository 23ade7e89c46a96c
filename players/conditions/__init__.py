"""Conditions on facts, such as `after(a ^ b) == 0`: the one language of players and controllers.

A condition compares a weighted sum of *operands* with a constant. It is parsed with Python's
grammar, and never run as code. An operand is a game's `Fact`, a plant's `Reading`, a formula over
them, or another condition. A new kind of operand implements `Operand`, and a `Dialect` reads it.
`columns` evaluates conditions on NumPy arrays.
"""

from players.conditions.checking import fault_in
from players.conditions.condition import COMPARISONS, EQUALITIES, VERBS, Condition, compared
from players.conditions.formulas import OPERATORS, SYMMETRIES, Calculation, Measure, Number
from players.conditions.operands import (
    MOVE,
    Fact,
    Operand,
    is_number,
    is_word,
    literal,
    sum_text,
    tuple_text,
)
from players.conditions.reading import (
    BadFormula,
    Dialect,
    condition_in,
    expression,
    is_condition,
    parse_condition,
    rejoined,
)

__all__ = [
    "COMPARISONS",
    "EQUALITIES",
    "MOVE",
    "OPERATORS",
    "SYMMETRIES",
    "VERBS",
    "BadFormula",
    "Calculation",
    "Condition",
    "Dialect",
    "Fact",
    "Measure",
    "Number",
    "Operand",
    "compared",
    "condition_in",
    "expression",
    "fault_in",
    "is_condition",
    "is_number",
    "is_word",
    "literal",
    "parse_condition",
    "rejoined",
    "sum_text",
    "tuple_text",
]
