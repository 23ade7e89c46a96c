"""Conjunctions that single out one point, and a cover of them: the baseline without evolution."""

from __future__ import annotations

import numpy as np

from bpfiles import ask_to_go_on
from gp.plants.rules import Events, Rule, Rulebook, Rules, covered, indexes_of, summed
from gp.plants.terms import MOST_CONSTANTS, Term, clauses_at
from gp.sequences import replaced


def greedy_cover(book: Rulebook) -> Rules:
    """Return conjunctions that match the table, each for the first point that was left."""
    rules: list[Rule] = []
    while need := book.everything & ~covered(rules):
        ask_to_go_on()
        point = book.allowed + (need & -need).bit_length() - 1
        options = [conjunction(book, (name,), point, need) for name in book.names_at(point)]
        rules.append(max(options, key=lambda rule: (rule.covers & need).bit_count() / rule.size))
    for rule in rules[::-1]:
        if covered(other for other in rules if other is not rule) == book.everything:
            rules.remove(rule)
    return tuple(rules)


def conjunction(book: Rulebook, events: Events, point: int, need: int) -> Rule:
    """Return a rule that blocks a point and much of `need`, if any on these events can."""
    scope = book.scope(events)
    allowed, wanted = scope.allowed, book.places(need & scope.blocked)
    options = [term for sign, term in book.terms.steps if term.is_clause and term.values[point]]
    options += _own_terms(book, point, MOST_CONSTANTS)
    chosen: list[Term] = []
    while len(allowed):
        ask_to_go_on()
        term = _sharpest(options, allowed, wanted)
        # A large table has no room to offer every term.
        if not (term := term or _sharpest(_own_terms(book, point, 0), allowed, wanted)):
            break
        chosen.append(term)
        allowed, wanted = allowed[term.values[allowed] > 0], wanted[term.values[wanted] > 0]
    rule = book.pure(events, summed((1, term) for term in chosen))
    for index in reversed(range(len(rule.terms))):
        shorter = book.pure(events, replaced(rule.terms, index))
        if shorter.is_conjunction and point - book.allowed in indexes_of(shorter.covers):
            rule = shorter
    return rule


def _own_terms(book: Rulebook, point: int, beyond: int) -> list[Term]:
    """Return clauses on a point's own values, for the facts that have more values than `beyond`."""
    columns = [column for column in book.terms.columns.values() if len(column.domain) > beyond]
    clauses = [own for c in columns for own in clauses_at(c, c.domain[c.codes[point]])]
    # Where the point's effects fail, a clause on what they leave does not hold.
    return [term for term in map(book.terms.term, clauses) if term.values[point]]


def _sharpest(terms: list[Term], allowed: np.ndarray, wanted: np.ndarray) -> Term | None:
    """Return the term that keeps most of what is wanted for what it keeps of the others."""
    best, highest = None, -1.0
    for term in terms:
        if (wrong := np.count_nonzero(term.values[allowed])) < len(allowed):
            right = np.count_nonzero(term.values[wanted])
            gain = right * (right / (right + wrong) - len(wanted) / (len(wanted) + len(allowed)))
            if (merit := max(gain, 1e-9 / (1 + wrong)) / term.size) > highest:
                best, highest = term, merit
    return best
