"""Making a `PlantGraph` of what the explorer has found.

The checker's numbers for states, events and errors depend on which of its engines met them first.
The search for a controller draws by these numbers, and a run stores their digest. So all are
numbered afresh here: breadth first, by levels, events and choices.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from bp import Event
from bp.parts import Property
from bp.statements import Choose, Start
from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.properties.answers import Answers
from verification.checker.refusal import Refusal
from verification.checker.space.outcomes import Picked
from verification.checker.space.state_space import Goal, StateSpace
from verification.checker.space.stepping import State, Step
from verification.checker.violations import Marked, Violation, failure
from verification.plants.arrays import Mask, Numbers, breadth_first, items_of, renumbered
from verification.plants.listed.best import BestController
from verification.plants.listed.graph import (
    ListedGoal,
    PlantContexts,
    PlantGraph,
    may_hold,
)
from verification.plants.stops import Stops, only_outcome

STATE, RANK, EVENT, TARGET = range(4)
"""The columns of an explorer's edges."""
_Choices = dict[int, tuple[Picked, ...]]


class Explored(NamedTuple):
    """What the explorer has found, by the checker's numbers."""

    edges: Numbers
    """Those of one move stand together."""
    requested: list[int]
    """The events, in the order that they are to have."""
    controllable: Mask
    is_doomed: Mask
    failing: dict[int, Violation]
    idle: dict[int, State]
    """The stops that could be hangs."""
    blockable: Numbers
    """The states in which a controller can block every event."""


def left_out_of(space: StateSpace) -> tuple[str, ...]:
    """Return the claims that no finite trace refutes, and that a controller is not judged by."""
    claims = [f"the `sometimes` goal {goal.name!r}" for goal in space.recipe.goals]
    claims += [f"the `leads_to` claim {claim.name!r}" for claim in space.recipe.leads_to]
    if space.has_hot_bids:
        claims.insert(0, "hot bids that stay pending for ever")
    return tuple(claims)


class Assembly:
    """Numbers an explored plant, and asks its goals in the states that are not doomed."""

    def __init__(
        self, seen: Exploration, explored: Explored, stops: Stops, heed: Callable[[], object]
    ) -> None:
        self._seen, self._space, self._heed_limits = seen, seen.space, heed
        self._explored, self._stops = explored, stops
        # Events that are equal are blocked as one, though the space tells 1 from True.
        self._firsts: dict[Event, int] = {}
        """For each of the graph's events, the checker's number of the first that equals it."""
        self._event_of = np.zeros(len(seen.space.events), np.int32)
        self._faults: dict[Hashable, int] = {}
        self._violations: list[Violation] = []
        self._is_asked = np.zeros(0, bool)
        self._answers: list[Answers] = []

    def best_controller(self) -> BestController:
        """Return the supremal supervisor. A goal that fails raises `ProgramError`."""
        best = BestController(self._graph())
        decisive = best.resting_on_no_goal()[self._is_asked]
        for answers in self._answers:
            answers.confirm(np.flatnonzero(decisive))
        return best

    def _graph(self) -> PlantGraph:
        seen, explored = self._seen, self._explored
        self._number_events()
        firsts = np.array(list(self._firsts.values()), np.intp)
        start_targets = seen.expand([START], 0).targets
        start_choices = self._choices_of(self._space.start(), start_targets)
        starts = sorted(zip(start_targets, start_choices, strict=True), key=self._by_choices)
        edges, choices = self._in_order_of_choices(explored.edges)
        states, order = self._in_order_of_search(edges, [start for start, _ in starts])
        edges = edges[order]
        numbers = np.full(len(seen.states), -1, np.int32)
        numbers[states] = np.arange(len(states))
        own_starts = self._targets(np.array([start for start, _ in starts]), numbers).tolist()
        exact, events = edges[:, EVENT], self._event_of[edges[:, EVENT]]
        variants = np.flatnonzero(exact != firsts[events]).tolist()
        is_decision = explored.controllable[exact]
        self._is_asked = ~explored.is_doomed[states]
        goals = [self._goal(claim, states) for claim in self._space.recipe.possibilities]
        graph = PlantGraph.of(
            numbers[edges[:, STATE]],
            edges[:, RANK],
            events,
            edge_target=self._targets(edges[:, TARGET], numbers),
            events=list(self._firsts),
            controllable=explored.controllable[firsts],
            starts=[(own, picked) for own, (_, picked) in zip(own_starts, starts, strict=True)],
            choices=_moved(choices, order),
            variants={edge: self._space.events[exact[edge]] for edge in variants},
            faults=self._violations,
            failing={},
            goals=goals,
            may_stop=self._may_stop(np.sort(numbers[explored.blockable]), states, goals),
            contexts=PlantContexts(seen, states, edges[:, STATE], exact, is_decision),
            left_out=left_out_of(self._space),
        )
        failing = explored.failing | self._hangs(edges, start_targets)
        for number in sorted(failing, key=numbers.__getitem__):
            graph.failing[int(numbers[number])] = self._fault(failing[number])
        return graph

    def _number_events(self) -> None:
        controllable, numbers = self._explored.controllable, dict[Event, int]()
        for number in self._explored.requested:
            event = self._space.events[number]
            self._event_of[number] = numbers.setdefault(event, len(numbers))
            if controllable[number] != controllable[self._firsts.setdefault(event, number)]:
                raise Refusal(f"only one of two events that equal {event} is controllable")

    def _in_order_of_choices(self, edges: Numbers) -> tuple[Numbers, _Choices]:
        """Return the edges with each move's sorted, and the choices of those that have any.

        No table says which options lead where, so the space takes such steps once more.
        """
        moves: dict[tuple[int, int], list[int]] = defaultdict(list)
        suspects = np.flatnonzero(self._may_choose(edges))
        for edge, (state, _, event, _) in zip(
            suspects.tolist(), edges[suspects].tolist(), strict=True
        ):
            moves[state, event].append(edge)
        edges, chosen = edges.copy(), {}
        for (state, event), own in moves.items():
            self._heed_limits()
            steps = self._space.successors(self._seen.states[state], [event])
            targets = edges[own, TARGET].tolist()
            ways = sorted(
                zip(targets, self._choices_of(steps, targets), strict=True), key=self._by_choices
            )
            for edge, (target, choices) in zip(own, ways, strict=True):
                edges[edge, TARGET] = target
                if choices:
                    chosen[edge] = choices
        return edges, chosen

    def _may_choose(self, edges: Numbers) -> Mask:
        """Return the edges that may wake a b-thread which chooses somewhere."""
        states, found = self._space.threads.locals, np.zeros(len(edges), bool)
        names = {local.thread.name for local in states[1:] if type(local.statement) is Choose}
        has_children = any(type(local.statement) is Start for local in states[1:])
        added = {thread.name for thread in self._space.recipe.threads}
        if names and (has_children or not names <= added):
            return ~found  # A child or a live copy can choose as it begins, on any event.
        count = len(self._space.events)
        for name in names:
            column = self._seen.thread_column(name)[edges[:, STATE]].astype(np.int64)
            pairs, indexes = np.unique(column * count + edges[:, EVENT], return_inverse=True)
            wakes = [self._may_wake(*divmod(pair, count)) for pair in pairs.tolist()]
            found |= np.array(wakes, bool)[indexes]
        return found

    def _may_wake(self, number: int, event: int) -> bool:
        if not number:
            return False
        bid, selected = self._space.threads.locals[number].statement, self._space.events[event]
        return any(may_hold(role, selected) for role in (bid.request, bid.wait_for, bid.interrupt))

    def _choices_of(self, steps: list[Step], targets: Iterable[int]) -> list[tuple[Picked, ...]]:
        """Return the choices that lead to each target, b-thread by b-thread."""
        sort_key = self._space.threads.sort_key
        ways: dict[Hashable, list[tuple[Picked, ...]]] = defaultdict(list)
        for _, end, choices in reversed(steps):
            key = self._seen.numbers.get(end) if isinstance(end, tuple) else end.summary
            ways[key].append(tuple(sorted(choices, key=lambda choice: sort_key(choice[0]))))
        keys = [n if n >= 0 else self._seen.error(n).summary for n in targets]
        try:
            return [ways[key].pop() for key in keys]
        except IndexError:
            raise Refusal("a step with a choice does not always lead to the same states") from None

    def _by_choices(self, way: tuple[int, tuple[Picked, ...]]) -> Any:
        """Return a way's place in an order that every search agrees on."""
        return [(self._space.threads.sort_key(thread), option) for thread, option, _ in way[1]]

    def _in_order_of_search(self, edges: Numbers, starts: list[int]) -> tuple[Numbers, Numbers]:
        """Return the states breadth first, and the order that the edges then have."""
        by_state = np.lexsort((self._event_of[edges[:, EVENT]], edges[:, RANK], edges[:, STATE]))
        sources = edges[by_state, STATE]
        offsets = np.searchsorted(sources, np.arange(len(self._seen.states) + 1))
        states, _ = breadth_first(offsets, edges[by_state, TARGET], starts)
        return states, by_state[items_of(offsets, states)[1]]

    def _targets(self, targets: Numbers, numbers: Numbers) -> Numbers:
        """Return the checker's targets as the graph's states and faults."""
        fails = targets < 0
        errors, indexes = renumbered(targets[fails])
        violations = [failure(self._seen.error(n), only_outcome("failed")) for n in errors.tolist()]
        found = np.zeros(len(targets), np.int32)
        found[fails] = ~np.array(list(map(self._fault, violations)), np.int32)[indexes]
        found[~fails] = numbers[targets[~fails]]
        return found

    def _fault(self, violation: Violation) -> int:
        cause = violation.kind, violation.message, violation.trace.outcome
        if cause not in self._faults:
            self._faults[cause] = len(self._violations)
            self._violations.append(violation)
        return self._faults[cause]

    def _goal(self, claim: Property, states: Numbers) -> ListedGoal:
        goal, requested = Goal(self._space, claim), self._explored.requested
        events = np.zeros(len(self._firsts), bool)
        events[self._event_of[list(filter(goal.is_met_by, requested))]] = True
        answers = Answers(self._seen, goal, states[self._is_asked], self._heed_limits)
        if broken := answers.first_error():
            raise broken[1]
        self._answers.append(answers)
        is_met = np.zeros(len(states), bool)
        is_met[self._is_asked] = answers.meets
        return ListedGoal(goal.name, is_met, events)

    def _may_stop(self, blockable: Numbers, states: Numbers, goals: list[ListedGoal]) -> Numbers:
        is_marked = np.zeros(len(states), bool)
        for claim, goal in zip(self._space.recipe.possibilities, goals, strict=True):
            if isinstance(claim, Marked):
                is_marked |= goal.states
        found = []
        for state in blockable[is_marked[blockable]].tolist():
            self._heed_limits()
            if not self._stops.violation(self._seen.states[states[state]]):
                found.append(state)
        return np.array(found, np.int32)

    def _hangs(self, edges: Numbers, starts: Iterable[int]) -> dict[int, Violation]:
        """Return the idle states that the checker takes for hangs, on any way of the plant's."""
        seen, idle = self._seen, self._explored.idle
        if not idle:
            return {}
        sources, targets = edges[edges[:, TARGET] >= 0][:, [STATE, TARGET]].T
        for name in {local.thread.name for local in self._space.threads.locals[1:]}:
            self._heed_limits()
            is_alive = seen.thread_column(name) != 0
            lasts = is_alive[targets] | ~is_alive[sources]
            sources, targets = sources[lasts], targets[lasts]
        return self._stops.hangs(idle, len(seen.states), set(starts), sources, targets)


def _moved(choices: _Choices, order: Numbers) -> _Choices:
    """Return the choices by the places that their edges have in an order."""
    places = np.zeros(len(order), np.intp)
    places[order] = np.arange(len(order))
    return {int(places[edge]): picked for edge, picked in choices.items()}
