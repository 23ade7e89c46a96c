"""A model's first states, as a product of small lists.

Most variables have one first value. The others fall into groups that no condition joins, and only
each group's own combinations are listed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bpfiles.errors import InputError, listed
from bpfiles.models.expressions import (
    FALSE,
    TRUE,
    Constant,
    Expression,
    Operation,
    Operator,
    Value,
    Variable,
    all_of,
    conjuncts,
    substituted,
    variables_in,
)
from bpfiles.models.model import Model

MAX_TRIALS = 200_000
"""How many values are tried for the variables of one group."""

Values = dict[Variable, Value]


def first_options(model: Model) -> list[list[Values]]:
    """Return the options of each group. A first state takes one option from each."""
    fixed, conditions = _fixed(model, model.starts)
    groups = [[fixed]]
    for variables, condition in _groups([v for v in model.domains if v not in fixed], conditions):
        groups.append(list(_solutions(model, variables, condition)))
    if FALSE in conditions or not all(groups):
        raise InputError(_why_no_start(model))
    return groups


def first_values(model: Model) -> Values:
    """Return the variables that have the same value in every first state, with that value."""
    return {
        variable: value
        for first, *others in first_options(model)
        for variable, value in first.items()
        if all(other[variable] == value for other in others)
    }


def _why_no_start(model: Model) -> str:
    fixed, _ = _fixed(model, conjuncts(all_of(model.initial)))
    constants = {variable: Constant(value) for variable, value in fixed.items()}
    for condition, event, _, name, origin in model.invariants:
        if event is None and substituted(condition, constants) == FALSE:
            return f"{origin}: the model has no initial state, since {name} is false at the start"
    return (
        f"{model.name}: has no initial state; each automaton needs an initial location, "
        "and all initial conditions and state invariants must hold there"
    )


def _fixed(
    model: Model, conditions: tuple[Expression, ...]
) -> tuple[Values, tuple[Expression, ...]]:
    """Return the values that the conditions plainly ask for, and what is left of the conditions."""
    fixed: Values = {}
    while found := dict(filter(None, map(_asked_for, conditions))):
        for variable, value in found.items():
            if (domain := model.domains[variable]) is not None and value not in domain:
                return fixed, (FALSE,)
        fixed |= found
        constants = {variable: Constant(value) for variable, value in found.items()}
        conditions = conjuncts(substituted(all_of(conditions), constants))
    return fixed, conditions


def _asked_for(condition: Expression) -> tuple[Variable, Value] | None:
    match condition:
        case Operation(Operator.EQUAL, (Variable() as variable, Constant(value))):
            return variable, value
        case Operation(Operator.NOT, (Variable() as variable,)):
            return variable, False
        case Variable():
            return condition, True
    return None


def _groups(
    free: list[Variable], conditions: Sequence[Expression]
) -> Iterator[tuple[list[Variable], Expression]]:
    """Yield the variables that conditions join, with those conditions."""
    group_of = {variable: [variable] for variable in free}
    named = [(condition, variables_in(condition)) for condition in conditions]
    for _, variables in named:
        joined = list(dict.fromkeys(other for one in variables for other in group_of[one]))
        group_of |= dict.fromkeys(joined, joined)
    for variable, group in group_of.items():
        if variable == group[0]:
            own = [one for one, variables in named if variables and group_of[variables[0]] is group]
            yield group, all_of(own)


def _solutions(model: Model, variables: list[Variable], condition: Expression) -> Iterator[Values]:
    """Yield the values that meet a condition, by backtracking."""
    waiting: list[tuple[Values, Expression]] = [({}, condition)]
    trials = 0
    while waiting:
        values, rest = waiting.pop()
        if len(values) == len(variables):
            if rest == TRUE:
                yield values
            continue
        variable = variables[len(values)]
        domain = model.domains[variable]
        assert domain is not None, "a net gives each place its first tokens"
        trials += len(domain)
        if trials > MAX_TRIALS:
            origin = next(one.origin for one in model.components if one.name == variable.entity)
            names = [".".join(one) for one in variables[:5]]
            raise InputError(
                f"{origin}: the initial values of {listed(names)} have more than the limit of "
                f"{MAX_TRIALS:,} combinations to try; give some of them one initial value"
            )
        for value in reversed(domain):
            if (left := substituted(rest, {variable: Constant(value)})) != FALSE:
                waiting.append((values | {variable: value}, left))
