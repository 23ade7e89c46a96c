"""Random rules, and changes to a controller's rules that keep all that it rightly blocks."""

from __future__ import annotations

from collections.abc import Iterable
from random import Random

from gp.controllers.growing import Aim, conjunction, grown, shorter, with_events
from gp.controllers.rules import Events, Rule, Rulebook, Rules, Sum, covered, size_of, summed
from gp.variation import below, pick, replaced

_SLACK = 2
"""A child that has outgrown its parent by more than this is given up."""


def random_rules(book: Rulebook, limit: int, random: Random) -> Rules:
    """Return up to three rules of random terms, without those that block nothing."""
    rules = []
    for _ in range(min(1 + below(3, random), limit) if book.everything else 0):
        events = _events_for(book, _point_of(book, book.everything, random), random)
        count = 1 + below(3, random) if book.terms.steps else 0
        rules.append(
            book.pure(events, summed(pick(book.terms.steps, random) for _ in range(count)))
        )
    return tuple([rule for rule in dict.fromkeys(rules) if rule.covers])


def repaired(book: Rulebook, rules: Rules, point: int, limit: int, random: Random) -> Rules:
    """Return the rules with a new one that blocks a point, or with bounds that allow it."""
    if point < book.allowed:
        return tidied(book, _without_wrong_blocks(book, rules), random)
    if not (need := book.everything & ~covered(rules)) >> point - book.allowed & 1:
        return rules
    if len(rules) >= limit:
        rules = replaced(rules, below(len(rules), random))
        need = book.everything & ~covered(rules)
    return tidied(book, [*rules, _new_rule(book, Aim(need, point), point, random)], random)


def crossed(book: Rulebook, rules: Rules, donor: Rules, limit: int, random: Random) -> Rules:
    """Return the rules with some of the donor's, and without what those make needless."""
    if not (foreign := [rule for rule in donor if rule not in rules]):
        return rules
    borrowed = dict.fromkeys(pick(foreign, random) for _ in range(1 + below(3, random)))
    child = tidied(book, [*rules, *borrowed], random, len(borrowed))
    return child if len(child) <= limit else rules


def mutated(
    book: Rulebook, rules: Rules, limit: int, random: Random, is_plain: bool = False
) -> Rules:
    """Take out one to three rules, and cover their points anew, often from what they were."""
    kept = [rule for rule in _without_wrong_blocks(book, rules) if rule.covers]
    if not kept:
        return random_rules(book, limit, random)
    goal, most = covered(kept), size_of(rules) + _SLACK
    count = min(pick((1, 1, 2, 2, 2, 3), random), len(kept))
    gone: list[Rule] = []
    for _ in range(count):
        gone.append(kept.pop(_rule_to_remove(kept, gone, random)))
    old = len(kept)
    if (need := goal & ~covered(kept)) and random.random() < 0.7:
        events, terms = _remains(book, gone, need, random)
        # A rule that also takes over some of another's points may let that one shrink.
        if kept and random.random() < 0.3:
            need = goal & ~covered(replaced(tuple(kept), below(len(kept), random)))
        aim = Aim(need, None, most - size_of(kept), is_plain)
        kept.append(grown(book, events, terms, aim, random))
    while need := goal & ~covered(kept):
        if size_of(kept) >= most or len(kept) >= limit:
            return rules
        point = _point_of(book, need, random)
        kept.append(
            _new_rule(book, Aim(need, point, most - size_of(kept), is_plain), point, random)
        )
    return tidied(book, kept, random, len(kept) - old)


def tidied(book: Rulebook, rules: Iterable[Rule], random: Random, newest: int = 1) -> Rules:
    """Drop each rule, event and term that the others make needless, the newest rules' last."""
    waiting = list(rules)
    older = waiting[: max(len(waiting) - newest, 0)]
    random.shuffle(older)
    waiting[: len(older)] = older
    later = [0]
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


def _rule_to_remove(rules: list[Rule], gone: list[Rule], random: Random) -> int:
    """Large rules have most to gain, and those that share facts with one that has gone."""
    facts = {fact[:2] for rule in gone for _, term in rule.terms for fact in term.readings}
    weights = [
        rule.size + 2 * sum([term.readings[0][:2] in facts for _, term in rule.terms])
        for rule in rules
    ]
    return random.choices(range(len(rules)), weights)[0]


def _replaces(other: Rule, rule: Rule, need: int) -> bool:
    return other.size < rule.size and other.covers & need == need


def _without_wrong_blocks(book: Rulebook, rules: Rules) -> list[Rule]:
    return [book.pure(rule.events, rule.terms) if rule.wrongs else rule for rule in rules]


def _remains(book: Rulebook, gone: list[Rule], need: int, random: Random) -> tuple[Events, Sum]:
    """Return a start for a rule in the place of some: one of them or their sum, less some terms."""
    events, terms = gone[0].events, gone[0].terms
    if random.random() < 0.4:
        terms = summed({term: (w, term) for rule in gone for w, term in rule.terms}.values())
    if (draw := random.random()) < 0.4:
        events = ()
    elif draw < 0.7:
        events = with_events(*[name for rule in gone for name in rule.events])
    elif draw < 0.8:
        events = _events_for(book, _point_of(book, need, random), random)
    for _ in range(min(below(3, random), len(terms))):
        terms = replaced(terms, below(len(terms), random))
    if terms and random.random() < 0.2:  # Makes room for a term that weighs less than these.
        light = below(len(terms), random)
        terms = summed((w * (1 + (n != light)), term) for n, (w, term) in enumerate(terms))
    return events, terms


def _new_rule(book: Rulebook, aim: Aim, point: int, random: Random) -> Rule:
    for events in (_events_for(book, point, random), (pick(book.names_at(point), random),)):
        rule = grown(book, events, (), aim, random)
        if rule.covers >> point - book.allowed & 1:
            return rule
    options = [conjunction(book, (name,), point, aim.need) for name in book.names_at(point)]
    return max(options, key=lambda rule: rule.covers >> point - book.allowed & 1)


def _events_for(book: Rulebook, point: int, random: Random) -> Events:
    return () if random.random() < 0.6 else (pick(book.names_at(point), random),)


def _point_of(book: Rulebook, points: int, random: Random) -> int:
    places = book.places(points)
    return int(places[below(len(places), random)])
