"""The symbolic breadth-first search, which finds shortest violations and witnesses.

A *layer* is the set of states that the same least number of events leads to. Each is judged as
`checker/search.py` judges its states. A trace is found backwards through the layers, and then taken
by the space's own steps, which also give its choices and its error.
"""

from __future__ import annotations

from bp import ProgramError
from bpfiles.budget import Budget, LimitReached
from verification.checker.refusal import Refusal
from verification.checker.space.state_space import Goal, inspections_at_stop
from verification.checker.space.stepping import State, Step
from verification.checker.symbolic.encoding import Diagram
from verification.checker.symbolic.entries import Untabled
from verification.checker.symbolic.found import trace_along
from verification.checker.symbolic.model import Declined, SymbolicModel
from verification.checker.symbolic.relations import Rings, System
from verification.checker.symbolic.stops import Claims, SymbolicStops
from verification.checker.violations import Violation, failure, hang


class Violated(Exception):
    """Ends the search, wherever a violation is found."""

    def __init__(self, violation: Violation) -> None:
        self.violation = violation


class Layers:
    """The layers so far. Its methods raise `Violated`, or what keeps them from going on."""

    def __init__(self, model: SymbolicModel, claims: Claims, budget: Budget) -> None:
        self.rings = Rings(model.first)
        self.last, self.depth = model.first, 0
        self.expanded: tuple[System, Diagram] | None = None
        """The steps that were taken, and the states that they were taken from."""
        self._model, self._claims, self._budget = model, claims, budget
        self._encoding, self._tables, self._space = model.encoding, model.tables, model.tables.space
        self._stops = SymbolicStops(model, claims)
        self._selected: set[int] = set()
        """The events that the goals were asked about."""
        # The stops that may be hangs, and the search along the steps in which no b-thread ends.
        self._suspects = self._unfinished_seen = model.encoding.nothing
        self._unfinished, self._unfinished_layer = Rings(model.first), model.first

    def advance(self) -> bool:
        """Judge the last layer and its steps, and return whether they lead to a further one.

        Of equally long violations, a bad stop goes before a hang, and that before a failure.
        """
        model, budget, layer = self._model, self._budget, self.last
        self._judge_selection(layer)
        is_deepest = self.depth >= budget.depth
        try:
            model.learn_steps(layer)
        except Untabled as untabled:
            raise self._failure_from(untabled.vector, is_deepest) from None
        system = model.stage.system
        following = system.image(layer) & ~self.rings.all
        self.expanded = system, self.rings.all
        if is_deepest and (following.satisfiable() or self._has_steps_for_goals(layer)):
            raise LimitReached(budget.too_deep)
        if (broken := model.failing(self._tables.invariants, following)).satisfiable():
            target = self._encoding.single(self._encoding.pick(broken))
            source = self._encoding.pick(system.preimage(target) & layer)
            raise self._failure_from(source, is_deepest)
        self._seek_events(layer)
        if following.satisfiable():
            self.rings.add(self.rings.all | following)
            self.last, self.depth = following, self.depth + 1
            self._seek_contexts(following)
            return True
        self._seek_hangs(budget.depth, self.rings.all)
        if self._suspects.satisfiable() and self._unfinished_layer.satisfiable():
            raise LimitReached(budget.too_deep)
        return False

    def nearest(self, states: Diagram) -> Diagram:
        """Return those of some reachable states that the fewest events lead to."""
        while not (self.rings.all & states).satisfiable() and self.advance():
            pass
        return next(near for ring in self.rings.sets if (near := ring & states).satisfiable())

    def path_to(self, states: Diagram) -> list[State]:
        """Return a shortest path to one of some states, which lie in one layer."""
        if self.depth:
            self._model.learn_steps(self.rings.sets[-2])
        path = self.rings.path_to(self._encoding.pick(states), self._model.stage.system)
        return [self._tables.decode(vector) for _, vector in path]

    def failure_of_goal(self, goal: Goal, states: Diagram) -> Exception:
        """Return the failure of a goal's own code in one of some states, which lie in one layer."""
        path = self.path_to(states)
        last: list[Step] = []
        try:
            goal.is_met_in(path[-1])
            for step in self._space.successors(path[-1]) if goal.is_event else ():
                last = [step]
                goal.is_met_by(step[0])
        except ProgramError as error:
            return self._failure(error, path, *last)
        return Refusal(f"property {goal.name!r} fails only at times")

    def _judge_selection(self, layer: Diagram) -> None:
        """Raise the violations that take no further event to show in a layer."""
        model = self._model
        model.learn_blocks(layer & ~model.obstructed)
        self._stops.require_cold()
        if (obstructed := layer & model.obstructed).satisfiable():
            raise Declined(model.entries.obstacle_in(self._encoding.pick(obstructed)))
        stops = self._stops.among(layer)
        if (bad := self._stops.bad(stops)).satisfiable():
            path = self.path_to(bad)
            violation = self._space.inspect_end(
                path[-1],
                inspections_at_stop(self._space, path[-1], self._claims.inspections),
                lambda outcome: trace_along(self._space, path, outcome=outcome),
            )
            if violation is None:
                raise Refusal("the symbolic search took a stop for a violation that is none")
            raise Violated(violation)
        if not self.depth:
            for step in self._space.start():
                if isinstance(step[1], ProgramError):
                    raise self._failure(step[1], [], step)
            self._seek_contexts(layer)
        self._suspects |= self._stops.suspects(stops)
        if self.depth:
            self._seek_hangs(self.depth, self.rings.sets[-2])
        if (failing := model.stage.any_failing.among(layer)).satisfiable():
            raise self._failure_from(self._encoding.pick(failing), is_too_deep=False)

    def _seek_hangs(self, depth: float, expanded: Diagram) -> None:
        """Raise a hang, if at most `depth` events in which no b-thread ends lead to a suspect."""
        if not (self._suspects.satisfiable() and self._unfinished_layer.satisfiable()):
            return
        self._model.learn_steps(expanded)
        system, rings = self._stops.unfinished(self._model.stage.system), self._unfinished
        while self._unfinished_layer.satisfiable() and len(rings.sets) <= depth:
            # A first state may be found again, if events lead back to it.
            following = system.image(self._unfinished_layer) & ~self._unfinished_seen
            if (hangs := following & self._suspects).satisfiable():
                last = self._encoding.pick(hangs)
                sources = system.preimage(self._encoding.single(last)) & self._unfinished_layer
                vectors = [v for _, v in rings.path_to(self._encoding.pick(sources), system)]
                path = [self._tables.decode(vector) for vector in (*vectors, last)]
                trace = trace_along(self._space, path, outcome="finished")
                raise Violated(hang(self._space.bids(path[-1]), trace))
            rings.add(rings.all | following)
            self._unfinished_layer = following
            self._unfinished_seen |= following

    def _has_steps_for_goals(self, layer: Diagram) -> bool:
        return (
            bool(self._claims.open_goals()) and self._model.stage.moving.among(layer).satisfiable()
        )

    def _seek_contexts(self, layer: Diagram) -> None:
        for goal in self._claims.open_goals():
            if goal.is_event:
                continue
            for meeting, failing in self._model.answers(self._claims.tables[goal], layer):
                if meeting.satisfiable():
                    trace = trace_along(self._space, self.path_to(meeting), outcome="running")
                    self._claims.witnesses[goal.name] = trace
                    break
                if failing.satisfiable():
                    raise self.failure_of_goal(goal, failing)

    def _seek_events(self, layer: Diagram) -> None:
        if not any(goal.is_event for goal in self._claims.open_goals()):
            return
        for event, sources in self._model.selectable_in(layer, self._selected):
            self._selected.add(event)
            for goal in self._claims.open_goals():
                try:
                    is_met = goal.is_met_by(event)
                except ProgramError as error:
                    raise self._failure(error, *self._path_through(sources, event)) from None
                if is_met:
                    path, step = self._path_through(sources, event)
                    trace = trace_along(self._space, path, step, outcome="running")
                    self._claims.witnesses[goal.name] = trace

    def _path_through(self, sources: Diagram, event: int) -> tuple[list[State], Step]:
        path = self.path_to(sources)
        return path, self._space.successors(path[-1], [event])[0]

    def _failure(self, error: ProgramError, path: list[State], *last: Step) -> Violated:
        return Violated(failure(error, trace_along(self._space, path, *last, outcome="failed")))

    def _failure_from(self, vector: list[int], is_too_deep: bool) -> Exception:
        """Return the failure of a step that the tables lack, or else why they cannot have it."""
        for step in self._space.successors(self._tables.decode(vector)):
            if isinstance(step[1], ProgramError):
                if is_too_deep:
                    return LimitReached(self._budget.too_deep)
                return self._failure(step[1], self.path_to(self._encoding.single(vector)), step)
        return Declined("a b-thread starts a child, whose name depends on all the others")
