"""Random rules, and random changes to a list of them. They know nothing of right and wrong."""

from __future__ import annotations

from random import Random

from gp.facts.table import Rule, Rules, Table
from gp.sequences import below, inserted, pick, replaced
from players import Condition


def random_condition(table: Table, move: int, random: Random) -> Condition:
    """Return a condition that a move meets."""
    column = below(len(table.columns), random)
    if len(table.columns[column].terms) > 1:  # There are many pairs, which read less well.
        column = below(column + 1, random)
    terms, values = table.columns[column]
    value = values[table.ranks[move, column]]
    if len(values) > 2 and random.random() < 0.5:
        comparison = "!=" if isinstance(value, str) else pick(("!=", "<=", ">="), random)
        if comparison != "!=":
            return Condition(terms, comparison, value)
        if (another := pick(values, random)) != value:
            return Condition(terms, comparison, another)
    return Condition(terms, "==", value)


def random_rule(table: Table, random: Random, move: int | None = None) -> Rule:
    """Return up to four conditions that hold for a move, by default a random one."""
    if not len(table.sources):
        return table.rule(())
    move = below(len(table.sources), random) if move is None else move
    count = pick((0, 1, 1, 1, 1, 2, 2, 2, 3, 4), random)
    return table.rule([random_condition(table, move, random) for _ in range(count)])


def mutate(table: Table, rules: Rules, limit: int, random: Random) -> Rules:
    """Drop, move or add a rule, or drop, add or exchange one of its conditions."""
    index, roll = below(len(rules), random), random.random()
    rule, others = rules[index], replaced(rules, index)
    if roll < 0.25 and others:
        return others
    if roll < 0.4:
        return inserted(others, below(len(rules), random), rule, limit, random)
    if roll < 0.55 or not len(table.sources):
        return inserted(
            rules, below(len(rules) + 1, random), random_rule(table, random), limit, random
        )
    conditions = rule.conditions
    if roll < 0.9 and conditions:
        conditions = replaced(conditions, below(len(conditions), random))
    if roll > 0.75 or not rule.conditions:
        conditions += (random_condition(table, below(len(table.sources), random), random),)
    return replaced(rules, index, table.rule(conditions))
