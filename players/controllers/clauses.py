"""Conditions on a plant's facts, in the language of a player's conditions."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from bpfiles import Problem
from players.conditions import (
    COMPARISONS,
    Condition,
    Dialect,
    condition_in,
    parse_condition,
    sum_text,
)
from players.controllers.facts import Reading, Situation, constant, is_number, literal, reading_in

_EQUALITIES = ("==", "!=")


class Clause(NamedTuple):
    """A fact, or a sum with whole weights, compared with a constant.

    In a sum, a clause counts 1 where it holds, and a fact that is no number counts 0.
    """

    terms: tuple[tuple[int, Reading | Clause], ...]
    comparison: str
    value: Any

    @classmethod
    def on(cls, reading: Reading, comparison: str = "!=", value: Any = False) -> Clause:
        """Return a clause on one fact; by default, that it is true."""
        return cls(((1, reading),), comparison, value)

    @property
    def subject(self) -> Reading | Clause | None:
        """What is compared, unless that is a sum."""
        return self.terms[0][1] if len(self.terms) == 1 and self.terms[0][0] == 1 else None

    @property
    def size(self) -> int:
        """The sizes of its facts."""
        return sum(reading.size for reading in self.readings())

    @property
    def needs_effects(self) -> bool:
        """Whether one of its facts is unknown where the event's effects fail."""
        return any(reading.needs_effects for reading in self.readings())

    def worst_case(self) -> Clause | None:
        """Return a clause that needs no effects and implies this one, whatever they leave.

        In `(a.x == 1) + (after(b.x) == 2) >= 1` the first term is enough. Most clauses have none.
        """
        if not self.needs_effects:
            return self
        if self.comparison in _EQUALITIES:
            return None
        direction = 1 if self.comparison in (">", ">=") else -1
        terms: list[tuple[int, Reading | Clause]] = []
        bound = self.value
        for weight, term in self.terms:
            if not term.needs_effects:
                terms.append((weight, term))
            elif isinstance(term, Reading):  # It could be any number.
                return None
            elif weight * direction < 0:
                bound -= weight
            elif inner := term.worst_case():
                terms.append((weight, inner))
        return Clause(tuple(terms), self.comparison, bound) if terms else None

    def alternatives(self) -> tuple[Clause, ...]:
        """Return clauses of which one holds where this does, with any `worst_case` first."""
        worst_case = self.worst_case() if self.needs_effects else None
        return (worst_case, self) if worst_case else (self,)

    def readings(self) -> Iterator[Reading]:
        """Yield each fact that it names."""
        for _, term in self.terms:
            yield from term.readings() if isinstance(term, Clause) else (term,)

    def of(self, situation: Situation) -> bool:
        """Return whether the clause holds."""
        if self.subject is not None:
            return self.accepts(self.subject.of(situation))
        total = 0  # `sum` rounds floats differently from Python 3.12 on.
        for weight, term in self.terms:
            if is_number(value := term.of(situation)):
                total += weight * value
        return self.accepts(total)

    def accepts(self, found: Any) -> bool:
        """Return whether the clause holds where its fact or sum has this value."""
        if self.comparison not in _EQUALITIES and not is_number(found):
            return False
        found = bool(found) if isinstance(self.value, bool) else found
        return COMPARISONS[self.comparison](found, self.value)

    def __str__(self) -> str:
        if self._is_truth and isinstance(self.subject, Reading):
            return f"{'not ' * (not self.accepts(True))}{self.subject}"
        return f"{sum_text(self.terms, _in_a_sum, ' * ')} {self.comparison} {literal(self.value)}"

    @property
    def _is_truth(self) -> bool:
        return isinstance(self.value, bool) and self.comparison in _EQUALITIES


def _in_a_sum(term: Reading | Clause) -> str:
    if not isinstance(term, Clause):
        return str(term)
    # A bare fact would read back as its number, and not as 1 where it is true.
    return f"({term} == true)" if str(term) == str(term.subject) else f"({term})"


def parse_clause(text: str) -> Clause:
    """Read a condition on a plant's facts, or raise a `Problem`."""
    return _checked(parse_condition(text, _OF_PLANTS))


def _term(node: ast.expr) -> Reading | Clause:
    if isinstance(node, ast.Compare | ast.UnaryOp) and not _is_no_condition(node):
        return _checked(condition_in(node, _OF_PLANTS))
    return reading_in(node)


def _is_no_condition(node: ast.expr) -> bool:
    """Whether it is what `condition_in` would only hand back."""
    if isinstance(node, ast.Compare):
        return len(node.ops) > 1 or isinstance(node.ops[0], ast.In | ast.NotIn | ast.Is | ast.IsNot)
    return isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not)


def _checked(condition: Condition) -> Clause:
    clause = Clause(*condition)  # type: ignore[arg-type]
    needs_number = clause.subject is None or clause.comparison not in _EQUALITIES
    if needs_number and (not is_number(clause.value) or isinstance(clause.value, bool)):
        raise Problem(f"a sum or an order needs a number, not {literal(clause.value)}")
    if clause._is_truth:  # One spelling, so that a rule reads back as it was written.
        return clause._replace(comparison="!=" if clause.accepts(True) else "==", value=False)
    return clause


_OF_PLANTS = Dialect(
    _term,
    constant,
    'buffer.at == "full", after(a.tokens) + 2 * b.tokens >= 3, or not since(open, close)',
)
