"""A discrete-event model: components that move together on shared events, and conditions on them.

An event can happen if each component that has it in its alphabet has an edge for it whose guard
holds. All updates read the state from before the event. An automaton's location is its variable
`at`, so an edge's guard includes its source, and its updates its target. A place of a net is a
component with the one variable `tokens`, and an edge for each transition that touches it.

The plant says what can happen, and the requirements what may. As in Eclipse ESCET, a requirement
keeps a controllable event from happening, and is violated by an uncontrollable one.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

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
    any_of,
    conjuncts,
    equal,
    if_else,
    negated,
    operation,
    substituted,
    variables_in,
)

AT, TOKENS, VALUE = "at", "tokens", "value"


class Edge(NamedTuple):
    """One way for a component to take part in an event."""

    event: str
    guard: Expression
    updates: tuple[tuple[Variable, Expression], ...]
    origin: str
    """The file and line, as errors give them."""


class Component(NamedTuple):
    """An automaton or a place, which becomes one entity. Only its own edges write its variables."""

    name: str
    is_requirement: bool
    domains: Mapping[str, Sequence[Value] | None]
    """For each attribute, all its values. A place's tokens have no bound, and so `None`."""
    alphabet: tuple[str, ...]
    monitored: frozenset[str]
    """The events of its alphabet for which it stays as it is, if it has no edge."""
    edges: tuple[Edge, ...]
    origin: str
    is_input: bool = False
    """Whether it is an input variable of CIF, with its `value`. Its events are not in the file."""


class Invariant(NamedTuple):
    """A condition that must hold in every state, or else before each time that `event` happens."""

    condition: Expression
    event: str | None
    is_requirement: bool
    name: str
    """Its own name, or else its text."""
    origin: str


class EventNeed(NamedTuple):
    """One condition that an event needs, on the state before it, and whose condition it is."""

    condition: Expression
    source: str
    """As in `requirement Buffer`, or `the range 0..3 of tank.level`."""
    origin: str
    looks_ahead: bool = False
    """Whether it is a state invariant, put in terms of the state before the event."""


class Clash(NamedTuple):
    """Two edges of one automaton for one event, and where both are enabled but differ."""

    condition: Expression
    problem: str
    origin: str

    @property
    def message(self) -> str:
        """The whole refusal, with file and line."""
        return f"{self.origin}: nondeterminism {self.problem}"


class EventStep(NamedTuple):
    """All that a model says about one event."""

    plant: tuple[EventNeed, ...]
    """It can happen where all of these hold: the plant's edges and invariants."""
    requirements: tuple[EventNeed, ...]
    """It may happen where all of these hold: the requirements, and the ranges of variables."""
    updates: Mapping[Variable, Expression]
    """The new values of the variables that it may change, wherever it can and may happen."""
    clashes: tuple[Clash, ...]
    """A model is refused if the event can happen in a reachable state that meets one of these."""

    @property
    def enabled(self) -> Expression:
        """Where the plant enables the event."""
        return all_of(need.condition for need in self.plant)


@dataclass(frozen=True, eq=False)
class Model:
    """What a model file says, with definitions instantiated and all names absolute.

    >>> is_lit = Variable("lamp", "is_lit")
    >>> edge = Edge("switch_on", negated(is_lit), ((is_lit, TRUE),), "lamp.cif:3")
    >>> domains = {"is_lit": (False, True)}
    >>> lamp = Component("lamp", False, domains, ("switch_on",), frozenset(), (edge,), "lamp.cif:1")
    >>> step = Model("lamp", {"switch_on": True}, (lamp,), (), (), ()).steps["switch_on"]
    >>> step.enabled == negated(is_lit), step.updates[is_lit]
    (True, Constant(value=True))
    """

    name: str
    events: Mapping[str, bool]
    """For each event, whether it is controllable. A net does not say, so none of its own is."""
    components: tuple[Component, ...]
    invariants: tuple[Invariant, ...]
    initial: tuple[Expression, ...]
    """The first states are those in which all of these hold."""
    marked: tuple[Expression, ...]
    """The same for the marked states."""

    @cached_property
    def domains(self) -> Mapping[Variable, Sequence[Value] | None]:
        """Each variable's values, in the order of the components."""
        return {
            Variable(component.name, attribute): values
            for component in self.components
            for attribute, values in component.domains.items()
        }

    @property
    def is_net(self) -> bool:
        """Whether it is a Petri net."""
        return None in self.domains.values()

    @cached_property
    def starts(self) -> tuple[Expression, ...]:
        """The conditions on a first state: `initial` and, as in CIF, every state invariant."""
        always = [invariant.condition for invariant in self.invariants if invariant.event is None]
        return conjuncts(all_of([*self.initial, *always]))

    @cached_property
    def steps(self) -> Mapping[str, EventStep]:
        """What each event needs and does. One that is in no alphabet is never enabled."""
        edges: dict[str, list[tuple[Component, list[Edge]]]] = {name: [] for name in self.events}
        for component in self.components:
            own: dict[str, list[Edge]] = {event: [] for event in component.alphabet}
            for edge in component.edges:
                own[edge.event].append(edge)
            for event in own:
                edges[event].append((component, own[event]))
        invariants = [(one, set(variables_in(one.condition))) for one in self.invariants]
        return {event: _step(event, edges[event], invariants) for event in self.events}


def _step(
    event: str,
    participants: list[tuple[Component, list[Edge]]],
    invariants: list[tuple[Invariant, set[Variable]]],
) -> EventStep:
    if not participants:
        return EventStep((EventNeed(FALSE, "no automaton", ""),), (), {}, ())
    plant: list[EventNeed] = []
    requirements: list[EventNeed] = []
    ranges: list[EventNeed] = []
    updates: dict[Variable, Expression] = {}
    clashes: list[Clash] = []
    for component, edges in participants:
        if event not in component.monitored:
            has_edge = any_of(edge.guard for edge in edges)
            if component.is_requirement:
                source = f"requirement {component.name}"
                requirements.append(EventNeed(has_edge, source, component.origin))
            else:
                plant.append(EventNeed(has_edge, component.name, component.origin))
        updates |= _updates(edges, may_stay=event in component.monitored)
        ranges += _ranges(component, edges)
        clashes += _clashes(component, edges)
    requirements += ranges
    for (condition, guarded, is_requirement, name, origin), variables in invariants:
        if guarded is None and not variables.isdisjoint(updates):
            condition = substituted(condition, updates)
        elif guarded != event:
            continue
        if is_requirement:
            requirements.append(
                EventNeed(condition, f"requirement {name}", origin, guarded is None)
            )
        else:
            plant.append(EventNeed(condition, f"plant invariant {name}", origin, guarded is None))
    return EventStep(_open(plant), _open(requirements), updates, tuple(clashes))


def _open(needs: list[EventNeed]) -> tuple[EventNeed, ...]:
    return tuple(need for need in needs if need.condition != TRUE)


def _updates(edges: list[Edge], *, may_stay: bool) -> dict[Variable, Expression]:
    """Return the new values that one component's edges for an event give."""
    updates = {}
    for variable in dict.fromkeys(variable for edge in edges for variable, _ in edge.updates):
        cases = [(edge.guard, dict(edge.updates).get(variable, variable)) for edge in edges]
        if may_stay:
            cases.append((TRUE, variable))
        if (value := _first_that_holds(cases)) != variable:
            updates[variable] = value
    return updates


def _first_that_holds(cases: list[tuple[Expression, Expression]]) -> Expression:
    """Return the value of the first case whose guard holds, given that one does.

    It halves the cases, so that an automaton with thousands of edges nests only a few levels.
    """
    if len(cases) == 1:
        return cases[0][1]
    first, rest = cases[: len(cases) // 2], cases[len(cases) // 2 :]
    is_in_first = any_of(guard for guard, _ in first)
    return if_else(is_in_first, _first_that_holds(first), _first_that_holds(rest))


def _ranges(component: Component, edges: list[Edge]) -> Iterator[EventNeed]:
    for edge in edges:
        for variable, value in edge.updates:
            values = component.domains[variable.attribute]
            if values and type(values[0]) is int:
                above = operation(Operator.AT_MOST, Constant(values[0]), value)
                below = operation(Operator.AT_MOST, value, Constant(values[-1]))
                condition = any_of([negated(edge.guard), all_of([above, below])])
                name = f"{variable.entity}.{variable.attribute}"
                source = f"the range {values[0]}..{values[-1]} of {name}"
                yield EventNeed(condition, source, edge.origin)


def _clashes(component: Component, edges: list[Edge]) -> Iterator[Clash]:
    by_source: dict[Value | None, list[Edge]] = {}
    for edge in edges:
        by_source.setdefault(_source(component, edge), []).append(edge)
    anywhere = by_source.pop(None, [])
    pairs = [pair for group in by_source.values() for pair in itertools.combinations(group, 2)]
    pairs += itertools.combinations(anywhere, 2)
    pairs += itertools.product(anywhere, itertools.chain(*by_source.values()))
    for one, other in pairs:
        ours, theirs = dict(one.updates), dict(other.updates)
        differences = [
            negated(equal(ours.get(variable, variable), theirs.get(variable, variable)))
            for variable in ours | theirs
            if ours.get(variable) != theirs.get(variable)
        ]
        if (condition := all_of([one.guard, other.guard, any_of(differences)])) != FALSE:
            yield Clash(
                condition,
                f"is not supported: {component.name} can take this "
                f"edge for {one.event}, and also the one at {other.origin}; give them different "
                "events, or guards that exclude each other",
                one.origin,
            )


def _source(component: Component, edge: Edge) -> Value | None:
    """Return the location that an edge's guard asks for, if it plainly asks for one."""
    for part in conjuncts(edge.guard):
        match part:
            case Operation(Operator.EQUAL, (Variable(component.name, "at"), Constant(location))):
                return location
    return None
