"""The states in which a run stops, and which of them are violations, as sets.

This says on diagrams what `violations.py` and `properties/hangs.py` say of single states. The
violation itself is always described by those, for one state of the set.
"""

from __future__ import annotations

from functools import reduce
from operator import and_, or_

from bp import Trace
from verification.checker.properties.hangs import CircularWaits
from verification.checker.space.slots import Holds, Slot
from verification.checker.space.state_space import Goal
from verification.checker.space.tables import Part, Tables
from verification.checker.symbolic.encoding import Diagram
from verification.checker.symbolic.model import Declined, SymbolicModel
from verification.checker.symbolic.relations import System
from verification.checker.violations import Inspections, Marked


class Claims:
    """What is asked of a program, with the witnesses so far. It outlasts every encoding."""

    def __init__(self, tables: Tables, inspections: Inspections) -> None:
        self.inspections = inspections
        self.witnesses: dict[str, Trace] = {}
        space, recipe = tables.space, tables.space.recipe
        self.possibilities = [Goal(space, claim) for claim in recipe.possibilities]
        self._goals = [] if inspections.only_finite else [Goal(space, c) for c in recipe.goals]
        of_context = [goal for goal in self.possibilities + self._goals if not goal.is_event]
        self.tables = {goal: tables.goal(goal) for goal in of_context}
        self.markings = [
            self.tables[goal]
            for goal, claim in zip(self.possibilities, recipe.possibilities, strict=True)
            if isinstance(claim, Marked) and not goal.is_event
        ]
        """The tables that say where a stop is a good end."""

    def open_goals(self) -> list[Goal]:
        """Return the `sometimes` goals that have no witness yet."""
        return [goal for goal in self._goals if goal.name not in self.witnesses]


class SymbolicStops:
    """Sorts reachable states whose blocks have been learned."""

    def __init__(self, model: SymbolicModel, claims: Claims) -> None:
        self._model, self._encoding, self._tables = model, model.encoding, model.tables
        self._inspections, self._markings = claims.inspections, claims.markings

    def require_cold(self) -> None:
        """Raise `Declined` if it matters that a b-thread is hot, at a stop or on a loop."""
        if self._inspections.liveness and self._model.hot_thread:
            raise Declined(f"{self._model.hot_thread} has a hot bid")

    def among(self, states: Diagram) -> Diagram:
        """Return the states in which nothing can be selected."""
        stage = self._model.stage
        return stage.any_failing.outside(stage.moving.outside(states))

    def bad(self, stops: Diagram) -> Diagram:
        """Return some of the stops that are deadlocks or whose clean-up fails, if there are any."""
        if not stops.satisfiable():
            return stops
        if self._inspections.deadlocks:
            deadlocks = self._unmarked(self._model.requesting().among(stops))
            if deadlocks.satisfiable():
                return deadlocks
        closing = [tables[Part.CLOSE] for tables in self._tables.of_thread.values()]
        return self._model.failing(closing, stops)

    def idle(self, stops: Diagram) -> Diagram:
        """Return the stops that may be hangs: b-threads are left, and nothing is requested."""
        if not (self._inspections.hangs and stops.satisfiable()):
            return self._encoding.nothing
        deserted = self._encoding.having((slot.number, 0) for slot in self._threads())
        waiting = stops & ~self._model.ended & ~deserted
        return self._unmarked(self._model.requesting().outside(waiting))

    def suspects(self, stops: Diagram) -> Diagram:
        """Return the idle stops that still have all the b-threads of one of the first states."""
        if not (idle := self.idle(stops)).satisfiable():
            return idle
        threads, firsts = [slot.number for slot in self._threads()], self._model.entries.firsts
        crews = {tuple(n for n in threads if n < len(first) and first[n]) for first in firsts}
        alive = (reduce(and_, map(self._alive, crew), self._encoding.everything) for crew in crews)
        return idle & reduce(or_, alive, self._encoding.nothing)

    def unfinished(self, system: System) -> System:
        """Return the steps in which no b-thread ends."""
        encoding, relations = self._encoding, {}
        for event, relation in system.relations.items():
            encoding.nodes.heed_limits()
            for slot in relation.writes:
                if self._tables.slots[slot].holds is Holds.THREAD:
                    relation = relation.where(~(self._alive(slot) & encoding.becomes(slot, 0)))
            relations[event] = relation
        return System(encoding, relations)

    def knotted(self, idle: Diagram, waits: CircularWaits) -> Diagram:
        """Return the idle states in which some b-threads wait for each other, and for no others.

        For each b-thread, the states in which it is in such a knot are a greatest fixpoint.
        """
        encoding = self._encoding
        awaiting = {
            slot.name: [
                (encoding.equals(slot.number, value), sorted(waits.awaited[slot.meanings[value]]))
                for value in self._values_in(idle, slot)
            ]
            for slot in self._threads()
            if slot.name in waits.active
        }
        knots, before = dict.fromkeys(awaiting, idle), None
        while knots != before:
            before = knots.copy()
            for name, cases in awaiting.items():
                encoding.nodes.heed_limits(knots[name])
                held = encoding.nothing
                for is_case, awaited in cases:
                    if awaited:
                        others = (knots.get(other, encoding.nothing) for other in awaited)
                        held |= reduce(and_, others, is_case)
                knots[name] &= held
        return reduce(or_, knots.values(), encoding.nothing)

    def left_in(self, stops: Diagram) -> tuple[str, ...]:
        """Return the b-threads that are alive in any of these states."""
        left = [s.name for s in self._threads() if (stops & self._alive(s.number)).satisfiable()]
        return tuple(sorted(left))

    def _values_in(self, states: Diagram, slot: Slot) -> list[int]:
        """Return the states that a b-thread has in any of these."""
        self._encoding.nodes.heed_limits(states)
        others = frozenset(range(len(self._tables.slots))) - {slot.number}
        own = self._encoding.forgetting(states, others)
        values = range(1, len(slot.meanings))
        return [v for v in values if (own & self._encoding.equals(slot.number, v)).satisfiable()]

    def _unmarked(self, stops: Diagram) -> Diagram:
        for table in self._markings:
            for meeting, _ in self._model.answers(table, stops):
                stops &= ~meeting
        return stops

    def _threads(self) -> list[Slot]:
        return [slot for slot in self._tables.slots if slot.holds is Holds.THREAD]

    def _alive(self, slot: int) -> Diagram:
        return ~self._encoding.equals(slot, 0)
