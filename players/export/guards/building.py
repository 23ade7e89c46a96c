"""A controller's rules and its model's requirements, turned into `Guards`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from bp import Event
from bpfiles.errors import InputError, InvalidValue, quoted
from bpfiles.models.expressions import (
    FALSE,
    TRUE,
    Constant,
    Expression,
    Value,
    Variable,
    all_of,
    negated,
    plainly_holds,
    variables_in,
)
from bpfiles.models.model import Component, Model
from bpfiles.models.starts import Values, first_values
from players.conditions import literal
from players.controllers import Controller
from players.export.guards.arithmetic import ONE, ZERO, Arithmetic, weighted_sum
from players.export.guards.conditions import GuardTerm, Translation
from players.export.guards.form import GuardClause, GuardedUpdate, Guards, Reaction, Signal
from players.plants.facts import Reading
from players.plants.patterns import Pattern, any_matches


class PlantOutline(NamedTuple):
    """What an export must know of a plant."""

    events: Mapping[Event, bool]
    """For each event, whether it is controllable."""
    values_of: Callable[[Reading], Collection[Any]]
    """All the values of a fact that no model declares. For `times` or `surplus`, its limits."""
    model: Model | None = None


def build_guards(
    controller: Controller, plant: PlantOutline, *, is_for_cif: bool = False
) -> Guards:
    """Return the guards, or raise an `InputError` that names what cannot be exported.

    CIF has only 32 bits, and runs a model's requirement automata itself, so there they are inputs.
    """
    return _Builder(controller, plant, is_for_cif).guards()


class _Builder:
    def __init__(self, controller: Controller, plant: PlantOutline, is_for_cif: bool) -> None:
        self._controller, self._plant, self._model = controller, plant, plant.model
        self._is_for_cif = is_for_cif
        self._events = {one.name if plant.model else _name_of(one): one for one in plant.events}
        self._sentences = controller.sentences(controller.spellings(list(plant.events)))
        self._arithmetic = Arithmetic(lambda variable: self._signal(variable).values)
        self._signals: dict[Variable, Signal] = {}
        self._remembered: dict[Variable, Reading] = {}
        self._meanings: dict[Value, Any] = {}
        """For a plant in Python, the value that each symbol stands for."""
        self._bits = 32

    def guards(self) -> Guards:
        events = {name: self._plant.events[event] for name, event in self._events.items()}
        clauses = {name: tuple(self._clauses(name)) for name in events if events[name]}
        read = list(variables_in(*[one.condition for some in clauses.values() for one in some]))
        if self._is_for_cif and self._model and self._model.is_net:  # It is written out whole.
            read = list(dict.fromkeys([*read, *self._model.domains]))
        reactions: dict[str, list[Reaction]] = {name: [] for name in events}
        automata = self._requirement_automata()
        for variable in read:  # It grows, since a requirement automaton may read more.
            if variable in self._remembered:
                found = self._reactions_of_memory(variable)
            elif variable.entity in automata:
                found = self._reactions_of_automaton(automata.pop(variable.entity))
            else:
                continue
            for name, reaction in found:
                reactions[name].append(reaction)
                written = [one for branch in reaction.branches for one, _ in branch.assignments]
                more = variables_in(*reaction.expressions(), *written)
                read += [one for one in more if one not in read]
        signals = sorted(map(self._signal, read), key=lambda signal: signal.label)
        return Guards(
            events,
            {name: _spelling_of(event, name) for name, event in self._events.items()},
            tuple(signal for signal in signals if signal.start is None),
            tuple(signal for signal in signals if signal.start is not None),
            clauses,
            {name: tuple(some) for name, some in reactions.items() if some},
            self._bits,
        )

    def _clauses(self, name: str) -> Iterator[GuardClause]:
        controller, event = self._controller, self._events[name]
        for need in self._model.steps[name].requirements if self._model else ():
            with _refusing(need.origin, need.source):
                condition = self._fitting(self._arithmetic.plain(need.condition))
            if not plainly_holds(condition, lambda variable: self._signal(variable).values):
                yield GuardClause(condition, f"Keep to {need.source}.", need.origin)
        translation = Translation(self._arithmetic, partial(self._term, name))
        rules = controller.rules, controller.rule_names, controller.rule_origins, self._sentences
        for rule, rule_name, origin, sentence in zip(*rules, strict=True):
            if any_matches(controller.events_of(rule), event):
                with _refusing(origin.removesuffix(f": {rule_name}"), f"the rule {rule_name!r}"):
                    blocks = self._fitting(all_of(list(map(translation.holds, rule.when))))
                if blocks != FALSE:
                    yield GuardClause(negated(blocks), sentence, origin)

    def _fitting(self, expression: Expression) -> Expression:
        """Return an expression, once the export's integers are wide enough for it."""
        largest = self._arithmetic.extent(expression).largest
        if largest.bit_length() >= 32:
            self._bits = 64
        most = 32 if self._is_for_cif else 64
        if largest.bit_length() >= most:
            raise InvalidValue(f"has a number that could overflow an integer of {most} bits")
        return expression

    # Facts

    def _term(self, event: str, reading: Reading) -> GuardTerm:
        if reading.kind == "count":
            raise InvalidValue(f"reads {reading}, but a query runs only on bpevo's runtime")
        value: Expression
        if reading.memory:
            variable = self._memory(reading.memory)
            value = self._updated(variable, event) if reading.is_after else variable
        elif self._model:
            value = variable = self._variable_of_model(reading)
            if reading.is_after:
                value = self._model.steps[event].updates.get(variable, variable)
        else:
            value = self._input(reading)
        if self._arithmetic.is_number(value):
            return self._arithmetic.plain(value)
        cases = self._arithmetic.cases(value)
        return {self._meanings.get(symbol, symbol): is_so for symbol, is_so in cases}

    def _variable_of_model(self, reading: Reading) -> Variable:
        assert self._model
        if reading.kind != "value" or reading.subject not in self._model.domains:
            raise InvalidValue(f"reads {reading}, which is no variable of {self._model.name}")
        return Variable(*reading.subject)

    def _signal(self, variable: Variable) -> Signal:
        """Return a signal. Those of a model are made when they are first needed."""
        if variable not in self._signals:
            assert self._model
            values = self._model.domains[variable]
            if values is None:
                values = range(max(self._plant.values_of(Reading("value", tuple(variable)))) + 1)
            start = self._start_of(variable)
            self._signals[variable] = Signal(variable, ".".join(variable), values, start)
        return self._signals[variable]

    def _input(self, reading: Reading) -> Variable:
        """Return the variable for a fact of a plant in Python."""
        if reading.is_after:
            raise InvalidValue(
                f"reads {reading}, but only the plant's own code knows what an event leaves; "
                "evolve without grammar.lookahead"
            )
        variable = Variable("", str(reading))
        if variable not in self._signals:
            values = self._typed(reading, self._plant.values_of(reading))
            self._signals[variable] = Signal(variable, str(reading), values)
        return variable

    def _typed(self, reading: Reading, found: Collection[Any]) -> Sequence[Value]:
        for value in found:
            if not isinstance(value, int | str | None):
                raise InvalidValue(
                    f"reads {reading}, which can be {quoted(value)}; only whole numbers, "
                    "truth values, names and none can be inputs"
                )
        if all(isinstance(value, bool) for value in found):
            return (False, True)
        if all(isinstance(value, int) for value in found):
            return range(min(found), max(found) + 1)
        meanings = {literal(value): value for value in found}
        self._meanings.update(meanings.items())
        return sorted(meanings)

    # What the rules remember

    def _memory(self, reading: Reading) -> Variable:
        variable = Variable("", str(reading))
        if variable not in self._signals:
            values: Sequence[Value] = (False, True)
            if reading.kind != "since":
                limits = self._plant.values_of(reading)
                values = range(min(limits), max(limits) + 1)
            start = False if reading.kind == "since" else 0
            self._signals[variable] = Signal(variable, str(reading), values, start)
            self._remembered[variable] = reading
        return variable

    def _updated(self, variable: Variable, name: str) -> Expression:
        """Return what `Reading.updated` makes of a memory."""
        reading, event = self._remembered[variable], self._events[name]
        is_first, is_second = (any_matches(side, event) for side in reading.subject)
        if reading.kind == "surplus":
            if is_first == is_second:
                return variable
            return weighted_sum([(1, variable), (1 if is_first else -1, ONE)])
        if is_first:
            return TRUE if reading.kind == "since" else weighted_sum([(1, variable), (1, ONE)])
        if is_second:
            return FALSE if reading.kind == "since" else ZERO
        return variable

    def _reactions_of_memory(self, variable: Variable) -> Iterator[tuple[str, Reaction]]:
        for name in self._events:
            if (value := self._updated(variable, name)) != variable:
                branch = self._branch(TRUE, ((variable, value),))
                yield name, Reaction((branch,), self._signals[variable].label)

    def _branch(
        self, condition: Expression, updates: tuple[tuple[Variable, Expression], ...]
    ) -> GuardedUpdate:
        """Return a branch that is taken only if each new value is within its range."""
        arithmetic = self._arithmetic
        conditions, assignments = [arithmetic.plain(condition)], []
        for variable, update in updates:
            value, values = self._fitting(arithmetic.plain(update)), self._signal(variable).values
            if arithmetic.is_number(self._fitting(variable)):
                conditions.append(arithmetic.compared(value, ">=", Constant(values[0])))
                conditions.append(arithmetic.compared(value, "<=", Constant(values[-1])))
            if len(values) > 1:
                assignments.append((variable, value))
        return GuardedUpdate(self._fitting(all_of(conditions)), tuple(assignments))

    # Requirement automata

    def _requirement_automata(self) -> dict[str, Component]:
        """Return those that are the controller's own memory."""
        if self._is_for_cif or not self._model:
            return {}
        return {one.name: one for one in self._model.components if one.is_requirement}

    @cached_property
    def _first_values(self) -> Values:
        assert self._model
        return first_values(self._model)

    def _start_of(self, variable: Variable) -> Value | None:
        automaton = self._requirement_automata().get(variable.entity)
        if automaton is None:
            return None
        if variable not in self._first_values:
            raise InputError(
                f"{automaton.origin}: requirement {automaton.name} cannot be exported: it is the "
                f"controller's own memory, so {'.'.join(variable)} needs one initial value"
            )
        return self._first_values[variable]

    def _reactions_of_automaton(self, automaton: Component) -> Iterator[tuple[str, Reaction]]:
        source = f"requirement {automaton.name}"
        for event in automaton.alphabet:
            edges = [edge for edge in automaton.edges if edge.event == event]
            with _refusing(automaton.origin, source):
                branches = [self._branch(edge.guard, edge.updates) for edge in edges]
                if event in automaton.monitored:
                    branches.append(self._branch(all_of(negated(e.guard) for e in edges), ()))
            possible = tuple(branch for branch in branches if branch.condition != FALSE)
            if possible[:1] != (GuardedUpdate(TRUE, ()),):
                yield event, Reaction(possible, source)


def _name_of(event: Event) -> str:
    """Return the name of a Python plant's event. `Event("a(1)")` is not `Event("a", 1)`."""
    if event.data is None and "(" not in event.name:
        return event.name
    return str(Pattern.of(event))


def _spelling_of(event: Event, name: str) -> str:
    return name if name == event.name else str(event)


@contextlib.contextmanager
def _refusing(origin: str, what: str) -> Iterator[None]:
    try:
        yield
    except InvalidValue as problem:
        raise InputError(f"{origin}: {what} cannot be exported: it {problem}") from None
