"""What all exports share: the templates, and the source of names, constants and conditions."""

from __future__ import annotations

import ast
import json
import keyword
import pprint
import re
from collections.abc import Callable, Iterable
from typing import Any

import jinja2

from players.conditions import (
    EQUALITIES,
    Calculation,
    Condition,
    Measure,
    Number,
    Operand,
    sum_text,
    tuple_text,
)
from players.plants.facts import Reading
from players.plants.patterns import ANY

TARGETS = ("bp", "bppy", "python")
GUARD_TARGETS = ("cif", "st", "c")
_LITERAL_WIDTH = 96
_LONGEST_NAME = 60
_DIVISIONS = {"//": "quotient", "%": "remainder"}
_ON_BITS = ("^", "&")


def templates() -> jinja2.Environment:
    """Return the templates, with the filters `literal` and `docstring`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("players"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(literal=_literal, docstring=_docstring)
    return environment


def _literal(value: object, indent: int = 4) -> str:
    if isinstance(value, str):
        return ascii(value)
    text = pprint.pformat(value, width=_LITERAL_WIDTH - indent, compact=True, sort_dicts=False)
    return text.encode("ascii", "backslashreplace").decode().replace("\n", "\n" + " " * indent)


def _docstring(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and not re.search(r'\\|""|"$', text)
    return f'"""{text}"""' if is_plain else ascii(text)


def identifier(text: str, taken: set[str]) -> str:
    """Return a name like the text that is not among those taken, and take it."""
    stem = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:_LONGEST_NAME]
    stem = stem if stem[:1].isalpha() else f"rule_{stem}".rstrip("_")
    name, number = stem, 1
    while name in taken or keyword.iskeyword(name):
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name


def condition_source(condition: Condition[Any], spell: Callable[[Any], str]) -> str:
    """Return an expression that is true where the condition holds. `spell` writes one fact."""
    return _Expressions(spell).condition(condition)


class _Expressions:
    """Writes conditions and their operands as Python. The templates define what they call."""

    def __init__(self, spell: Callable[[Any], str]) -> None:
        self._spell = spell

    def condition(self, condition: Condition[Any]) -> str:
        comparison, subject = condition.comparison, condition.subject
        if condition.sides:
            left, right = (self._side(side, comparison) for side in condition.sides)
            return f"{left} {comparison} {right}"
        if subject is None:
            left = sum_text(condition.terms, self._bracketed) or "0"
        else:
            left = self._side(subject, comparison)
        if condition.is_truth_test:
            return left if condition.accepts(True) else f"not {left}"
        return f"{left} {comparison} {constant_source(condition.value)}"

    def _side(self, operand: Operand, comparison: str) -> str:
        source = self._value(operand)
        if comparison not in EQUALITIES and _may_be_no_number(operand):
            return f"number({source})"
        return source

    def _value(self, operand: Operand) -> str:
        match operand:
            case Number(value):
                return str(value)
            case Measure():
                return self._measure(operand)
            case Calculation():
                return self._operation(operand)
            case Condition():
                source = self.condition(operand)
                is_bare_fact = operand.is_truth_test and operand.accepts(True)
                return f"bool({source})" if is_bare_fact else f"({source})"
        return self._spell(operand)

    def _number(self, operand: Operand) -> str:
        """Write an operand of arithmetic, in which what is no number counts 0."""
        source = self._value(operand)
        return f"number({source}, 0)" if _may_be_no_number(operand) else source

    def _bracketed(self, operand: Operand) -> str:
        source = self._number(operand)
        is_negative = isinstance(operand, Number) and operand.value < 0
        if is_negative or (_is_infix(operand) and not _may_be_no_number(operand)):
            return f"({source})"
        return source

    def _operation(self, operation: Calculation) -> str:
        sign, operands = operation
        if not _is_infix(operation):
            return f"{_DIVISIONS.get(sign, sign)}({', '.join(map(self._number, operands))})"
        parts: list[str] = []
        for operand in operands:
            is_chained = not parts and isinstance(operand, Calculation) and operand.operator == sign
            if sign in _ON_BITS and _may_have_a_fraction(operand):
                parts.append(f"int({self._number(operand)})")
            else:
                parts.append(self._number(operand) if is_chained else self._bracketed(operand))
        return f" {sign} ".join(parts)

    def _measure(self, measure: Measure) -> str:
        function, value = measure.function, self._spell(measure.fact)
        if function == "sum":
            return f"sum(entries({value}))"
        if function in ("max", "min"):
            return f"{function}(entries({value}), default=0)"
        if measure.argument is None:
            return f"{function}({value})"
        arguments = measure.argument if function == "entry" else [measure.argument]
        return f"{function}({value}, {', '.join(map(constant_source, arguments))})"


def _is_infix(operand: Operand) -> bool:
    """Return whether Python's own sign has its meaning. A division by 0 would raise an error."""
    if not isinstance(operand, Calculation):
        return False
    if operand.operator in _DIVISIONS:
        divisor = operand.operands[1]
        return isinstance(divisor, Number) and divisor.value != 0
    return not operand.operator.isalpha()


def _may_have_a_fraction(operand: Operand) -> bool:
    if isinstance(operand, Calculation):
        is_whole = operand.operator in _ON_BITS
        return not is_whole and any(map(_may_have_a_fraction, operand.operands))
    # A game's facts have one kind each, which `validate` holds against the condition.
    return isinstance(operand, Reading) and operand.kind == "value"


def _may_be_no_number(operand: Operand) -> bool:
    """Return whether it is a plant's value of any kind, or could take floats to infinity."""
    if isinstance(operand, Calculation) and operand.operator not in ("+", "-", "*", "//"):
        return False
    return _may_have_a_fraction(operand)


def constant_source(value: object) -> str:
    """Return a condition's constant as Python, in ASCII."""
    if value is ANY:
        return "ANY"
    if isinstance(value, tuple):
        return tuple_text([constant_source(item) for item in value])
    if isinstance(value, str) and value.isascii() and value.isprintable():
        return json.dumps(value)
    return ascii(value)


class Snippets:
    """The functions and constants in some source, of which a module takes those that it needs."""

    def __init__(self, source: str) -> None:
        self._lines = source.splitlines()
        self._nodes = {_defined_by(node): node for node in ast.parse(source).body}

    @property
    def names(self) -> set[str]:
        """All that is defined."""
        return set(self._nodes)

    def needed_by(self, module: str) -> str:
        """Return the source of what a module uses but lacks, and of what that uses in turn."""
        body = ast.parse(module).body
        present, needed = set(map(_defined_by, body)) | {"X", "O"}, set()
        pending = names_in(body)
        while pending:
            name = pending.pop()
            if name in self._nodes and name not in present and name not in needed:
                needed.add(name)
                pending |= names_in([self._nodes[name]])
        source, was_constant = "", False
        for name, node in self._nodes.items():
            if name in needed:
                source += "\n" if was_constant and name.isupper() else "\n\n\n"
                source += "\n".join(self._lines[node.lineno - 1 : node.end_lineno])
                was_constant = name.isupper()
        return source.lstrip()


def _defined_by(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return ""


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names of variables and functions that occur in some code."""
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}
