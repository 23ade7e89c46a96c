"""`leads_to`: each trigger is followed by the goal, which is G(trigger -> F goal) in LTL.

A run is read as states and events in turn, so an event comes before the state that it leads to. A
trigger is *open* from its own moment until a goal is met, at that same moment or later.

Each state is searched twice, with and without an open trigger. That product with the claim's
automaton is never a part of the state graph, so a claim adds no states to a check.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bp.parts import LeadsTo
from verification.checker.edges import START
from verification.checker.properties.loops import FairLoops
from verification.checker.properties.reachability import shortest_way
from verification.checker.properties.transitions import Mask, Transitions
from verification.checker.space.state_space import Goal
from verification.checker.violations import Violation, outcome_of_stop, unanswered


class Triggers:
    """Where the trigger of one claim is open. Making it raises the error of a failing predicate."""

    def __init__(self, graph: Transitions, claim: LeadsTo) -> None:
        self._graph, self._claim = graph, claim
        trigger, goal = Goal(graph.seen.space, claim.trigger), Goal(graph.seen.space, claim.goal)
        by_trigger, in_trigger = graph.selecting(trigger), graph.meeting(trigger)
        by_goal, in_goal = graph.selecting(goal), graph.meeting(goal)
        is_triggered = (by_trigger & ~by_goal) | graph.arriving(in_trigger)
        self._opens = is_triggered & graph.arriving(~in_goal)
        """The edges after which a trigger is open, even if none was before."""
        self._misses_goal = ~by_goal & graph.arriving(~in_goal)
        self._begins_open = in_trigger & ~in_goal
        firsts = np.asarray(graph.seen.expand([START], 0).targets)
        self._firsts = firsts[firsts >= 0]
        self._ever_happens = bool(by_trigger.any() or in_trigger.any())

    def vacuity(self) -> str | None:
        """Return a warning if the claim would hold whatever followed its trigger."""
        if self._opens.any() or self._begins_open[self._firsts].any():
            return None
        cause = "each trigger meets the goal at once"
        if not self._ever_happens:
            cause = "its trigger never happens"
        return f"{self._claim.name!r} proves nothing about what follows, since {cause}"

    def violations(self, fairness: str | None) -> Iterator[Violation]:
        """Yield a shortest run that ends with an open trigger, and a lasso with a shortest stem."""
        graph, nowhere = self._graph, np.zeros(self._graph.size, bool)
        if way := self._way_to(graph.may_end, nowhere):
            first, edges = way
            last = graph.targets.item(edges[-1]) if edges else first
            yield self._violation(first, edges, self._outcome_in(last))
        loops = FairLoops(graph, self._misses_goal, fairness)
        looping = loops.sharing_a_loop_with(self._misses_goal)
        # The trigger may come in the stem, or else in the loop itself.
        if way := self._way_to(looping, loops.sharing_a_loop_with(self._opens)):
            first, stem = way
            start = graph.targets.item(stem[-1]) if stem else first
            is_open = self._triggered(first, stem) is not None
            loop = loops.loop(start, None if is_open else self._opens)
            yield self._violation(first, [*stem, *loop], "running", len(stem), fairness)

    def _way_to(self, if_open: Mask, if_closed: Mask) -> tuple[int, list[int]] | None:
        """Return the first state and the edges of a shortest way to one of two sets of states."""
        graph, size = self._graph, self._graph.size
        if not if_open.any():
            return None
        graph.heed_limits()
        # A step that leads nowhere becomes a loop, which no shortest way takes.
        leads_on = graph.targets >= 0
        sources, targets = graph.sources, np.where(leads_on, graph.targets, graph.sources)
        stays_open = self._opens | self._misses_goal | ~leads_on
        # First come the states with no open trigger, then those with one, and last the start.
        root, firsts = 2 * size, self._firsts
        tails = np.concatenate([sources, sources + size, np.full(len(firsts), root, np.int32)])
        heads = np.concatenate(
            [
                np.where(self._opens, targets + size, targets),
                np.where(stays_open, targets + size, targets),
                np.where(self._begins_open[firsts], firsts + size, firsts),
            ]
        )
        is_wanted = np.concatenate([if_closed, if_open])[heads]
        if not (way := shortest_way(root + 1, tails, heads, root, is_wanted)):
            return None
        return heads.item(way[0]) % size, [edge % len(sources) for edge in way[1:]]

    def _triggered(self, first: int, edges: list[int]) -> int | None:
        """Return after how many of these edges the oldest trigger came that is open at the end."""
        triggered = 0 if self._begins_open[first] else None
        for count, edge in enumerate(edges, 1):
            if triggered is None or not self._misses_goal[edge]:
                triggered = count if self._opens[edge] else None
        return triggered

    def _outcome_in(self, number: int) -> str:
        space, state = self._graph.seen.space, self._graph.seen.states[number]
        if self._graph.is_at_rest[number]:
            return "stopped"
        return outcome_of_stop(space.has_ended(state), bool(space.requested(state)))

    def _violation(
        self,
        first: int,
        edges: list[int],
        outcome: str,
        cycle_start: int | None = None,
        fairness: str | None = None,
    ) -> Violation:
        trace = self._graph.seen.trace([START, first], *self._graph.steps(edges), outcome=outcome)
        triggered = self._triggered(first, edges)
        assert triggered is not None
        return unanswered(self._claim, trace, triggered, cycle_start, fairness)
