"""The source of a user's code, as a syntax tree with parents and the mentions of each variable.

Each file is parsed once, for `set_uses` and for the analyses in `chance`.
"""

from __future__ import annotations

import ast
import functools
import linecache
import warnings
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from verification.checker.identity.bytecode import codes_in
from verification.checker.identity.libraries import words

Function = ast.FunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Span = tuple[int | None, int | None, int | None, int | None]
"""The first and last line, and the first and last column, as `dis.Positions` has them."""

_DEFINITIONS = (ast.FunctionDef, ast.Lambda, ast.ClassDef)
_ADDING_A_THREAD = ("add", "start", "partial")
CHANGING = words(
    "next setattr append appendleft extend extendleft insert pop popleft popitem add discard "
    "remove clear update setdefault sort reverse rotate put send write heappush heappop insort "
    "random randint randrange choice choices sample shuffle uniform gauss integers normal"
)
"""The functions and methods that are known to change what they are given."""


class Variable(NamedTuple):
    """A name, and the module, class, function or comprehension to which it belongs."""

    scope: ast.AST
    name: str


class Source:
    """One parsed file.

    >>> source = parsed("size = 3\\ndef area(side=size): return side * size")
    >>> size = Variable(source.tree, "size")
    >>> [load.lineno for load in source.loads[size]], ast.unparse(source.assigned(size)[0])
    ([2, 2], '3')
    """

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.nodes: list[ast.AST] = [tree]
        self.parents: dict[ast.AST, ast.AST] = {}
        for node in self.nodes:  # It grows on the way, in the order of `ast.walk`.
            for part in ast.iter_child_nodes(node):
                self.nodes.append(part)
                self.parents[part] = node
        self._scopes: dict[ast.AST, ast.AST] = {}
        self._variables: dict[ast.AST, Variable] = {}
        self.bindings: dict[Variable, list[ast.AST]] = defaultdict(list)
        """The names that are assigned to, and the parameters, definitions and imports."""
        self.loads: dict[Variable, list[ast.Name]] = defaultdict(list)
        self.functions: dict[str, list[ast.FunctionDef]] = defaultdict(list)
        """Functions and methods alike, by name."""
        self._outer = {
            Variable(self.scope_of(node), name)
            for node in self.nodes
            if isinstance(node, ast.Global | ast.Nonlocal)
            for name in node.names
        }
        bound = [(node, name) for node in self.nodes if (name := _bound_name(node))]
        self._own = {Variable(self.scope_of(node), name) for node, name in bound} - self._outer
        for node, _ in bound:
            self.bindings[self.variable(node)].append(node)
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self.loads[self.variable(node)].append(node)
            elif isinstance(node, ast.FunctionDef):
                self.functions[node.name].append(node)

    @functools.cached_property
    def statements(self) -> list[ast.stmt]:
        """All statements, the outer ones first."""
        return [node for node in self.nodes if isinstance(node, ast.stmt)]

    @functools.cached_property
    def yields(self) -> dict[ast.AST, list[ast.Yield]]:
        """The `yield` expressions of each scope that has any."""
        found: dict[ast.AST, list[ast.Yield]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Yield):
                found.setdefault(self.scope_of(node), []).append(node)
        return found

    @functools.cached_property
    def calls(self) -> dict[str, list[ast.Call]]:
        """The calls, by the last word of what they call."""
        found: dict[str, list[ast.Call]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Call):
                found.setdefault(name_of(node.func), []).append(node)
        return found

    def function_for(self, code: CodeType) -> Function | None:
        """Return a function's syntax tree, if the file still compiles to the very same code."""
        found = self._functions_at.get((code.co_name, code.co_firstlineno), [])
        return found[0] if len(found) == 1 and code in self._compiled else None

    @functools.cached_property
    def _functions_at(self) -> dict[tuple[str, int], list[Function]]:
        found: dict[tuple[str, int], list[Function]] = {}
        for node in self.nodes:
            if isinstance(node, Function):
                name = getattr(node, "name", "<lambda>")
                found.setdefault((name, first_line(node)), []).append(node)
        return found

    @functools.cached_property
    def _compiled(self) -> list[CodeType]:
        try:
            with warnings.catch_warnings(action="ignore"):
                return list(codes_in(compile(self.tree, "", "exec", dont_inherit=True)))
        except (SyntaxError, ValueError):
            return []

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the nodes around a node, from the inside out."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        """Return the innermost statement that is, or holds, a node."""
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def statement_at(self, line: int) -> ast.stmt | None:
        """Return the innermost statement on a line."""
        found = None
        for node in self.statements:
            if line <= (node.end_lineno or line) and first_line(node) <= line:
                found = node
        return found

    def nodes_at(self, span: Span) -> list[ast.AST]:
        """Return the nodes from which an instruction with these positions may come."""
        return [node for node in self.nodes if _span(node) == span]

    def scope_of(self, node: ast.AST) -> ast.AST:
        """Return the module, class, function or comprehension in which a node is evaluated."""
        if node not in self._scopes:
            self._scopes[node] = self._find_scope(node)
        return self._scopes[node]

    def _find_scope(self, node: ast.AST) -> ast.AST:
        inner = node
        for outer in self.ancestors(node):
            if isinstance(outer, Comprehension):
                return outer
            if isinstance(outer, _DEFINITIONS):
                body = outer.body if isinstance(outer.body, list) else [outer.body]
                if inner in body or isinstance(node, ast.arg):
                    return outer
            inner = outer
        return self.tree

    def function_of(self, node: ast.AST) -> ast.AST | None:
        """Return the innermost function or lambda around a node."""
        return next((outer for outer in self.ancestors(node) if isinstance(outer, Function)), None)

    def variable(self, node: ast.AST) -> Variable:
        """Return the variable that a node reads or binds."""
        if node not in self._variables:
            self._variables[node] = self._find_variable(node)
        return self._variables[node]

    def _find_variable(self, node: ast.AST) -> Variable:
        name = node.id if isinstance(node, ast.Name) else _bound_name(node)
        scope = self.scope_of(node)
        while scope is not self.tree and Variable(scope, name) not in self._own:
            scope = self.scope_of(scope)
            while isinstance(scope, ast.ClassDef):  # Methods do not see their class's names.
                scope = self.scope_of(scope)
        return Variable(scope, name)

    def assigned(self, variable: Variable) -> list[ast.expr]:
        """Return the expressions that are assigned to a variable."""
        found = map(self.value_for, self.bindings[variable])
        return [value for value in found if value is not None]

    def value_for(self, target: ast.AST) -> ast.expr | None:
        """Return the expression that an assignment gives to one of its targets."""
        match self.parents[target]:
            case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.NamedExpr(value=value):
                return value
            case ast.Tuple(elts=targets) as row:
                values = self.value_for(row)
                if isinstance(values, ast.Tuple) and len(values.elts) == len(targets):
                    return values.elts[targets.index(target)]  # type: ignore[arg-type]
        return None

    def definition(self, node: ast.AST) -> ast.FunctionDef | None:
        """Return the function in this file that a name stands for, if it can be only one."""
        bindings = self.bindings[self.variable(node)] if isinstance(node, ast.Name) else []
        if len(bindings) == 1 and isinstance(bindings[0], ast.FunctionDef):
            return bindings[0]
        return None

    def parameter_for(self, call: ast.Call, argument: ast.AST) -> ast.arg | None:
        """Return the parameter that gets an argument, also through `program.add(thread, ...)`."""
        function, given = self.definition(call.func), call.args
        if function is None and given and name_of(call.func) in _ADDING_A_THREAD:
            function, given = self.definition(given[0]), given[1:]
        return parameter_of(function, given, call.keywords, argument) if function else None


def parameter_of(
    function: Function,
    given: list[ast.expr],
    keywords: list[ast.keyword],
    argument: ast.AST,
) -> ast.arg | None:
    """Return the parameter of a function that gets one of a call's arguments."""
    positional = [*function.args.posonlyargs, *function.args.args]
    if positional and positional[0].arg in ("self", "cls"):
        del positional[0]
    by_name = {parameter.arg: parameter for parameter in (*positional, *function.args.kwonlyargs)}
    pairs: dict[ast.AST, ast.arg | None] = dict(zip(given, positional, strict=False))
    pairs.update({keyword.value: by_name.get(keyword.arg or "") for keyword in keywords})
    return pairs.get(argument)


def name_of(node: ast.AST) -> str:
    """Return the last word of `a` or of `a.b.c`, and no text for any other node."""
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def first_line(node: Any) -> int:
    """Return the line on which a statement or a lambda begins, with any decorators."""
    return int(min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))))


def is_view(node: ast.AST) -> bool:
    """Return whether a node is a call of `keys` or `items`, whose results combine into sets."""
    return isinstance(node, ast.Call) and name_of(node.func) in ("keys", "items")


def root_of(node: ast.AST) -> ast.AST:
    """Return the `a` of `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def source_of(file: str) -> Source | None:
    """Return a file or a notebook's cell as it is now, or `None` if it cannot be read."""
    linecache.checkcache(file)
    text = "".join(linecache.getlines(file))
    return parsed(text) if text else None


@functools.lru_cache(maxsize=32)
def parsed(text: str) -> Source | None:
    """Return the source that a text is, or `None` if it is no Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return Source(ast.parse(text))
    except (SyntaxError, ValueError, RecursionError):
        return None


def _span(node: ast.AST) -> tuple[int | None, ...]:
    parts = ("lineno", "end_lineno", "col_offset", "end_col_offset")
    return tuple([getattr(node, part, None) for part in parts])


def _bound_name(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.alias(name=name, asname=alias):
            return alias or name.partition(".")[0]
    return ""
