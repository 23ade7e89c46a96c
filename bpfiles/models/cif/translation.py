"""Translating CIF's types, expressions and updates into terms, and checking their types."""

from __future__ import annotations

from collections.abc import Sequence

from bpfiles.errors import quoted
from bpfiles.models.cif import limits, terms
from bpfiles.models.cif.scopes import Kind, ModelNames, Scope, Symbol
from bpfiles.models.cif.syntax import Syntax
from bpfiles.models.cif.terms import BOOL, INT, Type, Typed
from bpfiles.models.expressions import Variable
from bpfiles.models.model import AT, VALUE


class Translator:
    """Translates nodes in the scopes where they stand. Each name is translated only once."""

    def __init__(self, names: ModelNames) -> None:
        self._names = names
        self._values: dict[Symbol, Typed] = {}
        self._types: dict[tuple[Syntax, Scope], Type] = {}
        self._locations: dict[Scope, tuple[str, ...]] = {}
        self._equations: dict[Scope, dict[str, list[tuple[Syntax, Syntax]]]] = {}

    def term(self, node: Syntax, scope: Scope, like: Type | None = None) -> Typed:
        """Return an expression's term, which must be of the same sort as `like`."""
        with self._names.deeper(node):
            term = _within_limits(self._translate(node, scope), node)
        if like is not None:
            _check_alike(term, like, node)
        return term

    def condition(self, nodes: Sequence[Syntax], scope: Scope) -> Typed:
        """Return that all these predicates hold."""
        return terms.all_of([self.term(node, scope, BOOL) for node in nodes])

    def fitting(self, node: Syntax, scope: Scope, symbol: Symbol) -> Typed:
        """Return an expression's term, all of whose values must be of the symbol's type."""
        values = self.type_of(symbol)
        term = self.term(node, scope, values)
        if isinstance(values, range):
            for bound in term.bounds:
                if bound not in values:
                    declared = f"{quoted(symbol.name)} is an int[{values[0]}..{values[-1]}]"
                    raise node.error(f"{declared}, but this can be {bound}")
        return term

    def type_of(self, symbol: Symbol) -> Type:
        """Return the type that a symbol is declared with."""
        assert symbol.detail
        key = (symbol.detail, symbol.scope)
        if key not in self._types:
            self._types[key] = self._type(*key)
        return self._types[key]

    def value_of(self, symbol: Symbol) -> Typed:
        """Return what a variable, a constant, a literal or a location means in an expression."""
        if symbol not in self._values:
            with self._names.resolving(symbol):
                self._values[symbol] = _within_limits(self._value(symbol), symbol.node)
        return self._values[symbol]

    def locations(self, automaton: Scope) -> tuple[str, ...]:
        """Return the names of an automaton's locations. A nameless one has none."""
        if automaton not in self._locations:
            names = tuple(symbol.name for symbol in automaton.declared(Kind.LOCATION))
            self._locations[automaton] = names
        return self._locations[automaton]

    def is_in(self, location: Syntax, automaton: Scope) -> Typed:
        """Return that the automaton is in this location."""
        names = location.all("NAME")
        return self.value_of(automaton.symbols[names[0].text]) if names else terms.TRUE

    def updates(self, nodes: Sequence[Syntax], scope: Scope) -> dict[Symbol, Typed]:
        """Return the new value of each variable that these updates may assign."""
        assigned: dict[Symbol, Typed] = {}
        for node in nodes:
            if node.kind == "if_update":
                values = list(self._conditional_updates(node, scope).items())
            else:
                values = self._assignments(node.children[0], node.children[1], scope)
            for variable, value in values:
                if variable in assigned:
                    raise node.error(f"{quoted(variable.name)} is assigned twice on one edge")
                assigned[variable] = _within_limits(value, node)
        return assigned

    def _assignments(self, left: Syntax, right: Syntax, scope: Scope) -> list[tuple[Symbol, Typed]]:
        if left.kind == "several":
            if right.kind != "tuple" or len(right.children) != len(left.children):
                raise right.error(f"expected {len(left.children)} values in parentheses")
            pairs = zip(left.children, right.children, strict=True)
            return [found for pair in pairs for found in self._assignments(*pair, scope)]
        variable = self._names.find(left, scope, Kind.DISCRETE)
        if variable.scope is not scope:
            owner = quoted(variable.scope.name)
            raise left.error(f"only the automaton {owner} can assign {quoted(variable.name)}")
        return [(variable, self.term(right, scope, self.type_of(variable)))]

    def _conditional_updates(self, node: Syntax, scope: Scope) -> dict[Symbol, Typed]:
        conditions = [self.condition(part.children, scope) for part in node.all("conditions")]
        with self._names.deeper(node):
            blocks = [self.updates(part.children, scope) for part in node.all("block")]
        variables = dict.fromkeys(variable for block in blocks for variable in block)
        if len(variables) * len(blocks) > limits.MAX_EXPRESSION_SIZE:
            raise node.error(_TOO_LARGE)
        if len(blocks) == len(conditions):
            blocks.append({})
        assigned = {}
        for variable in variables:
            *values, otherwise = [block.get(variable, self.value_of(variable)) for block in blocks]
            assigned[variable] = terms.choice(list(zip(conditions, values, strict=True)), otherwise)
        return assigned

    def _type(self, node: Syntax, scope: Scope) -> Type:
        if node.kind == "bool_type":
            return BOOL
        if node.kind == "enum":
            return tuple(literal.text for literal in node.children[1:])
        if node.kind == "named_type":
            named = self._names.find(node.children[0], scope, Kind.TYPE)
            with self._names.resolving(named):
                return self.type_of(named)
        if not node.children:
            return INT
        low, high = [self._fixed_number(end, scope, "a range's end") for end in node.children]
        if low > high:
            raise node.error(f"the range {low}..{high} is empty")
        return range(low, high + 1)

    def _fixed_number(self, node: Syntax, scope: Scope, role: str) -> int:
        value = self.term(node, scope, INT).value
        if value is None:
            raise node.refusal(f"{role} that is not constant")
        return int(value)

    def _value(self, symbol: Symbol) -> Typed:
        scope = symbol.scope
        if symbol.kind is Kind.LOCATION:
            locations = self.locations(scope)
            at = Typed(Variable(scope.name, AT), locations)
            return terms.equality(at, terms.constant(symbol.name, locations))
        if symbol.kind is Kind.LITERAL:
            return terms.constant(symbol.name, self.type_of(symbol))
        if symbol.kind is Kind.DISCRETE:
            return Typed(Variable(scope.name, symbol.name), self.type_of(symbol))
        if symbol.kind is Kind.INPUT:
            return Typed(Variable(symbol.absolute_name, VALUE), self.type_of(symbol))
        if symbol.argument:
            return self.fitting(*symbol.argument, symbol)
        if symbol.kind is Kind.ALGEBRAIC:
            return self._algebraic(symbol)
        term = self.fitting(symbol.node.children[1], scope, symbol)
        if term.value is None:
            raise symbol.node.error(f"the constant {quoted(symbol.name)} depends on the state")
        return term

    def _algebraic(self, symbol: Symbol) -> Typed:
        """Return the value from the declaration, from an equation, or from one in each location."""
        scope, name = symbol.scope, quoted(symbol.name)
        given = [(symbol.node, value) for value in symbol.node.children[1:]]
        given += self._equations_in(scope).get(symbol.name, [])
        if not given:
            raise symbol.node.error(f"{name} has no value")
        first_place, first_value = given[0]
        is_general = first_place.kind != "location"
        values: dict[Syntax, Syntax] = {}
        for place, value in given:
            if place in values or (values and is_general):
                raise value.error(f"{name} is given a second value")
            values[place] = value
        if is_general:
            return self.fitting(first_value, scope, symbol)
        branches = []
        for location in scope.all("location"):
            if location not in values:
                raise location.error(f"{name} has no equation in this location")
            term = self.fitting(values[location], scope, symbol)
            branches.append((self.is_in(location, scope), term))
        return terms.choice(branches[:-1], branches[-1][1])

    def _equations_in(self, scope: Scope) -> dict[str, list[tuple[Syntax, Syntax]]]:
        """Return each name's equations, as place and value. Those in locations come last."""
        if scope not in self._equations:
            self._equations[scope] = {}
            for place in [*scope.bodies, *scope.all("location")]:
                for equation in place.items("equations"):
                    name, value = equation.children
                    self._equations[scope].setdefault(name.text, []).append((place, value))
        return self._equations[scope]

    def _translate(self, node: Syntax, scope: Scope) -> Typed:
        parts = node.children
        match node.kind:
            case "NAME" | "PATH":
                symbol = self._names.find(node, scope)
                if symbol.kind in (Kind.COMPONENT, Kind.DEFINITION, Kind.EVENT, Kind.TYPE):
                    raise node.error(f"{quoted(node.text)} is {symbol.kind.value}, not a value")
                return self.value_of(symbol)
            case "NUMBER":
                return terms.constant(int(node.text))
            case "true" | "false":
                return terms.constant(node.kind == "true", BOOL)
            case "negation":
                return terms.negation(self.term(parts[0], scope, BOOL))
            case "conjunction":
                return self.condition(parts, scope)
            case "disjunction":
                return terms.any_of([self.term(part, scope, BOOL) for part in parts])
            case "implication":
                return terms.implication(*[self.term(part, scope, BOOL) for part in parts])
            case "equivalence":
                return terms.equality(*[self.term(part, scope, BOOL) for part in parts])
            case "signed":
                return self._signed(parts[0], parts[1], scope)
            case "sum":
                rest = [self._signed(sign, part, scope) for sign, part in _pairs(parts[1:])]
                return terms.total([self.term(parts[0], scope, INT), *rest])
            case "comparison" | "product":
                result = self.term(parts[0], scope)
                for operator, part in _pairs(parts[1:]):
                    result = _within_limits(self._binary(result, operator, part, scope), operator)
                return result
            case "call":
                return self._call(parts[0], [self.term(part, scope, INT) for part in parts[1:]])
            case "if":
                conditions = [self.condition(part.children, scope) for part in parts[:-1:2]]
                return self._choice(conditions, [*parts[1::2], parts[-1]], scope)
            case "switch":
                return self._switch(node, scope)
            case "self":
                raise node.error("'self' is not a value; only a switch can be on it")
        raise node.refusal({"tuple": "tuples", "set": "sets"}[node.kind])

    def _signed(self, sign: Syntax, node: Syntax, scope: Scope) -> Typed:
        term = self.term(node, scope, INT)
        return terms.opposite(term) if sign.text == "-" else term

    def _binary(self, left: Typed, operator: Syntax, node: Syntax, scope: Scope) -> Typed:
        if operator.text == "in":
            raise operator.refusal("sets ('in')")
        if operator.text in ("=", "!="):
            equality = terms.equality(left, self.term(node, scope, left.type))
            return equality if operator.text == "=" else terms.negation(equality)
        _check_alike(left, INT, operator)
        if operator.text in ("div", "mod"):
            divisor = self._fixed_number(node, scope, "a divisor")
            if divisor == 0:
                raise node.error("divides by zero")
            divide = terms.quotient if operator.text == "div" else terms.remainder
            return divide(left, divisor)
        right = self.term(node, scope, INT)
        if operator.text == "*":
            return terms.product(left, right)
        if operator.text.startswith(">"):
            left, right = right, left
        return terms.at_most(left, right) if "=" in operator.text else terms.less(left, right)

    def _call(self, function: Syntax, arguments: Sequence[Typed]) -> Typed:
        if function.text == "abs":
            if len(arguments) != 1:
                raise function.error("abs takes one number")
            return terms.magnitude(arguments[0])
        if len(arguments) != 2:
            raise function.error(f"{function.text} takes two numbers")
        return terms.smaller(*arguments) if function.text == "min" else terms.larger(*arguments)

    def _choice(self, conditions: Sequence[Typed], nodes: Sequence[Syntax], scope: Scope) -> Typed:
        """Return the value of the first condition that holds, or else the last value."""
        first = self.term(nodes[0], scope)
        *values, otherwise = [first, *[self.term(node, scope, first.type) for node in nodes[1:]]]
        return terms.choice(list(zip(conditions, values, strict=False)), otherwise)

    def _switch(self, node: Syntax, scope: Scope) -> Typed:
        subject, *rest = node.children
        if not rest:
            raise node.error("a switch needs a case")
        keys = [key for key, _ in _pairs(rest)]
        columns = subject.children if subject.kind == "tuple" else (subject,)
        rows = [key.children if key.kind == subject.kind == "tuple" else (key,) for key in keys]
        for key, row in zip(keys, rows, strict=True):
            if len(row) != len(columns):
                raise key.error(f"expected {len(columns)} values in parentheses")
        tests: list[list[Typed]] = [[] for _ in rows]
        cases: list[list[Typed]] = [[] for _ in rows]
        types = []
        for index, column in enumerate(columns):
            term, values = self._switched(column, [row[index] for row in rows], scope)
            types.append(term.type)
            for test, case, value in zip(tests, cases, values, strict=True):
                test.append(terms.equality(term, value))
                case.append(value)
        results = rest[1::2]
        if len(rest) % 2 == 1:
            results.append(rest[-1])
        elif not _covers(cases, types):
            raise node.error("this switch lacks a case; add it, or an else")
        return self._choice([terms.all_of(test) for test in tests], results, scope)

    def _switched(
        self, node: Syntax, keys: Sequence[Syntax], scope: Scope
    ) -> tuple[Typed, list[Typed]]:
        """Return what a switch is on, and the value of each of its cases."""
        automaton = scope if node.kind == "self" else None
        if node.kind in ("NAME", "PATH"):
            symbol = self._names.find(node, scope)
            if symbol.kind is Kind.COMPONENT:
                automaton = self._names.inside(symbol)
        if automaton is None:
            term = self.term(node, scope)
            return term, [self.term(key, scope, term.type) for key in keys]
        if not automaton.automaton_kind:
            raise node.error("a switch can be on an automaton, but not on a group")
        locations = self.locations(automaton)
        at = Typed(Variable(automaton.name, AT), locations)
        found = [self._names.location(key, automaton) for key in keys]
        return at, [terms.constant(location.name, locations) for location in found]


_TOO_LARGE = (
    f"with its algebraic variables written out, this has more than the limit of "
    f"{limits.MAX_EXPRESSION_SIZE:,} names, values and operators"
)


def _pairs(nodes: Sequence[Syntax]) -> list[tuple[Syntax, Syntax]]:
    return list(zip(nodes[::2], nodes[1::2], strict=False))


def _covers(cases: Sequence[Sequence[Typed]], types: Sequence[Type]) -> bool:
    """Tell whether a switch's constant cases include every combination of values."""
    combinations = 1
    for values in types:
        combinations *= len(values)
    found = {
        tuple(term.value for term in case)
        for case in cases
        if all(_is_among(term, values) for term, values in zip(case, types, strict=True))
    }
    return len(found) == combinations


def _is_among(term: Typed, values: Type) -> bool:
    if term.value is None:
        return False
    return not isinstance(values, range) or term.value in values


def _check_alike(term: Typed, wanted: Type, node: Syntax) -> None:
    if not terms.are_alike(term.type, wanted):
        raise node.error(f"expected {terms.described(wanted)}, not {terms.described(term.type)}")


def _within_limits(term: Typed, node: Syntax) -> Typed:
    if term.size > limits.MAX_EXPRESSION_SIZE:
        raise node.error(_TOO_LARGE)
    if term.depth > limits.MAX_DEPTH:
        raise node.error(f"with its algebraic variables written out, this {limits.TOO_DEEP}")
    if isinstance(term.type, range) and any(bound not in INT for bound in term.bounds):
        raise node.error("this number can be beyond the 32 bits of an int")
    return term
