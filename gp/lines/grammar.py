"""Rules as bits. A rule needs some tests of a move to pass, and some to fail."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from random import Random
from typing import Any

from bpfiles import InputError
from games import Game
from gp.lines.vocabulary import tests_for
from gp.sequences import below
from players import Condition, Fact

Rule = int
"""Bit `n` says that test `n` must pass, and bit `64 + n` that it must fail. Each is a *term*."""
Rules = tuple[Rule, ...]
"""A genome. The first rule that matches any move decides; if none does, all moves tie."""

_TRUTHS = ("odd_row", "pop")


class Language:
    """Turns rules into the conditions of a player file, and back."""

    def __init__(self, games: Sequence[Game]) -> None:
        self.tests = tests_for(games)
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
            (weight, fact), value = condition.terms[0], int(condition.value)
            # Each is a least value, and whether the fact has to stay under it.
            needs = {
                ">=": [(value, False)],
                ">": [(value + 1, False)],
                "<": [(value, True)],
                "<=": [(value + 1, True)],
                "==": [(value, False), (value + 1, True)][
                    : 2 - (value == 1 and fact.name in _TRUTHS)
                ],
                "!=": [(-1 if value else 1, False)],
            }[condition.comparison]
            known = {self.tests[n].value: n for n, own in enumerate(self._facts) if own == fact}
            for least, fails in needs:
                if (least, fails) == (0, False):
                    continue
                if least not in known or weight != 1 or condition.terms[1:]:
                    raise InputError(f"the search has no test for the condition {condition}")
                rule |= 1 << known[least] + 64 * fails
        return rule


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
