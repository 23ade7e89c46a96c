"""Reading a condition. Python's parser gives the tree, of which only known nodes are taken."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

from bpfiles.errors import InvalidValue, quoted, unknown
from games.arena import Value
from players.conditions.checking import MOST_CHARACTERS, fault_in_form
from players.conditions.condition import Condition, compared
from players.conditions.formulas import SUMMARIES, Calculation, Measure, Number
from players.conditions.operands import MOVE, TRUTHS, Fact, Operand

_SIGNS = {ast.Eq: "==", ast.NotEq: "!=", ast.LtE: "<=", ast.GtE: ">=", ast.Lt: "<", ast.Gt: ">"}
_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.BitXor: "^",
    ast.BitAnd: "&",
}
_QUOTED_OR_LONE_EQUALS = re.compile(r"""("(?:\\.|[^"])*"|'(?:\\.|[^'])*')|(?<![=!<>])=(?!=)""")
_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_AFTER_THE_MOVE = " after the move"
_FUNCTIONS = sorted({*SUMMARIES, "abs", "after", "count", "now", "symmetric"})


class Dialect(NamedTuple):
    """What may stand in a condition. Each reader raises `ValueError` for anything else."""

    operand: Callable[[ast.expr], Operand]
    constant: Callable[[ast.expr], Any]
    examples: str
    most_characters: int = MOST_CHARACTERS


class BadFormula(InvalidValue):
    """A text is no condition, for a cause that the message names."""


class _Mistake(ValueError):
    """The cause of a `BadFormula`, from code that does not have the text."""


def parse_condition(text: str, dialect: Dialect | None = None) -> Condition[Any]:
    """Read a condition, by default on a game's facts, or raise an `InvalidValue`.

    >>> print(parse_condition("a ^ b ^ c == 0 after the move"))
    after(a ^ b ^ c) == 0
    """
    dialect = dialect or _OF_GAMES
    if len(text) > dialect.most_characters:
        limit = f"a condition has at most {dialect.most_characters:,} characters"
        raise BadFormula(f"{limit}, unlike {quoted(text)}")
    is_after = dialect is _OF_GAMES and text.rstrip().endswith(_AFTER_THE_MOVE)
    source = text.rstrip().removesuffix(_AFTER_THE_MOVE) if is_after else text
    try:
        if dialect is _OF_GAMES and _AFTER_THE_MOVE in _QUOTED.sub("", source):
            raise _Mistake("`after the move` can only end a condition; list each by itself")
        condition = condition_in(expression(source, dialect.most_characters), dialect)
        if is_after:
            condition = condition.with_facts(_afterwards)
        if problem := fault_in_form(condition, dialect.most_characters):
            raise _Mistake(problem)
    except InvalidValue:
        raise
    except _Mistake as mistake:
        raise BadFormula(f"{quoted(text)}: {mistake}") from None
    except (ValueError, RecursionError):
        message = f"expected a condition such as {dialect.examples}; not {quoted(text)}"
        raise InvalidValue(message) from None
    return condition


def rejoined(items: Any) -> Any:
    """Undo YAML's split of `[take(0, 1)]` or `[min(a, b) > 1]` at the comma."""
    if not isinstance(items, list):
        return items
    joined: list[Any] = []
    is_open = False
    for item in items:
        if is_open:
            # A piece between two commas has lost any quotes, so 1 could have been "1".
            if not isinstance(item, str) or not re.search(r"[()]|^_$", item):
                raise InvalidValue(
                    f"{quoted(joined[-1])} is cut off at a comma; in a list in brackets, put the "
                    "whole item in quotes"
                )
            joined[-1] += f", {item}"
        else:
            joined.append(item)
        bare = _QUOTED.sub("", joined[-1]) if isinstance(joined[-1], str) else ""
        is_open = bare.count("(") > bare.count(")")
    return joined


def expression(text: str, most_characters: int = MOST_CHARACTERS) -> ast.expr:
    """Parse a line of a file, in which `=` stands for `==`, or raise `ValueError`."""
    if len(text) > most_characters:
        raise ValueError
    try:
        source = _QUOTED_OR_LONE_EQUALS.sub(lambda match: match[1] or "==", text.strip())
        return ast.parse(source, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError from None


def condition_in(node: ast.expr, dialect: Dialect) -> Condition[Any]:
    """Read a parsed condition, or raise `ValueError`."""
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            return condition_in(inner, dialect).negated()
        case ast.Compare(left=left, ops=[sign], comparators=[right]) if type(sign) in _SIGNS:
            try:
                other = dialect.constant(right)
            except ValueError:
                other = _formula(right, dialect)
            return compared(_formula(left, dialect), _SIGNS[type(sign)], other)
        case ast.Compare(ops=[_, _, *_]) | ast.BoolOp(op=ast.And()):
            raise _Mistake("a condition is one comparison; list each by itself under `when`")
        case ast.BoolOp() | ast.Compare(ops=[ast.In()]):
            raise _Mistake("a condition is one comparison; write a rule for each alternative")
    subject = _formula(node, dialect)
    if isinstance(subject, Number):
        raise ValueError
    if isinstance(subject, Calculation):
        raise _Mistake("a formula must be compared with something, as in `a % 2 == 1`")
    return subject if isinstance(subject, Condition) else Condition.on(subject)


def is_condition(node: ast.expr) -> bool:
    """Return whether a parsed expression is a negation or one comparison, and no mere operand."""
    if isinstance(node, ast.Compare):
        return len(node.ops) == 1 and type(node.ops[0]) in _SIGNS
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


def _formula(node: ast.expr, dialect: Dialect) -> Operand:
    match node:
        case ast.Constant(value=int(number)) if not isinstance(number, bool):
            return Number(number)
        case ast.Constant(value=float()):
            raise _Mistake("a formula holds only whole numbers")
        case ast.UnaryOp(op=ast.USub(), operand=inner):
            found = _formula(inner, dialect)
            if isinstance(found, Number):
                return Number(-found.value)
            return Calculation("*", (Number(-1), found))
        case ast.BinOp(left=left, op=sign, right=right):
            if type(sign) not in _OPERATORS:
                raise _Mistake(f"the operators are {' '.join(_OPERATORS.values())}")
            operands = _formula(left, dialect), _formula(right, dialect)
            return Calculation(_OPERATORS[type(sign)], operands)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return _call(name.lower(), arguments, dialect) or dialect.operand(node)
    return dialect.operand(node)


def _call(name: str, arguments: list[ast.expr], dialect: Dialect) -> Operand | None:
    """Read a call of a function that every dialect has, or return `None` if it is another."""
    match name, arguments:
        case "abs", [inner]:
            return Calculation(name, (_formula(inner, dialect),))
        case "min" | "max", [_, _, *_]:
            operands = [_formula(argument, dialect) for argument in arguments]
            return reduce(lambda left, right: Calculation(name, (left, right)), operands)
        case "after" | "now", [inner] if not isinstance(inner, ast.Name | ast.Constant):
            change = _afterwards if name == "after" else _untouched
            return _formula(inner, dialect).with_facts(change)
    return None


def _afterwards(fact: Any) -> Any:
    return _untouched(fact).timed(True)


def _untouched(fact: Any) -> Any:
    """Return a fact that is being given a time, unless it has one."""
    if fact == MOVE:
        raise _Mistake("`move` is the same before and after the move, so it takes no time")
    if fact.is_after:
        raise _Mistake(f"{fact} is given a time twice")
    return fact


# What a game's conditions hold


def _operand(node: ast.expr) -> Fact | Measure:
    match node:
        case ast.Subscript(value=ast.Subscript(value=grid, slice=row), slice=column):
            return Measure("entry", _fact(grid), (_whole(row), _whole(column)))
        case ast.Subscript(value=row, slice=index):
            return Measure("entry", _fact(row), (_whole(index),))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name.lower() not in _FUNCTIONS:
                raise _Mistake(unknown("function", name, _FUNCTIONS))
            return _measure(name.lower(), arguments) or _fact(node)
        case ast.Compare() | ast.UnaryOp(op=ast.Not()):
            raise _Mistake("a formula holds numbers, and no condition; write as in after(a) == 0")
    return _fact(node)


def _measure(name: str, arguments: list[ast.expr]) -> Measure | None:
    match name, arguments:
        case _, [row] if name in SUMMARIES or name == "symmetric":
            return Measure(name, _fact(row))
        case "count", [row, value]:
            return Measure(name, _fact(row), _whole(value))
        case "symmetric", [grid, ast.Constant(value=str(symmetry))]:
            return Measure(name, _fact(grid), symmetry)
        case "count", _:
            raise _Mistake("`count` takes a row and a value, as in count(heaps, 0)")
        case "symmetric", _:
            raise _Mistake('write symmetric(row), or symmetric(grid, "half turn")')
        case _ if name in SUMMARIES:
            raise _Mistake(f"`{name}` takes one row or grid, as in {name}(heaps)")
    return None


def _whole(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(number)):
            return int(number)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    raise _Mistake("an index, or a value that is counted, is a whole number")


def _fact(node: ast.expr) -> Fact:
    match node:
        case ast.Name(id="move"):
            return MOVE
        case ast.Name(id=name):
            return Fact(name)
        case ast.Call(
            func=ast.Name(id=time),
            args=[ast.Name(id=name) | ast.Constant(value=str(name))],
            keywords=[],
        ) if time.lower() in ("now", "after"):
            return Fact(name, time.lower())
    raise ValueError


def _constant(node: ast.expr) -> Value:
    match node:
        case ast.Name(id=word) if word.lower() in TRUTHS:
            return TRUTHS[word.lower()]
        case ast.Constant(value=int(value) | str(value)):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    raise ValueError


_OF_GAMES = Dialect(
    _operand, _constant, 'left == 3, after(a ^ b) >= 2 * c, not safe, or move == "take 2"'
)
