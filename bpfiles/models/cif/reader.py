"""Collecting a CIF model's automata, invariants and conditions into a `Model`."""

from __future__ import annotations

import graphlib
import textwrap
from collections.abc import Sequence
from pathlib import Path

from bpfiles.errors import InputError, quoted
from bpfiles.models.cif import limits, terms
from bpfiles.models.cif.files import parse_with_imports
from bpfiles.models.cif.scopes import Kind, ModelNames, Scope, Symbol
from bpfiles.models.cif.syntax import Syntax
from bpfiles.models.cif.terms import Type, Typed
from bpfiles.models.cif.translation import Translator
from bpfiles.models.expressions import Constant, Expression, Value, Variable, variables_in
from bpfiles.models.model import AT, VALUE, Component, Edge, Invariant, Model


def read_cif(path: Path) -> Model:
    """Return the model in a CIF file and its imports. A supervisor is read as a requirement."""
    return _Reader(ModelNames(parse_with_imports(path))).model(path)


class _Reader:
    def __init__(self, names: ModelNames) -> None:
        self._names = names
        self._translator = Translator(names)
        self._size = 0
        self._events: dict[str, bool] = {}
        self._components: list[Component] = []
        self._invariants: list[Invariant] = []
        self._initial: list[Expression] = []
        self._marked: list[Expression] = []
        self._starts: dict[Variable, tuple[Symbol, list[Variable]]] = {}
        """For each discrete variable, the variables that its initial value reads."""

    def model(self, path: Path) -> Model:
        scopes = self._names.scopes()
        for scope in scopes:
            self._read_declarations(scope)
        for scope in scopes:
            self._read_conditions(scope)
            if scope.automaton_kind:
                self._read_automaton(scope)
        self._check_initial_values()
        if not any(scope.automaton_kind == "plant" for scope in scopes):
            raise InputError(f"{path}: has no plant automaton")
        # An event that is in no alphabet never happens.
        used = {event for component in self._components for event in component.alphabet}
        return Model(
            name=path.stem,
            events={event: control for event, control in self._events.items() if event in used},
            components=tuple(self._components),
            invariants=tuple(i for i in self._invariants if i.event is None or i.event in used),
            initial=tuple(self._initial),
            marked=tuple(self._marked),
        )

    def _kept(self, term: Typed, node: Syntax) -> Expression:
        """Return an expression that becomes a part of the model, and count it."""
        self._size += term.size
        if self._size > limits.MAX_SIZE:
            raise node.error(limits.TOO_LARGE)
        return term.expression

    def _add(self, conditions: list[Expression], term: Typed, node: Syntax) -> None:
        if term.value is not True:
            conditions.append(self._kept(term, node))

    def _read_declarations(self, scope: Scope) -> None:
        """Read the events and inputs, and check the other names, whether they are used or not."""
        for symbol in scope.symbols.values():
            if symbol.kind in (Kind.CONSTANT, Kind.ALGEBRAIC):
                self._translator.value_of(symbol)
            elif symbol.argument:
                self._names.actual(symbol)
            elif symbol.kind is Kind.TYPE:
                self._translator.type_of(symbol)
            elif symbol.kind is Kind.INPUT:
                self._read_input(symbol)
            elif symbol.kind is Kind.EVENT:
                assert symbol.detail
                self._events[symbol.absolute_name] = symbol.detail.text == "controllable"
        for place in [*scope.bodies, *scope.all("location")]:
            for equation in place.items("equations"):
                name = equation.children[0]
                variable = self._names.find(name, scope, Kind.ALGEBRAIC)
                if variable.scope is not scope or variable.argument:
                    raise name.error(
                        f"an equation for {quoted(name.text)} belongs beside its 'alg'"
                    )

    def _domain(self, variable: Symbol, limit: int) -> Type:
        values = self._translator.type_of(variable)
        if values is terms.INT:
            raise variable.node.refusal("an int without a range; write one, as in int[0..9]")
        if len(values) > limit:
            cause = f"has {len(values):,} values, more than the limit of {limit:,}"
            raise variable.node.error(f"{quoted(variable.name)} {cause}")
        return values

    def _read_input(self, symbol: Symbol) -> None:
        """Add an entity that uncontrollable events can give any other value at any time."""
        name, node = symbol.absolute_name, symbol.node
        values = self._domain(symbol, limits.MAX_INPUT_VALUES)
        edges = []
        for value in values:
            event = f"{name}.to_{_word(value)}"
            has_it = terms.equality(
                self._translator.value_of(symbol), terms.constant(value, values)
            )
            update = (Variable(name, VALUE), Constant(value))
            guard = self._kept(terms.negation(has_it), node)
            edges.append(Edge(event, guard, (update,), node.origin))
            self._events[event] = False
        self._components.append(
            Component(
                name=name,
                is_requirement=False,
                domains={VALUE: values},
                alphabet=tuple(edge.event for edge in edges),
                monitored=frozenset(),
                edges=tuple(edges),
                origin=node.origin,
                is_input=True,
            )
        )

    def _read_conditions(self, scope: Scope) -> None:
        for kind, conditions in (("initial", self._initial), ("marked", self._marked)):
            for node in scope.items(kind):
                self._add(conditions, self._translator.condition([node], scope), node)
        for node in scope.all("invariants"):
            self._read_invariants(node, scope, None)

    def _read_invariants(self, declaration: Syntax, scope: Scope, location: Syntax | None) -> None:
        kind, *nodes = declaration.children
        applies, place = terms.TRUE, scope.name
        if location:
            applies = self._translator.is_in(location, scope)
            place = ".".join([place, *(name.text for name in location.all("NAME"))])
        for node in nodes:
            own_name = None
            if node.kind == "named":
                own_name, node = scope.absolute(node.children[0].text), node.children[1]
            phrase = node.children[-1 if node.kind == "needs" else 0]
            condition = self._translator.condition(phrase.children, scope)
            if node.kind == "disables":
                condition = terms.negation(condition)
            condition = terms.implication(applies, condition)
            text = textwrap.shorten(phrase.text[:400], 200, placeholder=" ...")
            for event in self._restricted_events(node, scope):
                name = own_name or _invariant_text(node.kind, text, event, place)
                expression = self._kept(condition, node)
                is_requirement = kind.text != "plant"
                self._invariants.append(
                    Invariant(expression, event, is_requirement, name, node.origin)
                )

    def _restricted_events(self, invariant: Syntax, scope: Scope) -> Sequence[str | None]:
        if invariant.kind == "always":
            return [None]
        [node] = invariant.children[0 if invariant.kind == "needs" else 1].children
        return self._event_names(node.children if node.kind == "set" else [node], scope)

    def _event_names(self, nodes: Sequence[Syntax], scope: Scope) -> list[str]:
        names = (self._names.find(node, scope, Kind.EVENT).absolute_name for node in nodes)
        return list(dict.fromkeys(names))

    def _read_automaton(self, scope: Scope) -> None:
        locations = scope.all("location")
        for location in locations:
            if len(locations) > 1 and not location.all("NAME"):
                raise location.error("a location needs a name, unless it is the only one")
        if not any(location.all("initial") for location in locations):
            raise locations[0].error(f"the automaton {quoted(scope.name)} has no initial location")
        self._add(self._initial, self._in_one_that_is("initial", scope), locations[0])
        self._add(self._marked, self._in_one_that_is("marked", scope), locations[0])
        domains: dict[str, Sequence[Value]] = {}
        if names := self._translator.locations(scope):
            domains[AT] = names
        for variable in scope.declared(Kind.DISCRETE):
            domains[variable.name] = self._read_variable(variable)
        edges = []
        for location in locations:
            for node in location.all("invariants"):
                self._read_invariants(node, scope, location)
            for node in location.all("edge"):
                edges += self._edges(node, location, scope)
        alphabet = self._alphabet(scope, edges)
        self._components.append(
            Component(
                name=scope.name,
                is_requirement=scope.automaton_kind != "plant",
                domains=domains,
                alphabet=tuple(alphabet),
                monitored=self._monitored(scope, alphabet),
                edges=tuple(edges),
                origin=scope.origin,
            )
        )

    def _in_one_that_is(self, kind: str, scope: Scope) -> Typed:
        """Return that an automaton is in an `initial` location, or in a `marked` one."""
        options = []
        for location in scope.all("location"):
            if location.all(kind):
                condition = self._translator.condition(location.items(kind), scope)
                options.append(terms.all_of([self._translator.is_in(location, scope), condition]))
        return terms.any_of(options)

    def _read_variable(self, variable: Symbol) -> Type:
        """Add a discrete variable's initial condition, and return its values."""
        node, scope = variable.node, variable.scope
        if variable.name == AT:
            raise node.refusal(f"a variable named '{AT}', which is the name of the location")
        if variable.name in ("id", "kind", "self"):
            raise node.refusal(f"a variable named '{variable.name}', which every entity reserves")
        values = self._domain(variable, limits.MAX_VALUES)
        if node.kind == "any_value":
            return values
        starts = [self._translator.fitting(part, scope, variable) for part in node.children[1:]]
        starts = starts or [terms.constant(_default(values), values)]
        current = self._translator.value_of(variable)
        condition = terms.any_of([terms.equality(current, start) for start in starts])
        self._add(self._initial, condition, node)
        read = [other for start in starts for other in variables_in(start.expression)]
        self._starts[Variable(scope.name, variable.name)] = (variable, read)
        return values

    def _check_initial_values(self) -> None:
        graph = {variable: read for variable, (_, read) in self._starts.items()}
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            symbol, _ = self._starts[error.args[1][0]]
            cause = f"the initial value of {quoted(symbol.name)} is defined by itself"
            raise symbol.node.error(cause) from None

    def _edges(self, node: Syntax, location: Syntax, scope: Scope) -> list[Edge]:
        labels, guard, updates, target = node.children
        if not labels.children:
            raise node.refusal("an edge without an event, which means the event tau")
        source = self._translator.is_in(location, scope)
        condition = terms.all_of([source, self._translator.condition(guard.children, scope)])
        assigned = {
            Variable(scope.name, variable.name): value
            for variable, value in self._translator.updates(updates.children, scope).items()
        }
        for name in target.children:
            reached = self._names.location(name, scope).name
            assigned[Variable(scope.name, AT)] = terms.constant(reached, (reached,))
        edges = []
        for event in self._event_names(labels.children, scope):
            kept = tuple((left, self._kept(right, node)) for left, right in assigned.items())
            edges.append(Edge(event, self._kept(condition, node), kept, node.origin))
        return edges

    def _alphabet(self, scope: Scope, edges: Sequence[Edge]) -> list[str]:
        declaration = _only("alphabet", scope)
        if declaration is None:
            return list(dict.fromkeys(edge.event for edge in edges))
        alphabet = dict.fromkeys(self._event_names(declaration.children, scope))
        for edge in edges:
            if edge.event not in alphabet:
                cause = f"is not in the alphabet of {quoted(scope.name)}"
                raise InputError(f"{edge.origin}: the event {quoted(edge.event)} {cause}")
        return list(alphabet)

    def _monitored(self, scope: Scope, alphabet: Sequence[str]) -> frozenset[str]:
        declaration = _only("monitor", scope)
        if declaration is None:
            return frozenset()
        events = self._event_names(declaration.children, scope) or alphabet
        for event in events:
            if event not in alphabet:
                cause = f"is monitored, but is not in the alphabet of {quoted(scope.name)}"
                raise InputError(f"{declaration.origin}: the event {quoted(event)} {cause}")
        return frozenset(events)


def _only(kind: str, scope: Scope) -> Syntax | None:
    found = scope.all(kind)
    if len(found) > 1:
        raise found[1].error(f"an automaton can have only one {kind} declaration")
    return found[0] if found else None


def _default(values: Type) -> Value:
    """Return a variable's initial value if it states none: for a number, the nearest to zero."""
    if isinstance(values, range):
        return min(max(0, values[0]), values[-1])
    return values[0]


def _word(value: Value) -> str:
    if isinstance(value, str):
        return value
    return str(value).lower().replace("-", "minus_")


def _invariant_text(kind: str, condition: str, event: str | None, place: str) -> str:
    text = condition
    if kind == "needs":
        text = f"{event} needs {condition}"
    elif kind == "disables":
        text = f"{condition} disables {event}"
    return f"{text} (in {place})" if place else text
