"""A plant: a program, the events of it that may be blocked, and the states to keep in reach.

It is the plant of supervisory control. With a controller's b-threads it makes the closed loop.
"""

from __future__ import annotations

import copy
import dataclasses
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from bp import Context, Event, EventSet, Program, named, where
from bp.events import as_set
from bp.parts import holds_event
from bp.program import recipe_of
from bp.recipe import Recipe
from bpfiles.budget import Budget, LimitReached
from bpfiles.errors import InputError, InvalidValue, unknown
from bpfiles.models.growth import growth_of
from bpfiles.models.model import Model
from bpfiles.models.program import ModelProgram, model_of
from bpfiles.models.reading import is_model_reference, read_model
from players.plants.patterns import ANY, Pattern, parse_pattern
from verification.checker.check import DEFAULT_MAX_STATES, require_program
from verification.checker.violations import Marked
from verification.loading import MARKED, load_object
from verification.plants.engines import Best, best_of_model, best_of_program
from verification.plants.listed.best import BestController
from verification.plants.listed.exploring import FINITE, WITH_HANGS, explore
from verification.plants.listed.graph import FINGERPRINT_FORMAT
from verification.plants.listed.released import released_fingerprint
from verification.plants.symbolic.models import translated
from verification.plants.symbolic.programs import learned
from verification.plants.symbolic.supervisor import SYMBOLIC_FORMAT, Supervisor
from verification.plants.symbolic.system import SymbolicPlant, Unsuited, within_store


class Plant:
    """A program that a controller is wanted for.

    `controllable` is a set of events, or text such as `"take"` or `"take(0, _)"`, or a list of
    these. `marked` is a goal as for `Program.always_possible`, whose own goals count as well. A run
    may stop in a marked state.

    A plant remembers nothing: each call explores its program as that is then.

    >>> from bp import Event, Program, sync
    >>> def tank():
    ...     level = 0
    ...     while True:
    ...         event = yield sync(request=[Event("fill"), Event("drain")])
    ...         level = level + 1 if event.name == "fill" else 0
    ...         assert level <= 2, "overflow"
    >>> program = Program()
    >>> _ = program.add(tank)
    >>> best = Plant(program, controllable="fill").best_controller()
    >>> best.decisions.allowed.tolist()  # It may fill at the levels 0 and 1, but not at 2.
    [True, True, False]
    """

    def __init__(
        self,
        program: Program,
        controllable: Any,
        marked: Callable[[Context], object] | Any = None,
        name: str = "plant",
    ) -> None:
        require_program(program, "Plant")
        self.program, self.marked, self.name = program, marked, name
        self.controllable = controllable
        self._goal()  # A `marked` that is no goal is refused at the user's line.
        self._is_for_one_call = False
        self._best: Best | None = None
        self._listed: BestController | None = None
        self._released_fingerprint: object = None

    @property
    def controllable(self) -> EventSet:
        """The events that a controller may block."""
        return self._controllable

    @controllable.setter
    def controllable(self, events: Any) -> None:
        is_one = isinstance(events, str | Event | EventSet) or not isinstance(events, Iterable)
        parts = [events] if is_one else list(events)
        if model := self.model:
            self._control_model(model, parts)
            return
        try:
            typed = [parse_pattern(part) for part in parts if isinstance(part, str)]
        except InvalidValue as problem:
            raise InputError(f"controllable: {problem}") from None
        sets = [part for part in parts if not isinstance(part, str)]
        self._controllable = as_set([*sets, *map(_as_set, typed)], "controllable")
        self._typed = typed

    @property
    def model(self) -> Model | None:
        """The model that says all about this plant: that of its file, unless more was added."""
        program = self.program
        if not isinstance(program, ModelProgram) or recipe_of(program).questions():
            return None
        return model_of(program) if self.marked is program.marked else None

    def _control_model(self, model: Model, parts: list[Any]) -> None:
        """Say which of a model's events are controllable, which decides what requirements block."""
        for part in parts:
            if isinstance(part, str) and part not in model.events:
                problem = unknown("event", part, model.events)
                raise InputError(f"{self.name}: controllable: {problem}")
        given = [Event(part) if isinstance(part, str) else part for part in parts]
        self._controllable = as_set(given, "controllable")
        self._typed = []
        events = {name: self.can_block(Event(name)) for name in model.events}
        if events != model.events:
            program = ModelProgram(dataclasses.replace(model, events=events))
            self.program, self.marked = program, program.marked

    @property
    def is_for_one_call(self) -> bool:
        """Whether it is a copy from `afresh`."""
        return self._is_for_one_call

    def afresh(self) -> Plant:
        """Return a copy that is explored only once, for the steps of one call to share."""
        fresh = copy.copy(self)
        fresh._is_for_one_call = True
        fresh._best = fresh._listed = fresh._released_fingerprint = None
        return fresh

    def can_block(self, event: Event) -> bool:
        """Return whether the event is controllable."""
        return holds_event(self.controllable, event, "controllable")

    def under(self, controller: Program | None = None) -> Program:
        """Return the closed loop: the program, `marked` as a goal, and last any controller."""
        goal = self._goal()
        claims = recipe_of(goal).possibilities
        claims[:] = [Marked(*claim) for claim in claims]
        return _Joined(self.program, goal, controller or Program())

    def best_controller(
        self,
        *,
        max_states: int | None = DEFAULT_MAX_STATES,
        max_seconds: float | None = None,
        max_memory: float | None = None,
    ) -> Best:
        """Return the most that any controller can allow, from the engine that suits the plant.

        Raises `LimitReached` if a limit is in the way, or if the checker cannot trust the program.
        The limit on states is for those that are listed, and not for those in decision diagrams.
        """
        budget = Budget(max_states, max_seconds, max_memory)
        if isinstance(self._best, Supervisor):
            return self._best
        if self._best:
            return self._listing(budget)
        with budget:
            if growth := growth_of(self.model):
                raise LimitReached(growth)
            if model := self.model:
                best = best_of_model(model, self._listing, budget)
            else:
                best = best_of_program(partial(self._diagrams, budget), self._listing, budget)
        if self._is_for_one_call:
            self._best = best
        return best

    def listed_controller(self, *, max_states: float | None = DEFAULT_MAX_STATES) -> BestController:
        """Like `best_controller`, but always with listed states, as rules with a memory need."""
        with Budget(max_states) as budget:
            if isinstance(self._best, Supervisor) and self._best.states > budget.states:
                raise LimitReached(budget.too_large)
            if growth := growth_of(self.model):
                raise LimitReached(growth)
            return self._listing(budget)

    def symbolic_controller(self) -> Supervisor:
        """Like `best_controller`, but always on decision diagrams. It is then the one in use."""
        if isinstance(self._best, Supervisor):
            return self._best
        with Budget(DEFAULT_MAX_STATES) as budget:
            best = Supervisor(self._diagrams(budget))
        if self._is_for_one_call:
            self._best = best
        return best

    def _listing(self, budget: Budget) -> BestController:
        if self._listed:
            if self._listed.graph.size > budget.states:  # As if it had not been explored before.
                raise LimitReached(budget.too_large)
            return self._listed
        best = explore(self.under(), self.controllable, budget)
        self._require_known(best.events)
        if self._is_for_one_call:
            self._listed = best
        return best

    @within_store()
    def _diagrams(self, budget: Budget) -> SymbolicPlant:
        if model := self.model:
            return translated(model)
        plant = learned(self.under(), self.controllable, budget)
        self._require_known(plant.events)
        return plant

    def has_fingerprint(self, stored: object, max_states: int | None) -> bool:
        """Return whether a run's stored fingerprint is that of this plant's behaviour."""
        if str(stored).startswith((FINGERPRINT_FORMAT, SYMBOLIC_FORMAT)):
            best = self.best_controller(max_states=max_states)
            # Under other limits, or in another release, the run may have had the other engine.
            if isinstance(best, Supervisor) and str(stored).startswith(FINGERPRINT_FORMAT):
                best = self.listed_controller(max_states=max_states)
            elif isinstance(best, BestController) and str(stored).startswith(SYMBOLIC_FORMAT):
                try:
                    best = self.symbolic_controller()
                except Unsuited:
                    return False
            return best.fingerprint == stored
        if stored is not None and stored == self._released_fingerprint:
            return True
        # Version 0.1.0 knew no hangs, and took a stop in a marked state for a deadlock.
        readings = (self.under(), WITH_HANGS), (_Joined(self.program, self._goal()), FINITE)
        with Budget(max_states) as budget:
            fits = any(
                released_fingerprint(program, self.controllable, budget, inspections) == stored
                for program, inspections in readings
            )
        if fits and self._is_for_one_call:
            self._released_fingerprint = stored
        return fits

    def _goal(self) -> Program:
        goal = Program()
        if self.marked is not None:
            goal.always_possible(MARKED, self.marked)
        return goal

    def _require_known(self, events: list[Event]) -> None:
        """Refuse a typed name that no b-thread requests, since it would silently do nothing."""
        for pattern in self._typed if events else ():  # Without any, it failed at its start.
            if not any(map(pattern.matches, events)):
                known = [
                    e.name if pattern.data is ANY else Pattern.of(e).in_words() for e in events
                ]
                problem = unknown("event", pattern.in_words(), dict.fromkeys(known))
                raise InputError(f"{self.name}: controllable: {problem}")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_best": None, "_listed": None}

    def __eq__(self, other: object) -> bool:
        """A copy equals its original, so that two runs of one plant have equal configs."""
        return isinstance(other, Plant) and self._parts() == other._parts()

    def __hash__(self) -> int:
        return id(self.program)

    def _parts(self) -> tuple[Any, ...]:
        return self.program, self.controllable, self.marked, self.name

    def __repr__(self) -> str:
        return f"<Plant {self.name}>"


def _as_set(pattern: Pattern) -> EventSet:
    name = named(pattern.name)
    return name if pattern.data is ANY else name & where(partial(Pattern.matches, pattern))


class _Joined(Program):
    """Puts its programs together for each run, since one from BPpy is made afresh each time."""

    def __init__(self, *programs: Program) -> None:
        super().__init__()
        self._programs = programs

    def _parts(self) -> Recipe:
        whole, additions = Program(), Program()
        additions._recipe = self._recipe
        for program in (*self._programs, additions):
            whole.include(program)
        return recipe_of(whole)


def plant_of(model: Model, controllable: Any = None, name: str | None = None) -> Plant:
    """Return a model's plant. `controllable` is needed for a net, and replaces a model's own."""
    name = name or model.name
    own = [event for event, is_controllable in model.events.items() if is_controllable]
    if model.is_net and not (controllable or own):
        raise InputError(
            f"{name}: a net does not say which transitions may be blocked; name them with "
            "--controllable, or controllable= in Python. "
            f"It has: {', '.join(list(model.events)[:20]) or 'none'}"
            + (", ..." if len(model.events) > 20 else "")
        )
    program = ModelProgram(model)
    return Plant(program, controllable or own, program.marked, name)


def load_plant(reference: str | os.PathLike[str], controllable: Any = None) -> Plant:
    """Return the plant of a `.cif` or `.pnml` file, or the one that `FILE.py[:name]` holds.

    That may be a `Plant` or a `Program`: by default `plant`, or else `program`. `controllable` is
    needed for a `Program` or a net, and replaces the events that any other names.
    """
    reference = os.fspath(reference)
    if is_model_reference(reference):
        return plant_of(read_model(reference), controllable, reference)
    found = load_object(reference, "plant", "program")
    if isinstance(found, Plant):
        plant = copy.copy(found)
        if controllable:
            plant.controllable = controllable
        if plant.name == "plant":
            plant.name = reference
        return plant
    if not isinstance(found, Program):
        raise InputError(f"{reference}: is a {type(found).__name__}, not a Plant or a bp.Program")
    if not controllable:
        raise InputError(
            f"{reference}: a bp.Program does not say which events may be blocked; name them with "
            "--controllable, or write: plant = Plant(program, controllable=named(...))"
        )
    return Plant(found, controllable, name=reference)
