"""Conditions on a game's facts, such as `after(left) == 0`. They are parsed, and never run."""

from __future__ import annotations

import ast
import json
import keyword
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from bpfiles import Problem, quoted
from games import Value

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_OPPOSITES = {"==": "!=", "!=": "==", "<=": ">", ">": "<=", ">=": "<", "<": ">="}
_SIGNS = dict(zip((ast.Eq, ast.NotEq, ast.LtE, ast.GtE, ast.Lt, ast.Gt), COMPARISONS, strict=True))
WORDS = {"==": "is", "!=": "is not", "<=": "is at most", ">=": "is at least"}
WORDS |= {"<": "is under", ">": "is over"}
_TRUTHS = {"true": True, "false": False}
_LONE_EQUALS = re.compile(r"""("(?:\\.|[^"])*"|'(?:\\.|[^'])*')|(?<![=!<>])=(?!=)""")
_LONGEST = 1000


class Fact(NamedTuple):
    """A named value `now`, or `after` the move. The time `move` stands for the move's own name."""

    name: str
    time: str = "now"

    def __str__(self) -> str:
        is_word = self.name.isascii() and self.name.isidentifier()
        is_word &= not keyword.iskeyword(self.name) and self.name != "move"
        name = self.name if is_word else json.dumps(self.name, ensure_ascii=False)
        if self.time == "move":
            return "move"
        return name if is_word and self.time == "now" else f"{self.time}({name})"

    def of(self, position: Any, move: Any) -> Any:
        """Return the fact's value for a legal move."""
        if self.time == "move":
            return move.name
        return (position if self.time == "now" else position.after(move)).fact(self.name, move)


MOVE = Fact("move", "move")


class Condition(NamedTuple):
    """A fact, or a sum of facts with whole weights, compared with a constant."""

    terms: tuple[tuple[int, Fact], ...]
    comparison: str
    value: Value

    @classmethod
    def on(cls, fact: Fact, comparison: str, value: Value) -> Condition:
        """Return a condition on one fact."""
        return cls(((1, fact),), comparison, value)

    def holds(self, position: Any, move: Any) -> bool:
        """Return whether a legal move meets the condition."""
        if isinstance(self.value, str):
            total = self.terms[0][1].of(position, move)
        else:
            total = sum([weight * fact.of(position, move) for weight, fact in self.terms])
        return COMPARISONS[self.comparison](total, self.value)

    def __str__(self) -> str:
        value = json.dumps(self.value, ensure_ascii=False)
        return f"{sum_text(self.terms, str, ' * ')} {self.comparison} {value}"

    def in_words(self) -> str:
        """Return a clause such as `left after the move is 0`."""
        names = {"now": "{}", "after": "{} after the move", "move": "the move"}
        subject = sum_text(
            self.terms, lambda fact: names[fact.time].format(fact.name), " times ", "plus", "minus"
        )
        return f"{subject} {WORDS[self.comparison]} {json.dumps(self.value, ensure_ascii=False)}"


def sum_text(
    terms: Iterable[tuple[int, Any]],
    spell: Callable[[Any], str],
    times: str,
    plus: str = "+",
    minus: str = "-",
) -> str:
    """Write weighted terms as a sum."""
    parts = []
    for weight, fact in terms:
        factor = "" if abs(weight) == 1 else f"{abs(weight)}{times}"
        parts.append(f"{minus if weight < 0 else plus} {factor}{spell(fact)}")
    return " ".join(parts).removeprefix(f"{plus} ")


class Dialect(NamedTuple):
    """What may stand in a condition. Each reader raises `ValueError` for anything else."""

    fact: Callable[[ast.expr], Any]
    constant: Callable[[ast.expr], Any]
    examples: str


def parse_condition(text: str, dialect: Dialect | None = None) -> Condition:
    """Read a condition, by default on a game's facts, or raise a `Problem`."""
    dialect = dialect or _OF_GAMES
    try:
        return condition_in(expression(text), dialect)
    except Problem:
        raise
    except (ValueError, RecursionError):
        message = f"expected a condition such as {dialect.examples}; not {quoted(text)}"
        raise Problem(message) from None


def expression(text: str) -> ast.expr:
    """Parse a line of a file, or raise `ValueError`."""
    if len(text) > _LONGEST:
        raise ValueError
    try:
        source = _LONE_EQUALS.sub(lambda match: match[1] or "==", text.strip())
        return ast.parse(source, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError from None


def condition_in(node: ast.expr, dialect: Dialect) -> Condition:
    """Read a parsed condition, or raise `ValueError`."""
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            found = condition_in(inner, dialect)
            if not isinstance(inner, ast.Compare | ast.UnaryOp):
                return found._replace(comparison="==", value=False)
            return found._replace(comparison=_OPPOSITES[found.comparison])
        case ast.Compare(left=left, ops=[sign], comparators=[right]) if type(sign) in _SIGNS:
            terms = tuple(_terms(left, 1, dialect))
            return Condition(terms, _SIGNS[type(sign)], dialect.constant(right))
    return Condition.on(dialect.fact(node), "!=", False)


def _terms(node: ast.expr, weight: int, dialect: Dialect) -> Iterator[tuple[int, Fact]]:
    match node:
        case ast.BinOp(op=ast.Add() | ast.Sub() as sign, left=left, right=right):
            yield from _terms(left, weight, dialect)
            yield from _terms(right, weight if isinstance(sign, ast.Add) else -weight, dialect)
        case ast.UnaryOp(op=ast.USub(), operand=inner):
            yield from _terms(inner, -weight, dialect)
        case ast.BinOp(op=ast.Mult(), left=left, right=right) if type(_constant(left)) is int:
            yield from _terms(right, weight * int(_constant(left)), dialect)
        case _:
            yield weight, dialect.fact(node)


def _fact(node: ast.expr) -> Fact:
    match node:
        case ast.Name(id=name):
            return MOVE if name == "move" else Fact(name)
        case ast.Call(func=ast.Name(id=time), args=[ast.Name(id=name)], keywords=[]):
            pass
        case ast.Call(func=ast.Name(id=time), args=[ast.Constant(value=str(name))], keywords=[]):
            pass
        case _:
            raise ValueError
    if time.lower() not in ("now", "after"):
        raise ValueError
    return Fact(name, time.lower())


def _constant(node: ast.expr) -> Value:
    if isinstance(node, ast.Name) and node.id.lower() in _TRUTHS:
        return _TRUTHS[node.id.lower()]
    match node:
        case ast.Constant(value=int(value) | str(value)):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    raise ValueError


_OF_GAMES = Dialect(
    _fact, _constant, 'left == 3, after(a) + 2 * b >= 1, not safe, or move == "take 2"'
)
