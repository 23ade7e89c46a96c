"""Making one rule that blocks many of some points for its size.

`grown` is the stochastic search that evolution's operators use. `best_conjunction` adds conditions
by a gain like FOIL's, and `greedy_cover` repeats that until all points are covered (separate and
conquer): the baseline without evolution.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from gp.controllers.climbing import Offer, climb
from gp.controllers.features import MOST_CONSTANTS, Feature, conditions_at
from gp.controllers.rules import Clause, Patterns, Rulebook, Rules, SumRule, indexes_of
from gp.controllers.sums import clause_above, fitted_sums, lighter_sums
from gp.variation import below, pick, replaced, sampled

LARGEST_RULE = 60
_MOST_CLAUSES = 3
"""The most counts in a rule. All its single conditions are one of them."""
_MOST_OFFERED = 400
_PATIENCE = 40
_BEYOND_ROOM = 4
"""How far a search may stray beyond the size that is of use."""
_ROOTS = (0, 1, 2, 2, 4)
"""A rule is worth what it covers over its size, with this many square roots taken of the size."""
_SUM_FROM_NOTHING, _SUM_FROM_COUNTS, _SUM_FROM_A_SUM = 0.5, 0.15, 0.85
"""The chance that a rule grows a sum of numbers, if there are any, by what it starts from."""
_SPARE_ONE = 0.3
"""The chance that one conjunct stays out of the count into which the others are joined."""
_MOST_WIDER = 4
_MOST_GREEDY_RULES = 100
_MOST_GREEDY_ROUNDS = 12
"""A greedy cover of a sampled table is given up beyond these."""


class Aim(NamedTuple):
    """What a rule is grown for."""

    need: int
    """The points that it should block."""
    room: int = LARGEST_RULE
    """The size beyond which it is of no use."""
    roots: int | None = None
    """How little its size counts against what it covers; see `_ROOTS`. By default it is drawn."""


def grown(book: Rulebook, start: SumRule, aim: Aim, random: Random) -> SumRule | None:
    """Return the best pure rule on a search from any rule, if one blocks some of what is needed."""
    ask_to_go_on()
    roots = pick(_ROOTS, random) if aim.roots is None else aim.roots
    prices = 1 / np.arange(1.0, 2 * LARGEST_RULE + start.size + _BEYOND_ROOM)
    for _ in range(roots):
        prices = np.sqrt(prices)  # Unlike other powers, it rounds alike on every machine.
    prices[max(aim.room, 0) + 1 :] *= 0.8

    def worth(rule: SumRule) -> float:
        price = prices[min(rule.size, len(prices) - 1)]
        return float((book.blocked_by(rule) & aim.need).bit_count() * price)

    if _fits_a_sum(book, start, random):
        found = list(_with_sums(book, start, aim, random))
    else:
        found = list(_with_counts(book, start, aim, prices, random))
    best = max([rule for rule in (*found, start) if book.is_pure(rule)], key=worth, default=None)
    if best is None or not worth(best):
        return None
    while True:
        near = [*_with_fewer_events(best), *_with_smaller_sums(book, best)]
        near += _wider(book, best, aim.need, random)
        other = max(filter(book.is_pure, near), key=worth, default=best)
        if worth(other) <= worth(best):
            return best
        best = other


def _fits_a_sum(book: Rulebook, start: SumRule, random: Random) -> bool:
    if not book.features.numbers:
        return False
    if any(map(_is_sum, start.clauses)):
        return random.random() < _SUM_FROM_A_SUM
    return random.random() < (_SUM_FROM_COUNTS if start.clauses else _SUM_FROM_NOTHING)


def _is_sum(clause: Clause) -> bool:
    return not any(term.is_condition for _, term in clause.terms)


def _with_sums(book: Rulebook, start: SumRule, aim: Aim, random: Random) -> Iterator[SumRule]:
    """Yield the rule with other sums of numbers, beside the rest of its clauses."""
    terms = next((clause.terms for clause in start.clauses if _is_sum(clause)), ())
    rest = SumRule.of(start.events, [clause for clause in start.clauses if not _is_sum(clause)])
    inside = book.blocked_by(rest)
    yield rest
    if (wanted := inside & aim.need) and (allowed := inside & book.allowed):
        for clause in fitted_sums(book, terms, wanted, allowed, aim.room - rest.size + 1, random):
            yield SumRule.of(rest.events, [*rest.clauses, clause])


def _with_counts(
    book: Rulebook, start: SumRule, aim: Aim, prices: NDArray[np.float64], random: Random
) -> Iterator[SumRule]:
    """Yield the rule with other counts of conditions, beside the rest of its clauses."""
    offer = book.features
    counts = _joined([clause for clause in start.clauses if book.is_offered(clause)], random)
    fixed = [clause for clause in start.clauses if not book.is_offered(clause)]
    fixed = [clause for clause in fixed if _is_sum(clause) or len(clause.terms) == 1]
    inside = book.where(start.events, fixed)
    if not (wanted := inside & aim.need):
        return
    rows = np.arange(len(offer.conditions))
    if len(rows) > _MOST_OFFERED:
        own = [offer.rows[term] for clause in counts for _, term in clause.terms]
        rows = np.union1d(sampled(rows, _MOST_OFFERED, random), np.array(own, np.int64))
    members = np.zeros((max(_MOST_CLAUSES, len(counts)), len(rows)), bool)
    bounds = np.zeros(len(members), np.int64)
    for index, clause in enumerate(counts):
        members[index, rows.searchsorted([offer.rows[term] for _, term in clause.terms])] = True
        bounds[index] = clause.bound
    besides = len(start.events) + sum([clause.size for clause in fixed])
    most = max(min(aim.room, LARGEST_RULE), start.size) + _BEYOND_ROOM
    terms = Offer(offer.truths, rows, offer.sizes[rows], offer.difficulties[rows])
    points = book.words(wanted), book.words(inside & book.allowed)
    seed = random.getrandbits(62)
    if climb(terms, *points, members, bounds, prices[besides:most], _PATIENCE, seed):
        for flags, bound in zip(members, bounds.tolist(), strict=True):
            chosen = [offer.conditions[row] for row in rows[flags].tolist()]
            fixed.append(Clause.of(*chosen, bound=bound))
        yield SumRule.of(start.events, fixed)


def _joined(clauses: list[Clause], random: Random) -> list[Clause]:
    """Undo `Clause.parts`: return the conjuncts as one count, which can then be loosened."""
    conjuncts = [clause for clause in clauses if len(clause.alternatives()) == clause.bound == 1]
    if len(conjuncts) > 1 and len(conjuncts) == len(clauses) and random.random() < _SPARE_ONE:
        del conjuncts[below(len(conjuncts), random)]  # By itself, it can gain an alternative.
    terms = [term for clause in conjuncts for _, term in clause.terms]
    whole = Clause.of(*dict.fromkeys(terms), bound=len(conjuncts))
    if not conjuncts or len(whole.terms) < len(terms):
        return clauses
    return [whole, *[clause for clause in clauses if clause not in conjuncts]]


def shorter(book: Rulebook, rule: SumRule) -> Iterator[SumRule]:
    """Yield the rule without each of its parts, and with no event named. Some may be impure."""
    yield from _with_fewer_events(rule)
    yield from _with_smaller_sums(book, rule)
    for index, clause in enumerate(rule.clauses):
        yield SumRule.of(rule.events, replaced(rule.clauses, index))
        if clause.is_count and len(clause.terms) > 1:
            for place in range(len(clause.terms)):
                for bound in range(max(clause.bound - 1, 1), clause.bound + 1):
                    own = Clause(replaced(clause.terms, place), bound)
                    yield SumRule.of(rule.events, replaced(rule.clauses, index, own))


def _with_fewer_events(rule: SumRule) -> Iterator[SumRule]:
    if rule.events and rule.clauses:
        yield SumRule.of((), rule.clauses)
    if len(rule.events) > 1:
        for index in range(len(rule.events)):
            yield SumRule.of(replaced(rule.events, index), rule.clauses)


def _with_smaller_sums(book: Rulebook, rule: SumRule) -> Iterator[SumRule]:
    for index, clause in enumerate(rule.clauses):
        if clause.is_count:
            continue
        rest = replaced(rule.clauses, index)
        yield SumRule.of(rule.events, rest)
        if len(allowed := indexes_of(book.where(rule.events, rest) & book.allowed)):
            for terms in lighter_sums(clause.terms):
                yield SumRule.of(rule.events, [*rest, clause_above(book, terms, allowed)])


def _wider(book: Rulebook, rule: SumRule, need: int, random: Random) -> Iterator[SumRule]:
    """Yield the rule with one more event, at whose needed points its clauses hold."""
    outside = book.where((), rule.clauses) & need & ~book.scope(rule.events)
    for _ in range(_MOST_WIDER):
        if not outside:
            return
        names = book.names_at(point_of(outside, random))
        for name in names:
            yield SumRule.of((*rule.events, name), rule.clauses)
        outside &= ~book.scope(tuple(names[-1:]))


def point_of(points: int, random: Random) -> int:
    """Draw one of some points."""
    rank, point = below(points.bit_count(), random), 0
    while points > 1:  # By halving, since to list a large table's points takes far longer.
        half = points.bit_length() // 2
        lower = points & ((1 << half) - 1)
        if rank < (count := lower.bit_count()):
            points = lower
        else:
            rank, point, points = rank - count, point + half, points >> half
    return point


def greedy_cover(book: Rulebook) -> Rules | None:
    """Return conjunctions that match the supervisor, each for the first point that was left.

    Where the table is a sample, so that this can take very long, it may give up.
    """
    rules: list[SumRule] = []
    for _ in range(_MOST_GREEDY_ROUNDS):
        rules = list(filter(book.is_pure, rules))
        while need := book.must_block & ~book.blocked(rules):
            if len(rules) >= _MOST_GREEDY_RULES and not book.table.is_whole:
                return None
            rules.append(best_conjunction(book, (need & -need).bit_length() - 1, need))
        if not book.learn_from(tuple(rules)):
            break
    else:
        return None
    for rule in rules[::-1]:
        if book.is_exact(tuple(other for other in rules if other is not rule)):
            rules.remove(rule)
    return tuple(rules)


def best_conjunction(book: Rulebook, point: int, need: int) -> SumRule:
    """Return a pure conjunction that blocks a point, and much of `need` for its size."""
    options = [_conjunction(book, (name,), point, need) for name in book.names_at(point)]
    return max(
        filter(book.is_pure, options),
        key=lambda rule: (book.blocked_by(rule) & need).bit_count() / rule.size,
    )


def _conjunction(book: Rulebook, events: Patterns, point: int, need: int) -> SumRule:
    """Return a rule that blocks a point. It is pure if any on these events can be."""
    offer, scope = book.features, book.scope(events)
    allowed, wanted = scope & book.allowed, scope & need
    options = [offer.conditions[row] for row in np.flatnonzero(offer.holding_at(point)).tolist()]
    options += _own_terms(book, point, MOST_CONSTANTS)
    chosen: list[Clause] = []
    while allowed:
        ask_to_go_on()
        term = _sharpest(book, options, allowed, wanted)
        # A large table has no room to offer every term.
        term = term or _sharpest(book, _own_terms(book, point, 0), allowed, wanted)
        if term is None:
            break
        chosen.append(term)
        allowed, wanted = allowed & book.holding(term), wanted & book.holding(term)
    for clause in chosen[::-1]:
        if not book.where(events, [own for own in chosen if own != clause]) & book.allowed:
            chosen.remove(clause)
    return SumRule.of(events, chosen)


def _own_terms(book: Rulebook, point: int, beyond: int) -> list[Feature]:
    """Return conditions on a point's own values, for the facts with more values than `beyond`."""
    offer = book.features
    columns = [column for column in offer.columns.values() if len(column.domain) > beyond]
    conditions = [own for c in columns for own in conditions_at(c, c.domain[c.codes[point]])]
    # Where the point's effects fail, a condition on what they leave does not hold.
    return [term for term in map(offer.feature, conditions) if offer.values(term)[point]]


def _sharpest(book: Rulebook, terms: Iterable[Feature], allowed: int, wanted: int) -> Clause | None:
    """Return the condition that keeps most of what is wanted for what it keeps of the others."""
    all_wrong, all_right = allowed.bit_count(), wanted.bit_count()
    best, highest = None, -1.0
    for term in terms:
        holding = book.holding(clause := Clause(((1, term),), 1))
        if (wrong := (holding & allowed).bit_count()) < all_wrong:
            right = (holding & wanted).bit_count()
            gain = right * (right / (right + wrong) - all_right / (all_right + all_wrong))
            if (merit := max(gain, 1e-9 / (1 + wrong)) / term.size) > highest:
                best, highest = clause, merit
    return best
