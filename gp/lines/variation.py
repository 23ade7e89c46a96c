"""Random rules, and random changes to a list of them. They know nothing of right and wrong."""

from __future__ import annotations

from random import Random

from gp.lines.grammar import Language, Rule, Rules, pick_term
from gp.sequences import below, inserted, pick, replaced


def random_term(language: Language, random: Random) -> Rule:
    """Return a rule of one term. Any test is as likely as any other, and so is its negation."""
    return 1 << below(len(language.tests), random) + 64 * (random.random() < 0.5)


def random_rule(language: Language, random: Random) -> Rule:
    """Return a rule of one to three terms."""
    rule = 0
    for _ in range(pick((1, 1, 2, 2, 3), random)):
        rule |= random_term(language, random)
    return rule


def mutate(language: Language, rules: Rules, limit: int, random: Random) -> Rules:
    """Drop, move, join or add a rule, or drop, add or exchange one of its terms."""
    roll = random.random()
    if roll < 0.08 or not rules:
        index = below(len(rules) + 1, random)
        return inserted(rules, index, random_rule(language, random), limit, random)
    index = below(len(rules), random)
    rule, others = rules[index], replaced(rules, index)
    if roll < 0.2:
        return others
    if roll < 0.38:
        near = min(max(index + pick((-2, -1, 1, 2), random), 0), len(others))
        return inserted(
            others, near if roll < 0.28 else below(len(rules), random), rule, limit, random
        )
    if roll < 0.44 and others:
        # What two rules have in common may do for both.
        partner = max(
            random.choices(range(len(others)), k=4), key=lambda n: (others[n] & rule).bit_count()
        )
        return replaced(others, partner, *filter(None, [others[partner] & rule]))
    term = pick_term(rule, random)
    if roll < 0.88:
        rule ^= 1 << term
    if roll > 0.67:
        rule |= random_term(language, random)
    elif roll > 0.62:
        rule |= 1 << pick(language.relatives[term % 64], random) + (term & 64)
    return replaced(rules, index, rule) if rule else others
