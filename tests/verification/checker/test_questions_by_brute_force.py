"""Fairness, `always_possible` and probabilities, against a reading of the programs' tables.

The reading shares no code with the checker or the runtime. It tries every set of states for a
fair loop, and solves for probabilities in exact fractions.
"""

import itertools
import math
from collections import Counter
from fractions import Fraction
from random import Random
from typing import NamedTuple

import pytest

from bp import Event, Program, choose, sync
from verification import check
from verification.checker.audit.auditor import Auditor

LETTERS = "abcd"


class Place(NamedTuple):
    request: tuple
    block: tuple
    priority: int
    hot: bool
    moves: tuple  # For each letter, the weighted options for the next place. They may repeat.


def generate(seed):
    random = Random(seed)

    def place(size, is_main):
        request = random.sample(LETTERS, random.choice([0, 1, 2, 2, 2, 3] if is_main else [0, 1]))
        block = random.sample(LETTERS, not is_main and random.random() < 0.4)
        moves = tuple(
            tuple(
                (random.randrange(size), random.randint(1, 4))
                for _ in range(random.choice([1, 1, 1, 3]))
            )
            for _ in LETTERS
        )
        hot = random.random() < (0.7 if is_main else 0.2)
        return Place(tuple(request), tuple(block), int(random.random() < 0.1), hot, moves)

    sizes = random.choice([(4,), (6,), (3, 2), (4, 2)])
    return [tuple(place(size, n == 0) for _ in range(size)) for n, size in enumerate(sizes)]


def pick(options):
    if len(options) == 1:
        return options[0][0]
    return options[(yield choose({n: option[1] for n, option in enumerate(options)}))][0]


def automaton(places):
    def bid(place):
        return sync(
            request=[Event(name) for name in place.request],
            block=[Event(name) for name in place.block],
            wait_for=[Event(name) for name in LETTERS],
            priority=place.priority,
            hot=place.hot,
        )

    at = 0
    while True:
        at = yield from pick(places[at].moves[LETTERS.index((yield bid(places[at])).name)])


def program_of(tables):
    program = Program()
    for number, places in enumerate(tables):
        program.add(automaton, places, name=f"t{number}")
    return program


def graph_of(tables):
    """Return state -> letter -> next state -> chance, and each state's distance."""
    graph, queue = {}, [(0,) * len(tables)]
    depths = {queue[0]: 0}
    for state in queue:
        places = [table[at] for table, at in zip(tables, state, strict=True)]
        blocked = {name for place in places for name in place.block}
        bids = [(p.priority, name) for p in places for name in p.request if name not in blocked]
        graph[state] = {name: Counter() for rank, name in bids if rank == max(bids)[0]}
        for name, onward in graph[state].items():
            moves = [place.moves[LETTERS.index(name)] for place in places]
            total = math.prod(sum(weight for _, weight in options) for options in moves)
            for picked in itertools.product(*moves):
                target, weights = zip(*picked, strict=True)
                onward[target] += Fraction(math.prod(weights), total)
                if target not in depths:
                    depths[target] = depths[state] + 1
                    queue.append(target)
    return graph, depths


def after(graph, start, inside):
    """Return the states that one or more steps lead to."""
    found, queue = set(), [start]
    for state in queue:
        new = {t for onward in graph[state].values() for t in onward if t in inside} - found
        found |= new
        queue += new
    return found


def is_fair(offers, selected, fairness):
    owed = {None: set(), "weak": set.intersection(*offers), "strong": set.union(*offers)}
    return owed[fairness] <= selected


def has_fair_loop(graph, hot, fairness):
    for size in range(1, len(hot) + 1):
        for part in map(set, itertools.combinations(hot, size)):
            selected = {name for s in part for name in graph[s] if part & set(graph[s][name])}
            if is_fair([set(graph[s]) for s in part], selected, fairness) and all(
                after(graph, state, part) == part for state in part
            ):
                return True
    return False


def assert_fair_lasso(program, tables, graph, violation, fairness):
    trace, states = violation.trace, [(0,) * len(tables)]
    program.replay(trace).close()
    for step, event in enumerate(trace, 1):
        picks = {choice.thread: choice.option for choice in trace.choices if choice.step == step}
        assert event.name in graph[states[-1]]
        states.append(
            tuple(
                tables[n][at].moves[LETTERS.index(event.name)][picks.get(f"t{n}", 0)][0]
                for n, at in enumerate(states[-1])
            )
        )
    loop = states[violation.cycle_start :]
    assert len(loop) > 1
    assert loop[0] == loop[-1]
    owners = [int(violation.source[1])] if violation.source else range(len(tables))
    assert all(any(tables[n][state[n]].hot for n in owners) for state in loop)
    selected = {event.name for event in trace[violation.cycle_start :]}
    assert is_fair([set(graph[state]) for state in loop], selected, fairness)


def exact_chance(graph, letter):
    hopeful = [s for s in graph if any(letter in graph[t] for t in after(graph, s, graph) | {s})]
    if next(iter(graph)) not in hopeful:
        return 0
    rows = []
    for state in hopeful:
        row = [Fraction(state == other) for other in hopeful]
        for name in graph[state].keys() - {letter}:
            for column, other in enumerate(hopeful):
                row[column] -= Fraction(graph[state][name][other], len(graph[state]))
        rows.append([*row, Fraction(letter in graph[state], len(graph[state]))])
    for n in range(len(rows)):
        pivot = [value / rows[n][n] for value in rows[n]]
        rows = [[a - row[n] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[n] = pivot
    return rows[0][-1]


@pytest.fixture(autouse=True)
def without_audit(monkeypatch):
    """The search alone must be right, and the audit would take most of the time."""
    monkeypatch.setattr(Auditor, "audit", lambda *_: [])
    monkeypatch.setattr(Auditor, "confirm", lambda *_: None)


# The later seeds are some of those on which weak and strong fairness disagree.
@pytest.mark.parametrize("seed", [*range(15), 17, 28, 33, 37, 51, 63])
@pytest.mark.usefixtures("quick_audit")
def test_all_three_questions(seed):
    tables = generate(seed)
    graph, depths = graph_of(tables)
    program, whole = program_of(tables), seed % 3 == 0
    for letter in LETTERS:
        program.sometimes(letter, letter)
        program.always_possible(letter, letter)
    hot = {f"t{n}": [s for s in graph if table[s[n]].hot] for n, table in enumerate(tables)}
    if whole:
        hot = {None: set().union(*hot.values())}
    for fairness in ("weak", "strong"):
        result = check(
            program, fairness=fairness, hot_program=whole, all_violations=True, probabilities=True
        )
        lassos = [found for found in result.violations if found.kind == "hot-cycle"]
        expected = {name for name in hot if has_fair_loop(graph, hot[name], fairness)}
        assert {lasso.source for lasso in lassos} == expected
        for lasso in lassos:
            assert_fair_lasso(program, tables, graph, lasso, fairness)
    lost = {v.source: len(v.trace) for v in result.violations if v.kind == "no-return"}
    for letter in LETTERS:
        doomed = [
            depths[state]
            for state in graph
            if not any(letter in graph[other] for other in after(graph, state, graph) | {state})
        ]
        assert lost.get(letter) == min(doomed, default=None)
        assert result.probabilities[letter] == pytest.approx(exact_chance(graph, letter), abs=1e-12)
