"""Liveness, `always_possible` and probabilities, against a reading of the programs' tables.

The reading shares no code with the checker or the runtime. It tries every set of states for a
fair loop, and solves for probabilities in exact fractions.
"""

import itertools
import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from random import Random
from typing import NamedTuple

import pytest

from bp import Event, Program, choose, named, sync
from verification import check, replay_trace
from verification.checker.audit.auditor import Auditor

LETTERS = "abcd"
SEEDS = 30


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
    monkeypatch.setattr(Auditor, "confirm", lambda self, violation: violation)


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


def with_lamp(graph):
    """Return the graph with a lamp that `a` lights and `b` puts out, as the state's last item."""
    start = (*next(iter(graph)), False)
    lit, queue = {}, [start]
    for state in queue:
        lit[state] = {
            name: [(*target, name == "a" or (state[-1] and name != "b")) for target in onward]
            for name, onward in graph[state[:-1]].items()
        }
        queue += {t for onward in lit[state].values() for t in onward if t not in queue}
    return lit


def meets(test, moment):
    """A test is some letters, or the lamp's value. A moment is a letter, or a state."""
    if isinstance(test, str):
        return isinstance(moment, str) and moment in test
    return isinstance(moment, tuple) and moment[-1] == test


def distances_with_claim(graph, trigger, goal):
    """Return the distance to each state, with and without a trigger that awaits its goal."""

    def read(is_open, *moments):
        for moment in moments:
            is_open = (is_open or meets(trigger, moment)) and not meets(goal, moment)
        return is_open

    start = next(iter(graph))
    queue = [(start, read(False, start))]
    distances = {queue[0]: 0}
    for state, is_open in queue:
        for name, onward in graph[state].items():
            for pair in {(t, read(is_open, name, t)) for t in onward} - distances.keys():
                distances[pair] = distances[state, is_open] + 1
                queue.append(pair)
    return distances


def fair_parts(graph, states, letters, outside, fairness):
    """Yield each set of these states with a fair loop through all of it, and the loop's letters."""
    usable = {s: {name: graph[s][name] for name in graph[s] if name in letters} for s in graph}
    states = [state for state in states if state in after(usable, state, states)]
    for size in range(1, len(states) + 1):
        for part in map(set, itertools.combinations(states, size)):
            selected = {name for s in part for name in usable[s] if part & set(usable[s][name])}
            if is_fair([set(graph[s]) - set(outside) for s in part], selected, fairness) and all(
                after(usable, state, part) == part for state in part
            ):
                yield part, selected


def expected_answer(graph, trigger, goal, outside, fairness):
    """Return how a claim is broken and the length of the run or stem, or `None` if it holds."""
    distances = distances_with_claim(graph, trigger, goal)
    ends = [n for (s, is_open), n in distances.items() if is_open and set(graph[s]) <= set(outside)]
    if ends:
        return "ends", min(ends)
    states = [state for state in graph if not meets(goal, state)]
    letters, stems = [name for name in LETTERS if not meets(goal, name)], []
    for part, selected in fair_parts(graph, states, letters, outside, fairness):
        recurs = any(meets(trigger, moment) for moment in part | selected)
        stems += [n for (s, is_open), n in distances.items() if s in part and (is_open or recurs)]
    return ("loops", min(stems)) if stems else None


def as_goal(test):
    return named(*test) if isinstance(test, str) else lambda context: context["lamp"].lit == test


def compare_liveness(seed):
    """Check one program under each fairness, and return the answers about its claims."""
    tables, random = generate(seed), Random(seed)
    graph, program = with_lamp(graph_of(tables)[0]), program_of(tables)
    program.entity("lamp", lit=False)
    program.effect(named("a", "b"), lambda context, e: context.update("lamp", lit=e.name == "a"))
    outside = random.choice(["", "a", "c", "d", "bc"])
    if outside:
        program.environment(named(*outside))
    tests = [*LETTERS, "ac", "bcd", True, False]
    claims = {f"claim {n}": (random.choice(tests), random.choice(tests)) for n in range(6)}
    for name, (trigger, goal) in claims.items():
        program.leads_to(name, as_goal(trigger), as_goal(goal))
    depths = {state: n for (state, _), n in distances_with_claim(graph, "", "").items()}
    hot = {f"t{n}": [s for s in graph if table[s[n]].hot] for n, table in enumerate(tables)}
    rests = [state for state in graph if graph[state] and set(graph[state]) <= set(outside)]
    answers = []
    for fairness in (None, "weak", "strong"):
        found = check(program, fairness=fairness, deadlocks=False, all_violations=True).violations
        broken = {
            one.source: ("ends", len(one.trace))
            if one.cycle_start is None
            else ("loops", one.cycle_start)
            for one in found
            if one.kind == "leads-to"
        }
        answers.append([expected_answer(graph, *one, outside, fairness) for one in claims.values()])
        assert [broken.get(name) for name in claims] == answers[-1]
        assert {one.source for one in found if one.kind == "hot-cycle"} == {
            name for name in hot if any(fair_parts(graph, hot[name], LETTERS, outside, fairness))
        }
        assert min(
            (
                len(one.trace)
                for one in found
                if one.trace.outcome == "stopped" and "hot" in one.kind
            ),
            default=None,
        ) == min((depths[s] for s in rests if any(s in hot[name] for name in hot)), default=None)
        for violation in found:
            # The lines after the first are reasons from a plain run, which is left out here.
            replayed = replay_trace(program, violation).violation
            assert replace(replayed, message=replayed.message.splitlines()[0]) == violation
    return answers


@pytest.mark.usefixtures("quick_audit")
def test_leads_to_and_the_environment():
    seeds = [seed for seed in range(SEEDS) if len(with_lamp(graph_of(generate(seed))[0])) <= 10]
    ways = set()
    for seed in seeds:
        for answers in zip(*compare_liveness(seed), strict=True):
            ways.add(tuple(answer and answer[0] for answer in answers))
    # Without fairness, with weak and with strong: each way in which a claim can fare has occurred.
    loops = {("loops", None, None), ("loops", "loops", None), ("loops",) * 3}
    assert ways == {(None,) * 3, ("ends",) * 3, *loops}
