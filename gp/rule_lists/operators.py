"""The operators on decision lists: random rules, mutation, and repair from a counterexample.

Mutation is blind. Repair is counterexample-guided: it takes a position in which a list errs, and
adds a rule that holds for a right move there. The rule's literals are drawn at random, or chosen
one by one for their information gain, as in Quinlan's FOIL. No operator knows what a test means.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import compress
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.compiling import compiled_in_place
from gp.rule_lists.judge import (
    AT_FAULT,
    CASE_SHIFT,
    IS_RIGHT,
    PLAYED,
    RULE_MASK,
    RULE_SHIFT,
    Evidence,
)
from gp.rule_lists.vocabulary import NEGATED, Literal, Rule, Rules, Vocabulary, negation, passing
from gp.variation import Child, Operators, below, inserted, pick, replaced

_MOST_RANDOM_RULES = 6
_LENGTHS_OF_RANDOM_RULES = (1, 1, 2, 2, 3)
_NUDGES = (-2, -1, 1, 2)
_PARTNERS_TRIED = 4

_TIGHTENING = 0.2
"""The share of repairs that make the erring rule stricter, and add none."""
_JUST_ABOVE = 0.6
"""The chance that a new rule stands just above the erring one, and not anywhere above it."""
_LENGTHS_OF_RANDOM_REPAIRS = (1, 1, 2, 2, 3, 4)
_LONGEST_GREEDY_RULE = 6
_MOST_DISTURBANCE = 0.8
"""The most that it counts to play another right move than before; a wrong one counts 1."""
_HARM_AT_THE_FAULT = 3.0
_HARM_AT_ANOTHER_FAULT = 0.1
_SAMPLE = 400
"""Gains are estimated from about so many moves."""
_NOISE = np.random.default_rng(0).uniform(0.6, 1.0, 4096)
"""Factors on the gains, so that one fault has many repairs. A repair draws where it begins."""


class Language(NamedTuple):
    """The lists that can be evolved."""

    vocabulary: Vocabulary
    most_rules: int


def random_rules(language: Language, random: Random) -> Rules:
    """Return a list for the first generation."""
    count = 1 + below(min(language.most_rules, _MOST_RANDOM_RULES), random)
    return tuple([_random_rule(language.vocabulary, random) for _ in range(count)])


def _random_rule(vocabulary: Vocabulary, random: Random) -> Rule:
    length = pick(_LENGTHS_OF_RANDOM_RULES, random)
    return frozenset([vocabulary.draw(random) for _ in range(length)])


def add_rule(rules: Rules, language: Language, random: Random) -> Rules:
    """Insert a random rule anywhere."""
    index = below(len(rules) + 1, random)
    rule = _random_rule(language.vocabulary, random)
    return inserted(rules, index, rule, language.most_rules, random)


def drop_rule(rules: Rules, language: Language, random: Random) -> Rules:
    """Take out one rule."""
    return replaced(rules, below(len(rules), random))


def nudge_rule(rules: Rules, language: Language, random: Random) -> Rules:
    """Move a rule up or down by one or two."""
    return _moved(rules, language, random, anywhere=False)


def move_rule(rules: Rules, language: Language, random: Random) -> Rules:
    """Move a rule anywhere."""
    return _moved(rules, language, random, anywhere=True)


def _moved(rules: Rules, language: Language, random: Random, anywhere: bool) -> Rules:
    index = below(len(rules), random)
    others = replaced(rules, index)
    target = min(max(index + pick(_NUDGES, random), 0), len(others))
    if anywhere:
        target = below(len(rules), random)
    return inserted(others, target, rules[index], language.most_rules, random)


def join_rules(rules: Rules, language: Language, random: Random) -> Rules | None:
    """Put what two similar rules have in common in place of both."""
    if len(rules) < 2:
        return None
    index = below(len(rules), random)
    rule, others = rules[index], replaced(rules, index)
    partners = random.choices(range(len(others)), k=_PARTNERS_TRIED)
    partner = max(partners, key=lambda number: len(others[number] & rule))
    return with_rule(others, partner, others[partner] & rule)


def drop_condition(rules: Rules, language: Language, random: Random) -> Rules:
    """Take one literal out of a rule."""
    index, literal = _some_literal(rules, random)
    return with_rule(rules, index, rules[index] - {literal})


def shift_condition(rules: Rules, language: Language, random: Random) -> Rules | None:
    """Compare a literal's subject with another constant."""
    index, literal = _some_literal(rules, random)
    relatives = language.vocabulary.relatives(literal)
    if not relatives:
        return None
    shifted = pick(relatives, random)
    if literal >= NEGATED:
        shifted = negation(shifted)
    return with_rule(rules, index, rules[index] - {literal} | {shifted})


def exchange_condition(rules: Rules, language: Language, random: Random) -> Rules:
    """Put a random literal in place of one of a rule's."""
    index, literal = _some_literal(rules, random)
    return with_rule(rules, index, rules[index] - {literal} | {language.vocabulary.draw(random)})


def add_condition(rules: Rules, language: Language, random: Random) -> Rules:
    """Add a random literal to a rule."""
    index, _ = _some_literal(rules, random)
    return with_rule(rules, index, rules[index] | {language.vocabulary.draw(random)})


MUTATIONS = Operators(
    {
        add_rule: 8,
        drop_rule: 12,
        nudge_rule: 8,
        move_rule: 10,
        join_rules: 6,
        drop_condition: 18,
        shift_condition: 5,
        exchange_condition: 21,
        add_condition: 12,
    }
)
_OF_AN_EMPTY_LIST = Operators({add_rule: 1})


def mutate(rules: Rules, language: Language, random: Random) -> Child[Rules]:
    """Apply one of the `MUTATIONS`."""
    if not language.vocabulary.tests:  # All moves look alike, so there is nothing to say.
        return Child(rules, "copy")
    operators = MUTATIONS if rules else _OF_AN_EMPTY_LIST
    return operators.apply(random, rules, language, random)


def with_rule(rules: Rules, index: int, rule: Rule) -> Rules:
    """Return the list with another rule at `index`. An empty one would hide all below it."""
    return replaced(rules, index, rule) if rule else replaced(rules, index)


def _some_literal(rules: Rules, random: Random) -> tuple[int, Literal]:
    index = below(len(rules), random)
    return index, _one_of(rules[index], random)


def _one_of(literals: Iterable[Literal], random: Random) -> Literal:
    return pick(sorted(literals), random)


class _Mistake(NamedTuple):
    """A wrong move that a list plays, and a right one that it could have, as rows of evidence."""

    evidence: Evidence
    case: int
    right: int
    played: int
    met: Rule
    """The literals that a rule for the right move may use."""
    telling: Rule
    """Those of them that the wrong move does not meet."""


def repair(
    rules: Rules, language: Language, evidence: Evidence, case: int, greedy: float, random: Random
) -> Child[Rules] | None:
    """Answer the list's fault in one case, or return `None` if no test tells the moves apart.

    `greedy` is the share of new rules that are chosen by their gain. When a rule is added, those
    that never decide are dropped.
    """
    moves = evidence.counterexample(case)
    if not moves.right or not moves.played:  # Crossover has changed the list since it was scored.
        return None
    right, played = pick(moves.right, random), pick(moves.played, random)
    met = frozenset(evidence.describe(right, played))
    mistake = _Mistake(evidence, case, right, played, met, evidence.missed(played, met))
    if not mistake.telling:
        return None

    index = evidence.decider(played)
    if random.random() < _TIGHTENING and index < len(rules):
        stricter = tighten_rule(rules[index], mistake, random)
        return Child(replaced(rules, index, stricter), tighten_rule.__name__)

    if random.random() >= _JUST_ABOVE:
        index = below(index + 1, random)
    if random.random() < greedy:
        rule, operator = greedy_repair(mistake, index, random), greedy_repair.__name__
    else:
        rule, operator = random_repair(mistake, random), random_repair.__name__
    if rule.isdisjoint(mistake.telling):
        rule |= {_one_of(mistake.telling, random)}
    deciding = tuple(compress(rules, evidence.decides))
    index = evidence.decides[:index].count(True)
    return Child(inserted(deciding, index, rule, language.most_rules, random), operator)


def tighten_rule(rule: Rule, mistake: _Mistake, random: Random) -> Rule:
    """Return the erring rule with a literal that rules out the wrong move."""
    if random.random() < 0.5:
        return rule | {_one_of(mistake.telling, random)}
    of_the_wrong_move = mistake.evidence.describe(mistake.played, mistake.right)
    return rule | {_one_of(map(negation, of_the_wrong_move), random)}


def random_repair(mistake: _Mistake, random: Random) -> Rule:
    """Return a few literals of the right move. While a wrong move matches, each rules one out."""
    evidence, met = mistake.evidence, mistake.met
    # For each wrong move, the literals that would rule it out.
    rivals = [evidence.missed(row, met) for row in evidence.counterexample(mistake.case).wrong]
    rule: Rule = frozenset()
    for _ in range(pick(_LENGTHS_OF_RANDOM_REPAIRS, random)):
        rivals = [rival for rival in rivals if rival and rule.isdisjoint(rival)]
        literals = pick(rivals, random) if rivals else met
        # A move fails most tests, so a test that it passes says more about it.
        if random.random() < 0.5:
            literals = passing(literals) or literals
        rule |= {_one_of(literals, random)}
    return rule


def greedy_repair(mistake: _Mistake, index: int, random: Random) -> Rule:
    """Return literals of the right move by their FOIL gain, for a rule that is to stand at `index`.

    Such a rule mends many faults, and disturbs few decisions that were right.
    """
    evidence = mistake.evidence
    literals = evidence.describe(mistake.right, mistake.played)
    start = below(max(len(_NOISE) - len(literals), 1), random)
    chosen = np.empty(1 + below(_LONGEST_GREEDY_RULE, random), np.int64)
    disturbance = _MOST_DISTURBANCE * random.random()
    rows, worths = np.empty(len(evidence.notes) + 1, np.int64), np.empty(len(evidence.notes) + 1)
    count = _weigh_moves(evidence.notes, mistake.case, index, disturbance, rows, worths)
    views, sums = evidence.views(literals), np.empty((2, len(literals)))
    length = _choose_by_gain(views, mistake.right, rows, worths, count, _NOISE, start, sums, chosen)
    return frozenset([literals[number] for number in chosen[:length].tolist()])


@compiled_in_place
def _weigh_moves(
    notes: NDArray[np.int64],
    case: int,
    index: int,
    disturbance: float,
    rows: NDArray[np.int64],
    worths: NDArray[np.float64],
) -> int:
    """List the moves whose matching a rule at `index` would matter, with what it would be worth."""
    count = 0
    for row in range(len(notes)):
        note, worth = notes[row], 0.0
        if note & AT_FAULT:
            if note & IS_RIGHT:
                worth = 1.0
            elif note >> CASE_SHIFT == case:
                worth = -_HARM_AT_THE_FAULT
            else:
                worth = -_HARM_AT_ANOTHER_FAULT
        elif not note & PLAYED:
            worth = -disturbance if note & IS_RIGHT else -1.0
        rows[count], worths[count] = row, worth
        count += (worth != 0) & (note >> RULE_SHIFT & RULE_MASK >= index)
    return count


@compiled_in_place
def _choose_by_gain(
    views: NDArray[np.int64],
    right: int,
    rows: NDArray[np.int64],
    worths: NDArray[np.float64],
    count: int,
    noise: NDArray[np.float64],
    start: int,
    sums: NDArray[np.float64],
    chosen: NDArray[np.int64],
) -> int:
    """Fill `chosen` with tests on which a rule should agree with the right move; return how many.

    With `p` and `n` for the worth of the good and the bad moves that a rule still matches, a test
    gains `p' * log(p' / (p' + n') / (p / (p + n)))`. The first `count` of `rows` are those moves.
    """
    tests = sums.shape[1]
    for length in range(len(chosen)):
        step, good, bad = count // _SAMPLE + 1, 1e-9, 0.0
        for at in range(0, count, step):
            good, bad = good + max(worths[at], 0.0), bad + max(-worths[at], 0.0)
        if bad < 0.5:
            return length
        good += 1 / step  # The right move itself, which the sample may have missed.
        for test in range(tests):
            sums[0, test], sums[1, test] = 1 / step, 0.0
        # With the tests innermost, the processor adds to several of their sums at once.
        for at in range(0, count, step):
            kind, amount = 1 if worths[at] < 0 else 0, abs(worths[at])
            for word in range(views.shape[1]):
                agreed = ~(views[rows[at], word] ^ views[right, word])
                own = sums[kind, 64 * word : min(64 * word + 64, tests)]
                for bit in range(len(own)):
                    own[bit] += amount if agreed >> bit & 1 else 0.0
        best, best_gain = -1, 0.0
        for test in range(tests):
            kept_good, kept_bad = sums[0, test], sums[1, test]
            share = kept_good / (kept_good + kept_bad) * (good + bad) / good
            gain = kept_good * np.log(share) * noise[(start + test) % len(noise)]
            if gain > best_gain and kept_bad < bad:
                best, best_gain = test, gain
        if best < 0:
            return length
        chosen[length], word, kept = best, best >> 6, 0
        for at in range(count):
            row = rows[at]
            rows[kept], worths[kept] = row, worths[at]
            kept += ~(views[row, word] ^ views[right, word]) >> (best & 63) & 1
        count = kept
    return len(chosen)
