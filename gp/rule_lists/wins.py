"""Wins after a proof: adding to a proven list each rule that is worth its size.

A list that only must not lose has no reason to take a win. So every rule of one literal is tried
at every place, and the one that gains the most wins against a random X is kept, if the list still
meets its goal and the gain pays for the rule's size. That repeats until no rule pays.

The proof is kept only in the run's own games. In others, such a rule can undo a strategy.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from bpfiles.budget import ask_to_go_on, clock
from gp.rule_lists.judge import Judge
from gp.rule_lists.simplify import cuts_of
from gp.rule_lists.vocabulary import BLOCKS, Rules, Vocabulary, negation
from gp.score import Score

_SHARE_OF_EFFORT = 20
"""The step may take this part of the effort that simplifying may."""
_ROUNDING = 1e-9


class WinSeeker:
    """Adds rules that gain more than a `price` in wins for each unit of size, within a budget."""

    def __init__(
        self, judge: Judge, price: float, most_size: int | None, most_rules: int, deadline: float
    ) -> None:
        self._judge = judge.counting_wins()
        self._price, self._most_size, self._most_rules = price, most_size or math.inf, most_rules
        self._end = self._judge.effort + judge.simplifying_effort // _SHARE_OF_EFFORT
        self._deadline = deadline

    def improved(self, rules: Rules) -> Rules:
        """Return the list with the rules that pay. One without a proof stays as it is."""
        score = self._judge.exact_score(rules, limit=0)
        if not score.secure:
            return rules
        while 1 - score.win_probability > self._price and len(rules) < self._most_rules:
            best, least = None, self._worth(score) + _ROUNDING
            for changed, found in self._proven(_additions(rules, self._judge.vocabulary)):
                if self._worth(found) > least:
                    best, least = (changed, found), self._worth(found) + _ROUNDING
            if best is None:
                break
            rules, score = self._trimmed(*best)
        return rules

    def _worth(self, score: Score) -> float:
        return score.win_probability - self._price * score.size

    def _trimmed(self, rules: Rules, score: Score) -> tuple[Rules, Score]:
        """Cut what a new rule has made needless, if that loses no wins."""
        while True:
            for changed, found in self._proven(cut for _, cut in cuts_of(rules, len(rules))):
                keeps_wins = found.win_probability >= score.win_probability - _ROUNDING
                if keeps_wins and found.size < score.size:
                    rules, score = changed, found
                    break
            else:
                return rules, score

    def _proven(self, lists: Iterable[Rules]) -> Iterator[tuple[Rules, Score]]:
        """Yield those that meet the goal and are small enough, for as long as the budget lasts."""
        judge = self._judge
        for rules in lists:
            if judge.effort >= self._end or clock() >= self._deadline:
                return
            ask_to_go_on()
            if judge.least_size(rules) <= self._most_size:
                score = judge.exact_score(rules, limit=0)
                if score.secure and score.size <= self._most_size:
                    yield rules, score


def _additions(rules: Rules, vocabulary: Vocabulary) -> Iterator[Rules]:
    """Yield the lists with one more rule. The plainest tests go first, since effort may run out."""
    tests = range(len(vocabulary.tests))
    for literal in (*tests, *vocabulary.offered_answers, *map(negation, tests)):
        for index in reversed(range(len(rules) + 1)):  # Of equal places, the lowest upsets least.
            yield (*rules[:index], frozenset({literal}), *rules[index:])
        if vocabulary.offers_blocks:
            yield (frozenset({BLOCKS, literal}), *rules)
