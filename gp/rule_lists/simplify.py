"""Simplifying a decision list: a local search for a smaller and plainer one that is no worse.

It tries every single cut, and then mutations, and keeps each change that adds neither size nor
errors. When that stands still, it tries one block in place of a literal that several rules share,
and one literal in place of several rules. Among lists of one size it returns the plainest, by
`Vocabulary.obscurity`: this tie-break is what tends to put the vocabulary's first tests at the top
of a champion.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, takewhile
from random import Random

import numpy as np

from bpfiles.budget import ask_to_go_on, clock, note_progress
from gp.rule_lists.judge import Judge
from gp.rule_lists.operators import Language, mutate
from gp.rule_lists.vocabulary import BLOCKS, Rules, Vocabulary, is_block, negation
from gp.variation import replaced

_ANOTHER_MUTATION = 0.3
"""The chance of one more mutation in the same trial."""
_SHORT_LIST = 12
_SMALL_GENERAL_LIST = 12
"""Up to this size, a list that is right everywhere is preferred even to a smaller one."""
_SORTING_PASSES = 3
_ROUNDING = 1e-12
"""Sums that are taken in another order differ in their last digits."""


def simplify(rules: Rules, judge: Judge, enough_wins: float, share: int, deadline: float) -> Rules:
    """Return a list that is no larger and errs no more, for one `share`-th of the usual effort.

    It may lose the wins that it has beyond `enough_wins`.
    """
    trials = _Simplification(rules, judge, enough_wins, share, deadline)
    if trials.original.oversized:
        return rules
    return _smallest(*_shortcut(rules, trials), trials)[0]


def generalised(
    rules: Rules, judge: Judge, enough_wins: float, most_size: int | None, deadline: float
) -> Rules:
    """Return a small list that is right in all positions, in place of one that merely fits.

    In a small game a player reaches so few positions that a short table can beat the true rule.
    """
    trials = _Simplification(rules, judge, enough_wins, 1, deadline)
    if not trials.may_go_on or not (general := judge.vocabulary.general_list(rules)):
        return rules
    size = trials.size_if_good(general, 3 * _SMALL_GENERAL_LIST)
    if size is None:
        return rules
    trials.must_be_general = True
    general, size = _smallest(general, size, trials)
    if size <= trials.original.size:
        return general
    is_allowed = size <= min(_SMALL_GENERAL_LIST, most_size or _SMALL_GENERAL_LIST)
    return general if is_allowed and not judge.vocabulary.is_general(rules) else rules


def _smallest(rules: Rules, size: int, trials: _Simplification) -> tuple[Rules, int]:
    rules, size = _drift(rules, size, trials)
    while merged := _merge(rules, size, trials):
        rules, size = _drift(*merged, trials)
    return _sort(rules, size, trials), size


class _Simplification:
    """Holds changed lists against the original one, within a budget."""

    must_be_general = False

    def __init__(
        self, rules: Rules, judge: Judge, enough_wins: float, share: int, deadline: float
    ) -> None:
        self.judge, self.deadline, self.random = judge, deadline, Random(0)
        self.original = judge.exact_score(rules)
        self._least_wins = min(self.original.win_probability, enough_wins) * (1 - _ROUNDING)
        self._limit = self.original.errors * judge.seats * (1 + _ROUNDING)
        self._end = judge.effort + judge.simplifying_effort // share

    @property
    def may_go_on(self) -> bool:
        return self.judge.effort < self._end and clock() < self.deadline

    def size_if_good(self, rules: Rules, most: int) -> int | None:
        """Return a list's size, unless that is over `most` or the list is worse."""
        if self.judge.least_size(rules) > most:
            return None
        ask_to_go_on()
        note_progress(most, "is its size so far")
        score, original = self.judge.exact_score(rules, self._limit), self.original
        if score.oversized or score.size > most or (original.secure and not score.secure):
            return None
        if score.win_probability < self._least_wins:
            return None
        # A stall ends its game, so it could pass for fewer errors.
        if score.stall_probability > original.stall_probability * (1 + _ROUNDING):
            return None
        if self.must_be_general and not self.judge.vocabulary.is_general(rules):
            return None
        return score.size


def _shortcut(rules: Rules, trials: _Simplification) -> tuple[Rules, int]:
    """Return a list, or a shortcut of the vocabulary's that is no larger or worse, and its size."""
    size = trials.original.size
    if not trials.may_go_on:
        return rules, size
    for short in trials.judge.vocabulary.shortcuts(size):
        new_size = trials.size_if_good(short, size)
        if new_size is not None:
            rules, size = short, new_size
    return rules, size


def _drift(rules: Rules, size: int, trials: _Simplification) -> tuple[Rules, int]:
    """Try every cut, and then mutations. Return the smallest and plainest list, and its size."""
    vocabulary, random = trials.judge.vocabulary, trials.random
    best, best_size, best_obscurity = rules, size, vocabulary.obscurity(rules)
    cuts, idle = cuts_of(rules, len(rules)), 0
    patience = partial(trials.judge.patience, is_proven=trials.original.secure)
    while vocabulary.tests and idle < patience(size) and trials.may_go_on:
        index, changed = next(cuts, (None, rules))
        language = Language(vocabulary, len(rules) + 1)
        while changed == rules or (index is None and random.random() < _ANOTHER_MUTATION):
            changed = mutate(changed, language, random).genome
        idle += 1
        new_size = trials.size_if_good(changed, size)
        if new_size is None:
            continue
        rules, size = changed, new_size
        if index is not None:
            cuts = cuts_of(rules, min(index + 1, len(rules)))
        if size < best_size:
            idle = 0
        obscurity = vocabulary.obscurity(rules)
        if (size, obscurity) < (best_size, best_obscurity):
            best, best_size, best_obscurity = rules, size, obscurity
    return best, best_size


def cuts_of(rules: Rules, end: int) -> Iterator[tuple[int, Rules]]:
    """Yield the lists without one rule or one literal, from the rule before `end` upward."""
    for index in reversed(range(end)):
        yield index, replaced(rules, index)
        if len(rules[index]) > 1:
            for literal in sorted(rules[index]):
                yield index, replaced(rules, index, rules[index] - {literal})


def _merge(rules: Rules, size: int, trials: _Simplification) -> tuple[Rules, int] | None:
    """Return a smaller list in which one block or literal says what several did."""
    if not trials.may_go_on:
        return None
    judge = trials.judge
    for changed in chain(_with_blocks(rules, judge.vocabulary), _merges(rules, judge)):
        if not trials.may_go_on:
            break
        new_size = trials.size_if_good(changed, size - 1)
        if new_size is not None:
            return changed, new_size
    return None


def _with_blocks(rules: Rules, vocabulary: Vocabulary) -> Iterator[Rules]:
    """Yield the lists that block the moves which fail a test, and no longer ask it in any rule."""
    if not vocabulary.offers_blocks:
        return
    blocks = [rule for rule in rules if is_block(rule)]
    requests = [rule for rule in rules if not is_block(rule)]
    uses = Counter(literal for rule in requests for literal in sorted(rule))
    for literal, count in uses.most_common():
        if count > 1 and literal not in vocabulary.kinds:
            # A rule that is left without conditions takes any move, as the last one does.
            shorter = takewhile(bool, [rule - {literal} for rule in requests])
            yield (frozenset({BLOCKS, negation(literal)}), *blocks, *shorter)


def _merges(rules: Rules, judge: Judge) -> Iterator[Rules]:
    """Yield the lists in which a literal that a rule's moves share replaces it and some below."""
    if len(rules) > _SHORT_LIST:
        return
    evidence = judge.evidence(rules, 0)
    for index in range(len(rules)):
        rows = evidence.played_by(index)
        if not len(rows):
            continue
        literals = evidence.describe(int(rows[0]), int(rows[0]))
        views = evidence.views(literals)[rows]
        differing = np.bitwise_or.reduce(views ^ views[0]).tolist()
        for number, literal in enumerate(literals):
            word, bit = divmod(number, 64)
            if not differing[word] >> bit & 1:
                for end in range(len(rules), index, -1):
                    yield (*rules[:index], frozenset({literal}), *rules[end:])


def _sort(rules: Rules, size: int, trials: _Simplification) -> Rules:
    """Let neighbours change places wherever that is plainer and no worse."""
    obscurity = trials.judge.vocabulary.obscurity
    for _ in range(_SORTING_PASSES):
        for index in range(len(rules) - 1):
            if clock() >= trials.deadline:
                return rules
            pair = rules[index : index + 2]
            changed = (*rules[:index], *reversed(pair), *rules[index + 2 :])
            if obscurity(pair[::-1]) < obscurity(pair) and trials.size_if_good(changed, size):
                rules = changed
    return rules
