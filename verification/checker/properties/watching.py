"""Judging liveness on one plain run, to confirm a counterexample or to replay a saved one.

A run by itself asks about neither the environment nor `leads_to`. Nor can it tell that a loop is
closed, since equal bids may hide different variables: that is left to the caller.
"""

from __future__ import annotations

from bp import Event, EventSet, Trace
from bp.events import is_listed
from bp.machine import Machine
from bp.parts import Property, holds_event, is_true
from bpfiles.errors import listed
from verification.checker.starvation import Obstacles, Starvation, why_still_hot
from verification.checker.violations import (
    Violation,
    explained,
    fairness_of,
    hot_at_rest,
    hot_at_stop,
    hot_cycle,
    unanswered,
)


class RunWatch:
    """Follows a run along the trace of a `claimed` violation. Its methods raise `ProgramError`."""

    def __init__(self, machine: Machine, claimed: Violation) -> None:
        self._machine, self._claimed = machine, claimed
        self._claim = None
        if claimed.kind == "leads-to":
            claims = {claim.name: claim for claim in machine.recipe.leads_to}
            self._claim = claims.get(str(claimed.source))
        self._fairness = fairness_of(claimed)
        self._steps = 0
        self._triggered: int | None = None
        """After how many events the oldest trigger came that still awaits its goal."""
        self._meets_goal_in_loop = False
        self._selected: set[Event] = set()
        # For each state of the loop: who is hot, and the events to which fairness applies.
        self._hot: list[set[str]] = []
        self._owed: list[set[Event]] = []
        self._starving: dict[str, Starvation] = {}
        """The b-threads that have been hot in every state of the loop so far."""
        self._before_goal = Obstacles()

    def note(self, event: Event | None) -> None:
        """Take in the run's start, for `None`, or else the step that it has just made."""
        start = self._claimed.cycle_start
        if event is not None:
            self._steps += 1
        is_in_loop = start is not None and self._steps > start
        if is_in_loop and event is not None:
            self._selected.add(event)
            self._hot.append(self._hot_threads())
            if self._fairness:
                self._owed.append(self._own_events())
            for starvation in self._starving.values():
                starvation.note_event(event)
        if start is not None and self._steps >= start:
            self._note_obstacles(is_first=self._steps == start)
        if self._claim is None:
            return
        # The event comes before the state that it leads to.
        for moment in (None,) if event is None else (event, None):
            if self._meets(self._claim.trigger, moment) and self._triggered is None:
                self._triggered = self._steps
            if self._meets(self._claim.goal, moment):
                self._triggered = None
                self._meets_goal_in_loop |= is_in_loop

    def violation(self, trace: Trace) -> Violation | None:
        """Return the claimed violation as this run shows it, if it does. Ask before clean-up."""
        claimed, start = self._claimed, self._claimed.cycle_start
        if claimed.kind == "hot-termination":
            hot, selectable = self._hot_threads(), self._selectable()
            if hot and not self._own_events():
                found = hot_at_rest(hot, trace) if selectable else hot_at_stop(hot, trace)
                return explained(found, why_still_hot(self._machine, selectable))
        elif claimed.kind == "hot-cycle":
            if start is not None and self._stays_hot() and self._is_fair():
                return self._hot_cycle(trace, start)
        elif self._claim and self._triggered is not None:
            if start is None and not self._own_events():
                if not self._machine.ended:
                    self._note_obstacles()
                return self._explained(unanswered(self._claim, trace, self._triggered), "there")
            if start is not None and not self._meets_goal_in_loop and self._is_fair():
                found = unanswered(self._claim, trace, self._triggered, start, self._fairness)
                return self._explained(found, "on the loop")
        return None

    def _note_obstacles(self, *, is_first: bool = False) -> None:
        """Note what keeps the goal, or what the hot b-threads want, from happening now."""
        machine, selectable, own = self._machine, set(self._selectable()), self._own_events()
        if self._claim and isinstance(goal := self._claim.goal.test, EventSet):
            self._before_goal.note(machine, goal, selectable, own)
        if self._claimed.kind != "hot-cycle":
            return
        hot = self._hot_threads()
        if is_first:
            self._starving = {name: Starvation(name) for name in hot}
        self._starving = {name: one for name, one in self._starving.items() if name in hot}
        for starvation in self._starving.values():
            starvation.note_state(machine, selectable, own)

    def _explained(self, found: Violation, where: str) -> Violation:
        """Add to an unanswered trigger why its goal, if that is an event, does not happen."""
        goal = self._claim.goal.test if self._claim else None
        if self._machine.ended or not isinstance(goal, EventSet):
            return found
        is_one = is_listed(goal) and len(goal.keys) == 1
        subject = goal if is_one else "the goal"
        return explained(found, [f"{where}, {subject} is {self._before_goal}"])

    def _hot_cycle(self, trace: Trace, start: int) -> Violation:
        name = self._claimed.source
        if name is not None and name not in self._starving:  # The program has changed since.
            name = min(set.intersection(*self._hot))
        starving = [one for key, one in sorted(self._starving.items()) if name in (None, key)]
        reasons = [line for starvation in starving for line in starvation.lines()]
        if name is None and not reasons:
            reasons = [f"{listed(sorted(set.union(*self._hot)))} take turns at being hot"]
        return explained(hot_cycle(name, trace, start, self._fairness), reasons)

    def _stays_hot(self) -> bool:
        if not self._hot or not all(self._hot):
            return False
        return self._claimed.source is None or bool(set.intersection(*self._hot))

    def _is_fair(self) -> bool:
        if self._fairness == "strong":
            return set.union(*self._owed) <= self._selected
        return not self._fairness or set.intersection(*self._owed) <= self._selected

    def _hot_threads(self) -> set[str]:
        return {name for name, thread in self._machine.threads.items() if thread.statement.hot}

    def _selectable(self) -> list[Event]:
        """Return the events that can be selected, each as a run would deliver it."""
        if self._machine.ended:
            return []
        priority, events = self._machine.agenda.selectable()
        return [self._machine.agenda.as_requested(event, priority) for event in events]

    def _own_events(self) -> set[Event]:
        """Return the events that can be selected, and are not the environment's."""
        environment, events = self._machine.recipe.environment, self._selectable()
        return {event for event in events if not (environment and self._meets(environment, event))}

    def _meets(self, claim: Property, event: Event | None) -> bool:
        """Return whether an event meets a test, or, for `None`, whether the present state does."""
        source = f"property {claim.name!r}"
        if isinstance(claim.test, EventSet):
            return event is not None and holds_event(claim.test, event, source)
        return event is None and is_true(self._machine.store, source, claim.test)
