"""A controller's rules as diagrams. This says of sets what `Condition.holds` says of one state."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any

from players.conditions import EQUALITIES, Calculation, Condition, Number, is_number
from players.conditions.condition import COMPARISONS
from players.conditions.formulas import OPERATORS
from players.controllers import BlockingRule, Controller
from players.plants.conditions import PlantCondition
from players.plants.facts import Reading
from players.plants.patterns import any_matches
from verification.checker.symbolic.encoding import Diagram
from verification.plants.symbolic.arithmetic import (
    all_of,
    combined,
    mapped,
    sum_passing,
    truth_of,
    where,
)
from verification.plants.symbolic.system import Cases, SymbolicPlant, Unsuited

_MOST_KEPT = 20_000


class RuleDiagrams:
    """Where conditions hold in one plant. A memory of past events raises `Unsuited`."""

    def __init__(self, plant: SymbolicPlant) -> None:
        self._plant, self._encoding = plant, plant.encoding
        self._facts: dict[tuple[Reading, int | None], Cases] = {}
        self._conditions: dict[tuple[str, int | None], Diagram] = {}

    def of_controller(self, controller: Controller) -> list[dict[int, Diagram]]:
        """Return for each rule the controllable events that it names, and where it blocks each."""
        plant, found = self._plant, []
        for rule in controller.rules:
            patterns = controller.events_of(rule)
            events = [e for e in plant.decided if any_matches(patterns, plant.events[e])]
            found.append({event: self.of_rule(rule, event) for event in events})
        return found

    def of_rule(self, rule: BlockingRule, event: int) -> Diagram:
        """Return the states in which all of a rule's conditions hold, when asked about an event."""
        return all_of(self._encoding, (self.holds(condition, event) for condition in rule.when))

    def holds(self, condition: PlantCondition, event: int) -> Diagram:
        """Return the states in which a condition holds, when asked about an event."""
        # As tuples, the truth test `x != false` and the comparison `x != 0` would be equal.
        key = repr(condition), event if condition.needs_effects else None
        if key not in self._conditions:
            if len(self._conditions) >= _MOST_KEPT:
                self._conditions.clear()
            self._conditions[key] = self._holding(condition, event)
        return self._conditions[key]

    def fact(self, reading: Reading, event: int) -> Cases:
        """Return the values of a fact, when asked about an event."""
        if reading.memory:
            raise Unsuited(f"{reading} remembers past events")
        key = reading, event if reading.is_after else None
        if key not in self._facts:
            cases = self._plant.cases(reading.timed(False))
            if reading.is_after:
                steps = self._plant.foresight(reading, event)
                cases = {value: steps.preimage(states) for value, states in cases.items()}
            self._facts[key] = cases
        return self._facts[key]

    def _holding(self, condition: PlantCondition, event: int) -> Diagram:
        encoding = self._encoding
        if condition.sides:
            left, right = (self._values(side, event) for side in condition.sides)
            verdicts = combined(encoding, partial(_compare, condition.comparison), left, right)
            return where(encoding, bool, verdicts)
        if condition.subject is not None:
            return where(encoding, condition.accepts, self._values(condition.subject, event))
        terms = [
            mapped(partial(_weighted, weight), self._values(operand, event))
            for weight, operand in condition.terms
        ]
        return sum_passing(encoding, terms, condition.accepts, condition.value)

    def _values(self, operand: Any, event: int) -> Cases:
        if isinstance(operand, Reading):
            return self.fact(operand, event)
        if isinstance(operand, Number):
            return {operand.value: self._encoding.everything}
        if isinstance(operand, Condition):
            return truth_of(self.holds(operand, event))
        assert isinstance(operand, Calculation)
        function = OPERATORS[operand.operator]
        inner = [mapped(_as_number, self._values(one, event)) for one in operand.operands]
        if len(inner) == 1:
            return mapped(function, inner[0])
        return reduce(partial(combined, self._encoding, function), inner)


def _as_number(value: Any) -> Any:
    return value if is_number(value) else 0


def _weighted(weight: int, value: Any) -> Any:
    return weight * _as_number(value)


def _compare(comparison: str, left: Any, right: Any) -> bool:
    can_compare = comparison in EQUALITIES or (is_number(left) and is_number(right))
    return can_compare and COMPARISONS[comparison](left, right)
