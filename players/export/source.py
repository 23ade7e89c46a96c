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

from players.conditions import EQUALITIES, Condition, sum_text, tuple_text
from players.plant_facts import ANY, Reading

TARGETS = ("bp", "bppy", "python")
_LITERAL_WIDTH = 96
_LONGEST_NAME = 60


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

    def operand_source(operand: object) -> str:
        if not isinstance(operand, Condition):
            return spell(operand)
        source = condition_source(operand, spell)
        is_bare_fact = operand.is_truth_test and operand.accepts(True)
        return f"bool({source})" if is_bare_fact else f"({source})"

    def summand_source(operand: object) -> str:
        source = operand_source(operand)
        return f"number({source}, 0)" if _may_be_no_number(operand) else source

    subject = condition.subject
    if subject is None:
        left = sum_text(condition.terms, summand_source) or "0"
    else:
        left = operand_source(subject)
    if condition.is_truth_test:
        return left if condition.accepts(True) else f"not {left}"
    if condition.comparison not in EQUALITIES and _may_be_no_number(subject):
        left = f"number({left})"
    return f"{left} {condition.comparison} {constant_source(condition.value)}"


def _may_be_no_number(operand: object) -> bool:
    # A game's facts have one kind each, which `validate` holds against the condition.
    return isinstance(operand, Reading) and operand.kind == "value"


def constant_source(value: object) -> str:
    if value is ANY:
        return "ANY"
    if isinstance(value, tuple):
        return tuple_text([constant_source(item) for item in value])
    if isinstance(value, str) and value.isascii() and value.isprintable():
        return json.dumps(value)
    return ascii(value)


class Definitions:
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
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}
