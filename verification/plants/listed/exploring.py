"""Exploring a plant, past every failure that a controller could avoid.

The explorer drives the checker's state graph in waves of many states. Uncontrollable events are
followed first. A state from which they force a failure is doomed, and its controllable events are
never followed. What a wave does depends on its set of states, and never on their numbers.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bp import Event, EventSet, Program, ProgramError
from bp.parts import holds_event
from bpfiles.budget import Budget, LimitReached, activity
from bpfiles.errors import InputError
from players.plants.patterns import Pattern
from verification.checker.audit.auditor import Auditor
from verification.checker.check import collecting_seldom
from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.properties.reachability import can_reach
from verification.checker.purity.reach import ARGUMENT, Access
from verification.checker.refusal import CANNOT_BE_CHECKED, Refusal
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import NO_EVENT, State
from verification.checker.violations import Inspections, Violation, failure
from verification.plants.arrays import Mask, Numbers, owners_of
from verification.plants.listed.assembling import EVENT, RANK, STATE, TARGET, Assembly, Explored
from verification.plants.listed.best import BestController
from verification.plants.listed.graph import PlantGraph
from verification.plants.stops import Stops, only_outcome

FINITE = Inspections(deadlocks=True, liveness=True, all_violations=True, only_finite=True)
"""The failures that a finite trace can show, but for hangs."""
WITH_HANGS = FINITE._replace(hangs=True)
_FAULTS_CONFIRMED = 5
_MOVES_AT_ONCE = 20_000
"""After so many, the limit on states is tested."""


def explore(program: Program, controllable: EventSet, budget: Budget) -> BestController:
    """Return a plant's best controller, with its graph, or raise `LimitReached`.

    A goal that fails raises `ProgramError`.
    """
    with watched_space(program, "exploring the plant") as space:
        with contextlib.closing(Auditor(program, space.monitor, WITH_HANGS)) as auditor:
            best = _Explorer(space, controllable, budget).best_controller()
            space.monitor.require_no_doubts()
            for violation in _first_failures(best.graph):
                auditor.confirm(violation)
        # The graph's contexts may run an effect again, when the watch's view is out of date.
        space.monitor.is_on = False
        return best


@contextlib.contextmanager
def watched_space(program: Program, doing: str) -> Iterator[StateSpace]:
    """Yield a plant's space, whose steps go on after a failure. A refusal is a `LimitReached`."""
    try:
        with activity(doing), collecting_seldom(), StateSpace(program) as space:
            space.threads.goes_on = True
            yield space
    except Refusal as refusal:
        raise LimitReached(f"the plant {CANNOT_BE_CHECKED}: {refusal}") from None


def watched_controllable(space: StateSpace, controllable: EventSet) -> Callable[[Event], bool]:
    """Return the test for a controllable event, under the same watch as the program's own code.

    It raises an `InputError` for one that the program leaves to its environment.
    """
    space.monitor.reach.add("controllable", ARGUMENT, controllable, Access.PROGRAM)
    environment = space.recipe.environment

    def holds(events: Any, event: Event, source: str) -> bool:
        return space.monitor.run(source, partial(holds_event, events, event, source))

    def can_block(event: Event) -> bool:
        if not holds(controllable, event, "controllable"):
            return False
        if environment and holds(environment.test, event, f"property {environment.name!r}"):
            raise InputError(
                f"controllable: {event} is an event of the program's environment, which no "
                "controller can block; leave it out of one of the two"
            )
        return True

    return can_block


class _Explorer:
    """Follows uncontrollable events first, and stops at a state where they force a failure.

    States and events go by the checker's numbers. A move is a row of a state, the rank of a level
    and an event. An edge has its target as well.
    """

    def __init__(self, space: StateSpace, controllable: EventSet, budget: Budget) -> None:
        self._space, self._seen, self._budget = space, Exploration(space), budget
        self._can_block = watched_controllable(space, controllable)
        self._stops = Stops(space, WITH_HANGS, self._heed_limits)
        self._controllable = np.zeros(0, bool)
        self._is_reached = np.zeros(0, bool)
        self._is_doomed = np.zeros(0, bool)
        self._edges: list[Numbers] = [np.zeros((0, TARGET + 1), np.int32)]
        self._failing: dict[int, Violation] = {}
        self._idle: dict[int, State] = {}
        self._blockable: list[Numbers] = [np.zeros(0, np.int32)]
        self._requested: dict[int, None] = {}
        self._requesters: set[int] = set()
        recipe = space.recipe
        threads = [*recipe.threads, *[binding.thread for binding in recipe.bindings]]
        self._thread_ranks = {thread.name: rank for rank, thread in enumerate(threads)}

    def best_controller(self) -> BestController:
        starts = np.asarray(self._seen.expand([START]).targets)
        self._make_room()
        wave = self._reach(starts)
        while len(wave):
            wave = self._follow_controllable(self._follow_forced(wave))
        explored = Explored(
            np.concatenate(self._edges),
            list(self._requested),
            self._controllable,
            self._is_doomed,
            self._failing,
            self._idle,
            np.concatenate(self._blockable),
        )
        return Assembly(self._seen, explored, self._stops, self._heed_limits).best_controller()

    def _follow_forced(self, wave: Numbers) -> Numbers:
        """Follow uncontrollable events as far as they go. Return the top moves of those states."""
        moves, first_wave = [], len(self._edges)
        while len(wave):
            moves.append(self._top_moves(wave))
            edges = self._follow(moves[-1][~self._controllable[moves[-1][:, EVENT]]])
            is_fatal = self._is_fatal(edges)
            self._is_doomed[edges[is_fatal, STATE]] = True
            self._edges.append(edges[is_fatal | ~self._is_doomed[edges[:, STATE]]])
            wave = self._reach(self._edges[-1][:, TARGET])
            # Also after 1, 2, 4, ... waves, since these events alone might go on without end.
            if not len(wave) or len(moves).bit_count() == 1:
                self._spread_doom(np.concatenate(self._edges[first_wave:]))
        return np.concatenate(moves)

    def _follow_controllable(self, top: Numbers) -> Numbers:
        """Follow what a controller could allow or let through, and return the new states."""
        top = top[~self._is_doomed[top[:, STATE]]]
        can_block = self._controllable[top[:, EVENT]]
        moves = top[can_block]
        blockable = np.setdiff1d(moves[:, STATE], top[~can_block, STATE])
        if self._space.has_priorities:
            lower = self._lower_moves(blockable)
            blockable = np.setdiff1d(blockable, lower[~self._controllable[lower[:, EVENT]], STATE])
            moves = np.concatenate([moves, lower])
        self._blockable.append(blockable)
        self._edges.append(self._follow(moves))
        return self._reach(self._edges[-1][:, TARGET])

    def _top_moves(self, wave: Numbers) -> Numbers:
        """Return what can be selected in some states, and judge those in which nothing can."""
        moves = self._offers(wave, lower=False)
        for number in moves[moves[:, EVENT] == NO_EVENT, STATE].tolist():
            self._fail(number, self._unavoidable_failure(number))
        is_stop = np.ones(len(wave), bool)
        is_stop[np.searchsorted(wave, moves[:, STATE])] = False
        requesters = self._seen.threads_among(wave[~is_stop])
        for number in wave[is_stop].tolist():
            self._heed_limits()
            state = self._seen.states[number]
            if not self._space.has_ended(state):
                requesters.update(state[1:])
            self._judge_stop(number, state)
        self._note_requests(requesters - self._requesters)
        return moves.compress(moves[:, EVENT] != NO_EVENT, axis=0)

    def _lower_moves(self, states: Numbers) -> Numbers:
        """Return what blocking whole levels lets through, down to one that cannot be blocked."""
        moves = self._offers(states, lower=True)
        is_last = (moves[:, EVENT] == NO_EVENT) | ~self._controllable[moves[:, EVENT]]
        places = np.searchsorted(states, moves[:, STATE])
        lowest = np.full(len(states), moves[:, RANK].max(initial=0))
        np.minimum.at(lowest, places[is_last], moves[is_last, RANK])
        moves = moves[(moves[:, RANK] > 0) & (moves[:, RANK] <= lowest[places])]
        for number in moves[moves[:, EVENT] == NO_EVENT, STATE].tolist():
            self._unavoidable_failure(number)  # It raises, since the top level can be blocked.
        return moves

    def _judge_stop(self, number: int, state: State) -> None:
        try:
            violation = self._stops.violation(state)
        except ProgramError as error:
            violation = self._require_unavoidable(state, error)
        if violation:
            self._fail(number, violation)
        elif self._stops.is_idle(state):
            self._idle[number] = state

    def _fail(self, number: int, violation: Violation) -> None:
        self._failing[number] = violation
        self._is_doomed[number] = True

    def _unavoidable_failure(self, number: int) -> Violation:
        """Return the failure of a predicate that is asked about a state's requests."""
        state = self._seen.states[number]
        try:
            list(self._space.offers(state))
        except ProgramError as error:
            return self._require_unavoidable(state, error)
        raise Refusal("an event predicate does not always answer the same")

    def _require_unavoidable(self, state: State, error: ProgramError) -> Violation:
        """Return a predicate's failure, or refuse the plant if a controller could avoid it.

        A block outweighs a predicate that fails, and the graph has no room for such a move.
        """
        requested = list(self._space.requested(state))
        self._make_room()
        if self._controllable[requested].any():
            raise Refusal(f"{error.summary}, when it was asked whether it blocks an event")
        return failure(error, only_outcome("failed"))

    def _is_fatal(self, edges: Numbers) -> Mask:
        targets = edges[:, TARGET]
        is_fatal: Mask = (targets < 0) | self._is_doomed[np.maximum(targets, 0)]
        return is_fatal

    def _spread_doom(self, forced: Numbers) -> None:
        """Give up each state from which these uncontrollable edges lead to a doomed one."""
        forced = forced[~self._is_doomed[forced[:, STATE]]]
        if self._is_fatal(forced).any():
            states, ends = np.unique(forced[:, [STATE, TARGET]], return_inverse=True)
            sources, targets = ends.reshape(-1, 2).T
            doomed = np.flatnonzero(self._is_doomed[states])
            self._is_doomed[states] = can_reach(len(states), sources, targets, doomed)

    def _offers(self, states: Numbers, lower: bool) -> Numbers:
        offsets, events, ranks = self._seen.offers(states, lower, self._heed_limits)
        self._make_room()
        return np.column_stack([states[owners_of(offsets)], ranks, events]).astype(np.int32)

    def _follow(self, moves: Numbers) -> Numbers:
        edges = [self._edges[0]]
        for first in range(0, len(moves), _MOVES_AT_ONCE):
            some = moves[first : first + _MOVES_AT_ONCE]
            found = self._seen.follow(some[:, STATE], some[:, EVENT], self._heed_limits)
            edges.append(np.column_stack([some[owners_of(found.offsets)], found.targets]))
            self._make_room()
        return np.concatenate(edges)

    def _reach(self, targets: Numbers) -> Numbers:
        """Return those of some targets that no wave has had, in rising order."""
        targets = targets[targets >= 0]
        wave = np.unique(targets[~self._is_reached[targets]])
        self._is_reached[wave] = True
        return wave

    def _make_room(self) -> None:
        """Give the states and events that are new a place in the masks."""
        self._heed_limits()
        states, events = len(self._seen.states), self._space.events
        if states > len(self._is_reached):
            more = 2 * states - len(self._is_reached)
            self._is_reached = np.pad(self._is_reached, (0, more))
            self._is_doomed = np.pad(self._is_doomed, (0, more))
        if new := events[len(self._controllable) :]:
            self._controllable = np.append(self._controllable, list(map(self._can_block, new)))

    def _note_requests(self, requesters: set[int]) -> None:
        """List what some b-threads' states request, in the order of the program's text."""
        self._requesters |= requesters
        found = []
        for number in requesters:
            name = self._space.threads.locals[number].thread.name
            ranks = self._thread_ranks
            rank = ranks.get(name, ranks.get(name.partition("[")[0], len(ranks)))
            for index, event in enumerate(self._space.selector.requests(number)):
                if event not in self._requested:
                    text = repr(Pattern.of(self._space.events[event]))
                    found.append((rank, self._space.threads.sort_key(name), index, text, event))
        self._requested |= dict.fromkeys(event for *_, event in sorted(found))
        self._make_room()

    def _heed_limits(self) -> None:
        if len(self._seen.states) > self._budget.states:
            raise LimitReached(self._budget.too_large)
        self._budget.spend(len(self._seen.states))


def _first_failures(graph: PlantGraph) -> Iterable[Violation]:
    """Yield a shortest trace to each of the nearest faults that need no controller's help."""
    is_top = np.r_[True, np.diff(graph.level_state) != 0][: len(graph.level_state)]
    usable = is_top[graph.move_level[graph.edge_move]]
    order, entries = graph.search(usable)
    is_reached = np.zeros(graph.size, bool)
    is_reached[order] = True
    ways: dict[int, tuple[int, list[int]]] = {}
    for state, fault in graph.failing.items():
        if is_reached[state] and fault not in ways:
            ways[fault] = state, []
    edges = np.flatnonzero(usable & (graph.edge_target < 0) & is_reached[graph.edge_source])
    for edge in edges[np.unique(graph.edge_target[edges], return_index=True)[1]].tolist():
        ways[~int(graph.edge_target[edge])] = int(graph.edge_source[edge]), [edge]
    for fault in sorted(ways)[:_FAULTS_CONFIRMED]:
        start, lead = graph.way_to(ways[fault][0], entries)
        violation = graph.faults[fault]
        trace = graph.trace(start, lead + ways[fault][1], violation.trace.outcome)
        yield dataclasses.replace(violation, trace=trace)
