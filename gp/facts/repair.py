"""Repair from a counterexample: a new rule, whose conditions hold for a right move there."""

from __future__ import annotations

from random import Random

import numpy as np
from numpy.typing import NDArray

from gp.facts.table import Rule, Rules, Table
from gp.facts.variation import random_rule
from gp.facts.walk import Walk, walk
from gp.sequences import below, inserted, pick
from players import Condition

_GREEDY = 0.7
_HIGHER = 0.7
"""The chance that a new rule goes anywhere above the one that errs, and not just before it."""
_DISTURBANCE = 0.2
"""How much it counts against a condition that it changes a decision without spoiling it."""


def repair(
    table: Table, rules: Rules, place: int, best_wins: NDArray, limit: int, random: Random
) -> Rules:
    """Return the list with a rule that outranks the one which errs at `place`.

    Its conditions are a few random ones, which keeps players small, or are chosen greedily,
    which gets through where nothing simple is true. Rules that never decide are left out.
    """
    done, right = walk(table, rules, best_wins), table.graph.right
    if len(best_wins):
        right = right & (best_wins[table.targets] > best_wins[table.sources] - 1e-12)
    moves = table.moves_at(place)
    move = pick(moves[right[moves]].tolist(), random)
    # After crossover, the parent's fault may be at a place that the child does not reach.
    index = done.deciders[place] = max(int(done.deciders[place]), 0)
    if index < len(rules) and random.random() < _HIGHER:
        index = below(index + 1, random)
    if random.random() < _GREEDY:
        rule = _greedy_rule(table, move, right, done, index, random)
    else:
        rule = random_rule(table, random, move)
    used = np.unique(done.deciders[done.deciders >= 0]).tolist()
    kept = tuple([rules[number] for number in used if number < len(rules)])
    return inserted(kept, sum(number < index for number in used), rule, limit, random)


def _greedy_rule(
    table: Table, move: int, right: NDArray, done: Walk, index: int, random: Random
) -> Rule:
    """Add conditions by their information gain, until the rule spoils no decision at `index`."""
    erring = np.zeros(len(table.positions), np.bool_)
    erring[done.score.places] = erring[table.sources[move]] = True
    affected = (done.deciders >= index)[table.sources].nonzero()[0]
    at_fault, is_right = erring[table.sources[affected]], right[affected]
    mends = at_fault & is_right
    spoils = ~is_right & (~at_fault | (table.sources[affected] == table.sources[move]))
    # Another right move, or another wrong one, is no harm, but leads to untried positions.
    disturbs = ~mends & ~done.chosen[affected]
    groups = [table.ranks[affected[group]] for group in (mends, spoils, disturbs)]
    own = table.ranks[move]
    wrong = groups[1][below(len(groups[1]), random)] if len(groups[1]) else own
    options, meeting = _options(table, groups, own, wrong)
    noise = np.array([0.5 + random.random() for _ in options])
    picked: list[int] = []
    harmful = meeting[1]
    while len(meeting[1]):
        good, bad, other = (group.view(np.uint8).sum(0, np.int32) for group in meeting)
        helps = bad < len(meeting[1])
        if not helps.any():
            break
        before = len(meeting[0]) / (
            len(meeting[0]) + len(meeting[1]) + _DISTURBANCE * len(meeting[2])
        )
        gain = good * np.log(good / (good + bad + _DISTURBANCE * other) / before) * noise
        picked.append(int(np.where(helps, gain, -np.inf).argmax()))
        meeting = [group[group[:, picked[-1]]] for group in meeting]
    for option in picked[:-1]:  # A later condition can make an earlier one needless.
        if not harmful[:, [n for n in picked if n != option]].all(axis=1).any():
            picked.remove(option)
    conditions = []
    for column, comparison, rank in (options[option] for option in picked):
        terms, values = table.columns[column]
        conditions.append(Condition(terms, comparison, values[rank]))
    return table.rule(conditions)


def _options(
    table: Table, groups: list[NDArray], own: NDArray, wrong: NDArray
) -> tuple[list[tuple[int, str, int]], list[NDArray]]:
    """Return conditions that a move with the ranks `own` meets, and which of the groups do too."""
    wide = [n for n, column in enumerate(table.columns) if len(column.values) > 2]
    ordered = [n for n in wide if not isinstance(table.columns[n].values[0], str)]
    unlike = [n for n in wide if wrong[n] != own[n]]
    options = [(n, "==", own[n]) for n in range(len(own))]
    options += [(n, comparison, own[n]) for comparison in ("<=", ">=") for n in ordered]
    options += [(n, "!=", wrong[n]) for n in unlike]

    def meets(ranks: NDArray) -> NDArray:
        at_most, at_least = ranks[:, ordered] <= own[ordered], ranks[:, ordered] >= own[ordered]
        return np.hstack([ranks == own, at_most, at_least, ranks[:, unlike] != wrong[unlike]])

    return options, list(map(meets, groups))
