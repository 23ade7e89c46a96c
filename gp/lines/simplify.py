"""Looking for a shorter and plainer list of rules that errs no more often."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from random import Random

from numpy.typing import NDArray

from bpfiles import ask_to_go_on, clock, note_progress
from gp.lines.fitness import Evaluator
from gp.lines.grammar import Language, Rules, terms_of
from gp.lines.variation import mutate
from gp.sequences import replaced

POSITIONS = 600_000_000
"""Walked in all. A count rather than a time, so that a seed gives one champion on any machine."""
_PATIENCE = 200
"""It ends after this many trials without a gain, for each unit of size."""
_SORTING_PASSES = 3
_ROUNDING = 1e-12


def simplify(
    rules: Rules,
    language: Language,
    evaluator: Evaluator,
    no_weights: NDArray,
    positions: int,
    deadline: float,
) -> Rules:
    """Try every cut, and then random changes. One that is no larger and no worse is kept."""
    best = evaluator.score(rules, no_weights, 0)
    if best.oversized:
        return rules
    limit = float(best.faults[:, 1].sum()) * (1 + _ROUNDING)
    random, end, idle = Random(0), evaluator.walked + positions, 0
    plainest, merit = rules, (best.size, language.obscurity(rules))
    size, cuts = best.size, _cuts(rules, len(rules))
    while idle < _PATIENCE * size and evaluator.walked < end and clock() < deadline:
        index, changed = next(cuts, (None, rules))
        while changed == rules or (index is None and random.random() < 0.3):
            changed = mutate(language, changed, len(rules) + 1, random)
        idle += 1
        if language.size(changed) > size:
            continue
        ask_to_go_on()
        note_progress(size, "is its size so far")
        if not evaluator.score(changed, no_weights, 0, limit).oversized:
            rules, size = changed, language.size(changed)
            cuts = cuts if index is None else _cuts(rules, min(index + 1, len(rules)))
            if (found := (size, language.obscurity(rules))) < merit:
                idle, plainest, merit = idle * (size == merit[0]), rules, found
    for _, index in itertools.product(range(_SORTING_PASSES), range(len(plainest) - 1)):
        changed = (*plainest[:index], plainest[index + 1], plainest[index], *plainest[index + 2 :])
        is_plainer = language.obscurity(changed) < language.obscurity(plainest)
        is_tried = is_plainer and clock() < deadline
        if is_tried and not evaluator.score(changed, no_weights, 0, limit).oversized:
            plainest = changed
    return plainest


def _cuts(rules: Rules, end: int) -> Iterator[tuple[int, Rules]]:
    """Yield the lists without one rule or one term, from the rule before `end` upward."""
    for index in reversed(range(end)):
        yield index, replaced(rules, index)
        for term in terms_of(rules[index]):
            if rules[index] != 1 << term:
                yield index, replaced(rules, index, rules[index] ^ 1 << term)
