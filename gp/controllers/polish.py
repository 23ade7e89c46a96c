"""Rewriting a controller for its readers, so that it is no larger and misjudges no more.

It is a hill climb by size and then by `difficulty`, with the search's own mutation.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from random import Random

import numpy as np

from bpfiles.budget import ask_to_go_on, clock
from gp.controllers.rules import (
    Rulebook,
    Rules,
    Sum,
    ThresholdRule,
    condition_of,
    covered,
    size_of,
    summed,
)
from gp.controllers.variation import mutated, tidied
from gp.variation import replaced

TRIALS = 100
_SAMPLE = 200
_MOST_SWAPS = 6


def polished(book: Rulebook, rules: Rules, limit: int, trials: int, deadline: float) -> Rules:
    """Mutate on, keeping what is smaller or as small and plainer."""
    if any(rule.wrongs for rule in rules):  # To mend its bounds could uncover other points.
        return rules
    random, plainest = Random(0), cache(partial(_plainest, book))

    def rewritten(rules: Rules) -> Rules:
        goal = covered(rules)
        for index, rule in enumerate(rules):
            rules = replaced(rules, index, plainest(rule, goal & ~covered(replaced(rules, index))))
        return rules

    best = rewritten(tidied(book, rules, random))
    for _ in range(trials if best else 0):
        if clock() >= deadline:
            break
        ask_to_go_on()
        child = mutated(book, best, limit, random, is_plain=True).genome
        if child != best and size_of(child) <= size_of(best):
            best = min(rewritten(child), best, key=_cost)
    parts = [part for rule in rewritten(best) for part in _split(book, rule)]
    best = rewritten(tidied(book, parts, random)) if len(parts) <= limit else best
    return tuple(sorted([_with_guards(book, rule) for rule in best], key=_reading_order))


def difficulty(rule: ThresholdRule) -> int:
    """Return how hard a rule is to read, beside others of its size."""
    terms = [term for _, term in rule.terms]
    total = sum(term.difficulty for term in terms)
    if len({fact.is_after for term in terms for fact in term.readings}) > 1:
        total += 2  # It reads facts both before and after the event.
    if not rule.is_conjunction:
        conditions = sum(term.is_condition for term in terms)
        is_disjunction = conditions == len(terms) and rule.bound == 1
        total += 1 if is_disjunction else 6 + 2 * conditions
        if 0 < conditions < len(terms):
            total += 4  # It adds conditions to numbers.
    for weight, _ in rule.terms:
        if abs(weight) > 1:
            total += 4 + abs(weight)
        if weight < 0:
            total += 3
    return total


def _cost(rules: Rules) -> tuple[int, int]:
    return size_of(rules), sum(map(difficulty, rules))


def _reading_order(rule: ThresholdRule) -> tuple[bool, int, str]:
    return not rule.events, rule.size, str([*map(str, rule.events), *map(str, rule.written().when)])


def _plainest(book: Rulebook, rule: ThresholdRule, need: int) -> ThresholdRule:
    """Return a rule that blocks `need` too, and that no single change makes plainer."""
    while need:
        ask_to_go_on()
        options = [book.pure(rule.events, terms) for terms in _near(book, rule, need)]
        fitting = [_highest(book, own, need) for own in options if own.covers & need == need]
        best = min([_highest(book, rule, need), *fitting], key=lambda own: _cost((own,)))
        if best == rule:
            break
        rule = best
    return rule


def _highest(book: Rulebook, rule: ThresholdRule, need: int) -> ThresholdRule:
    """Raise the bound to a value that occurs, unless the rule reads better as it is."""
    bound = int(book.totals(rule.terms)[book.points_of(need)].min())
    raised = book.rule(rule.events, rule.terms, bound) if bound > rule.bound else rule
    return min(raised, rule, key=difficulty)


def _near(book: Rulebook, rule: ThresholdRule, need: int) -> Iterator[Sum]:
    """Yield sums with lighter weights, or with another term in the place of one."""
    terms = summed(rule.terms)
    yield terms
    for cap in sorted({abs(weight) for weight, _ in terms})[:-1]:
        yield summed((max(min(weight, cap), -cap), term) for weight, term in terms)
        yield summed((_lighter(weight, cap), term) for weight, term in terms)
    allowed, wanted = book.scope(rule.events).allowed, book.points_of(need)
    if not len(allowed):
        return
    # The points nearest to the bound rule out most swaps, at little cost.
    totals = book.totals(terms).astype(np.int64)
    allowed = allowed[np.argsort(-totals[allowed], kind="stable")[: _SAMPLE * 4]]
    points = np.concatenate([allowed, wanted[:: len(wanted) // _SAMPLE + 1]])
    changes = book.features.changes[points].astype(np.int32)
    for index, (weight, term) in enumerate(terms):
        rest = replaced(terms, index)
        start = (totals[points] - weight * term.values[points].astype(np.int64)).astype(np.int32)
        yield summed(rest)
        for own in sorted({1, max(abs(weight) - 1, 1), abs(weight)}):
            sums = changes * own + start[:, None]
            parting = sums[len(allowed) :].min(0) > sums[: len(allowed)].max(0)
            for step in parting.nonzero()[0][:_MOST_SWAPS]:
                sign, other = book.features.steps[step]
                yield summed([*rest, (sign * own, other)])


def _lighter(weight: int, cap: int) -> int:
    """Return a weight one nearer to 0, if it is beyond the cap."""
    if abs(weight) <= cap:
        return weight
    return weight - 1 if weight > 0 else weight + 1


def _split(book: Rulebook, rule: ThresholdRule) -> list[ThresholdRule]:
    """Give a condition that reaches the bound alone a rule of its own, where that costs nothing."""
    if not rule.events and len(rule.terms) > 1:
        for index, (_, term) in enumerate(rule.terms):
            parts = [book.pure((), own) for own in (((1, term),), replaced(rule.terms, index))]
            if covered(parts) & rule.covers == rule.covers:
                return [parts[0], *_split(book, parts[1])]
    return [rule]


def _with_guards(book: Rulebook, rule: ThresholdRule) -> ThresholdRule:
    """Take each condition out of a sum that must hold anyway: `a and b + c >= 1`."""
    if rule.is_conjunction or not rule.covers:
        return rule
    blocked = book.points_of(rule.covers)
    guards = [pair for pair in rule.terms if pair[1].is_condition and pair[1].values[blocked].all()]
    rest = summed(pair for pair in rule.terms if pair not in guards)
    if not rest or (not guards and len(rest) > 1):
        return rule
    bound = int(book.totals(rest)[blocked].min())
    is_lone = len(rest) == 1 and rest[0][1].is_condition
    inner = rest[0][1] if is_lone else book.features.feature(condition_of(rest, bound))
    terms = (*[(1, term) for _, term in guards], (1, inner))
    guarded = book.rule(rule.events, terms, len(terms))
    is_same = (guarded.size, guarded.covers, guarded.wrongs) == (
        rule.size,
        rule.covers,
        rule.wrongs,
    )
    return guarded if is_same else rule
