"""Taking out of a list of rules all that it does not need."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator

from bpfiles import ask_to_go_on, clock, note_progress
from gp.facts.table import Rule, Rules, Table
from gp.facts.walk import walk
from gp.score import Score
from gp.sequences import replaced
from players import Condition

TRIALS = 20_000
"""A count rather than a time, so that a seed gives one champion on any machine."""
# Sums taken in another order differ in their last digits.
_ROUNDING = 1e-14
_SHORT_LIST = 12


def simplify(
    table: Table, rules: Rules, keep_wins: bool, trials: int = TRIALS, deadline: float = math.inf
) -> Rules:
    """Return a list that is no larger, and errs and stalls no more often."""
    best, spent, size = walk(table, rules).score, 0, 0
    while size != best.size:
        size, index = best.size, len(rules) - 1
        while index >= 0:
            for candidate in filter(None, _reductions(table, rules, index)):
                if clock() >= deadline:
                    return rules
                if (spent := spent + 1) > trials:
                    notice = "Simplifying stopped at its budget of %s trials, at size %d."
                    logging.getLogger("bpevo").info(notice, f"{trials:,}", best.size)
                    return rules
                ask_to_go_on()
                note_progress(spent, f"of at most {trials:,} trials")
                if _is_no_worse(score := walk(table, candidate).score, best, keep_wins):
                    index -= len(candidate) < len(rules)
                    rules, best, index = candidate, score, min(index, len(candidate) - 1)
                    break
            else:
                index -= 1
    return rules


def _is_no_worse(score: Score, best: Score, keep_wins: bool) -> bool:
    return (
        score.optimal >= best.optimal
        and score.errors <= best.errors + _ROUNDING
        and score.stall_probability <= best.stall_probability + _ROUNDING
        and (not keep_wins or score.win_probability >= best.win_probability - _ROUNDING)
    )


def _reductions(table: Table, rules: Rules, index: int) -> Iterator[Rules]:
    """Yield smaller lists that differ at `index`, the largest cuts first."""
    yield replaced(rules, index)
    conditions = rules[index].conditions
    for number in range(len(conditions)):
        yield replaced(rules, index, table.rule(replaced(conditions, number)))
    if len(rules) <= _SHORT_LIST:  # One condition may say what several rules do.
        for rule in _single_conditions(table, rules, index):
            for end in range(len(rules), index, -1):
                if rule.size < sum([old.size for old in rules[index:end]]):
                    yield (*rules[:index], rule, *rules[end:])


def _single_conditions(table: Table, rules: Rules, index: int) -> Iterator[Rule]:
    """Yield a rule for each value that all the moves share which the rule at `index` plays."""
    done = walk(table, rules)
    played = table.ranks[done.chosen & (done.deciders[table.sources] == index)]
    for column in (played == played[:1]).all(axis=0).nonzero()[0] if len(played) else ():
        terms, values = table.columns[column]
        yield table.rule([Condition(terms, "==", values[played[0, column]])])
