"""A model file as diagrams, straight from its expressions. Each variable is one slot.

A net's places have no bounds. Each gets a few bits, and more whenever a reachable step overflows.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from bp import Event, Trace
from bp.program import recipe_of
from bp.trace import Choice
from bpfiles.budget import LimitReached
from bpfiles.errors import InputError
from bpfiles.models.expressions import (
    Constant,
    Expression,
    Operation,
    Operator,
    Value,
    Variable,
    applied,
    conjuncts,
    variables_in,
)
from bpfiles.models.model import EventStep, Model
from bpfiles.models.program import ModelProgram
from bpfiles.models.starts import first_values
from players.plants.facts import Reading
from verification.checker.symbolic.encoding import MOST_BITS, Diagram, Encoding, LastingNodes
from verification.checker.symbolic.ordering import close_order
from verification.checker.symbolic.relations import Relation, System
from verification.checker.symbolic.saturation import saturated
from verification.checker.violations import Violation
from verification.loading import MARKED
from verification.plants.stops import only_outcome
from verification.plants.symbolic.arithmetic import (
    all_of,
    any_of,
    combined,
    mapped,
    sum_passing,
    truth_of,
    where,
)
from verification.plants.symbolic.system import (
    Cases,
    Failure,
    SymbolicGoal,
    SymbolicPath,
    SymbolicPlant,
    Unsuited,
    gathered,
)

MOST_VALUES = 2**14
"""Of one variable. Arithmetic goes through them one by one."""
MOST_TOKENS = 2**10 - 1
"""In one place, unless the net starts with more."""
_FIRST_TOKENS = 7
_COMPARISONS = {
    Operator.EQUAL: operator.eq,
    Operator.LESS: operator.lt,
    Operator.AT_MOST: operator.le,
}


def translated(model: Model, *, upside_down: bool = False) -> ModelPlant:
    """Return a model's diagrams. An unbounded net raises `LimitReached`, and names a place."""
    first = first_values(model) if model.is_net else {}
    tokens = {place: int(number) for place, number in first.items()}
    usual = min(max(tokens.values(), default=1), _FIRST_TOKENS)
    bounds = {place: 2 ** max(own, usual, 1).bit_length() - 1 for place, own in tokens.items()}
    most = max([MOST_TOKENS, *bounds.values()])
    order = _order_of(model)
    if upside_down:
        order.reverse()
    while True:
        plant = ModelPlant(model, bounds, order)
        growing = plant.overflowing()
        if not growing:
            plant.require_determinism()
            return plant
        for place in growing:
            if bounds[place] >= most:
                raise LimitReached(
                    f"stopped at the limit of {most:,} tokens in the place {place.entity}, which "
                    "may grow without bound"
                )
            bounds[place] = min(4 * bounds[place] + 3, most)


class ModelPlant(SymbolicPlant):
    """A `Model`, with at most so many tokens in each place as `bounds` says."""

    rests_on = ("decision diagrams of all states, made from the model's expressions",)

    def __init__(
        self,
        model: Model,
        bounds: Mapping[Variable, int],
        order: Sequence[int],
    ) -> None:
        self.model = model
        self._slots = {variable: slot for slot, variable in enumerate(model.domains)}
        self._domains: list[Sequence[Value]] = [
            range(bounds[variable] + 1) if values is None else values
            for variable, values in model.domains.items()
        ]
        widths = self._widths()
        self.nodes = LastingNodes(sum(widths))
        self.encoding = encoding = Encoding(self.nodes, widths, order)
        self._holding: dict[int, tuple[Expression, Diagram]] = {}
        self._valued: dict[int, tuple[Expression, Cases]] = {}
        """Both are by identity, as one part may occur many times. The entry keeps it alive."""
        self._overflows: dict[Variable, list[Diagram]] = {place: [] for place in bounds}
        self.events = [Event(name) for name in model.events]
        self.controllable = np.array(list(model.events.values()), bool)
        self.offered, self.relations, self.failures = {}, {}, []
        self.branching, self.queries = frozenset(), {}
        self.attributes = {one.name: {"id", "kind", *one.domains} for one in model.components}
        for number, name in enumerate(model.events):
            self._add_event(number, model.steps[name], model.events[name])
        in_range = [any_of(encoding, self.values(variable).values()) for variable in self._slots]
        self.first = self._conjunction([*map(self.holds, model.starts), *in_range])
        if not self.first.satisfiable():
            raise InputError(f"{model.name}: the model has no initial state")
        self.may_stop = self._conjunction(list(map(self.holds, model.marked)))
        self.goals = [SymbolicGoal(MARKED, self.may_stop)]

    def readings(self) -> list[Reading]:
        return [Reading("value", tuple(variable)) for variable in self._slots]

    def slot_of(self, reading: Reading) -> tuple[int, Sequence[Any]] | None:
        is_plain = reading.kind in ("value", "len") and len(reading.subject) == 2
        if not is_plain:
            return None
        entity, attribute = reading.subject
        if (slot := self._slots.get(Variable(entity, attribute))) is None:
            if attribute in self.attributes.get(entity, ()):
                raise Unsuited(f"{reading} is no variable of the model")
            return None
        values = self._domains[slot]
        if reading.kind == "len":
            return slot, [len(value) if isinstance(value, str) else 0 for value in values]
        return slot, values

    def trace(self, path: SymbolicPath, outcome: str = "running") -> Trace:
        choices = []
        for name, options in self._first_choices:
            index = next(
                n for n, option in enumerate(options) if self._is_in(option, path.states[0])
            )
            choices.append(Choice(0, name, index, options[index]))
        return Trace([self.events[event] for event in path.events], choices, outcome=outcome)

    def overflowing(self) -> list[Variable]:
        """Return the places whose bounds are too low, as far as the others' bounds let it show."""
        return [
            place
            for place, overflows in self._overflows.items()
            if any(self._can_happen(states) for states in overflows)
        ]

    def require_determinism(self) -> None:
        """Raise an `InputError` if an automaton ever has two different edges for one event."""
        for number, name in enumerate(self.model.events):
            for clash in self.model.steps[name].clashes:
                if self._can_happen(self.offered[number] & self.holds(clash.condition)):
                    raise InputError(clash.message)

    def holds(self, condition: Expression) -> Diagram:
        """Return the states in which a condition holds."""
        if id(condition) not in self._holding:
            self.encoding.nodes.heed_limits()
            self._holding[id(condition)] = condition, self._holds(condition)
        return self._holding[id(condition)][1]

    def values(self, expression: Expression) -> Cases:
        """Return the values of an expression."""
        if id(expression) not in self._valued:
            self._valued[id(expression)] = expression, self._values(expression)
        return self._valued[id(expression)][1]

    @cached_property
    def _first_choices(self) -> Sequence[tuple[str, Sequence[Any]]]:
        """The choices by which the model's program picks one of several first states."""
        if self.encoding.count(self.first) == 1:
            return ()
        return recipe_of(ModelProgram(self.model)).first_choices

    def _is_in(self, option: Mapping[str, Mapping[str, Value]], state: list[int]) -> bool:
        for entity, attributes in option.items():
            for attribute, value in attributes.items():
                slot = self._slots[Variable(entity, attribute)]
                if self._domains[slot][state[slot]] != value:
                    return False
        return True

    def _widths(self) -> list[int]:
        for (entity, attribute), values in zip(self._slots, self._domains, strict=True):
            if len(values) > MOST_VALUES:
                raise Unsuited(f"{entity}.{attribute} has more than {MOST_VALUES:,} values")
        widths = [(len(values) - 1).bit_length() for values in self._domains]
        if sum(widths) > MOST_BITS:
            raise Unsuited(f"its states take more than {MOST_BITS:,} bits")
        return widths

    def _add_event(self, number: int, step: EventStep, is_restricted: bool) -> None:
        """Add an event's steps. One that breaks a requirement fails, unless it `is_restricted`."""
        encoding = self.encoding
        enabled = self._conjunction([self.holds(need.condition) for need in step.plant])
        allowed = enabled
        for need in sorted(step.requirements, key=lambda need: need.looks_ahead):
            meets = self.holds(need.condition)
            if not is_restricted and (failing := allowed & ~meets).satisfiable():
                problem = f"does not allow {self.events[number].name}"
                if need.looks_ahead:
                    problem = "does not hold"
                message = f"{need.origin}: {need.source} {problem}"
                violation = Violation("invariant", message, need.source, only_outcome("failed"))
                self.failures.append(Failure(number, failing, violation))
            allowed &= meets
        self.offered[number] = allowed if is_restricted else enabled
        parts = [allowed]
        for variable, update in step.updates.items():
            slot, cases = self._slots[variable], self.values(update)
            codes = {value: code for code, value in enumerate(self._domains[slot])}
            fitting = [value for value in cases if value in codes]
            ways = (cases[value] & encoding.becomes(slot, codes[value]) for value in fitting)
            parts.append(any_of(encoding, ways))
            if variable in self._overflows:
                beyond = any_of(encoding, (cases[value] for value in cases if value not in codes))
                self._overflows[variable].append(allowed & beyond)
        writes = frozenset(self._slots[variable] for variable in step.updates)
        self.relations[number] = Relation(encoding, self._conjunction(parts), writes)

    def _can_happen(self, states: Diagram) -> bool:
        if not states.satisfiable():
            return False
        if self.reachable is None:
            system = System(self.encoding, self.relations)
            self.reachable = saturated(system, self.first, self.encoding.everything)
        return (states & self.reachable).satisfiable()

    def _conjunction(self, parts: list[Diagram]) -> Diagram:
        # From the bottom up, each part mostly adds nodes on top.
        return all_of(self.encoding, sorted(parts, key=lambda part: -(part.node_var() or 0)))

    def _holds(self, condition: Expression) -> Diagram:
        encoding = self.encoding
        match condition:
            case Operation(Operator.NOT, (inner,)):
                return ~self.holds(inner)
            case Operation(Operator.AND, operands):
                return self._conjunction(list(map(self.holds, operands)))
            case Operation(Operator.OR, operands):
                return ~self._conjunction([~self.holds(operand) for operand in operands])
            case Operation(Operator.EQUAL, (Variable() as variable, Constant(value))):
                slot = self._slots[variable]
                if value not in self._domains[slot]:
                    return encoding.nothing
                return encoding.equals(slot, self._domains[slot].index(value))
            case Operation(sign, (left, right)) if sign in _COMPARISONS:
                return self._comparison(_COMPARISONS[sign], left, right)
        return where(encoding, bool, self.values(condition))

    def _comparison(
        self, compare: Callable[[Any, Any], bool], left: Expression, right: Expression
    ) -> Diagram:
        match left, right:
            case Operation(Operator.ADD, terms), Constant(int(bound)):
                cases = list(map(self.values, terms))
                return sum_passing(self.encoding, cases, lambda sum: compare(sum, bound), bound)
        ours, theirs = self.values(left), self.values(right)
        if compare is operator.eq:
            return any_of(self.encoding, (ours[v] & theirs[v] for v in ours if v in theirs))
        return where(self.encoding, bool, combined(self.encoding, compare, ours, theirs))

    def _values(self, expression: Expression) -> Cases:
        encoding = self.encoding
        if isinstance(expression, Constant):
            return {expression.value: encoding.everything}
        if isinstance(expression, Variable):
            return self.cases(Reading("value", tuple(expression)))
        sign, operands = expression
        if sign in (Operator.NOT, Operator.AND, Operator.OR, *_COMPARISONS):
            return truth_of(self.holds(expression))
        if sign is Operator.IF:
            holding = self.holds(operands[0])
            return gathered(
                (value, states & side)
                for side, branch in zip((holding, ~holding), operands[1:], strict=True)
                for value, states in self.values(branch).items()
            )
        if len(operands) == 1:
            return mapped(partial(applied, sign), self.values(operands[0]))
        apply = partial(combined, encoding, partial(applied, sign))
        return reduce(apply, map(self.values, operands))


def _order_of(model: Model) -> list[int]:
    """Return the slots in an order that keeps together what one event or one condition uses."""
    slots = {variable: slot for slot, variable in enumerate(model.domains)}
    groups = []
    for step in model.steps.values():
        needs = [need.condition for need in (*step.plant, *step.requirements)]
        groups.append([*step.updates, *variables_in(*needs, *step.updates.values())])
    for condition in (*model.starts, *model.marked):
        groups += [list(variables_in(part)) for part in conjuncts(condition)]
    return close_order(len(slots), [{slots[variable] for variable in group} for group in groups])
