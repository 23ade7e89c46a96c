"""The operators on a controller's rules: repair, crossover and mutation.

A controller is a cover of the points that must be blocked. Mutation and crossover keep all that
the parent rightly blocks, and look for a smaller cover; repair completes it. Where the table is a
sample, repair and mutation hold their rules against all decisions, and learn from what they miss.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter
from random import Random

from gp.controllers.growing import Aim, best_conjunction, grown, point_of, shorter
from gp.controllers.rules import Clause, Patterns, Rulebook, Rules, SumRule, size_of, summed
from gp.variation import Child, Operators, below, pick, replaced

_SLACK = 2
"""A child that has outgrown its parent by more than this is given up."""
_RUINED = (1, 1, 2, 2, 2, 3, 3, 4)
"""How many rules a mutation takes out is drawn from these."""
_FROM_REMAINS = 0.75
"""The chance that a new rule starts from those that were taken out."""
_JOIN_TERMS = 0.3
"""The chance that it starts from the terms of them all, and not only of the first."""
_TAKE_OVER = 0.3
"""The chance that it also aims at the points of the rules that stay."""
_NO_EVENT = 0.3
"""The chance that a random rule names no event, and so is for all."""
_ROUNDS_FOR_A_RULE = 3
"""How often a mutation ruins and recreates, for each rule of the parent."""
_MOST_LESSONS = 8
"""How often a repair lets misjudged decisions join the sample."""
_MOST_RETRIES = 4
"""The same for one round of a mutation."""
_MOST_ROUNDS = 40
_MOST_NEW_RULES = 200
"""These keep a generation short, since limits are looked at and checkpoints written between two."""
_MOST_COMPARED = 40
_ALL_OF_IT = 4
"""The `Aim.roots` of a rule that is only of use if it covers all."""


def random_rules(book: Rulebook, limit: int, random: Random) -> Rules:
    """Return up to three random conjunctions, without those that block nothing or too much."""
    if not book.must_block:
        return ()
    rules, terms = [], book.features.conditions
    for _ in range(min(1 + below(3, random), limit)):
        events = _events_for(book, point_of(book.must_block, random), random)
        count = 1 + below(3, random) if terms else 0
        rules.append(SumRule.of(events, [Clause.of(pick(terms, random)) for _ in range(count)]))
    return _in_order(rule for rule in rules if book.is_pure(rule) and book.blocked_by(rule))


def repaired(book: Rulebook, rules: Rules, event: int, limit: int, random: Random) -> Child[Rules]:
    """Return the rules with their faults mended, first those on one event."""
    operator = "repair_with_rule" if all(map(book.is_pure, rules)) else "repair_wrong_blocks"
    before = len(rules)
    for _ in range(_MOST_LESSONS):
        rules = _mended(book, rules, limit, random, book.scope(tuple(book.names[event][-1:])))
        if book.misjudged(rules):
            break
        if book.is_exact(rules) or len(rules) > before + _MOST_NEW_RULES:
            break
        # Smaller rules are more often right beyond the sample, too.
        rules = _regrown(book, rules, len(rules) // 2, limit, random, stays_exact=False).genome
        if not book.learn_from(rules):
            break
    else:
        rules = _mended(book, rules, limit, random)
    return Child(rules, operator)


def crossed(book: Rulebook, rules: Rules, donor: Rules, limit: int, random: Random) -> Rules:
    """Return the rules with some of the donor's, and without what those make needless."""
    foreign = [rule for rule in donor if rule not in rules]
    if not foreign:
        return rules
    borrowed = list(dict.fromkeys(pick(foreign, random) for _ in range(1 + below(3, random))))
    child = tidied(book, rules, borrowed, random)
    return child if len(child) <= limit else rules


def mutated(book: Rulebook, rules: Rules, limit: int, random: Random) -> Child[Rules]:
    """Ruin and recreate, more often for more rules. Each change is kept unless it is larger."""
    kept = tuple([rule for rule in rules if book.is_pure(rule) and book.blocked_by(rule)])
    if not kept:
        return Child(random_rules(book, limit, random), "random_rules")
    rounds = _ROUNDS_FOR_A_RULE * len(kept)
    return _regrown(book, kept, rounds, limit, random, book.is_exact(kept))


def _regrown(
    book: Rulebook, rules: Rules, rounds: int, limit: int, random: Random, stays_exact: bool
) -> Child[Rules]:
    """Return the outcome of some rounds, under the name of the operator that gained most."""
    best, most = "regrow_afresh", -1
    if not rules:
        return Child(rules, best)
    for _ in range(min(rounds, _MOST_ROUNDS)):
        child, operator = recreated(book, rules, size_of, limit, random, stays_exact)
        if (gain := size_of(rules) - size_of(child)) > most:
            best, most = operator, gain
        rules = child
    return Child(rules, best)


def recreated(
    book: Rulebook,
    rules: Rules,
    cost: Callable[[Rules], float],
    limit: int,
    random: Random,
    stays_exact: bool,
) -> Child[Rules]:
    """Take out one to four of some pure rules, and cover their points anew at no higher cost.

    If that fails, the rules come back as they were. So they do if they are to stay exact, and a
    few lessons from beyond the sample do not make the new ones so.
    """
    child, operator = _ruined_and_covered(book, rules, limit, random)
    for _ in range(_MOST_RETRIES):
        if child == rules or cost(child) > cost(rules):
            break
        if not stays_exact:
            return Child(child, operator)
        if book.misjudged(child):
            break
        if not book.learn_from(child):
            return Child(child, operator)
        if cost(child) == cost(rules):
            break
        child = _mended(book, child, limit, random)
    return Child(rules, operator)


def _ruined_and_covered(book: Rulebook, rules: Rules, limit: int, random: Random) -> Child[Rules]:
    goal, most = book.blocked(rules), size_of(rules) + _SLACK
    gone = _rules_to_remove(rules, random)
    kept = [rule for rule in rules if rule not in gone]
    new: list[SumRule] = []
    operator = "regrow_afresh"

    need = goal & ~book.blocked(kept)
    if need and random.random() < _FROM_REMAINS:
        start, operator = _remains(book, gone, need, random)
        aim = Aim(need, most - size_of(kept))
        if random.random() < _TAKE_OVER:  # A rule that does may make others needless.
            takes_all = random.random() < 0.5
            aim = Aim(goal if takes_all else need | _own_points(book, kept, gone, random))
        if not (first := grown(book, start, aim, random)):
            return Child(rules, operator)
        new.append(first)
        kept = _needed(book, kept, book.blocked_by(first), random)

    while need := goal & ~book.blocked([*kept, *new]):
        room = most - size_of([*kept, *new])
        if room <= 0 or len(kept) + len(new) >= limit:
            return Child(rules, operator)
        point = point_of(need, random)
        if new and random.random() < 0.5:
            start = next(rule for rule in (*gone, *rules) if book.blocked_by(rule) >> point & 1)
        else:
            start = SumRule.of(_events_for(book, point, random), ())
        if not (rule := grown(book, start, Aim(need, room), random)):
            return Child(rules, operator)
        new.append(rule)
    if set(new) == set(gone):
        return Child(rules, operator)
    return Child(tidied(book, kept, new, random), operator)


def _mended(book: Rulebook, rules: Rules, limit: int, random: Random, first: int = 0) -> Rules:
    """Return pure rules that block all that the table does, as far as the limits allow.

    The points in `first` are covered before the others.
    """
    kept = list(filter(book.is_pure, rules))
    new: list[SumRule] = []
    for rule in [rule for rule in rules if not book.is_pure(rule)]:
        need = book.blocked_by(rule) & book.must_block & ~book.blocked([*kept, *new])
        if need and (narrower := grown(book, rule, Aim(need, roots=2), random)):
            new.append(narrower)
    for step in range(_MOST_NEW_RULES):
        if not (need := book.must_block & ~book.blocked([*kept, *new])):
            break
        if len(kept) + len(new) >= limit:
            if step or not kept:
                break
            del kept[below(len(kept), random)]
            need = book.must_block & ~book.blocked([*kept, *new])
        point = point_of((need & first) or need, random)
        rule, old = _rule_for(book, [*kept, *new], point, need, random)
        kept, new = ([own for own in part if own != old] for part in (kept, new))
        new.append(rule)
    return tidied(book, kept, new, random) if new else _in_order(kept)


def _rule_for(
    book: Rulebook, rules: list[SumRule], point: int, need: int, random: Random
) -> tuple[SumRule, SumRule | None]:
    """Return a rule that blocks more of `need`, and the one whose place it takes, if any."""
    name = pick(book.names_at(point), random)
    starts = [SumRule.of((name,), ())]
    if random.random() < _NO_EVENT:
        starts.append(SumRule.of((), ()))
    options: list[tuple[SumRule | None, SumRule | None]] = []
    if rules:
        near = _nearest(book, rules, point, random)
        starts.append(SumRule.of((name,), near.clauses))
        own = book.blocked_by(near) & ~book.blocked(rule for rule in rules if rule != near)
        events = near.events if book.scope(near.events) >> point & 1 else (*near.events, name)
        aim = Aim(own | need & book.scope((name,)), roots=_ALL_OF_IT)
        wider = grown(book, SumRule.of(events, near.clauses), aim, random)
        if wider and not own & ~book.blocked_by(wider):
            options.append((wider, near))
    options += [(grown(book, start, Aim(need), random), None) for start in starts]

    def gain(option: tuple[SumRule, SumRule | None]) -> float:
        rule, old = option
        growth = max(rule.size - old.size, 0.1) if old else rule.size
        return (book.blocked_by(rule) & need).bit_count() / growth

    useful = [(rule, old) for rule, old in options if rule and book.blocked_by(rule) & need]
    return max(useful, key=gain) if useful else (best_conjunction(book, point, need), None)


def _nearest(book: Rulebook, rules: list[SumRule], point: int, random: Random) -> SumRule:
    """Return a rule that lacks little to block a point."""
    offer, event = book.features, book.names_at(point)
    holds = offer.holding_at(point).tolist()

    def names_it(rule: SumRule) -> bool:
        return not rule.events or any(name in event for name in rule.events)

    def distance(rule: SumRule) -> float:
        lacking = random.random()
        if not names_it(rule):
            lacking += 1.5
        for clause in rule.clauses:
            if book.is_offered(clause):
                found = sum([holds[offer.rows[term]] for _, term in clause.terms])
                lacking += max(clause.bound - found, 0)
            elif not book.holding(clause) >> point & 1:
                lacking += 1
        return lacking

    if len(rules) > _MOST_COMPARED:
        rules = [rule for rule in rules if names_it(rule)] + random.sample(rules, _MOST_COMPARED)
    return min(rules, key=distance)


def tidied(book: Rulebook, old: Iterable[SumRule], new: list[SumRule], random: Random) -> Rules:
    """Drop each rule, event and term that the others make needless, the new rules' last."""
    touched = book.blocked(new)
    waiting = list(old)
    random.shuffle(waiting)
    waiting += new
    later = _blocked_after_each(book, waiting)
    done, blocked = [], 0
    for rule in waiting:
        own = book.blocked_by(rule)
        if need := own & book.must_block & ~(blocked | later.pop()):
            if own & touched and not _is_conjunction(rule):
                rule = shortened(book, rule, need)
            done.append(rule)
            blocked |= book.blocked_by(rule)
    return _in_order(done)


def shortened(book: Rulebook, rule: SumRule, need: int) -> SumRule:
    """Return a pure rule without the parts that it can spare, if it is to block some points."""

    def fits(other: SumRule) -> bool:
        is_smaller = other.size < rule.size
        return is_smaller and not need & ~book.blocked_by(other) and book.is_pure(other)

    while smaller := next(filter(fits, shorter(book, rule)), None):
        rule = smaller
    return rule


def _is_conjunction(rule: SumRule) -> bool:
    """Return whether a rule has no part that only serves to block more."""
    return len(rule.events) < 2 and all(clause.is_single for clause in rule.clauses)


def _needed(book: Rulebook, rules: list[SumRule], blocked: int, random: Random) -> list[SumRule]:
    """Return the rules without those that are needless once some points are blocked anyway."""
    waiting, done = random.sample(rules, len(rules)), []
    later = _blocked_after_each(book, waiting)
    for rule in waiting:
        if (own := book.blocked_by(rule)) & ~(blocked | later.pop()):
            done.append(rule)
            blocked |= own
    return done


def _blocked_after_each(book: Rulebook, rules: list[SumRule]) -> list[int]:
    """Return for each rule, from the last, what the rules after it block."""
    later = [0]
    for rule in rules[:0:-1]:
        later.append(later[-1] | book.blocked_by(rule))
    return later


def _in_order(rules: Iterable[SumRule]) -> Rules:
    return tuple(sorted(dict.fromkeys(rules), key=attrgetter("key")))


def _rules_to_remove(rules: Rules, random: Random) -> list[SumRule]:
    """Draw a rule, more often a large one, and then some that are akin to it."""
    [first] = random.choices(rules, [rule.size for rule in rules])
    others = [rule for rule in rules if rule is not first]
    return [first, *_akin(first, others, pick(_RUINED, random) - 1, random)]


def _akin(rule: SumRule, others: list[SumRule], count: int, random: Random) -> list[SumRule]:
    """Draw rules that share its terms, and half the time prefer those that share an event."""
    for_event = pick((1, 30), random)
    if not count or not others:
        return []
    weights = []
    for other in others:
        shared = len(rule.terms & other.terms) / max(len(rule.terms | other.terms), 1)
        meets = not (rule.events and other.events) or any(e in rule.events for e in other.events)
        weights.append((0.02 + shared * shared) * (for_event if meets else 1))
    return list(dict.fromkeys(random.choices(others, weights, k=count)))


def _own_points(book: Rulebook, kept: list[SumRule], gone: list[SumRule], random: Random) -> int:
    """Return the points that only a few rules block which are akin to one that has gone."""
    akin = _akin(gone[0], kept, 3, random)
    return book.blocked(akin) & ~book.blocked(rule for rule in kept if rule not in akin)


def _remains(book: Rulebook, gone: list[SumRule], need: int, random: Random) -> Child[SumRule]:
    """Return a start for a rule in the stead of some: one of them, or one with all their terms."""
    events, operator = _EVENTS_TO_REGROW.apply(random, book, gone, need, random)
    clauses = gone[0].clauses
    if len(gone) > 1 and random.random() < _JOIN_TERMS:
        clauses = _with_all_terms(book, gone)
    for _ in range(below(3, random)):
        if clauses:
            index = below(len(clauses), random)
            terms, bound = clauses[index]
            rest = summed(replaced(terms, below(len(terms), random)))
            looser = [Clause(rest, max(bound - 1, 1))] if rest else []
            clauses = replaced(clauses, index, *looser)
    return Child(SumRule.of(events, clauses), operator)


def _with_all_terms(book: Rulebook, rules: list[SumRule]) -> tuple[Clause, ...]:
    """Return a sum of the rules' numbers, or else a count of their conditions."""
    counts = [[own for own in rule.clauses if book.is_offered(own)] for rule in rules]
    terms = dict.fromkeys(term for own in counts for clause in own for _, term in clause.terms)
    bound = min(min(sum([clause.bound for clause in own]) for own in counts), len(terms))
    pairs = [pair for rule in rules for clause in rule.clauses for pair in clause.terms]
    numbers = summed({term: (w, term) for w, term in pairs if not term.is_condition}.values())
    if numbers:
        return (Clause(numbers, 1),)
    return (Clause.of(*terms, bound=bound),) if bound else ()


def regrow_for_all_events(
    book: Rulebook, gone: list[SumRule], need: int, random: Random
) -> Patterns:
    """Name no event."""
    return ()


def regrow_for_joined_events(
    book: Rulebook, gone: list[SumRule], need: int, random: Random
) -> Patterns:
    """Name the events of all the rules that have gone."""
    return tuple([name for rule in gone for name in rule.events])


def regrow_for_new_events(
    book: Rulebook, gone: list[SumRule], need: int, random: Random
) -> Patterns:
    """Name the event of one of the points that are left uncovered."""
    return (pick(book.names_at(point_of(need, random)), random),)


def regrow_for_same_events(
    book: Rulebook, gone: list[SumRule], need: int, random: Random
) -> Patterns:
    """Name the events of the first rule that has gone."""
    return gone[0].events


_EVENTS_TO_REGROW = Operators(
    {
        regrow_for_all_events: 20,
        regrow_for_joined_events: 40,
        regrow_for_new_events: 10,
        regrow_for_same_events: 30,
    }
)


def _events_for(book: Rulebook, point: int, random: Random) -> Patterns:
    return () if random.random() < _NO_EVENT else (pick(book.names_at(point), random),)
