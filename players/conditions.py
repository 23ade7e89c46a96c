"""Conditions on facts, such as `after(left) == 0`: the one language of players and controllers.

A condition compares a weighted sum of *operands* with a constant. It is parsed with Python's
grammar, and never run as code. An operand is a game's `Fact`, a plant's `Reading`, or another
condition. A new kind of operand implements `Operand`, and a `Dialect` reads it.
"""

from __future__ import annotations

import ast
import json
import keyword
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NamedTuple, Protocol

from typing_extensions import TypeVar

from bpfiles.errors import InvalidValue, listed, quoted
from games.arena import Value

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
EQUALITIES = ("==", "!=")
VERBS = {
    "==": "is",
    "!=": "is not",
    "<=": "is at most",
    ">=": "is at least",
    "<": "is under",
    ">": "is over",
}
_OPPOSITES = {"==": "!=", "!=": "==", "<=": ">", ">": "<=", ">=": "<", "<": ">="}
_SIGNS = {ast.Eq: "==", ast.NotEq: "!=", ast.LtE: "<=", ast.GtE: ">=", ast.Lt: "<", ast.Gt: ">"}
_TRUTHS = {"true": True, "false": False}
_QUOTED_OR_LONE_EQUALS = re.compile(r"""("(?:\\.|[^"])*"|'(?:\\.|[^'])*')|(?<![=!<>])=(?!=)""")
_MOST_CHARACTERS = 1000


class Operand(Protocol):
    """What a condition adds up or compares. As text, it is spelled as a file holds it."""

    @property
    def size(self) -> int:
        """What it adds to the size of a rule."""

    @property
    def is_truth(self) -> bool:
        """Whether it is known to be nothing but true or false."""

    @property
    def needs_effects(self) -> bool:
        """Whether it is unknown where an event's effects fail."""

    def facts(self) -> Iterator[Any]:
        """Yield each `Fact` or `Reading` that it names."""

    def of(self, state: Any, action: Any, /) -> Any:
        """Return its value for a position and a move, or for a plant's `Situation` and an event."""

    def noun(self, says_when: bool) -> str:
        """Return its name in a sentence."""

    def compared_in_words(self, condition: Condition[Any], says_when: bool) -> str:
        """Read aloud a condition on this operand alone."""


class Fact(NamedTuple):
    """A game's named value `now`, or `after` the move. The time `move` gives the move's name.

    >>> print(Fact("left"), Fact("left", "after"), Fact("pile 1"))
    left after(left) now("pile 1")
    """

    name: str
    time: str = "now"

    @property
    def size(self) -> int:
        return 1

    @property
    def is_truth(self) -> bool:
        return False

    @property
    def needs_effects(self) -> bool:
        return False

    def facts(self) -> Iterator[Fact]:
        yield self

    def of(self, position: Any, move: Any, /) -> Any:
        if self.time == "move":
            return move.name
        if self.time == "after":
            position = position.after(move)
        return position.fact(self.name, move)

    def noun(self, says_when: bool) -> str:
        if self.time == "move":
            return "the move"
        return f"{self.name} after the move" if self.time == "after" else self.name

    def compared_in_words(self, condition: Condition[Any], says_when: bool) -> str:
        return f"{self.noun(says_when)} {condition.predicate()}"

    def __str__(self) -> str:
        if self.time == "move":
            return "move"
        if not is_word(self.name) or self.name == "move":
            return f"{self.time}({literal(self.name)})"
        return self.name if self.time == "now" else f"{self.time}({self.name})"


MOVE = Fact("move", "move")

_Operand_co = TypeVar("_Operand_co", bound=Operand, default=Fact, covariant=True)
_Operand = TypeVar("_Operand", bound=Operand)
_Summand = TypeVar("_Summand")


class Condition(NamedTuple, Generic[_Operand_co]):
    """One operand, or a sum of operands with whole weights, compared with a constant.

    Values compare as in Python, so `True` is 1. What is no number counts 0 in a sum, and by itself
    is neither greater nor less than anything. `x != false` and `x == false` are *truth tests*,
    written `x` and `not x`: there, 0, `None` and whatever is empty are false.

    >>> condition = parse_condition("not after(left) + 2*left < 3")
    >>> print(condition)
    after(left) + 2 * left >= 3
    >>> condition.accepts(4), condition.size
    (True, 2)
    >>> parse_condition("not safe").in_words()
    'safe is false'
    """

    terms: tuple[tuple[int, _Operand_co], ...]
    """Each weight, with its operand."""
    comparison: str
    value: Any

    @staticmethod
    def on(operand: _Operand, comparison: str = "!=", value: Any = False) -> Condition[_Operand]:
        """Return a condition on one operand; by default, that it is true."""
        return Condition(((1, operand),), comparison, value)

    @property
    def subject(self) -> _Operand_co | None:
        """What is compared, unless that is a sum."""
        if len(self.terms) == 1 and self.terms[0][0] == 1:
            return self.terms[0][1]
        return None

    @property
    def is_truth_test(self) -> bool:
        """Whether it is `x` or `not x`."""
        return self.value is False and self.comparison in EQUALITIES and self.subject is not None

    @property
    def size(self) -> int:
        """The sizes of its operands."""
        return sum([operand.size for _, operand in self.terms])

    @property
    def is_truth(self) -> bool:
        """As an operand, a condition is 1 where it holds, and else 0."""
        return True

    def facts(self) -> Iterator[Any]:
        """Yield each `Fact` or `Reading` that it names."""
        for _, operand in self.terms:
            yield from operand.facts()

    def holds(self, state: Any, action: Any, /) -> bool:
        """Return whether a position's legal move meets it, or an event in a plant's `Situation`."""
        subject = self.subject
        if subject is not None:
            return self.accepts(subject.of(state, action))
        total = 0  # `sum` rounds floats differently from Python 3.12 on.
        for weight, operand in self.terms:
            value = operand.of(state, action)
            if is_number(value):
                total += weight * value
        return self.accepts(total)

    def of(self, state: Any, action: Any, /) -> bool:
        """Return its value as an operand of another condition."""
        return self.holds(state, action)

    def accepts(self, found: Any) -> bool:
        """Return whether it holds where its subject or sum has this value."""
        if self.comparison not in EQUALITIES:
            if not is_number(found):
                return False
        elif self.value is False:
            found = bool(found)
        return COMPARISONS[self.comparison](found, self.value)

    @property
    def needs_effects(self) -> bool:
        """Whether one of its facts is unknown where the event's effects fail."""
        return any(operand.needs_effects for _, operand in self.terms)

    def worst_case(self) -> Condition[_Operand_co] | None:
        """Return a condition that needs no effects and implies this one, whatever they leave.

        In `(a.x == 1) + (after(b.x) == 2) >= 1` the first term is enough. Most have no such case.
        """
        if not self.needs_effects:
            return self
        if self.comparison in EQUALITIES:
            return None
        direction = 1 if self.comparison in (">", ">=") else -1
        terms: list[tuple[int, Any]] = []
        bound = self.value
        for weight, operand in self.terms:
            if not operand.needs_effects:
                terms.append((weight, operand))
            elif not isinstance(operand, Condition):  # It could be any number.
                return None
            elif weight * direction < 0:  # At worst it holds, and counts against the sum.
                bound -= weight
            else:
                inner: Condition[Any] | None = operand.worst_case()
                if inner is not None:
                    terms.append((weight, inner))
        return Condition(tuple(terms), self.comparison, bound) if terms else None

    def alternatives(self) -> tuple[Condition[_Operand_co], ...]:
        """Return conditions of which one holds where this does, with any `worst_case` first."""
        worst_case = self.worst_case() if self.needs_effects else None
        return (worst_case, self) if worst_case else (self,)

    def __str__(self) -> str:
        if self.is_truth_test and not isinstance(self.subject, Condition):
            return str(self.subject) if self.comparison == "!=" else f"not {self.subject}"
        return self.as_comparison()

    def as_comparison(self) -> str:
        """Return its text with the sign and the constant, even if it is a truth test."""
        return f"{sum_text(self.terms, _summand_text)} {self.comparison} {literal(self.value)}"

    def in_words(self, says_when: bool = True, is_alone: bool = False) -> str:
        """Return a clause such as `left after the move is 0`.

        `says_when` is false if the sentence says once that a plant's facts are read afterwards.
        A clause that `is_alone` in its sentence needs no brackets.
        """
        if self.subject is not None and not isinstance(self.subject, Condition):
            return self.subject.compared_in_words(self, says_when)
        counts_truths = all(weight == 1 and operand.is_truth for weight, operand in self.terms)
        if counts_truths and self.comparison == ">=":
            parts = [_truth_in_words(operand, says_when) for _, operand in self.terms]
            if self.value != 1:
                return f"at least {literal(self.value)} of these hold ({'; '.join(parts)})"
            return f"either {listed(parts, 'or')}" if is_alone else f"({listed(parts, 'or')})"
        summands = [_summand_in_words(weight, operand, says_when) for weight, operand in self.terms]
        total = sum_text(summands, str, times=" times ")
        return f"{total} {VERBS[self.comparison]} {literal(self.value)}"

    def predicate(self) -> str:
        """Return what it says of its subject, such as `is at least 3`."""
        if self.is_truth_test:
            return f"is {literal(self.accepts(True))}"
        return f"{VERBS[self.comparison]} {literal(self.value)}"

    def noun(self, says_when: bool) -> str:
        """Return its name as an operand of another condition."""
        return self.in_words(says_when)

    def compared_in_words(self, condition: Condition[Any], says_when: bool) -> str:
        """Read aloud another condition, of which this is the subject."""
        return condition.in_words(says_when)


def is_number(value: object) -> bool:
    """Return whether a value is a finite number or a truth value."""
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


# Writing


def is_word(name: object) -> bool:
    """Return whether a name can be written without quotes."""
    if not isinstance(name, str):
        return False
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def literal(value: object) -> str:
    """Write a constant as a file holds it."""
    if isinstance(value, tuple):
        return tuple_text([literal(item) for item in value])
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    return repr(value).lower()


def tuple_text(items: list[str]) -> str:
    """Write `(a, b)` or `(a,)`."""
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def sum_text(
    terms: Iterable[tuple[int, _Summand]], spell: Callable[[_Summand], str], times: str = " * "
) -> str:
    """Write weighted terms as a sum, such as `a - 2 * b`."""
    parts = []
    for weight, term in terms:
        sign = "-" if weight < 0 else "+"
        factor = "" if abs(weight) == 1 else f"{abs(weight)}{times}"
        parts.append(f"{sign} {factor}{spell(term)}")
    return " ".join(parts).removeprefix("+ ")


def _summand_text(operand: Operand) -> str:
    if not isinstance(operand, Condition):
        return str(operand)
    # A bare fact would read back as its number, and not as 1 where it is true.
    return f"({operand.as_comparison() if operand.comparison == '!=' else operand})"


def _truth_in_words(operand: Operand, says_when: bool) -> str:
    condition = operand if isinstance(operand, Condition) else Condition.on(operand)
    return condition.in_words(says_when)


def _summand_in_words(weight: int, operand: Operand, says_when: bool) -> tuple[int, str]:
    if operand.is_truth:
        sign = -1 if weight < 0 else 1
        return sign, f"({abs(weight)} if {_truth_in_words(operand, says_when)})"
    noun = operand.noun(says_when)
    return weight, f"({noun})" if " " in noun else noun


# Reading


class Dialect(NamedTuple):
    """What may stand in a condition. Each reader raises `ValueError` for anything else."""

    operand: Callable[[ast.expr], Operand]
    constant: Callable[[ast.expr], Any]
    examples: str


def parse_condition(text: str, dialect: Dialect | None = None) -> Condition[Any]:
    """Read a condition, by default on a game's facts, or raise an `InvalidValue`."""
    dialect = dialect or _OF_GAMES
    try:
        return condition_in(expression(text), dialect)
    except InvalidValue:
        raise
    except (ValueError, RecursionError):
        message = f"expected a condition such as {dialect.examples}; not {quoted(text)}"
        raise InvalidValue(message) from None


def expression(text: str) -> ast.expr:
    """Parse a line of a file, in which `=` stands for `==`, or raise `ValueError`."""
    if len(text) > _MOST_CHARACTERS:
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
            found = condition_in(inner, dialect)
            return found._replace(comparison=_OPPOSITES[found.comparison])
        case ast.Compare(left=left, ops=[sign], comparators=[right]) if type(sign) in _SIGNS:
            terms = tuple(_terms(left, 1, dialect))
            return Condition(terms, _SIGNS[type(sign)], dialect.constant(right))
    return Condition.on(dialect.operand(node))


def is_condition(node: ast.expr) -> bool:
    """Return whether a parsed expression is a negation or one comparison, and no mere operand."""
    if isinstance(node, ast.Compare):
        return len(node.ops) == 1 and type(node.ops[0]) in _SIGNS
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


def _terms(node: ast.expr, weight: int, dialect: Dialect) -> Iterator[tuple[int, Operand]]:
    match node:
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            yield from _terms(left, weight, dialect)
            yield from _terms(right, weight, dialect)
        case ast.BinOp(op=ast.Sub(), left=left, right=right):
            yield from _terms(left, weight, dialect)
            yield from _terms(right, -weight, dialect)
        case ast.UnaryOp(op=ast.USub(), operand=inner):
            yield from _terms(inner, -weight, dialect)
        case ast.BinOp(op=ast.Mult(), left=left, right=right) if type(_constant(left)) is int:
            yield from _terms(right, weight * int(_constant(left)), dialect)
        case _:
            yield weight, dialect.operand(node)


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
        case ast.Name(id=word) if word.lower() in _TRUTHS:
            return _TRUTHS[word.lower()]
        case ast.Constant(value=int(value) | str(value)):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    raise ValueError


_OF_GAMES = Dialect(
    _fact, _constant, 'left == 3, after(a) + 2 * b >= 1, not safe, or move == "take 2"'
)
