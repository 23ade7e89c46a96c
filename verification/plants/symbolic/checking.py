"""Checking a model on the diagrams that its expressions give, with no tables to learn.

Saturation finds the reachable states. Only if one is bad does a breadth-first search look for
the nearest. Traces and the audit go through the program's own steps, as for any other engine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from oxidd.util import DDMemoryError

from bp import ProgramError, Trace
from bpfiles.budget import LimitReached, reason_to_stop
from bpfiles.errors import InputError
from bpfiles.models.model import Model
from bpfiles.models.program import by_entity
from verification.checker.refusal import Refusal, Unrepeatable
from verification.checker.search import Progress, Reporter
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import State
from verification.checker.symbolic.encoding import Diagram
from verification.checker.symbolic.found import Found, trace_along
from verification.checker.symbolic.model import Declined
from verification.checker.symbolic.relations import Rings, System, Union, to_and_fro
from verification.checker.symbolic.saturation import saturated
from verification.checker.violations import Inspections, Violation, failure, no_return
from verification.plants.symbolic.models import ModelPlant, translated

_RINGS_KEPT, _RING_NODES = 500, 20_000
"""Saturation leaves no paths. So the audit samples what a little chaining finds, and walks on."""
_DISAGREES = "the model's diagrams disagree with its program's steps"


class ModelSearch:
    """The `DiagramSearch` of a model's program, whose only goal is its marking, if it has any."""

    def __init__(
        self,
        model: Model,
        space: StateSpace,
        inspections: Inspections,
        progress: Callable[[Progress], object] | None,
    ) -> None:
        self.cut_short: str | None = None
        self.states = self.transitions = 0
        self.can_stop = False
        self.still_waiting: tuple[str, ...] = ()
        self.witnesses: dict[str, Trace] = {}
        self._model, self._space, self._inspections = model, space, inspections
        self._reporter = Reporter(progress)
        self._found: _FoundInModel | None = None

    def run(self) -> Violation | None:
        """Search until a limit, the first violation or the last state, or raise `Declined`."""
        try:
            plant = translated(self._model)
            self._found = _FoundInModel(plant, self._space)
            return self._judge(self._found)
        except DDMemoryError:
            raise Declined("its decision diagrams outgrow the memory limit") from None
        except InputError as nondeterminism:
            raise Unrepeatable(str(nondeterminism)) from None
        except LimitReached as limit:
            if not reason_to_stop():  # A limit of the diagrams' own, such as on a place's tokens.
                raise Declined(str(limit)) from None
            self.cut_short = str(limit)
            self.states = self._found.size if self._found else 0
            return None

    def searched(self) -> _FoundInModel:
        """Return what the audit needs of a whole search."""
        assert self._found is not None
        return self._found

    def suspect_trace(self) -> Trace:
        """After a refusal, return where plain runs should begin. No one state is to blame here."""
        return Trace()

    def report(self) -> None:
        """Tell how far the search has come, unless that was told a moment ago."""
        if found := self._found:
            self._reporter.report(lambda: (found.size, 0, 0))

    def close(self) -> None:
        """Let go of the diagrams."""
        if self._found:
            self._found.close()
        self._found = None

    def _judge(self, found: _FoundInModel) -> Violation | None:
        plant, system, goals = found.plant, found.system, self._space.recipe.possibilities
        moving = Union(plant.encoding, plant.offered.values())
        failing = Union(plant.encoding, plant.failing.values())
        may_stop = plant.may_stop if goals else plant.encoding.nothing

        def deadlocks_in(states: Diagram) -> Diagram:
            if not self._inspections.deadlocks:
                return plant.encoding.nothing
            return moving.outside(states) & ~may_stop

        def is_bad(states: Diagram) -> bool:
            return (deadlocks_in(states) | failing.among(states)).satisfiable()

        if self._reach(found, is_bad):
            for layer in self._layers(found):
                # A deadlock here has one event fewer than a step that fails from here.
                if (stuck := deadlocks_in(layer)).satisfiable():
                    return self._deadlock(found.path_to(stuck))
                if (doomed := failing.among(layer)).satisfiable():
                    return self._failure(found.path_to(doomed))
        reachable = found.reached
        self.states = found.size
        self.transitions = found.transitions = system.count(reachable)
        for goal in goals:
            possible = saturated(system, reachable & may_stop, reachable, backwards=True)
            if (lost := reachable & ~possible).satisfiable():
                nearest = next(filter(Diagram.satisfiable, map(lost.__and__, self._layers(found))))
                trace = trace_along(self._space, found.path_to(nearest), outcome="running")
                self.states, self.transitions = found.size, found.transitions
                return no_return(goal.name, trace)
        self.can_stop = moving.outside(reachable).satisfiable()
        if self.can_stop:
            self.still_waiting = tuple(sorted(thread.name for thread in self._space.recipe.threads))
        return None

    def _reach(self, found: _FoundInModel, is_bad: Callable[[Diagram], bool]) -> bool:
        """Find the reachable states, and return true as soon as some are known to be bad."""
        plant, system = found.plant, found.system
        chained = system.chain(plant.first, lambda new: new, to_and_fro())
        for event, states in islice(chained, _RINGS_KEPT):
            found.rings.add(states, event)
            found.reached = states
            self.report()
            if found.rings.all.node_count() > _RING_NODES:
                break
        self.states = found.size
        if is_bad(found.reached):
            return True
        if plant.reachable is None:
            plant.reachable = saturated(system, plant.first, plant.encoding.everything)
        found.reached = plant.reachable
        return is_bad(found.reached)

    def _layers(self, found: _FoundInModel) -> Iterator[Diagram]:
        """Yield the states at each distance from the start, which become the rings of `found`."""
        layer = found.plant.first
        rings = found.rings = Rings(layer)
        self.transitions = 0
        while True:
            if not layer.satisfiable():
                raise Refusal(_DISAGREES)  # Whoever asks knows of a state that is reachable.
            self.states = found.plant.encoding.count(rings.all)
            yield layer
            self.report()
            self.transitions += found.system.count(layer)
            layer = found.system.image(layer) & ~rings.all
            rings.add(rings.all | layer)

    def _deadlock(self, path: list[State]) -> Violation:
        def trace(outcome: str) -> Trace:
            return trace_along(self._space, path, outcome=outcome)

        violation = self._space.inspect_end(path[-1], self._inspections, trace)
        if violation is None or self._space.successors(path[-1]):
            raise Refusal(_DISAGREES)
        return violation

    def _failure(self, path: list[State]) -> Violation:
        for step in self._space.successors(path[-1]):
            if isinstance(error := step[1], ProgramError):
                return failure(error, trace_along(self._space, path, step, outcome="failed"))
        raise Refusal(_DISAGREES)


class _FoundInModel(Found):
    """The states found in a model. A vector has a slot for each variable."""

    def __init__(self, plant: ModelPlant, space: StateSpace) -> None:
        super().__init__(space, System(plant.encoding, plant.relations), Rings(plant.first))
        self.plant = plant
        self._domains = {
            variable: values or range(2**width)  # A place has as many tokens as its bits say.
            for (variable, values), width in zip(
                plant.model.domains.items(), plant.encoding.widths, strict=True
            )
        }
        start = space.start()[0][1]
        assert isinstance(start, tuple), "a model's first states keep its invariants"
        self._threads = start[1:]  # They never change.
        numbers = {space.events[number]: number for number in space.requested(start)}
        self._numbers = {event: numbers[plant.events[event]] for event in self.system.relations}

    def close(self) -> None:
        super().close()
        del self.plant

    def path_to(self, states: Diagram) -> list[State]:
        path = self.rings.path_to(self.plant.encoding.pick(states), self.system)
        return [self._state(vector) for _, vector in path]

    def _number(self, event: int) -> int:
        return self._numbers[event]

    def _vector(self, state: State) -> list[int]:
        context = self.space.context(state)
        return [
            values.index(getattr(context.read(entity), attribute))
            for (entity, attribute), values in self._domains.items()
        ]

    def _state(self, vector: Sequence[int]) -> State:
        codes = zip(self._domains.items(), vector, strict=True)
        entities = by_entity({variable: values[code] for (variable, values), code in codes})
        try:
            return 2 * self.space.contexts.first([entities]).number, *self._threads
        except ProgramError:
            raise Refusal(_DISAGREES) from None
