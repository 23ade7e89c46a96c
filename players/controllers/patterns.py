"""Events as a file names them: `start`, `take(0, 1)` or `take(0, _)`."""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterable
from typing import Any, NamedTuple

from bp import Event
from bpfiles import Problem, quoted
from players.conditions import expression
from players.controllers.values import constant, is_word, literal, spelled


class _Wildcard(enum.Enum):
    ANY = "_"

    def __repr__(self) -> str:
        return "_"


ANY = _Wildcard.ANY


class Pattern(NamedTuple):
    """The events of one name whose data fits. `ANY` stands for all data, or for a part of it."""

    name: str
    data: Any = ANY

    @classmethod
    def of(cls, event: Event) -> Pattern:
        """Return the narrowest pattern for an event."""
        return cls(event.name, spelled(event.data))

    def matches(self, event: Event) -> bool:
        """Return whether the event fits."""
        if event.name != self.name:
            return False
        return self.data is ANY or _fits(self.data, spelled(event.data))

    def __str__(self) -> str:
        name = self.name if is_word(self.name) else literal(self.name)
        if self.data is ANY:
            return name
        if isinstance(self.data, tuple) and len(self.data) > 1:
            return name + literal(self.data)
        return f"{name}({'' if self.data is None else literal(self.data)})"


def any_matches(patterns: Iterable[Pattern], event: Event) -> bool:
    """Return whether the event fits one of the patterns."""
    return any(pattern.matches(event) for pattern in patterns)


def parse_pattern(text: str) -> Pattern:
    """Read a pattern, or raise a `Problem`. Text without brackets or quotes is just a name."""
    if text.strip() and not any(sign in text for sign in "()[]\"'"):
        if "," in text:  # As one name, it would block nothing, and only `verify` would say so.
            raise Problem(
                f"{quoted(text)} has a comma. Put several events in brackets, as in [start, stop]; "
                """write a name with a comma as '"start, stop"'"""
            )
        return Pattern(text.strip())
    try:
        return pattern_in(expression(text))
    except (ValueError, RecursionError):
        raise Problem(
            f"expected an event such as start, take(0, 1) or take(0, _); not {quoted(text)}"
            + ". In a list in brackets, put it in quotes" * (text.count("(") != text.count(")"))
        ) from None


def pattern_in(node: ast.expr) -> Pattern:
    """Read a parsed pattern, or raise `ValueError`."""
    match node:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return Pattern(name)
        case ast.Call(func=ast.Name() | ast.Constant() as name, args=arguments, keywords=[]):
            data = tuple(map(_data, arguments))
            return Pattern(pattern_in(name).name, data[0] if len(data) == 1 else data or None)
    raise ValueError


def _data(node: ast.expr) -> Any:
    if isinstance(node, ast.Name) and node.id == "_":
        return ANY
    if isinstance(node, ast.Tuple | ast.List):
        return tuple(map(_data, node.elts))
    return constant(node)


def _fits(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, tuple) and isinstance(found, tuple):
        return len(wanted) == len(found) and all(map(_fits, wanted, found))
    return wanted is ANY or wanted == found
