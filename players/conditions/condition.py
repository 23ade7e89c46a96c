"""The `Condition`: a weighted sum of operands that is compared with a constant."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, cast

from typing_extensions import TypeVar

from players.conditions.formulas import (
    FORMULAS,
    Calculation,
    Number,
    are_all_after,
    standing_alone,
    untimed,
)
from players.conditions.operands import (
    MOVE,
    Fact,
    NamedOperand,
    Operand,
    is_number,
    literal,
    sum_text,
)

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

_Operand_co = TypeVar("_Operand_co", bound=Operand, default=Fact, covariant=True)
_Operand = TypeVar("_Operand", bound=Operand)


class Condition(NamedTuple, Generic[_Operand_co]):
    """One operand, or a sum of operands with whole weights, compared with a constant.

    Values compare as in Python, so `True` is 1. What is no number counts 0 in a sum, and by itself
    is neither greater nor less than anything. `x != false` and `x == false` are *truth tests*,
    written `x` and `not x`: there, 0, `None` and whatever is empty are false. Two formulas are
    compared as their difference with 0; see `sides`.

    >>> from players.conditions import parse_condition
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
    def sides(self) -> tuple[Operand, Operand] | None:
        """The two formulas that it compares, as in `a ^ b == c`, if it does."""
        subject = self.subject
        if not isinstance(subject, Calculation) or subject.operator != "-":
            return None
        left, right = subject.operands
        return (left, right) if self.value == 0 else None

    @property
    def has_formula(self) -> bool:
        """Whether it is more than a weighted sum of facts, and so needs a newer file format."""
        return any(
            operand.has_formula if isinstance(operand, Condition) else isinstance(operand, FORMULAS)
            for _, operand in self.terms
        )

    @property
    def reads_as_formula(self) -> bool:
        """Whether it is read aloud as it stands. Words for a sum after a move would be longer."""
        if self.has_formula:
            return True
        is_sum = self.subject is None
        return is_sum and any(isinstance(fact, Fact) and fact.is_after for fact in self.facts())

    def negated(self) -> Condition[_Operand_co]:
        """Return it with the opposite comparison."""
        return self._replace(comparison=_OPPOSITES[self.comparison])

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

    def with_facts(self, change: Callable[[Any], Any]) -> Condition[Any]:
        """Return it with each of its `facts` exchanged for what a function makes of that."""
        terms = tuple([(weight, operand.with_facts(change)) for weight, operand in self.terms])
        return Condition(terms, self.comparison, self.value)

    def holds(self, state: Any, action: Any, /) -> bool:
        """Return whether a position's legal move meets it, or an event in a plant's `Situation`."""
        subject = self.subject
        if isinstance(subject, Calculation) and (sides := self.sides):
            # A plant's facts may be text, and the difference of any two texts would be 0.
            left, right = (side.of(state, action) for side in sides)
            can_compare = self.comparison in EQUALITIES or (is_number(left) and is_number(right))
            return can_compare and COMPARISONS[self.comparison](left, right)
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
        if self.is_truth_test and not isinstance(self.subject, Condition | Calculation | Number):
            return str(self.subject) if self.comparison == "!=" else f"not {self.subject}"
        return self.as_comparison()

    def as_comparison(self) -> str:
        """Return its text with the sign and the constant, even if it is a truth test."""
        if self.sides:
            return f" {self.comparison} ".join(map(standing_alone, self.sides))
        if isinstance(self.subject, Calculation):
            left = str(self.subject)
        else:
            left = sum_text(self.terms, lambda operand: operand.bracketed())
        return f"{left} {self.comparison} {literal(self.value)}"

    def bracketed(self) -> str:
        """Return its text as an operand of another condition."""
        # A bare fact would read back as its number, and not as 1 where it is true.
        return f"({self.as_comparison() if self.comparison == '!=' else self})"

    def in_words(self, says_when: bool = True) -> str:
        """Return a clause such as `left after the move is 0`. A formula is read as it stands.

        `says_when` is false if the sentence says once that a plant's facts are read afterwards.
        Only a plant's rules add up conditions, and `players.plants.words` reads those.
        """
        if self.reads_as_formula:
            return self._formula_in_words(says_when)
        if self.subject is not None:
            return _named(self.subject).compared_in_words(self, says_when)
        summands = [(weight, _summand(operand, says_when)) for weight, operand in self.terms]
        total = sum_text(summands, str, times=" times ")
        return f"{total} {VERBS[self.comparison]} {literal(self.value)}"

    def _formula_in_words(self, says_when: bool) -> str:
        if not are_all_after(self):
            return str(self)
        if not says_when:
            return str(untimed(self))
        is_of_a_game = isinstance(next(self.facts()), Fact)
        return f"{untimed(self)} {'after the move' if is_of_a_game else 'afterwards'}"

    def predicate(self) -> str:
        """Return what it says of its subject, such as `is at least 3`."""
        if self.is_truth_test:
            return f"is {literal(self.accepts(True))}"
        return f"{VERBS[self.comparison]} {literal(self.value)}"


def read_aloud(
    conditions: Sequence[Condition[Any]],
    words: Callable[[Condition[Any]], str] = Condition.in_words,
) -> list[str]:
    """Return a clause for each of the conditions that one sentence joins.

    "After the move" at the end of a formula would seem to cover its neighbours too. So beside
    such a formula, those about the present say so.

    >>> from players.conditions import parse_condition
    >>> read_aloud([parse_condition("a % 2 == 0"), parse_condition("after(a % 3) == 0")])
    ['a % 2 == 0 before the move', 'a % 3 == 0 after the move']
    """
    one_ends_in_a_time = any(one.reads_as_formula and are_all_after(one) for one in conditions)
    clauses = []
    for condition in conditions:
        clause = words(condition)
        facts = [fact for fact in condition.facts() if fact != MOVE]
        if one_ends_in_a_time and facts and not any(fact.is_after for fact in facts):
            clause += " before the move" if isinstance(facts[0], Fact) else " beforehand"
        clauses.append(clause)
    return clauses


def tightened(conditions: Iterable[Condition]) -> list[Condition]:
    """Return a game's conditions without needless bounds, and with two that meet as one equation.

    >>> from players.conditions import parse_condition
    >>> print(*tightened(map(parse_condition, ["a <= 9", "b > 1", "a > 8", "b >= 4"])), sep="; ")
    a == 9; b >= 4
    """
    by_terms: dict[object, list[Condition]] = {}
    for condition in dict.fromkeys(conditions):
        by_terms.setdefault(condition.terms, []).append(condition)
    found = []
    for alike in by_terms.values():
        lower = {_bound(one): one for one in alike if one.comparison in (">", ">=")}
        upper = {_bound(one): one for one in alike if one.comparison in ("<", "<=")}
        least, most = max(lower, default=None), min(upper, default=None)
        if least is not None and least == most:
            found.append(Condition(alike[0].terms, "==", least))
        else:
            found += [lower[least]] if least is not None else []
            found += [upper[most]] if most is not None else []
        found += [one for one in alike if one.comparison in EQUALITIES]
    return found


def _bound(condition: Condition) -> int:
    """Return the last whole number that an inequality allows."""
    return int(condition.value) + {">": 1, "<": -1}.get(condition.comparison, 0)


def compared(left: Operand, comparison: str, right: Any) -> Condition[Any]:
    """Return the condition that a file means by comparing a formula with a constant, or another.

    >>> a, b = Fact("a", "after"), Fact("b", "after")
    >>> print(compared(Calculation("^", (a, b)), "==", 0), compared(a, "<", b), sep="; ")
    after(a ^ b) == 0; after(a) < after(b)
    >>> compared(Calculation("-", (a, b)), "==", 1).terms == ((1, a), (-1, b))
    True
    """
    if isinstance(right, Number):
        right = right.value
    if hasattr(right, "facts"):
        return Condition.on(Calculation("-", (left, right)), comparison, 0)
    return Condition(tuple(_terms(left, 1)), comparison, right)


def _terms(operand: Operand, weight: int) -> Iterator[tuple[int, Operand]]:
    match operand:
        case Calculation("+" | "-" as sign, (left, right)):
            yield from _terms(left, weight)
            yield from _terms(right, weight if sign == "+" else -weight)
        case Calculation("*", (Number() as factor, other) | (other, Number() as factor)):
            yield from _terms(other, weight * factor.value)
        case Number(value):
            yield (-1 if weight * value < 0 else 1), Number(abs(weight * value))
        case _:
            yield weight, operand


def _named(operand: Operand) -> NamedOperand:
    """Return an operand that is neither a formula nor a condition as the fact that it is."""
    return cast(NamedOperand, operand)


def _summand(operand: Operand, says_when: bool) -> str:
    noun = _named(operand).noun(says_when)
    return f"({noun})" if " " in noun else noun
