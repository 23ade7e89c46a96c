"""Finding where the order of a set, a hash or an address went into a program while it was built.

That code has already run, so which of its values were sets has to be inferred from the source, and
from what its globals hold now.
"""

from __future__ import annotations

import ast
import builtins
import inspect
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from verification.checker.chance.building import Building, File
from verification.checker.chance.built_values import (
    arguments_for,
    field_values,
    looked_up,
    results_of,
)
from verification.checker.chance.order_uses import (
    IGNORING_ORDER,
    MAKING_SEQUENCES,
    MAKING_TEXT,
    SET_ALGEBRA,
    SORTING,
    OrderUses,
    has_total_key,
    key_of,
    makes_set,
)
from verification.checker.chance.order_watch import (
    HASH,
    ORDER,
    SHOWN,
    TIE,
    has_tie,
    leaves_sets_whole,
)
from verification.checker.identity.bytecode import UNRESOLVED
from verification.checker.identity.sets import has_fixed_hash, varies_by_process
from verification.checker.identity.sources import is_view, name_of

_STORING = ("append", "add", "setdefault", "get", "insert", "defaultdict", "field", "copy")
_ON_PROGRAMS = ("entity", "bind", "effect", "sometimes", "always_possible", "getattr", "type")
_COPYING = ("list", "tuple", "sorted", "reversed", "dict", "values", "copy", "deepcopy", "iter")
_PASSING_ON = ("filter", "deque", "islice", "cycle", "chain")
_PICKING = ("next", "min", "max", "choice", "reduce")
_WHOLE = ("range", "len", "int", "ord")
_SET_TYPES = ("set", "frozenset")
_LOOKING_UP = ("len", "get", "index", "lower", "__getitem__")
_ROWS = (list, tuple, deque, set, frozenset)
_DISPLAYS = (ast.List, ast.Tuple, ast.Set, ast.ListComp, ast.SetComp, ast.GeneratorExp)
_DEEPEST = 2
_NETWORKX_SETS = {
    "ancestors": 0,
    "descendants": 0,
    "node_connected_component": 0,
    "connected_components": 1,
    "strongly_connected_components": 1,
    "weakly_connected_components": 1,
}
"""The commonest functions of networkx that return sets, and how deep in the result those lie."""


def built_orders(building: Building) -> Iterator[tuple[File, ast.AST, str]]:
    """Yield each expression whose value depends on an order, and the advice for it."""
    sets = _Sets(building)
    for node, file in building.evaluated.items():
        uses = OrderUses(file.source, partial(building.is_private, file))
        if _asks_for_hash(file, node, sets):
            if not uses.is_only_compared(node):
                yield file, node, HASH
        elif (rows := _rows_shown_by(node)) and sets.gives_varying(file, rows):
            if not uses.is_only_shown(node):
                yield file, rows, SHOWN
        # A loop that is still running checks a program in each of its rounds.
        elif node not in building.unfinished and not _is_stored_by(building, file, node):
            for inner, depth in _nested_walked_by(file, node):
                if sets.may_vary(file, inner, depth) and not uses.is_blind(node):
                    yield file, inner, ORDER
            for walked in _walked_by(node):
                if not sets.may_vary(file, walked):
                    continue
                if isinstance(node, ast.Call) and name_of(node.func) in SORTING:
                    if _may_tie(file, node):
                        yield file, walked, TIE
                elif not uses.is_blind(node):
                    yield file, walked, ORDER


def _asks_for_hash(file: File, node: ast.AST, sets: _Sets) -> bool:
    if looked_up(file, node)[1] == "PYTHONHASHSEED":
        return True
    if not isinstance(node, ast.Call):
        return False
    if name_of(node.func) == "__hash__":
        return True
    for name in (node.func, *node.args, *[keyword.value for keyword in node.keywords]):
        if isinstance(name, ast.Name) and name.id in ("hash", "id"):
            is_builtin = not file.source.bindings[file.source.variable(name)]
            is_of_numbers = name.id == "hash" and all(sets.is_whole(file, a) for a in node.args)
            if is_builtin and not is_of_numbers:
                return True
    return False


def _walked_by(node: ast.AST) -> list[ast.expr]:
    """Return the expressions whose members a node takes one by one."""
    match node:
        case ast.For(iter=walked) | ast.comprehension(iter=walked) | ast.YieldFrom(value=walked):
            return [walked]
        case ast.Starred(value=walked, ctx=ast.Load()) | ast.FormattedValue(value=walked):
            return [walked]
        case ast.Assign(targets=[ast.Tuple() | ast.List()], value=walked):
            return [walked]
        case ast.Assign(targets=[ast.Subscript(slice=ast.Slice())], value=walked):
            return [walked]
        case ast.AugAssign(op=ast.Add(), value=walked) | ast.BinOp(op=ast.Mod(), right=walked):
            return [walked]
        case ast.Call(func=ast.Attribute(attr="pop" | "__iter__", value=walked), args=[]):
            return [walked]
        case ast.Call(args=arguments):
            return arguments
    return []


def _nested_walked_by(file: File, node: ast.AST) -> list[tuple[ast.expr, int]]:
    """Return the collections whose members a node walks through, and how deep those lie."""
    match node:
        case ast.FormattedValue(value=shown):
            return [(shown, 1), (shown, 2)]
        case ast.Call(func=called, args=arguments) if arguments:
            value = file.value_of(called)
            # A library's Python code, such as graphlib's, may go into all that it is given.
            is_python = inspect.isfunction(value.__init__ if inspect.isclass(value) else value)
            is_python = is_python and value.__module__ != "collections"
            making = arguments[0] if name_of(called) == "map" else called
            if is_python or name_of(making) in ("str", "repr", "format"):
                return [(shown, depth) for shown in arguments for depth in (1, 2)]
            if name_of(called) == "map" and name_of(arguments[0]) in IGNORING_ORDER | SORTING:
                return []
            if name_of(called) in ("map", "starmap", "from_iterable"):
                return [(argument, 1) for argument in arguments]
            return [(part.value, 1) for part in arguments if isinstance(part, ast.Starred)]
    return []


def _rows_shown_by(node: ast.AST) -> ast.expr | None:
    """Return the collection of which a node unpacks each member, or makes a sequence or text."""
    showing = MAKING_SEQUENCES | MAKING_TEXT
    match node:
        case ast.For(target=ast.Tuple()) | ast.comprehension(target=ast.Tuple()):
            return node.iter
        case ast.Call(func=ast.Name(id="dict"), args=[rows]):
            return rows
        case ast.Call(func=ast.Name(id="map"), args=[function, rows]):
            return rows if name_of(function) in showing else None
        case ast.Call(func=ast.Attribute(attr="sort", value=rows)) | ast.Call(args=[*_, rows]):
            key = key_of(node)
            return rows if key and name_of(key) in showing else None
    return None


def _is_stored_by(building: Building, file: File, node: ast.AST) -> bool:
    """Return whether a call takes a set whole, or is one whose own code is read in its turn."""
    if not isinstance(node, ast.Call):
        return False
    if name_of(node.func) in (*_STORING, *_ON_PROGRAMS):
        return True
    called = file.value_of(node.func)
    if inspect.isfunction(called) or inspect.isclass(called):
        return leaves_sets_whole(called.__module__)
    is_class = any(isinstance(n, ast.ClassDef) for _, n in building.definitions(file, node.func))
    return is_class or any(building.functions(file, node.func))


def _may_tie(file: File, call: ast.Call) -> bool:
    """Return whether `sorted`, `min` or `max` may rank two members of a set alike."""
    members, key = file.value_of(call.args[0]), key_of(call)
    rank = _rank_by(file, key) if key else None
    if not isinstance(members, set | frozenset) or len(members) < 2 or (key and not rank):
        return not has_total_key(call)
    return has_tie(getattr(builtins, name_of(call.func)), members, rank)


def _rank_by(file: File, key: ast.expr) -> Any:
    """Return a key's function, if it only looks up globals and so can safely run again."""
    names: dict[str, Any] = {"len": len, "str": str}
    for node in ast.walk(key):
        if isinstance(node, ast.Call) and name_of(node.func) not in _LOOKING_UP:
            return None
        if isinstance(node, ast.Name) and file.source.variable(node).scope is not key:
            value = names.get(node.id) or file.value_of(node)
            if node.id not in names and type(value) not in (dict, list, tuple, str):
                return None
            names[node.id] = value
    if not isinstance(key, ast.Lambda) and name_of(key) not in _LOOKING_UP:
        return None
    return eval(compile(ast.Expression(key), file.path, "eval"), names)


class _Sets:
    """Works out which expressions may give a set whose order varies, and which give numbers."""

    def __init__(self, building: Building) -> None:
        self._building = building
        self._asked: set[object] = set()

    def may_vary(self, file: File, node: ast.AST, depth: int = 0) -> bool:
        """Return whether a value may be such a set, or may hold one `depth` levels down."""
        return depth <= _DEEPEST and self._once(
            (node, depth), False, lambda: self._may_vary(file, node, depth)
        )

    def gives_varying(self, file: File, node: ast.AST) -> bool:
        """Return whether a loop over a value may give such a set. A mapping gives only keys."""
        return self._is_no_mapping(file, node) and self.may_vary(file, node, 1)

    def is_whole(self, file: File, node: ast.AST) -> bool:
        """Return whether a value is surely made of whole numbers alone."""
        return self._once(node, True, lambda: self._is_whole(file, node))

    def _once(self, question: object, assumed: bool, answer: Callable[[], bool]) -> bool:
        """Return the answer, or `assumed` if the question leads back to itself."""
        if question in self._asked:
            return assumed
        self._asked.add(question)
        try:
            return answer()
        finally:
            self._asked.remove(question)

    def _is_no_mapping(self, file: File, node: ast.AST) -> bool:
        match node:
            case ast.Call(func=ast.Name(id=name), args=[*_, inner]) if (
                name in _COPYING + _PASSING_ON
            ):
                return name != "dict" and self._is_no_mapping(file, inner)
            case ast.Call(func=called):
                return name_of(called) in ("values", "map", *_NETWORKX_SETS)
            case ast.Name() | ast.Attribute() if file.value_of(node) is not UNRESOLVED:
                return isinstance(file.value_of(node), _ROWS)
            case ast.Name():
                values = file.source.assigned(file.source.variable(node))
                return bool(values) and all(
                    self._once((value, "rows"), True, partial(self._is_no_mapping, file, value))
                    for value in values
                )
        return isinstance(node, _DISPLAYS)

    def _may_vary(self, file: File, node: ast.AST, depth: int) -> bool:
        def any_of(nodes: list[Any], deeper: int = 0) -> bool:
            return any(self.may_vary(file, part, depth + deeper) for part in nodes)

        if depth == 0 and makes_set(node):
            is_filled_later = isinstance(node, ast.Call) and not node.args
            return is_filled_later or not self.is_whole(file, node)
        match node:
            case ast.Name() | ast.Attribute():
                return self._variable_may_vary(file, node, depth)
            case ast.BinOp(left=left, right=right):
                views = [side for side in (left, right) if is_view(side)]
                if views and depth == 0:
                    return not self.is_whole(file, node)
                return any_of([left, right]) and not self.is_whole(file, node)
            case ast.IfExp(body=one, orelse=other):
                return any_of([one, other])
            case ast.BoolOp(values=values):
                return any_of(values)
            case ast.Subscript(value=whole, slice=key):
                return any_of([whole], 0 if isinstance(key, ast.Slice) else 1)
            case ast.Set(elts=parts):
                return any_of(parts, -1)
            case ast.SetComp(elt=part):
                return any_of([part], -1)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Dict(values=parts) if depth:
                return any_of(parts, -1)
            case ast.ListComp(elt=part) | ast.GeneratorExp(elt=part) | ast.DictComp(value=part):
                return depth > 0 and any_of([part], -1)
            case ast.Call():
                return self._result_may_vary(file, node, depth)
        return False

    def _result_may_vary(self, file: File, call: ast.Call, depth: int) -> bool:
        name = name_of(call.func)
        given = [getattr(call.func, "value", call.func), *call.args]
        if name in SET_ALGEBRA:
            return depth == 0 and not all(self.is_whole(file, part) for part in given)
        if name in ("defaultdict", "field"):
            makers = map(name_of, [*call.args, *[keyword.value for keyword in call.keywords]])
            return depth == (1 if name == "defaultdict" else 0) and "set" in makers
        if name == "dict" and depth and call.keywords:
            return any(self.may_vary(file, entry.value, depth - 1) for entry in call.keywords)
        if name in ("get", "pop", "setdefault"):
            return self.may_vary(file, given[0], depth + 1)
        if name in _COPYING and (depth or name in ("copy", "deepcopy")):
            return any(self.may_vary(file, part, depth) for part in given)
        if name in _PICKING and any(self.may_vary(file, part, depth + 1) for part in call.args):
            return True
        if name in _PASSING_ON and depth:
            return any(self.gives_varying(file, part) for part in call.args)
        if name == "map" and depth and call.args:
            return self._mapped_may_vary(file, call.args[0], depth - 1)
        if name in ("zip", "enumerate") and depth == 2:
            return any(self.gives_varying(file, part) for part in call.args)
        for home, function in self._building.functions(file, call.func) if depth else ():
            yielded = [node.value for node in home.source.yields.get(function, ()) if node.value]
            if any(self.may_vary(home, value, depth - 1) for value in yielded):
                return True
        results = results_of(self._building, file, call.func)
        is_known = _NETWORKX_SETS.get(name) == depth
        return is_known or any(self.may_vary(home, result, depth) for home, result in results)

    def _mapped_may_vary(self, file: File, function: ast.expr, depth: int) -> bool:
        """Return whether the results of the function that `map` is given may vary."""
        match function:
            case ast.Name(id=name) if name in _SET_TYPES:
                return depth == 0
            case ast.Attribute(attr="get" | "__getitem__", value=table):
                return self.may_vary(file, table, depth + 1)
            case ast.Lambda(body=result):
                return self.may_vary(file, result, depth)
        results = results_of(self._building, file, function)
        return any(self.may_vary(home, result, depth) for home, result in results)

    def _variable_may_vary(self, file: File, node: ast.AST, depth: int) -> bool:
        value = file.value_of(node)
        if depth == 0 and isinstance(value, set | frozenset) and len(value) > 1:
            return not all(map(has_fixed_hash, value))
        if depth and any(map(varies_by_process, _sets_in(value, depth))):
            return True
        if any(self.may_vary(*found, depth) for found in field_values(self._building, file, node)):
            return True
        for home, binding in self._bindings(file, node):
            if depth and any(self.may_vary(home, v, depth - 1) for v in _put_into(home, binding)):
                return True
            for origin, given, deeper in self._values(home, binding):
                if self.may_vary(origin, given, depth + deeper):
                    return not self.is_whole(file, node)
        return False

    def _bindings(self, file: File, node: ast.AST) -> list[tuple[File, ast.AST]]:
        found = list(self._building.definitions(file, node))
        if isinstance(node, ast.Attribute) and not found:
            # Any object's attribute of this name may be meant.
            for part, home in self._building.evaluated.items():
                is_stored = isinstance(getattr(part, "ctx", None), ast.Store)
                if is_stored and name_of(part) == node.attr:
                    in_class = isinstance(home.source.scope_of(part), ast.ClassDef)
                    if in_class or isinstance(part, ast.Attribute):
                        found.append((home, part))
        return found

    def _values(self, file: File, binding: ast.AST) -> list[tuple[File, ast.AST, int]]:
        """Return the expressions that a binding takes its value from, and from how deep inside."""
        source, parent = file.source, file.source.parents[binding]
        if value := source.value_for(binding):
            return [(file, value, 0)]
        if isinstance(binding, ast.arg):
            return [
                (home, given, 0) for home, given in arguments_for(self._building, file, binding)
            ]
        if isinstance(parent, ast.AugAssign):
            return [(file, parent.value, 0)]
        if isinstance(parent, ast.For | ast.comprehension):
            return [(file, parent.iter, 1)]
        if not isinstance(parent, ast.Tuple) or not isinstance(binding, ast.expr):
            return []
        place = parent.elts.index(binding)
        match source.parents[parent]:
            case ast.For(iter=rows) | ast.comprehension(iter=rows):
                return [(file, *found) for found in _column(rows, place)]
            case ast.Assign(value=ast.Call(func=called)):
                return [
                    (home, row.elts[place], 0)
                    for home, row in results_of(self._building, file, called)
                    if isinstance(row, ast.Tuple) and len(row.elts) == len(parent.elts)
                ]
        return []

    def _is_whole(self, file: File, node: ast.AST) -> bool:
        match node:
            case ast.Constant(value=value):
                return isinstance(value, int | float)
            case ast.Call(func=ast.Name(id=name)) if name in _WHOLE:
                return True
            case ast.Call(func=ast.Name(id=name), args=parts) if name in (*_COPYING, *_SET_TYPES):
                parts = [*parts, *[entry.value for entry in node.keywords if name == "dict"]]
                return all(self.is_whole(file, part) for part in parts)
            case ast.Call(func=ast.Attribute(value=owner, attr=name), args=parts):
                is_derived = name in SET_ALGEBRA or name in ("keys", "copy")
                return is_derived and all(self.is_whole(file, part) for part in (owner, *parts))
            case ast.Set(elts=parts) | ast.List(elts=parts) | ast.Tuple(elts=parts):
                return all(self.is_whole(file, part) for part in parts)
            case ast.SetComp(elt=part) | ast.ListComp(elt=part) | ast.GeneratorExp(elt=part):
                # Numbers that collide lie in the order in which they came.
                walked = [generator.iter for generator in node.generators]
                return self.is_whole(file, part) and not any(self.may_vary(file, w) for w in walked)
            case ast.UnaryOp(operand=part) | ast.Starred(value=part):
                return self.is_whole(file, part)
            case ast.BinOp(left=left, right=right):
                return self.is_whole(file, left) and self.is_whole(file, right)
            case ast.Name() | ast.Attribute():
                return self._variable_is_whole(file, node)
        return False

    def _variable_is_whole(self, file: File, node: ast.AST) -> bool:
        value = file.value_of(node)
        if isinstance(value, list | set | frozenset | dict) and value:
            return all(map(has_fixed_hash, value))
        if value is not UNRESOLVED and not isinstance(value, list | set | dict):
            return isinstance(value, range) or has_fixed_hash(value)
        bindings = self._bindings(file, node)
        values = [self._values(home, binding) for home, binding in bindings]
        given = [(home, part) for found in values for home, part, _ in found]
        for home, binding in bindings:
            for load in home.source.loads[home.source.variable(binding)]:
                method = home.source.parents[load]
                if name_of(method) in ("add", "update", "append", "extend"):
                    given += [(home, a) for a in getattr(home.source.parents[method], "args", ())]
        is_known = bool(values) and all(values) and isinstance(node, ast.Name)
        return is_known and all(self.is_whole(home, part) for home, part in given)


def _column(rows: ast.expr, place: int) -> list[tuple[ast.expr, int]]:
    """Return the collection that gives one place of each row, and how deep in it that lies."""
    match rows:
        case ast.Call(func=ast.Name(id=name), args=[inner]) if name in _COPYING:
            return _column(inner, place)
        case ast.Call(func=ast.Name(id="zip"), args=columns):
            return [(column, 1) for column in columns[place : place + 1]]
        case (
            ast.Call(func=ast.Name(id="enumerate"), args=[whole, *_])
            | ast.Call(func=ast.Attribute(attr="items" | "keys", value=whole))
        ):
            return [(whole, 1)] if place == 1 else []
    return [(rows, 2)]


def _put_into(file: File, binding: ast.AST) -> Iterator[ast.expr]:
    """Yield the expressions that are stored in a variable's list or mapping."""
    source = file.source
    for load in source.loads[source.variable(binding)]:
        match use := source.parents[load]:
            case ast.Subscript(ctx=ast.Store()) if value := source.value_for(use):
                yield value
            case ast.Attribute(attr="append" | "insert" | "setdefault"):
                yield from getattr(source.parents[use], "args", [])[-1:]


def _sets_in(value: Any, depth: int) -> list[Any]:
    """Return the sets that lie `depth` levels down in the standard containers."""
    found = [value]
    for _ in range(depth):
        rows = [
            part.values() if isinstance(part, dict) else part
            for part in found
            if isinstance(part, (dict, *_ROWS))
        ]
        found = list(chain.from_iterable(rows))
    return [part for part in found if isinstance(part, set | frozenset)]
