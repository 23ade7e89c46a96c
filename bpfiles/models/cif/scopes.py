"""What each name in a CIF model stands for, with every definition instantiated.

A name may be used before it is declared, so instances and parameters are resolved on first use.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum

from bpfiles.errors import counted, quoted, unknown
from bpfiles.models.cif import limits
from bpfiles.models.cif.syntax import Syntax


class Kind(Enum):
    """What a name can stand for, in the words of an error message."""

    COMPONENT = "a component"
    DEFINITION = "a definition"
    EVENT = "an event"
    LOCATION = "a location"
    TYPE = "a type"
    LITERAL = "an enumeration's literal"
    CONSTANT = "a constant"
    ALGEBRAIC = "an algebraic variable"
    DISCRETE = "a discrete variable"
    INPUT = "an input variable"


@dataclass(eq=False)
class Symbol:
    """A declared name."""

    kind: Kind
    name: str
    scope: Scope
    node: Syntax
    """Its own part of the declaration."""
    detail: Syntax | None = None
    """What it shares with the rest of the declaration: a type, or an event's controllability."""
    argument: tuple[Syntax, Scope] | None = None
    """For a parameter, what it was given and where that was written."""
    inside: Scope | None = None
    """For a component, its own scope. An instance has none until it is first used."""

    @property
    def absolute_name(self) -> str:
        return self.scope.absolute(self.name)


@dataclass(eq=False)
class Scope:
    """The whole model, a group or an automaton."""

    name: str
    origin: str
    outer: Scope | None = None
    """Where a name that is not declared here is looked up: for an instance, by its definition."""
    holder: Scope | None = None
    """The group that it is a part of."""
    definition: Symbol | None = None
    automaton_kind: str | None = None
    bodies: list[Syntax] = field(default_factory=list)
    """Several files can each add to one group."""
    symbols: dict[str, Symbol] = field(default_factory=dict)

    def absolute(self, name: str) -> str:
        """Return the absolute name of something that is declared here."""
        return f"{self.name}.{name}" if self.name else name

    def all(self, kind: str) -> list[Syntax]:
        """Return its declarations of one kind."""
        return [node for body in self.bodies for node in body.all(kind)]

    def items(self, kind: str) -> list[Syntax]:
        """Return what its declarations of one kind list."""
        return [node for body in self.bodies for node in body.items(kind)]

    def declared(self, kind: Kind) -> list[Symbol]:
        """Return its symbols of one kind, without the parameters."""
        return [s for s in self.symbols.values() if s.kind is kind and s.argument is None]

    def outwards(self) -> Iterator[Scope]:
        """Yield this scope and those around it, in the order in which a name is looked up."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer


_VARIABLES = {
    "constants": Kind.CONSTANT,
    "algebraic": Kind.ALGEBRAIC,
    "discrete": Kind.DISCRETE,
    "inputs": Kind.INPUT,
}
_PARAMETERS = {
    "event_parameters": Kind.EVENT,
    "location_parameters": Kind.LOCATION,
    "algebraic_parameters": Kind.ALGEBRAIC,
    "component_parameters": Kind.COMPONENT,
}


class ModelNames:
    """The scopes of a model, and the look-up of names in them."""

    def __init__(self, files: Sequence[Syntax]) -> None:
        self._root = Scope("", files[-1].origin)
        self._components = 0
        self._size = 0
        self._depth = 0
        self._unfinished: list[Symbol] = []
        self._arguments: dict[Symbol, Symbol] = {}
        for file in files:
            self._fill(self._namespace(file), file)

    def scopes(self) -> list[Scope]:
        """Instantiate everything, and return the scopes, each before its parts."""
        found = []
        waiting = [self._root]
        while waiting:
            scope = waiting.pop()
            found.append(scope)
            waiting += reversed([self.inside(part) for part in scope.declared(Kind.COMPONENT)])
        return found

    def find(self, node: Syntax, scope: Scope, kind: Kind | None = None) -> Symbol:
        """Return what a name stands for. Only an algebraic parameter stands for itself."""
        if node.kind not in ("NAME", "PATH"):
            raise node.error(f"expected the name of {kind.value if kind else 'something'}")
        first, *rest = node.text.lstrip(".^").split(".")
        searched = list(scope.outwards())
        if node.text.startswith("^"):
            searched = [self._root]
        elif node.text.startswith("."):
            searched = [next((s for s in searched if s.definition), self._root)]
        symbol = self._first(first, searched, node)
        for name in rest:
            if symbol.kind is not Kind.COMPONENT:
                cause = f"is {symbol.kind.value}, so it has no {quoted(name)}"
                raise node.error(f"{quoted(symbol.absolute_name)} {cause}")
            symbol = self._first(name, [self.inside(symbol)], node)
        if kind and symbol.kind is not kind:
            raise node.error(f"{quoted(node.text)} is {symbol.kind.value}, not {kind.value}")
        return symbol

    def location(self, node: Syntax, automaton: Scope) -> Symbol:
        """Return the automaton's own location of this name."""
        symbol = automaton.symbols.get(node.text)
        if symbol and symbol.kind is Kind.LOCATION and symbol.argument is None:
            return symbol
        known = [location.name for location in automaton.declared(Kind.LOCATION)]
        raise node.error(unknown("location", node.text, known))

    def inside(self, component: Symbol) -> Scope:
        """Return a component's scope."""
        if component.inside is None:
            with self.resolving(component):
                component.inside = self._instantiate(component)
        return component.inside

    def actual(self, symbol: Symbol) -> Symbol:
        """Return the event, location or component that a parameter was given, or else `symbol`."""
        if symbol.argument is None or symbol.kind is Kind.ALGEBRAIC:
            return symbol
        if symbol not in self._arguments:
            with self.resolving(symbol):
                given = self.find(*symbol.argument, symbol.kind)
                self._check_argument(symbol, given, symbol.argument[0])
            self._arguments[symbol] = given
        return self._arguments[symbol]

    @contextmanager
    def resolving(self, symbol: Symbol) -> Iterator[None]:
        """Guard the work on one symbol against circles and endless chains."""
        if symbol in self._unfinished:
            circle = [*self._unfinished[self._unfinished.index(symbol) :], symbol]
            names = " -> ".join(member.absolute_name for member in circle)
            raise symbol.node.error(f"{quoted(symbol.name)} is defined by itself: {names}")
        self._unfinished.append(symbol)
        with self.deeper(symbol.node):
            yield
        self._unfinished.pop()

    @contextmanager
    def deeper(self, node: Syntax) -> Iterator[None]:
        """Count one level of nesting, whether in an expression or from a name to its meaning."""
        self._depth += 1
        if self._depth > limits.MAX_DEPTH:
            raise node.error(f"{limits.TOO_DEEP}, with the names that it is defined by")
        yield
        self._depth -= 1

    def _first(self, name: str, searched: Sequence[Scope], node: Syntax) -> Symbol:
        for scope in searched:
            if name in scope.symbols:
                return self.actual(scope.symbols[name])
        known = dict.fromkeys(known for scope in searched for known in scope.symbols)
        message = unknown("name", name, known)
        if len(known) > 12:
            message = message.partition("; choose from")[0]
        raise node.error(message if name == node.text else f"in {quoted(node.text)}: {message}")

    def _check_argument(self, parameter: Symbol, given: Symbol, argument: Syntax) -> None:
        wanted = parameter.detail
        if wanted is None:
            return
        if parameter.kind is Kind.EVENT:
            assert given.detail
            fits = wanted.text in ("event", given.detail.text)
            description = wanted.text
        else:
            assert parameter.scope.outer
            definition = self.find(wanted, parameter.scope.outer, Kind.DEFINITION)
            its_own = self.inside(given).definition
            fits = its_own is not None and its_own.node is definition.node
            description = f"an instance of {quoted(definition.name)}"
        if not fits:
            cause = f"must be {description}, and {quoted(given.absolute_name)} is not"
            raise argument.error(f"the parameter {quoted(parameter.name)} {cause}")

    def _namespace(self, file: Syntax) -> Scope:
        scope = self._root
        namespaces = file.items("namespace")
        if len(namespaces) > 1:
            raise namespaces[1].error("a file can have only one namespace")
        for namespace in namespaces:
            if namespace.text.startswith((".", "^")):
                raise namespace.error("a namespace starts with a name")
            for name in namespace.text.split("."):
                scope = self._group(scope, name, namespace)
        return scope

    def _group(self, scope: Scope, name: str, node: Syntax) -> Scope:
        """Return a new group, or the one of this name that another file has begun."""
        begun = scope.symbols.get(name)
        is_group = begun and begun.inside and not begun.inside.automaton_kind
        if begun and begun.inside and is_group and _file_of(begun.node) != _file_of(node):
            return begun.inside
        symbol = _declare(Symbol(Kind.COMPONENT, name, scope, node))
        symbol.inside = self._new_scope(symbol, scope)
        return symbol.inside

    def _new_scope(self, component: Symbol, outer: Scope) -> Scope:
        node, name = component.node, component.absolute_name
        self._components += 1
        if self._components > limits.MAX_COMPONENTS:
            limit = f"the limit of {limits.MAX_COMPONENTS:,} automata and groups"
            raise node.error(f"the model has more than {limit}")
        if name.count(".") >= limits.MAX_DEPTH:
            raise node.error(limits.TOO_DEEP)
        if len(name) > limits.MAX_NAME_LENGTH:
            limit = f"the limit of {limits.MAX_NAME_LENGTH:,} characters"
            raise node.error(f"the absolute name {quoted(name)} is longer than {limit}")
        return Scope(name, node.origin, outer, component.scope)

    def _instantiate(self, instance: Symbol) -> Scope:
        _, reference, *arguments = instance.node.children
        definition = self.find(reference, instance.scope, Kind.DEFINITION)
        holder: Scope | None = instance.scope
        while holder:
            if holder.definition and holder.definition.node is definition.node:
                raise reference.error(f"the definition {quoted(definition.name)} contains itself")
            holder = holder.holder
        self._size += definition.node.size
        if self._size > limits.MAX_SIZE:
            raise instance.node.error(limits.TOO_LARGE)
        scope = self._new_scope(instance, definition.scope)
        scope.definition = definition
        parameters = list(_parameters(definition.node, scope))
        if len(parameters) != len(arguments):
            cause = f"takes {counted(len(parameters), 'argument')}, not {len(arguments)}"
            raise reference.error(f"{quoted(definition.name)} {cause}")
        for parameter, argument in zip(parameters, arguments, strict=True):
            parameter.argument = (argument, instance.scope)
            _declare(parameter)
        self._fill_component(scope, definition.node)
        return scope

    def _fill_component(self, scope: Scope, node: Syntax) -> None:
        if node.children[0].kind == "kind":
            scope.automaton_kind = node.children[0].text
        self._fill(scope, node.children[-1])

    def _fill(self, scope: Scope, body: Syntax) -> None:
        scope.bodies.append(body)
        for node in body.children:
            if node.kind == "group":
                self._fill(self._group(scope, node.children[0].text, node), node.children[1])
            elif node.kind == "automaton":
                symbol = _declare(Symbol(Kind.COMPONENT, node.children[1].text, scope, node))
                symbol.inside = self._new_scope(symbol, scope)
                self._fill_component(symbol.inside, node)
            else:
                for symbol in _symbols(node, scope):
                    _declare(symbol)


def _file_of(node: Syntax) -> str:
    return node.origin.rpartition(":")[0]


def _declare(symbol: Symbol) -> Symbol:
    first = symbol.scope.symbols.setdefault(symbol.name, symbol)
    if first is not symbol:
        cause = f"is declared twice; see {first.node.origin}"
        raise symbol.node.error(f"{quoted(symbol.absolute_name)} {cause}")
    return symbol


def _parameters(definition: Syntax, scope: Scope) -> Iterator[Symbol]:
    for node in definition.items("parameters"):
        kind = _PARAMETERS[node.kind]
        detail, names = node.children[0], node.children[1:]
        if kind is Kind.LOCATION:
            yield from (Symbol(kind, name.text, scope, name) for name in node.children)
        else:
            yield from (Symbol(kind, name.text, scope, name, detail) for name in names)


def _symbols(node: Syntax, scope: Scope) -> Iterator[Symbol]:
    """Yield the names that a declaration introduces."""
    if node.kind in _VARIABLES:
        for part in node.children[1:]:
            name = part.children[0].text
            yield Symbol(_VARIABLES[node.kind], name, scope, part, node.children[0])
    elif node.kind == "events":
        control = node.children[0]
        if control.text == "event":
            raise node.refusal("an event that is neither controllable nor uncontrollable")
        for part in node.children[1:]:
            yield Symbol(Kind.EVENT, part.text, scope, part, control)
    elif node.kind == "types":
        for part in node.children:
            yield Symbol(Kind.TYPE, part.children[0].text, scope, part, part.children[1])
    elif node.kind == "enum":
        yield Symbol(Kind.TYPE, node.children[0].text, scope, node, node)
        for part in node.children[1:]:
            yield Symbol(Kind.LITERAL, part.text, scope, part, node)
    elif node.kind == "instance":
        yield Symbol(Kind.COMPONENT, node.children[0].text, scope, node)
    elif node.kind in ("definition", "location"):
        kind = Kind.DEFINITION if node.kind == "definition" else Kind.LOCATION
        for part in node.all("NAME"):
            yield Symbol(kind, part.text, scope, node)
