"""Rules as bits. A rule needs some tests of a move to pass, and some to fail."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from random import Random
from typing import Any

from bpfiles import InputError
from games import FIXED_FACTS, Game
from gp.lines.vocabulary import tests_for
from gp.sequences import below
from players import COMPARISONS, Condition, Fact

Rule = int
"""Bit `n` says that test `n` must pass, and bit `64 + n` that it must fail. Each is a *term*."""
Rules = tuple[Rule, ...]
"""A genome. The first rule that matches any move decides; if none does, all moves tie."""

_TRUTHS = ("odd_row", "pop")


class Language:
    """Turns rules into the conditions of a player file, and back."""

    def __init__(self, games: Sequence[Game]) -> None:
        self.tests = tests_for(games)
        self._sites = [site for game in games for site in game.sites.values()]
        self._facts = [test.terms[0][1] for test in self.tests]
        self.rule_size = lru_cache(maxsize=2**14)(self._rule_size)
        self._count = lru_cache(maxsize=2**14)(lambda terms: len(self.conditions(terms)))
        # For each test, those of the same fact.
        self.relatives = [
            [n for n, fact in enumerate(self._facts) if fact == own] for own in self._facts
        ]
        self._siblings = [sum(1 << n | 1 << 64 + n for n in own) for own in self.relatives]

    def size(self, rules: Rules) -> int:
        """Return the size of the player, with its last rule that takes any move."""
        return 1 + sum(map(self.rule_size, rules))

    def _rule_size(self, rule: Rule) -> int:
        """Go fact by fact, since a new rule seldom says anything new about one."""
        size = 1
        while rule:
            terms = rule & self._siblings[(rule.bit_length() - 1) % 64]
            size, rule = size + (self._count(terms) if terms & terms - 1 else 1), rule ^ terms
        return size

    def obscurity(self, rules: Rules) -> int:
        """Return more for lists with negations and far-fetched tests, the more so near the top."""
        return sum(
            (term % 64 + 12 * (term >= 64)) * (len(rules) + 2 - index)
            for index, rule in enumerate(rules)
            for term in terms_of(rule)
        )

    def conditions(self, rule: Rule) -> list[Condition]:
        """Return a rule's conditions. The terms on one fact become its tightest bounds."""
        bounds: dict[Fact, list[Any]] = {}
        for term in terms_of(rule):
            least, bound = (
                self.tests[term % 64].value,
                bounds.setdefault(self._facts[term % 64], [0, math.inf]),
            )
            bound[term >= 64] = min(bound[1], least) if term >= 64 else max(bound[0], least)
        found = []
        for fact, (low, beyond) in bounds.items():
            if fact.name in _TRUTHS and not (low and beyond == 1):
                found.append(Condition.on(fact, "==", bool(low)))
            elif beyond == low + 1:
                found.append(Condition.on(fact, "==", low))
            else:
                found += [Condition.on(fact, ">=", int(low))] if low else []
                found += [Condition.on(fact, "<", int(beyond))] if beyond < math.inf else []
        return found

    def spell(self, term: int) -> str:
        """Return one term as a condition."""
        sign = "<" if term >= 64 else ">="
        return f"{self._facts[term % 64]} {sign} {int(self.tests[term % 64].value)}"

    def rule(self, conditions: Iterable[Condition]) -> Rule:
        """Return the rule with these conditions, or raise an `InputError`."""
        rule = 0
        for condition in conditions:
            fact = condition.terms[0][1]
            known = {self.tests[n].value: n for n, own in enumerate(self._facts) if own == fact}
            for least, fails in self._bounds(condition):
                if least is None or least not in known:
                    raise InputError(f"the search has no test for the condition {condition}")
                rule |= 1 << known[least] + 64 * fails
        return rule

    def _bounds(self, condition: Condition) -> list[tuple[int | None, bool]]:
        """Return a condition as least values, each with whether its fact has to stay under it.

        A bound that every move meets is left out. `None` stands for what no bounds can say.
        """
        (weight, fact), value = condition.terms[0], int(condition.value)
        if weight != 1 or condition.terms[1:]:
            return [(None, False)]
        if fact.name in FIXED_FACTS:
            values = sorted({int(getattr(site, fact.name)) for site in self._sites})
        elif fact.name in _TRUTHS:
            values = [0, 1]
        else:  # A count, whose values matter only around the constant.
            values = sorted({0, max(value - 1, 0), max(value, 0), max(value + 1, 0)})
        meets = [n for n, own in enumerate(values) if COMPARISONS[condition.comparison](own, value)]
        if not meets or meets[-1] - meets[0] >= len(meets):
            return [(None, False)]
        bounds: list[tuple[int | None, bool]] = []
        if meets[0] > 0:
            bounds.append((values[meets[0]], False))
        if meets[-1] + 1 < len(values):
            bounds.append((values[meets[-1] + 1], True))
        return bounds


def terms_of(rule: Rule) -> list[int]:
    """Return the bits of a rule."""
    terms = []
    while rule:
        terms.append((rule & -rule).bit_length() - 1)
        rule &= rule - 1
    return terms


def pick_term(rule: Rule, random: Random) -> int:
    """Return one of a rule's bits at random."""
    for _ in range(below(rule.bit_count(), random)):
        rule &= rule - 1
    return (rule & -rule).bit_length() - 1


def true_of(view: int, tests: int) -> Rule:
    """Return every term that a move with this view meets."""
    known = (1 << tests) - 1
    return view & known | (~view & known) << 64
