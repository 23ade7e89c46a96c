"""A plant's conditions in words: counts of truths, sums, and choices among an entity's states.

>>> from players.plants.conditions import parse_plant_condition
>>> clauses([parse_plant_condition("(a.n == 0) + (b.n >= 2) + (not c.open) >= 2")])
['at least 2 of: a.n is 0; b.n is at least 2; c.open is false']
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from bpfiles.errors import listed
from players.conditions import EQUALITIES, VERBS, Condition, Operand, literal, sum_text
from players.conditions.condition import read_aloud
from players.plants.conditions import PlantCondition
from players.plants.facts import Reading

_AMOUNTS = {">=": "at least", "<=": "at most", "==": "exactly", "!=": "not exactly"}


class _Vote(NamedTuple):
    """A clause that adds its weight, which is positive, to a sum."""

    weight: int
    words: str
    is_a_choice: bool = False
    """Whether it lists values, and so has an "or" of its own."""


def clauses(conditions: Sequence[PlantCondition], says_when: bool = True) -> list[str]:
    """Return the clauses that a sentence joins with "and".

    `says_when` is false if the sentence says once that all facts are read afterwards.
    """
    groups = {group[0]: group for group in _exclusions(conditions)}

    def words(first: Condition[Any]) -> str:
        if len(groups[first]) > 1:
            return _choice(groups[first], says_when)
        return _clause(first, says_when, is_alone=len(groups) == 1)

    return read_aloud(list(groups), words)


def _exclusions(conditions: Sequence[Condition[Any]]) -> list[list[Condition[Any]]]:
    """Group the conditions that each rule out a text for one fact. Others stand alone."""
    groups: dict[object, list[Condition[Any]]] = {}
    for number, condition in enumerate(conditions):
        joins = _is_on_text(condition) and condition.comparison == "!="
        groups.setdefault(condition.subject if joins else number, []).append(condition)
    return list(groups.values())


def _is_on_text(condition: Condition[Any]) -> bool:
    return isinstance(condition.subject, Reading) and isinstance(condition.value, str)


def _choice(group: Sequence[Condition[Any]], says_when: bool) -> str:
    fact = cast(Reading, group[0].subject)
    values = [condition.value for condition in group]
    return fact.among_in_words(values, group[0].comparison == "==", says_when)


def _clause(condition: Condition[Any], says_when: bool, is_alone: bool = False) -> str:
    """Read one condition aloud. Unless it `is_alone`, a list in it gets brackets."""
    if all(operand.is_truth for _, operand in condition.terms):
        is_one_fact = isinstance(condition.subject, Reading)
        if not is_one_fact and isinstance(condition.value, int):
            return _count(condition, says_when, is_alone)
    if condition.reads_as_formula or isinstance(condition.subject, Reading):
        return condition.in_words(says_when)
    summands = [_summand(weight, operand, says_when) for weight, operand in condition.terms]
    return f"{sum_text(summands, str)} {VERBS[condition.comparison]} {literal(condition.value)}"


def _summand(weight: int, operand: Operand, says_when: bool) -> tuple[int, str]:
    if operand.is_truth:
        sign = -1 if weight < 0 else 1
        return sign, f"({abs(weight)} if {_clause(_as_condition(operand), says_when)})"
    noun = cast(Reading, operand).noun(says_when)
    return weight, f"({noun})" if " " in noun else noun


def _as_condition(truth: Operand) -> Condition[Any]:
    return truth if isinstance(truth, Condition) else Condition.on(truth)


def _count(condition: Condition[Any], says_when: bool, is_alone: bool) -> str:
    """Read a sum of truths aloud, with positive weights only."""
    comparison, bound = condition.comparison, int(condition.value)
    terms = [(weight, _as_condition(truth)) for weight, truth in condition.terms if weight]
    if comparison == ">":
        comparison, bound = ">=", bound + 1
    elif comparison == "<":
        comparison, bound = "<=", bound - 1
    if all(weight < 0 for weight, _ in terms):
        terms = [(-weight, truth) for weight, truth in terms]
        comparison, bound = {">=": "<=", "<=": ">="}.get(comparison, comparison), -bound
    votes, offset = _votes(terms, says_when)
    bound -= offset
    if comparison == ">=":
        return _at_least(bound, votes, is_alone)
    return _tally(comparison, bound, votes, is_alone)


def _votes(terms: list[tuple[int, Condition[Any]]], says_when: bool) -> tuple[list[_Vote], int]:
    """Return votes and a constant that add up to the same as some weighted conditions."""
    groups: dict[object, list[tuple[int, Condition[Any]]]] = {}
    offset = 0
    for number, (weight, condition) in enumerate(terms):
        if weight < 0 and condition.comparison in EQUALITIES:
            # To lose 2 where something holds is to lose 2 anyway, and gain 2 where it does not.
            offset += weight
            weight, condition = -weight, condition.negated()
        key = weight, condition.subject, condition.comparison
        joins = _is_on_text(condition) and (weight, condition) not in groups.get(key, ())
        groups.setdefault(key if joins else number, []).append((weight, condition))
    votes = []
    for group in groups.values():
        weight, first = group[0]
        if len(group) > 1:
            # A fact has one value. So at most one of its `==` holds, and at most one `!=` fails.
            if first.comparison == "!=":
                offset += weight * (len(group) - 1)
            words = _choice([condition for _, condition in group], says_when)
            votes.append(_Vote(weight, words, is_a_choice=True))
        elif weight < 0:
            # What is no number is neither at least 3 nor under 3, so an order has no opposite.
            offset += weight
            votes.append(_Vote(-weight, f"not ({_clause(first, says_when, is_alone=True)})"))
        else:
            votes.append(_Vote(weight, _clause(first, says_when)))
    return votes, offset


def _at_least(bound: int, votes: list[_Vote], is_alone: bool) -> str:
    """Say with "or" what is enough by itself, and with "and" what cannot be missing."""
    total = sum(vote.weight for vote in votes)
    if not 0 < bound <= total:  # It always holds, or never.
        return _tally(">=", bound, votes, is_alone)
    enough = [vote for vote in votes if vote.weight >= bound]
    needed = [vote for vote in votes if total - vote.weight < bound]
    if enough:
        parts, conjunction = [vote.words for vote in enough], "or"
        others = [vote for vote in votes if vote.weight < bound]
    elif needed:
        parts, conjunction = [vote.words for vote in needed], "and"
        others = [vote for vote in votes if vote not in needed]
        bound -= sum(vote.weight for vote in needed)
    else:
        return _tally(">=", bound, votes, is_alone)
    if 0 < bound <= sum(vote.weight for vote in others):
        parts.append(_at_least(bound, others, is_alone=False))
    text = listed(parts, conjunction)
    if len(parts) == 1:
        return text
    if enough and (len(parts) > 2 or any(vote.is_a_choice for vote in enough)):
        text = f"at least 1 of: {'; '.join(parts)}"
    elif enough and is_alone:
        text = f"either {text}"
    return text if is_alone else f"({text})"


def _tally(comparison: str, bound: int, votes: list[_Vote], is_alone: bool) -> str:
    unit = math.gcd(*[vote.weight for vote in votes]) or 1
    if comparison in EQUALITIES and bound % unit:
        unit = 1
    if comparison == ">=":
        bound += unit - 1  # So that the division rounds up.
    bound //= unit
    amount = f"{_AMOUNTS[comparison]} {bound}"
    if all(vote.weight == unit for vote in votes):
        if bound == 0 and comparison in ("<=", "=="):
            amount = "none"
        text = f"{amount} of: {'; '.join(vote.words for vote in votes)}"
    else:
        heaviest_first = sorted(votes, key=lambda vote: -vote.weight)
        points = [f"{vote.weight // unit} if {vote.words}" for vote in heaviest_first]
        text = f"these add up to {amount}: {'; '.join(points)}"
    return text if is_alone else f"({text})"
