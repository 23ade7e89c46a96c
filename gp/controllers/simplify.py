"""Simplifying a controller for its readers, so that it is no larger and misjudges no more.

It is a hill climb by size and then by `difficulty`, with the search's own mutation.
"""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from bpfiles.budget import ask_to_go_on, clock
from gp.controllers.growing import Aim, grown, shorter
from gp.controllers.rules import Clause, Rulebook, Rules, SumRule, size_of
from gp.controllers.variation import recreated, tidied
from gp.variation import replaced

TRIALS = 100
_FOR_DIFFICULTY = 1e-6
"""What a unit of difficulty costs beside one of size: it only breaks ties."""
_WEIGHTED_TRUTH = 50
_REWRITES = 3


def simplify(book: Rulebook, rules: Rules, limit: int, trials: int, deadline: float) -> Rules:
    """Return rules that are smaller, or as small and plainer, after some mutations and rewrites."""
    is_exact = book.is_exact(rules)
    if not all(map(book.is_pure, rules)):  # To narrow one could uncover other points.
        return rules
    if not is_exact and not book.table.is_whole:  # The sample does not show what would be lost.
        return _in_reading_order(rules)
    random = Random(0)

    def better(old: Rules, new: Rules) -> Rules:
        if _cost(new) >= _cost(old):
            return old
        return new if not is_exact or book.is_exact(new) else old

    best = better(rules, tidied(book, (), list(rules), random))
    for _ in range(trials):
        if not best or clock() >= deadline:
            break
        best = recreated(book, best, _cost, limit, random, is_exact).genome
    for index in range(len(best)):
        if clock() >= deadline:
            break
        for _ in range(_REWRITES):
            ask_to_go_on()
            need = book.blocked_by(best[index]) & ~book.blocked(replaced(best, index))
            for rule in _rewritten(book, best[index], need, random):
                if book.is_pure(rule) and not need & ~book.blocked_by(rule):
                    best = better(best, replaced(best, index, rule))
    parts = tuple(dict.fromkeys(part for rule in best for part in _split(rule)))
    return _in_reading_order(parts if len(parts) <= limit else best)


def difficulty(rule: SumRule) -> int:
    """Return how hard a rule is to read, beside others of its size."""
    total = sum(term.difficulty for term in rule.terms)
    if len({fact.is_after for term in rule.terms for fact in term.readings}) > 1:
        total += 2  # It reads facts both before and after the event.
    for clause in rule.clauses:
        if clause.is_count:
            if len(clause.terms) > 1:
                total += 1 if clause.bound == 1 else 4 + len(clause.terms)
            continue
        total += 6
        for weight, term in clause.terms:
            if term.is_condition:
                total += _WEIGHTED_TRUTH
            if abs(weight) > 1:
                total += 4 + abs(weight)
            if weight < 0:
                total += 3
    return total


def _cost(rules: Rules) -> float:
    return size_of(rules) + _FOR_DIFFICULTY * sum(map(difficulty, rules))


def _in_reading_order(rules: Rules) -> Rules:
    """Sort as a report does: the rules for one event, then for several, and then for all."""

    def place(rule: SumRule) -> tuple[bool, bool, list[str], int, str]:
        names = list(map(str, rule.events))
        return not names, len(names) > 1, names, rule.size, rule.key

    return tuple(sorted(rules, key=place))


def _rewritten(book: Rulebook, rule: SumRule, need: int, random: Random) -> Iterator[SumRule]:
    """Yield rules that may block the same points, and be plainer."""
    if not need:
        return
    yield from shorter(book, rule)
    for start in (rule, SumRule.of(rule.events, ())):
        if found := grown(book, start, Aim(need, rule.size, roots=2), random):
            yield found
    for index, clause in enumerate(rule.clauses):
        rest = replaced(rule.clauses, index)
        if len(clause.terms) == 1:
            for term in book.features.conditions:
                is_plainer = term.difficulty < clause.terms[0][1].difficulty or not clause.is_count
                if is_plainer and not need & ~book.holding(Clause.of(term)):
                    yield SumRule.of(rule.events, [*rest, Clause.of(term)])
        elif clause.is_count:
            # A condition that holds wherever the rule is needed can stand before the count.
            for place, (_, term) in enumerate(clause.terms):
                if clause.bound > 1 and not need & ~book.holding(Clause.of(term)):
                    others = Clause(replaced(clause.terms, place), clause.bound - 1)
                    yield SumRule.of(rule.events, [*rest, Clause.of(term), others])


def _split(rule: SumRule) -> list[SumRule]:
    """Give each alternative a rule of its own, where that costs nothing."""
    if not rule.events and len(rule.clauses) == 1:
        [clause] = rule.clauses
        if clause.is_count and clause.bound == 1:
            return [SumRule.of((), [Clause.of(*group)]) for group in clause.alternatives()]
    return [rule]
