"""What the three writers share: identifiers, comments, and expressions in a language's signs."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import NamedTuple, TypeVar

import jinja2

from bpfiles.models.expressions import Constant, Expression, Operation, Operator, Variable
from players.export.source import templates

_WIDTH = 100
_LONGEST_NAME = 58
"""With a number after it, it is within the 63 characters that C99 tells apart."""
_Key = TypeVar("_Key", bound=Hashable)


class Identifiers:
    """Hands out identifiers that look like the user's names, and differ from each other.

    >>> names = Identifiers(is_reserved={"END_IF"}.__contains__, fold=str.upper)
    >>> list(names.of({1: "tür.open", 2: "tur_open", 3: "Tur_open", 4: "end.if"}).values())
    ['tur_open_3', 'tur_open', 'Tur_open_2', 'end_if_2']
    """

    def __init__(
        self, is_reserved: Callable[[str], object], fold: Callable[[str], str] = str
    ) -> None:
        """`fold` gives what a language compares of a name. `is_reserved` is asked about that."""
        self._is_reserved, self._fold = is_reserved, fold
        self._taken: set[str] = set()

    def one(self, text: str) -> str:
        """Return a new identifier."""
        stem = name = _identifier(text)
        number = 1
        while self._fold(name) in self._taken or self._is_reserved(self._fold(name)):
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(self._fold(name))
        return name

    def of(self, texts: Mapping[_Key, str]) -> dict[_Key, str]:
        """Return a new identifier for each text. Those that need no change choose first."""
        order = sorted(texts, key=lambda key: _identifier(texts[key]) != texts[key])
        names = {key: self.one(texts[key]) for key in order}
        return {key: names[key] for key in texts}


def _identifier(text: str) -> str:
    """Return ASCII letters and digits with single underscores between, as all three allow."""
    text = re.sub(r"(?<![^\W_])-(?=\d)", "minus_", unicodedata.normalize("NFKD", text))
    name = "_".join(re.findall("[A-Za-z0-9]+", "".join(map(_in_ascii, text))))
    name = name if name[:1].isalpha() else f"x_{name}"
    return name[:_LONGEST_NAME].rstrip("_")


def _in_ascii(character: str) -> str:
    if unicodedata.combining(character):
        return ""
    if character.isascii() or not character.isalnum():
        return character
    return f"_u{ord(character):04x}_"


def comment_text(text: str) -> str:
    r"""Return text as one line of ASCII that neither opens nor ends a comment in any of the three.

    >>> print(comment_text("é */ (*) ??/\n"))
    \xe9 * / ( * ) ? ?/\n
    """
    line = "".join(sign if " " <= sign <= "~" else ascii(sign)[1:-1] for sign in text)
    return re.sub(r"(?<=[(/])(?=\*)|(?<=\*)(?=[)/])|(?<=\?)(?=\?)", " ", line)


def _comment(text: str, start: str, end: str = "", indent: int = 0) -> str:
    """Return a comment of one or more lines, each of which is closed."""
    lines = textwrap.wrap(comment_text(text), _WIDTH - indent - 6, break_on_hyphens=False)
    return ("\n" + " " * indent).join(f"{start} {line} {end}".rstrip() for line in lines)


def _wrapped(code: str, indent: int) -> str:
    lines = textwrap.wrap(code, _WIDTH - indent - 5, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * (indent + 4)).join(lines)


@cache
def template(name: str) -> jinja2.Template:
    """Return a template, with the filters `comment`, `comment_text` and `wrapped`."""
    environment = templates()
    environment.filters.update(comment=_comment, comment_text=comment_text, wrapped=_wrapped)
    return environment.get_template(name)


class Signs(NamedTuple):
    """How a language writes the operators on which the three differ."""

    not_: str
    and_: str
    or_: str
    equal: str
    unequal: str
    divide: str
    remainder: str
    false: str
    true: str


# How tightly each kind of expression binds. `and` within `or` gets brackets too, for the reader.
JUNCTION, COMPARISON, SUM, PRODUCT, PREFIX, ATOM = range(6)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Spelling:
    """Writes plain expressions. A subclass says what its language does otherwise."""

    SIGNS: Signs

    def __init__(
        self, variables: Mapping[Variable, str], symbols: Mapping[tuple[Variable, str], str]
    ) -> None:
        self.variables, self.symbols = variables, symbols

    def text(self, expression: Expression) -> str:
        """Return an expression that stands alone."""
        return self._spelled(expression)[0]

    def conjunct(self, expression: Expression) -> str:
        """Return an expression that stands beside an `and`."""
        return self._within(JUNCTION, expression)

    def value(self, variable: Variable, expression: Expression) -> str:
        """Return what is assigned to a variable, whose symbols it may be."""
        match expression:
            case Constant(str(symbol)):
                return self.symbols[variable, symbol]
            case Operation(Operator.IF, (condition, then, otherwise)):
                branches = self.value(variable, then), self.value(variable, otherwise)
                return self.choice(condition, *branches)
        return self.text(expression)

    def number(self, value: int) -> str:
        """Return a constant that is not negative."""
        return str(value)

    def choice(self, condition: Expression, then: str, otherwise: str) -> str:
        """Return one of two values, in a form that needs no brackets."""
        raise NotImplementedError

    def symbol_test(self, variable: Variable, symbol: str, is_equal: bool) -> tuple[str, int]:
        """Return the test of a variable for a symbol, and how tightly it binds."""
        sign = self.SIGNS.equal if is_equal else self.SIGNS.unequal
        return f"{self.variables[variable]} {sign} {self.symbols[variable, symbol]}", COMPARISON

    def _within(self, binding: int, expression: Expression) -> str:
        text, own = self._spelled(expression)
        return text if own > binding else f"({text})"

    def _spelled(self, expression: Expression) -> tuple[str, int]:
        signs = self.SIGNS
        match expression:
            case Constant(bool(truth)):
                return signs.true if truth else signs.false, ATOM
            case Constant(int(number)):
                return (
                    (f"-{self.number(-number)}", PREFIX)
                    if number < 0
                    else (self.number(number), ATOM)
                )
            case Variable():
                return self.variables[expression], ATOM
            case Operation(Operator.NOT, (Operation(operator) as inner,)) if operator in _ORDERS:
                return self._comparison(inner, is_affirmed=False)
            case Operation(operator) if operator in _ORDERS:
                return self._comparison(expression, is_affirmed=True)
            case Operation(Operator.NOT | Operator.NEGATE as operator, (inner,)):
                sign = signs.not_ if operator is Operator.NOT else "-"
                return sign + self._within(PREFIX, inner), PREFIX
            case Operation(Operator.IF, (condition, then, otherwise)):
                return self.choice(condition, self.text(then), self.text(otherwise)), ATOM
            case Operation(Operator.ADD, (first, *rest)):
                return " ".join([self._within(SUM, first), *map(self._summand, rest)]), SUM
        assert isinstance(expression, Operation)
        sign, binding = {
            Operator.AND: (signs.and_, JUNCTION),
            Operator.OR: (signs.or_, JUNCTION),
            Operator.MULTIPLY: ("*", PRODUCT),
            Operator.DIVIDE: (signs.divide, PRODUCT),
            Operator.REMAINDER: (signs.remainder, PRODUCT),
        }[expression.operator]
        return f" {sign} ".join(self._within(binding, one) for one in expression.operands), binding

    def _summand(self, expression: Expression) -> str:
        match expression:
            case Constant(int(number)) if number < 0:
                return f"- {self.number(-number)}"
            case Operation(Operator.NEGATE, (inner,)):
                return f"- {self._within(SUM, inner)}"
        return f"+ {self._within(SUM, expression)}"

    def _comparison(self, comparison: Operation, is_affirmed: bool) -> tuple[str, int]:
        left, right = comparison.operands
        if (
            isinstance(left, Variable)
            and isinstance(right, Constant)
            and isinstance(right.value, str)
        ):
            return self.symbol_test(left, right.value, is_affirmed)
        affirmed, denied = _ORDERS[comparison.operator] or (self.SIGNS.equal, self.SIGNS.unequal)
        sign = affirmed if is_affirmed else denied
        if isinstance(left, Constant):
            left, sign, right = right, _MIRRORED.get(sign, sign), left
        sides = [self._within(COMPARISON, side) for side in (left, right)]
        return f" {sign} ".join(sides), COMPARISON


# For each comparison, its sign and that of its opposite, where the three languages agree on them.
_ORDERS = {Operator.EQUAL: None, Operator.LESS: ("<", ">="), Operator.AT_MOST: ("<=", ">")}
