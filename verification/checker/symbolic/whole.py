"""What only all reachable states together show: circular hangs, missed goals, and who is left.

It also says whether the layers need to go on, which they do only to trace what is known to exist.
"""

from __future__ import annotations

from collections.abc import Iterator

from bp import ProgramError
from verification.checker.properties.hangs import CircularWaits
from verification.checker.space.state_space import Goal
from verification.checker.symbolic.encoding import Diagram
from verification.checker.symbolic.found import trace_along
from verification.checker.symbolic.layers import Layers, Violated
from verification.checker.symbolic.model import Declined, SymbolicModel
from verification.checker.symbolic.relations import Union
from verification.checker.symbolic.stops import Claims, SymbolicStops
from verification.checker.violations import hang, no_return, unreachable


class WholeGraph:
    """The questions to all `reachable` states, from which no step fails."""

    def __init__(
        self, model: SymbolicModel, claims: Claims, layers: Layers, reachable: Diagram
    ) -> None:
        self._model, self._claims, self._layers = model, claims, layers
        self._encoding, self._space = model.encoding, model.tables.space
        self._reachable = reachable
        self._stops = SymbolicStops(model, claims)

    def has_bad_ending(self) -> bool:
        """Return whether any run comes to a deadlock, a failing clean-up or an unfinished hang."""
        stops = self._stops.among(self._reachable)
        if self._stops.bad(stops).satisfiable():
            return True
        suspects = self._stops.suspects(stops)
        if not suspects.satisfiable():
            return False
        system = self._stops.unfinished(self._model.stage.system)
        unfinished = system.closure(system.image(self._model.first), self._reachable)
        return (unfinished & suspects).satisfiable()

    def is_settled(self, goal: Goal) -> bool:
        """Return whether the layers will come to a witness of a goal, or to its failure."""
        return any((met | failing).satisfiable() for met, failing in self._meeting(goal))

    def judge(self) -> tuple[bool, tuple[str, ...]]:
        """Raise `Violated`, or return whether a run can stop and which b-threads are left then."""
        stops = self._stops.among(self._reachable)
        self._stops.require_cold()
        if (idle := self._stops.idle(stops) & ~self._model.first).satisfiable():
            waits = CircularWaits(self._space, self._encoding.nodes.heed_limits)
            if (knotted := self._stops.knotted(idle, waits)).satisfiable():
                path = self._layers.path_to(self._layers.nearest(knotted))
                bids, knot = self._space.bids(path[-1]), waits.knot(path[-1])
                trace = trace_along(self._space, path, outcome="finished")
                raise Violated(hang({name: bids[name] for name in knot}, trace, is_circular=True))
        if not self._claims.inspections.only_finite:
            stops |= self._rests()
            for goal in self._claims.open_goals():
                raise Violated(unreachable(goal.name))
            for goal in self._claims.possibilities:
                self._require_possible(goal)
        return stops.satisfiable(), self._stops.left_in(stops)

    def _meeting(self, goal: Goal) -> Iterator[tuple[Diagram, Diagram]]:
        """Yield states in which a goal is met, or can be by one event, and those where it fails."""
        if not goal.is_event:
            yield from self._model.answers(self._claims.tables[goal], self._reachable)
            return
        for event, sources in self._model.selectable_in(self._reachable, set()):
            try:
                is_met = goal.is_met_by(event)
            except ProgramError:
                yield self._encoding.nothing, sources
            else:
                if is_met:
                    yield sources, self._encoding.nothing

    def _rests(self) -> Diagram:
        """Return the states in which only the environment's events can be selected, or none can."""
        if not (environment := self._space.recipe.environment):
            return self._encoding.nothing
        if self._space.has_priorities:
            raise Declined("it has both an environment and priorities")
        outside, stage = Goal(self._space, environment), self._model.stage
        events = [event for event, _ in self._model.selectable_in(self._reachable, set())]
        try:
            own = [stage.selectable[event] for event in events if not outside.is_met_by(event)]
        except ProgramError as error:
            raise Declined(error.summary) from None
        return Union(self._encoding, own).outside(self._reachable)

    def _require_possible(self, goal: Goal) -> None:
        """Raise `Violated` unless a goal can be met from every state."""
        hopeful = doubtful = self._encoding.nothing
        for meeting, failing in self._meeting(goal):
            hopeful, doubtful = hopeful | meeting, doubtful | failing
        if doubtful.satisfiable():
            raise self._layers.failure_of_goal(goal, self._layers.nearest(doubtful))
        possible = self._model.stage.system.closure(hopeful, self._reachable, backwards=True)
        if (lost := self._reachable & ~possible).satisfiable():
            path = self._layers.path_to(self._layers.nearest(lost))
            trace = trace_along(self._space, path, outcome="running")
            raise Violated(no_return(goal.name, trace))
