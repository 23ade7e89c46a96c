"""The operators on a controller's rules: repair, crossover and mutation.

A controller is a cover of the points that must be blocked. Mutation and crossover keep all that
the parent rightly blocks, and look for a smaller cover; repair adds to it.
"""

from __future__ import annotations

from collections.abc import Iterable
from random import Random

from gp.controllers.growing import Aim, conjunction, grown, shorter, with_events
from gp.controllers.rules import (
    Events,
    Rulebook,
    Rules,
    Sum,
    ThresholdRule,
    covered,
    size_of,
    summed,
)
from gp.variation import Child, Operators, below, pick, replaced

_SLACK = 2
"""A child that has outgrown its parent by more than this is given up."""
_RUINED = (1, 1, 2, 2, 2, 3)
"""How many rules a mutation takes out is drawn from these."""
_FROM_REMAINS = 0.7
"""The chance that a new rule starts from those that were taken out."""
_JOIN_TERMS = 0.4
"""The chance that it starts from the terms of them all, and not only of the first."""
_DOUBLE_WEIGHTS = 0.2
"""The chance that all its terms but one weigh double, which makes room for a lighter one."""
_TAKE_OVER = 0.3
"""The chance that it also aims at the points of a rule that stays."""
_NO_EVENT = 0.6
"""The chance that a random rule names no event, and so is for all."""


def random_rules(book: Rulebook, limit: int, random: Random) -> Rules:
    """Return up to three rules of random terms, without those that block nothing."""
    rules = []
    for _ in range(min(1 + below(3, random), limit) if book.everything else 0):
        events = _events_for(book, _point_of(book, book.everything, random), random)
        count = 1 + below(3, random) if book.features.steps else 0
        rules.append(
            book.pure(events, summed(pick(book.features.steps, random) for _ in range(count)))
        )
    return tuple([rule for rule in dict.fromkeys(rules) if rule.covers])


def repaired(book: Rulebook, rules: Rules, point: int, limit: int, random: Random) -> Child[Rules]:
    """Return the rules with a new one that blocks a point, or with bounds that allow it."""
    if point < book.allowed:
        return Child(tidied(book, _without_wrong_blocks(book, rules), random), "repair_bounds")
    return Child(_with_rule_for(book, rules, point, limit, random), "repair_with_rule")


def _with_rule_for(book: Rulebook, rules: Rules, point: int, limit: int, random: Random) -> Rules:
    need = book.everything & ~covered(rules)
    if not book.has(need, point):  # A crossover has mended it.
        return rules
    if len(rules) >= limit:
        rules = replaced(rules, below(len(rules), random))
        need = book.everything & ~covered(rules)
    return tidied(book, [*rules, _new_rule(book, Aim(need, point), point, random)], random)


def crossed(book: Rulebook, rules: Rules, donor: Rules, limit: int, random: Random) -> Rules:
    """Return the rules with some of the donor's, and without what those make needless."""
    foreign = [rule for rule in donor if rule not in rules]
    if not foreign:
        return rules
    borrowed = dict.fromkeys(pick(foreign, random) for _ in range(1 + below(3, random)))
    child = tidied(book, [*rules, *borrowed], random, len(borrowed))
    return child if len(child) <= limit else rules


def mutated(
    book: Rulebook, rules: Rules, limit: int, random: Random, is_plain: bool = False
) -> Child[Rules]:
    """Ruin and recreate: take out one to three rules, and cover their points anew.

    The first new rule often grows from what the old ones were.
    """
    kept = [rule for rule in _without_wrong_blocks(book, rules) if rule.covers]
    if not kept:
        return Child(random_rules(book, limit, random), "random_rules")
    goal, most = covered(kept), size_of(rules) + _SLACK
    gone: list[ThresholdRule] = []
    for _ in range(min(pick(_RUINED, random), len(kept))):
        gone.append(kept.pop(_rule_to_remove(kept, gone, random)))
    old, operator = len(kept), "regrow_afresh"

    need = goal & ~covered(kept)
    if need and random.random() < _FROM_REMAINS:
        (events, terms), operator = _remains(book, gone, need, random)
        # A rule that also takes over some of another's points may let that one shrink.
        if kept and random.random() < _TAKE_OVER:
            need = goal & ~covered(replaced(tuple(kept), below(len(kept), random)))
        aim = Aim(need, None, most - size_of(kept), is_plain)
        kept.append(grown(book, events, terms, aim, random))

    while need := goal & ~covered(kept):
        if size_of(kept) >= most or len(kept) >= limit:
            return Child(rules, operator)
        point = _point_of(book, need, random)
        aim = Aim(need, point, most - size_of(kept), is_plain)
        kept.append(_new_rule(book, aim, point, random))
    return Child(tidied(book, kept, random, len(kept) - old), operator)


def tidied(
    book: Rulebook, rules: Iterable[ThresholdRule], random: Random, newest: int = 1
) -> Rules:
    """Drop each rule, event and term that the others make needless, the newest rules' last."""
    waiting = list(rules)
    older = waiting[: max(len(waiting) - newest, 0)]
    random.shuffle(older)
    waiting[: len(older)] = older
    later = [0]  # For each rule, from the last, what the rules after it cover.
    for rule in waiting[:0:-1]:
        later.append(later[-1] | rule.covers)
    done, blocked = [], 0
    for rule in waiting:
        if need := rule.covers & ~(blocked | later.pop()):
            while fits := [own for own in shorter(book, rule) if _replaces(own, rule, need)]:
                rule = pick(fits, random)
            done.append(rule)
            blocked |= rule.covers
    return tuple(sorted(done, key=lambda rule: (rule.covers, rule.size)))


def _rule_to_remove(rules: list[ThresholdRule], gone: list[ThresholdRule], random: Random) -> int:
    """Draw a rule's index. Large ones have most to gain, and those akin to one that has gone."""
    facts = {fact[:2] for rule in gone for _, term in rule.terms for fact in term.readings}
    weights = [
        rule.size + 2 * sum([term.readings[0][:2] in facts for _, term in rule.terms])
        for rule in rules
    ]
    return random.choices(range(len(rules)), weights)[0]


def _replaces(other: ThresholdRule, rule: ThresholdRule, need: int) -> bool:
    return other.size < rule.size and other.covers & need == need


def _without_wrong_blocks(book: Rulebook, rules: Rules) -> list[ThresholdRule]:
    return [book.pure(rule.events, rule.terms) if rule.wrongs else rule for rule in rules]


def _remains(
    book: Rulebook, gone: list[ThresholdRule], need: int, random: Random
) -> Child[tuple[Events, Sum]]:
    """Return a start for a rule in the stead of some: one of them or their sum, less some terms."""
    terms = gone[0].terms
    if random.random() < _JOIN_TERMS:
        terms = summed({term: (w, term) for rule in gone for w, term in rule.terms}.values())
    events, operator = _EVENTS_TO_REGROW.apply(random, book, gone, need, random)
    for _ in range(min(below(3, random), len(terms))):
        terms = replaced(terms, below(len(terms), random))
    if terms and random.random() < _DOUBLE_WEIGHTS:
        light = below(len(terms), random)
        terms = summed((w if n == light else 2 * w, term) for n, (w, term) in enumerate(terms))
    return Child((events, terms), operator)


def regrow_for_all_events(
    book: Rulebook, gone: list[ThresholdRule], need: int, random: Random
) -> Events:
    """Name no event."""
    return ()


def regrow_for_joined_events(
    book: Rulebook, gone: list[ThresholdRule], need: int, random: Random
) -> Events:
    """Name the events of all the rules that have gone."""
    return with_events(*[name for rule in gone for name in rule.events])


def regrow_for_new_events(
    book: Rulebook, gone: list[ThresholdRule], need: int, random: Random
) -> Events:
    """Draw events for one of the points that are left uncovered."""
    return _events_for(book, _point_of(book, need, random), random)


def regrow_for_same_events(
    book: Rulebook, gone: list[ThresholdRule], need: int, random: Random
) -> Events:
    """Name the events of the first rule that has gone."""
    return gone[0].events


_EVENTS_TO_REGROW = Operators(
    {
        regrow_for_all_events: 40,
        regrow_for_joined_events: 30,
        regrow_for_new_events: 10,
        regrow_for_same_events: 20,
    }
)


def _new_rule(book: Rulebook, aim: Aim, point: int, random: Random) -> ThresholdRule:
    for events in (_events_for(book, point, random), (pick(book.names_at(point), random),)):
        rule = grown(book, events, (), aim, random)
        if book.has(rule.covers, point):
            return rule
    options = [conjunction(book, (name,), point, aim.need) for name in book.names_at(point)]
    return max(options, key=lambda rule: book.has(rule.covers, point))


def _events_for(book: Rulebook, point: int, random: Random) -> Events:
    return () if random.random() < _NO_EVENT else (pick(book.names_at(point), random),)


def _point_of(book: Rulebook, points: int, random: Random) -> int:
    numbers = book.points_of(points)
    return int(numbers[below(len(numbers), random)])
