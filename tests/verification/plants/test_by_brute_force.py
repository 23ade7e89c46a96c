"""Tiny generated plants, read again from their tables without the runtime or the checker."""

import itertools
import random
from typing import NamedTuple

import pytest

from bp import Event, Program, ProgramError, choose, in_context, named, sync
from bpfiles import LimitReached
from players.controllers import BlockingRule, Controller
from players.plants.conditions import parse_plant_condition
from players.plants.patterns import parse_pattern
from verification import Plant
from verification.plants.verifying import verify_controller

NAMES, CONTROLLABLE = "abuv", "ab"
FAIL, DONE = "fail", "done"


class Bid(NamedTuple):
    request: str
    block: str
    priority: int
    hot: bool
    moves: tuple
    """For each name, the states among which the b-thread then chooses; none if it does not wake."""


def machine(table):
    state = 0
    while state != DONE:
        if state == FAIL:  # The locals that pytest adds to an `assert` would split states.
            raise AssertionError
        event = yield sync(
            request=[Event(name) for name in table[state].request],
            wait_for=named(*[n for n, to in zip(NAMES, table[state].moves, strict=True) if to]),
            block=named(*table[state].block),
            priority=table[state].priority,
            hot=table[state].hot,
        )
        targets = table[state].moves[NAMES.index(event.name)]
        state = (yield choose(targets)) if len(targets) > 1 else targets[0]


def note(context, event):
    context.update("log", is_after_b=event.name in "bv")


def is_marked(context):
    return not context["log"].is_after_b


class Model:
    """A state is each machine's own, whether the last event was b or v, and whether it is over."""

    def __init__(self, seed):
        self.draw = draw = random.Random(seed)
        self.is_ranked, self.has_context = draw.random() < 0.4, draw.random() < 0.5
        self.tables = [tuple(self._bid(size) for _ in range(size)) for size in (3, 2)]
        self.ending = draw.choice(["", "", "", "b", "v"])
        self.goals = draw.sample([*NAMES, *["marked"] * 3 * self.has_context], draw.randint(0, 2))
        self.start = ((0, 0), False, False)

    def _bid(self, size):
        draw = self.draw
        request = "".join(n for n in NAMES if draw.random() < (0.5 if n in CONTROLLABLE else 0.2))
        targets = [*range(size)] * 4 + [FAIL, DONE]
        moves = tuple(
            tuple(dict.fromkeys(draw.choices(targets, k=draw.choice([1, 1, 1, 2]))))
            if name in request or draw.random() < 0.3
            else ()
            for name in NAMES
        )
        block = "".join(name for name in NAMES if draw.random() < 0.1)
        return Bid(request, block, self.is_ranked * draw.randint(0, 1), draw.random() < 0.2, moves)

    def plant(self):
        program = Program()
        for number, table in enumerate(self.tables):
            program.add(machine, table, name=f"machine {number}")
        if self.has_context:
            program.entity("log", is_after_b=False)
            program.effect(named(*NAMES), note)
        if self.ending:
            program.end_on(self.ending)
        for goal in self.goals:
            if goal != "marked":
                program.always_possible(goal, goal)
        return Plant(program, named(*CONTROLLABLE), is_marked if "marked" in self.goals else None)

    def steps(self, state, blocked):
        """Return the pairs of an event and a next state, or None if the state is a failure."""
        bids = [table[at] for table, at in zip(self.tables, state[0], strict=True) if at != DONE]
        blocked = {*blocked, *"".join(bid.block for bid in bids)}
        requests = [(bid.priority, name) for bid in bids for name in bid.request if not state[2]]
        free = [request for request in requests if request[1] not in blocked]
        if not free:
            is_marked = not state[1] and "marked" in self.goals
            is_stuck = requests or self.hangs(state)
            return None if (is_stuck and not is_marked) or any(bid.hot for bid in bids) else ()
        found = []
        for name in sorted({name for priority, name in free if priority == max(free)[0]}):
            options = [
                (at != DONE and table[at].moves[NAMES.index(name)]) or (at,)
                for table, at in zip(self.tables, state[0], strict=True)
            ]
            rest = self.has_context and name in "bv", name == self.ending
            found += [
                (name, FAIL if FAIL in to else (to, *rest)) for to in itertools.product(*options)
            ]
        return tuple(found)

    def hangs(self, state):
        """Whether both machines still wait, with no end declared. The start is never a hang."""
        return DONE not in state[0] and not state[2] and state != self.start

    def dead_ends(self, graph, own=lambda state: state):
        """Return, for each goal, the states that cannot reach it."""
        found = []
        for goal in self.goals:
            good = {s for s in graph if goal == "marked" and not own(s)[1]}
            for _ in graph:
                good |= {s for s in graph if any(e == goal or to in good for e, to in graph[s])}
            found.append(set(graph) - good)
        return found

    def correct_loops(self, graph=None):
        """Yield the closed loop of every safe, nonblocking controller that goes by the state."""
        graph = graph or {}
        reached = [self.start, *[to for steps in graph.values() for _, to in steps]]
        state = next((state for state in reached if state not in graph), None)
        if state is None:
            yield from () if any(self.dead_ends(graph)) else (graph,)
            return
        for steps in dict.fromkeys(self.steps(state, b) for b in ("", "a", "b", "ab")):
            if steps is not None and all(to != FAIL for _, to in steps):
                yield from self.correct_loops(graph | {state: steps})

    def is_tiny(self):
        states = [self.start]
        for state in states:
            following = [to for b in ("", "a", "b", "ab") for _, to in self.steps(state, b) or ()]
            states += [to for to in dict.fromkeys(following) if to != FAIL and to not in states]
        return 2 < len(states) <= 10


def edges_of(*graphs):
    return {(state, *step) for graph in graphs for state in graph for step in graph[state]}


def ends_as_told(program, violation):
    """Return whether the trace replays on the runtime, and fails only if it says so."""
    try:
        run = program.replay(violation.trace)
    except ProgramError:
        return violation.kind == "assertion"
    is_a_stop = violation.kind in ("deadlock", "hang", "hot-termination")
    is_over = run.step() is None if is_a_stop else True
    return is_over and violation.kind != "assertion"


def hold_the_best_controller(seed):
    model = Model(seed)
    if not model.is_tiny():
        return "skipped"
    plant, loops = model.plant(), list(model.correct_loops())
    try:
        best = plant.best_controller()
    except LimitReached:
        assert model.is_ranked and len(model.goals) > 1
        return "no verdict"
    assert best.exists == bool(loops)
    if not loops:
        obstacle = best.obstacle()
        assert not any(map(plant.can_block, obstacle.trace))
        assert ends_as_told(plant.program, obstacle)
        return "none"
    figures = best.states, best.transitions
    if model.is_ranked:
        assert figures in {(len(loop), len(edges_of(loop))) for loop in loops}
    else:
        assert figures == (len(set().union(*loops)), len(edges_of(*loops)))
    for state in best.order:
        plant.program.replay(best.trace_to(state))
    return "blocks" if not best.decisions.allowed.all() else "allows all"


@pytest.mark.usefixtures("quick_audit", "either_engine")
def test_the_best_controller_is_the_union_of_all_correct_ones():
    assert {"none", "blocks", "allows all"} <= set(map(hold_the_best_controller, range(60)))


def guard(table):
    state = 0
    while True:
        event = yield sync(wait_for=named(*NAMES), block=named(*table[state][0]))
        state = table[state][1][NAMES.index(event.name)]


def guarding_copy(entity, names):
    yield sync(block=named(*names))


def foreseeing(names):
    yield sync(block=named(*names) & in_context(lambda event, now, after: is_marked(now)))


def controller_for(model):
    """Return a controller, and what it blocks and remembers as functions of memory and state."""
    draw = model.draw
    kind = draw.choice(["table", "rules", *["copy", "predicate"] * model.has_context])
    names, program = draw.choice(["", "a", "b", "a", "b", "ab"]), Program()
    if kind == "table":
        table = tuple((blocks, tuple(draw.choices((0, 1), k=4))) for blocks in ("", names))
        program.add(guard, table)
        return program, lambda m, _: table[m][0], lambda m, e: table[m][1][NAMES.index(e)]
    if kind == "rules":
        first, second = draw.sample(NAMES, 2)
        when = (parse_plant_condition(f"since({first}, {second})"),)
        rules = Controller(tuple(BlockingRule((parse_pattern(name),), when) for name in names))
        return rules, lambda m, _: names * m, lambda m, e: int(e == first or (m and e != second))
    if kind == "copy":
        program.query("after b", lambda entity: entity.is_after_b)
        program.bind("after b", guarding_copy, names)
    else:
        program.add(foreseeing, names)
    return program, lambda _, state: names * (state[1] == (kind == "copy")), lambda m, _: m


def hold_a_verdict(seed):
    model = Model(seed)
    if not model.is_tiny():
        return "skipped"
    plant, (controller, blocks, remember) = model.plant(), controller_for(model)
    depths, graph, failures = {(model.start, 0): 0}, {}, []
    while pair := next((pair for pair in depths if pair not in graph), None):
        steps = model.steps(pair[0], blocks(pair[1], pair[0]))
        failures += [depths[pair]] * (steps is None)
        failures += [depths[pair] + 1 for _, to in steps or () if to == FAIL]
        graph[pair] = [(e, (to, remember(pair[1], e))) for e, to in steps or () if to != FAIL]
        for _, to in graph[pair]:
            depths.setdefault(to, depths[pair] + 1)
    verdict = verify_controller(controller, plant)
    rules = controller.program() if isinstance(controller, Controller) else controller
    assert verdict.safe == (not failures)
    assert not verdict.counterexample or ends_as_told(plant.under(rules), verdict.counterexample)
    if failures:
        assert (len(verdict.counterexample.trace), verdict.maximal) == (min(failures), False)
        return "unsafe"
    taken = {(pair[0], event, to[0]) for pair, event, to in edges_of(graph)}
    assert (verdict.states, verdict.transitions) == (len({s for s, _ in graph}), len(taken))
    dead_ends = [states for states in model.dead_ends(graph, lambda pair: pair[0]) if states]
    assert verdict.nonblocking == (not dead_ends)
    if dead_ends:
        assert len(verdict.counterexample.trace) in [min(map(depths.get, s)) for s in dead_ends]
        assert verdict.maximal is False
        return "blocking"
    assert verdict.best_states != 0
    if model.is_ranked:
        return f"ranked, maximal is {verdict.maximal}"
    allowed = edges_of(*model.correct_loops())
    needless = [
        depths[pair]
        for pair in graph
        if {e for state, e, _ in allowed if state == pair[0]} - {e for e, _ in graph[pair]}
    ]
    assert verdict.maximal == (not needless)
    assert verdict.given_up == pytest.approx(len(allowed - taken) / max(len(allowed), 1))
    assert not needless or len(verdict.needless_block.trace) == min(needless)
    return "needless" if needless else "maximal"


@pytest.mark.usefixtures("quick_audit", "either_engine")
def test_verdicts_agree_with_a_walk_of_the_tables():
    assert {"unsafe", "blocking", "maximal"} <= set(map(hold_a_verdict, range(40)))
