"""A model as a behavioral program, with the same states and events.

The state is all in the context, with an entity for each component. One b-thread requests every
event, and each component and invariant has a b-thread that blocks what it does not allow. So each
test reads a few entities, and the checker's tables stay small.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import bp
from bp import Context, Event, Program, ProgramError, in_context, sync
from bp.errors import BrokenInvariant, Unsupported
from bp.events import as_set
from bp.program import recipe_of
from bp.statements import Behaviour
from bpfiles.models.expressions import FALSE, Expression, Value, Variable, all_of, evaluate
from bpfiles.models.model import EventNeed, EventStep, Invariant, Model
from bpfiles.models.starts import Values, first_options


class ModelProgram(Program):
    """The program of a model. `marked` is the test for its marked states."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._recipe.origins.clear()  # It is made from data, whichever code asks for it.
        self.model = model
        self.marked = _Marked(all_of(model.marked))
        self._add_first_states()
        steps = {name: step for name, step in model.steps.items() if step.enabled != FALSE}
        self.events = tuple(map(Event, steps))
        self.add(_offer, self.events, name="plant")
        for name, guard in _guards(model, steps):
            self.add(_keep, guard, name=name)
        self.effect(self.events, _Moves(model, steps).move)
        for invariant in model.invariants:
            if invariant.is_requirement and invariant.event is None:
                self.always(invariant.name, _Required(invariant))
        self._as_made = {name: copy.copy(part) for name, part in _behaviour(self).items()}

    def _add_first_states(self) -> None:
        groups = first_options(self.model)
        first = {variable: value for group in groups for variable, value in group[0].items()}
        kind = "place" if self.model.is_net else "automaton"
        for component in self.model.components:
            values = {name: first[Variable(component.name, name)] for name in component.domains}
            self.entity(component.name, kind, **values)
        for group in groups:
            if len(group) > 1:
                name = f"the start of {next(iter(group[0])).entity}"
                self.start_in(name, map(by_entity, group))


def model_of(program: Program) -> Model | None:
    """Return a program's model, if it has one and has been given nothing since but goals."""
    if isinstance(program, ModelProgram) and program._as_made == _behaviour(program):
        return program.model
    return None


def _behaviour(program: Program) -> dict[str, Any]:
    recipe, goals = recipe_of(program), ("goals", "possibilities", "leads_to", "origins")
    return {one.name: getattr(recipe, one.name) for one in fields(recipe) if one.name not in goals}


def by_entity(values: Values) -> dict[str, dict[str, Value]]:
    """Return some variables' values as the attributes of their entities."""
    entities: dict[str, dict[str, Value]] = {}
    for (entity, attribute), value in values.items():
        entities.setdefault(entity, {})[attribute] = value
    return entities


def _value_in(context: Context, expression: Expression) -> Value:
    return evaluate(expression, lambda variable: vars(context[variable.entity])[variable.attribute])


class _Marked(bp.Constant):
    """The test of a context for a marked state."""

    def __init__(self, condition: Expression) -> None:
        self.condition = condition

    def __call__(self, context: Context) -> bool:
        return bool(_value_in(context, self.condition))


class _Required(bp.Constant):
    """A requirement on every state. It raises, so that the failure has the model's own line."""

    def __init__(self, invariant: Invariant) -> None:
        self._invariant = invariant

    def __call__(self, context: Context) -> bool:
        condition, _, _, name, origin = self._invariant
        if not _value_in(context, condition):
            raise BrokenInvariant(f"requirement {name}", "does not hold", origin)
        return True


class _Guard(bp.Constant):
    """What one component or invariant asks before each of its events."""

    def __init__(self) -> None:
        self.conditions: dict[str, Expression] = {}

    def forbids(self, event: Event, now: Context, _: Context) -> bool:
        return not _value_in(now, self.conditions[event.name])


def _guards(model: Model, steps: Mapping[str, EventStep]) -> Iterable[tuple[str, _Guard]]:
    guards: dict[str, list[_Guard]] = {}
    for event, step in steps.items():
        for need in (*step.plant, *(step.requirements if model.events[event] else ())):
            own = guards.setdefault(need.source, [])
            guard = next((one for one in own if event not in one.conditions), None)
            if guard is None:
                own.append(guard := _Guard())
            guard.conditions[event] = need.condition
    return [(source, guard) for source, own in guards.items() for guard in own]


def _offer(events: tuple[Event, ...]) -> Behaviour:
    while True:
        yield sync(request=events)


def _keep(guard: _Guard) -> Behaviour:
    yield sync(block=as_set(list(map(Event, guard.conditions))) & in_context(guard.forbids))


class _Moves(bp.Constant):
    """The effect of every event."""

    def __init__(self, model: Model, steps: Mapping[str, EventStep]) -> None:
        self._steps = steps
        # What a guard has tested, or an invariant will test, need not make this table larger.
        self._untested: dict[str, list[EventNeed]] = {
            event: [need for need in step.requirements if not need.looks_ahead]
            for event, step in steps.items()
            if not model.events[event]
        }

    def move(self, context: Context, event: Event) -> None:
        step = self._steps[event.name]
        for clash in step.clashes:
            if _value_in(context, clash.condition):
                raise ProgramError("nondeterminism", clash.problem, clash.origin) from Unsupported()
        for need in self._untested.get(event.name, ()):
            if not _value_in(context, need.condition):
                raise BrokenInvariant(need.source, f"does not allow {event.name}", need.origin)
        after = {variable: _value_in(context, value) for variable, value in step.updates.items()}
        for entity, attributes in by_entity(after).items():
            context.update(entity, **attributes)
