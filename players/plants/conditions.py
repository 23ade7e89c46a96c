"""Reading and writing the conditions of a controller's file."""

from __future__ import annotations

import ast
from typing import Any, TypeAlias

from bpfiles.errors import InvalidValue
from players.conditions import (
    EQUALITIES,
    Calculation,
    Condition,
    Dialect,
    Number,
    Operand,
    condition_in,
    is_condition,
    is_number,
    literal,
    parse_condition,
)
from players.plants.facts import MEMORIES, Reading
from players.plants.patterns import (
    Pattern,
    constant,
    pattern_in,
)

PlantOperand: TypeAlias = Reading | Number | Calculation | Condition[Any]
PlantCondition: TypeAlias = Condition[PlantOperand]

_MOST_CHARACTERS = 10_000
"""For a condition. A count can name many automata, each by its absolute name."""


def parse_plant_condition(text: str) -> PlantCondition:
    """Read a condition of a controller's file, or raise an `InvalidValue`.

    There, a comparison with `true` is a truth test, so the value 2 meets it.

    >>> print(parse_plant_condition("door.open == true"), parse_plant_condition("a.b != true"))
    door.open not a.b
    """
    return _as_a_controller_means_it(parse_condition(text, _OF_PLANTS))


def plant_condition_text(condition: PlantCondition) -> str:
    """Write a condition so that `parse_plant_condition` gives an equal one back."""
    return str(_with_truths_as_numbers(condition))


def _as_a_controller_means_it(condition: PlantCondition) -> PlantCondition:
    value = condition.value
    is_arithmetic = not isinstance(condition.subject, Reading | Condition)
    if is_arithmetic or condition.comparison not in EQUALITIES:
        if not is_number(value) or isinstance(value, bool):
            raise InvalidValue(f"a sum, a formula or an order needs a number, not {literal(value)}")
    elif value is True:
        comparison = "!=" if condition.comparison == "==" else "=="
        return Condition(condition.terms, comparison, False)
    return condition


def _with_truths_as_numbers(operand: Operand) -> Operand:
    if isinstance(operand, Calculation):
        return operand._replace(operands=tuple(map(_with_truths_as_numbers, operand.operands)))
    if not isinstance(operand, Condition):
        return operand
    terms = tuple([(weight, _with_truths_as_numbers(inner)) for weight, inner in operand.terms])
    value = operand.value
    is_truth_test = operand.is_truth_test and isinstance(operand.subject, Reading | Condition)
    if isinstance(value, bool) and not is_truth_test:
        value = int(value)
    return Condition(terms, operand.comparison, value)


def _operand(node: ast.expr) -> PlantOperand:
    if is_condition(node):
        return _as_a_controller_means_it(condition_in(node, _OF_PLANTS))
    return _reading_in(node)


def _reading_in(node: ast.expr) -> Reading:
    """Read a parsed fact, or raise `ValueError`."""
    if not isinstance(node, ast.Call):
        return Reading("value", _path(node))
    if not isinstance(node.func, ast.Name) or node.keywords:
        raise ValueError
    match node.func.id.lower(), node.args:
        case "len", [inner]:
            return Reading("len", _path(inner))
        case "has", [inner, item]:
            return Reading("has", (*_path(inner), constant(item)))
        case "count", [ast.Name(id=query) | ast.Constant(value=str(query))]:
            return Reading("count", (query,))
        case kind, [first, second] if kind in MEMORIES:
            return Reading(kind, (_patterns(first), _patterns(second)))
        case "sum" | "xor" | "max" | "min" | "symmetric" as name, _:
            raise InvalidValue(
                f"a plant's rule cannot take `{name}` of a collection; name its items"
            )
    raise ValueError


def _patterns(node: ast.expr) -> tuple[Pattern, ...]:
    return tuple(map(pattern_in, node.elts if isinstance(node, ast.List) else [node]))


def _path(node: ast.expr) -> tuple[Any, ...]:
    keys: list[Any] = []
    while isinstance(node, ast.Attribute | ast.Subscript):
        keys.insert(0, node.attr if isinstance(node, ast.Attribute) else constant(node.slice))
        node = node.value
    if not isinstance(node, ast.Name):
        raise ValueError
    path = keys if node.id == "context" else [node.id, *keys]
    if len(path) < 2 or not isinstance(path[0], str | int):
        raise ValueError
    return tuple(path)


_OF_PLANTS = Dialect(
    _operand,
    constant,
    'buffer.at == "full", after(a.tokens) + 2 * b.tokens >= 3, or not since(open, close)',
    _MOST_CHARACTERS,
)
