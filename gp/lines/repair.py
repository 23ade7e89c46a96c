"""Answering one fault of a list of rules, from what its walk noted of every move."""

from __future__ import annotations

from itertools import compress
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.lines.grammar import Rule, Rules, pick_term, true_of
from gp.lines.greedy import choose_terms
from gp.lines.walk import AT_FAULT, IS_RIGHT, PLACE_SHIFT, PLAYED, RULE_SHIFT
from gp.sequences import below, inserted, pick, replaced

_HARM = 0.8
"""The most that it counts to play another right move than before; a wrong one counts 1."""
_MOST_TERMS = 6
_RULE_BITS = (1 << PLACE_SHIFT - RULE_SHIFT) - 1
_WORD = (1 << 64) - 1
_BOTH_WORDS = 1 << 64 | 1
_NOISE = np.random.default_rng(0).uniform(0.6, 1.0, 4096)


class _Fault(NamedTuple):
    right: list[int]
    """The views of the right moves, and then those of the wrong ones."""
    wrong: list[int]
    played: list[list[int]]
    """The view and the note of each wrong move that is played."""


class WalkNotes:
    """What a list of rules does in all the positions that it reaches."""

    def __init__(self, rules: Rules, notes: NDArray[np.int64]) -> None:
        self.rows, events = notes, notes[:, 1]
        deciding = np.bincount(events >> RULE_SHIFT & _RULE_BITS, minlength=len(rules)).tolist()
        self.used = [bool(count) or not len(notes) for count in deciding[: len(rules)]]
        """For each rule, whether it ever decides."""
        self.room = np.empty(len(notes) + 1, np.int64), np.empty(len(notes) + 1), np.empty((2, 64))
        """The arrays that `choose_terms` works in."""
        self._faulty = notes.compress(events & AT_FAULT != 0, axis=0)
        self._places = self._faulty[:, 1] >> PLACE_SHIFT
        self._faults: dict[int, _Fault] = {}

    def fault(self, place: int) -> _Fault:
        """Return the moves at a place where the list errs."""
        if place not in self._faults:
            moves = self._faulty.take((self._places == place).nonzero()[0], 0).tolist()
            self._faults[place] = _Fault(
                [view for view, note in moves if note & IS_RIGHT],
                [view for view, note in moves if not note & IS_RIGHT],
                [move for move in moves if move[1] & (IS_RIGHT | PLAYED) == PLAYED],
            )
        return self._faults[place]


def repair(
    rules: Rules,
    notes: WalkNotes,
    place: int,
    tests: int,
    greedy: float,
    limit: int,
    random: Random,
) -> Rules:
    """Add a rule for a right move above the one that errs at a place, or make that one stricter.

    Return the same list if no test tells the right move from the wrong one.
    """
    right, wrong, mistakes = notes.fault(place)
    if not right:  # Crossover has changed the list since it was scored.
        return rules
    view = pick(right, random)
    played, note = pick(mistakes, random)
    erring, met = note >> RULE_SHIFT & _RULE_BITS, true_of(view, tests)
    telling = met & ~true_of(played, tests)
    if not telling:
        return rules
    roll = random.random()
    if roll < 0.2 and erring < len(rules):
        term = pick_term(telling if random.random() < 0.5 else true_of(~played, tests), random)
        return replaced(rules, erring, rules[erring] | 1 << term)
    index = erring if random.random() < 0.6 else below(erring + 1, random)
    if random.random() < greedy:
        noise = _NOISE[(start := below(len(_NOISE) - tests, random)) : start + tests]
        most = 1 + below(_MOST_TERMS, random)
        question = (view, place, index, most, _HARM * random.random(), noise)
        agreed: int = choose_terms(notes.rows, *question, *notes.room)
        rule = met & (agreed & _WORD) * _BOTH_WORDS
    else:
        rule = _random_terms(met, [true_of(other, tests) for other in wrong], random)
    if not rule & ~true_of(played, tests):
        rule |= 1 << pick_term(telling, random)
    # From here on the numbers of the rules are no longer needed.
    index = sum(notes.used[:index])
    return inserted(tuple(compress(rules, notes.used)), index, rule, limit, random)


def _random_terms(met: Rule, wrong: list[Rule], random: Random) -> Rule:
    """Return up to four terms of a right move. While a wrong one matches, each rules one out."""
    rule = 0
    for _ in range(pick((1, 1, 2, 2, 3, 4), random)):
        wrong = [other for other in wrong if met & ~other and not rule & ~other]
        terms = met & ~pick(wrong, random) if wrong else met
        # A move fails most tests, so a test that it passes says more about it.
        terms = terms & _WORD or terms if random.random() < 0.5 else terms
        rule |= 1 << pick_term(terms, random)
    return rule
