"""Whether another process would have built another program.

`building` finds the lines that went into the program. They are read here for two things: the order
of a set, a hash or an address that may have reached it, and the clock or a draw without a seed.
"""

from __future__ import annotations

import ast
import builtins
import datetime
import inspect
import os
import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from typing import Any

from bp.recipe import Origin
from verification.checker.chance.building import Building, File, is_fixture
from verification.checker.chance.order_uses import (
    IGNORING_ORDER,
    SET_ALGEBRA,
    SORTING,
    OrderUses,
    has_total_key,
    key_of,
    makes_set,
)
from verification.checker.chance.order_watch import HASH, ORDER, TIE, has_tie, leaves_sets_whole
from verification.checker.chance.sources import Function, name_of, parameter_of
from verification.checker.identity.bytecode import UNRESOLVED
from verification.checker.identity.libraries import global_generators
from verification.checker.identity.sets import has_fixed_hash, varies_by_process

_STORING = ("append", "add", "setdefault", "get", "insert", "defaultdict", "field", "copy")
_ON_PROGRAMS = ("entity", "bind", "effect", "sometimes", "always_possible", "getattr", "type")
_COPYING = ("list", "tuple", "sorted", "reversed", "dict", "values", "copy", "deepcopy", "iter")
_PICKING = ("next", "min", "max", "choice", "reduce")
_WHOLE = ("range", "len", "int", "ord")
_SET_TYPES = ("set", "frozenset")
_LOOKING_UP = ("len", "get", "index", "lower", "__getitem__")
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
    if _looked_up(file, node)[1] == "PYTHONHASHSEED":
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
        case ast.AugAssign(op=ast.Add(), value=walked) | ast.BinOp(op=ast.Mod(), right=walked):
            return [walked]
        case ast.Call(func=ast.Attribute(attr="pop", value=walked), args=[]):
            return [walked]
        case ast.Call(args=arguments):
            return arguments
    return []


def _nested_walked_by(file: File, node: ast.AST) -> list[tuple[ast.expr, int]]:
    """Return the collections whose members a node walks through, and how deep those lie."""
    match node:
        case ast.FormattedValue(value=shown):
            return [(shown, 1), (shown, 2)]
        case ast.Call(func=called, args=arguments):
            value = file.value_of(called)
            # A library's Python code, such as graphlib's, may go into all that it is given.
            is_python = inspect.isfunction(value.__init__ if inspect.isclass(value) else value)
            is_python = is_python and value.__module__ != "collections"
            if is_python or name_of(called) in ("str", "repr", "format"):
                return [(shown, depth) for shown in arguments for depth in (1, 2)]
            if name_of(called) == "map" and name_of(arguments[0]) in IGNORING_ORDER | SORTING:
                return []
            if name_of(called) in ("map", "from_iterable"):
                return [(argument, 1) for argument in arguments]
            return [(part.value, 1) for part in arguments if isinstance(part, ast.Starred)]
    return []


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
                views = [side for side in (left, right) if _is_view(side)]
                if views and depth == 0:
                    return not self.is_whole(file, node)
                return any_of([left, right]) and not self.is_whole(file, node)
            case ast.IfExp(body=one, orelse=other):
                return any_of([one, other])
            case ast.BoolOp(values=values):
                return any_of(values)
            case ast.Subscript(value=whole, slice=key):
                return any_of([whole], 0 if isinstance(key, ast.Slice) else 1)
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
        if name == "map" and depth == 1 and name_of(call.args[0]) in _SET_TYPES:
            return True
        results = _results(self._building, file, call.func)
        is_known = _NETWORKX_SETS.get(name) == depth
        return is_known or any(self.may_vary(home, result, depth) for home, result in results)

    def _variable_may_vary(self, file: File, node: ast.AST, depth: int) -> bool:
        value = file.value_of(node)
        if depth == 0 and isinstance(value, set | frozenset) and len(value) > 1:
            return not all(map(has_fixed_hash, value))
        if depth and any(map(varies_by_process, _sets_in(value, depth))):
            return True
        if any(self.may_vary(*found, depth) for found in _field_values(self._building, file, node)):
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
                    for home, row in _results(self._building, file, called)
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


def _results(building: Building, file: File, called: ast.AST) -> Iterator[tuple[File, ast.AST]]:
    """Yield the expressions that a function or a property may return."""
    for home, function in building.functions(file, called):
        if isinstance(function, ast.Lambda):
            yield home, function.body
        for node in ast.walk(function):
            if isinstance(node, ast.Return) and node.value:
                yield home, node.value


def _field_values(building: Building, file: File, read: ast.AST) -> Iterator[tuple[File, ast.AST]]:
    """Yield what the read of an attribute may give, as a property or as the field of a record."""
    if (
        not isinstance(read, ast.Attribute)
        or getattr(file.source.parents[read], "func", None) is read
    ):
        return
    yield from _results(building, file, read)
    if file.value_of(read) is not UNRESOLVED:
        return
    for node, home in building.evaluated.items():
        value = None
        if isinstance(node, ast.Call):
            value = _fields_of(building, home, node).get(read.attr)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            value = home.source.value_for(node) if node.attr == read.attr else None
        if value:
            yield home, value


def _fields_of(building: Building, file: File, call: ast.Call) -> dict[str | None, ast.expr | None]:
    """Return the value that each field gets, if a call makes a dataclass or another record."""
    fields: dict[str | None, ast.expr | None] = {}
    if file.source.functions[name_of(call.func)]:
        return fields
    for _, record in building.definitions(file, call.func):
        body = record.body if isinstance(record, ast.ClassDef) else []
        fields |= {name_of(n.target): n.value for n in body if isinstance(n, ast.AnnAssign)}
    fields |= dict(zip(fields, call.args, strict=False))
    return fields | {keyword.arg: keyword.value for keyword in call.keywords}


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


def arguments_for(building: Building, file: File, parameter: ast.arg) -> list[tuple[File, ast.AST]]:
    """Return what a parameter was given in each call, which may be its default."""
    function = file.source.scope_of(parameter)
    if not isinstance(function, Function):
        return []
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    defaults: dict[ast.arg, ast.expr | None] = dict(
        zip(reversed(positional), reversed(signature.defaults), strict=False)
    )
    defaults.update(zip(signature.kwonlyargs, signature.kw_defaults, strict=True))
    default = [(file, value) for value in [defaults.get(parameter)] if value]
    found: list[tuple[File, ast.AST]] = []
    for home, call in building.calls.get(function, ()):
        given = [*call.args, *[keyword.value for keyword in call.keywords]]
        fitting = [
            a for a in given if parameter_of(function, call.args, call.keywords, a) is parameter
        ]
        found += [(home, argument) for argument in fitting] or default
    return found or list(default)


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
    """Return the sets that lie `depth` levels down in lists, tuples and mappings."""
    found = [value]
    for _ in range(depth):
        rows = [
            part.values() if isinstance(part, dict) else part
            for part in found
            if isinstance(part, dict | list | tuple)
        ]
        found = list(chain.from_iterable(rows))
    return [part for part in found if isinstance(part, set | frozenset)]


def _is_view(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and name_of(node.func) in ("keys", "items")


DRAW = (
    "draws at random while the program is built, so the next process builds another; "
    "give the generator a seed, or let a b-thread pick with: yield choose(...)"
)
CLOCK = (
    "reads the clock while the program is built, so the next process builds another; "
    "give the program a fixed value"
)

_NO_DRAWS = ("seed", "getstate", "setstate", "get_state", "set_state", "compare_digest")
_NUMPY_GENERATORS = ("default_rng", "RandomState", "SeedSequence", "PCG64", "MT19937", "Philox")
_NUMPY_GENERATORS += ("PCG64DXSM", "SFC64")  # type: ignore[assignment]
_SEEDS = ("seed", "x", "a", "entropy", "random_state", "rng")
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time")


def built_draws(building: Building) -> Iterator[tuple[File, ast.AST, str]]:
    """Yield each read of the clock and each draw without a seed, and the advice for it."""
    draws = _Draws(building)
    for node, file in building.evaluated.items():
        if _is_clock(file, node):
            if not (_is_a_stamp(building, file, node) or _is_set_beside(building, file, node)):
                yield file, node, CLOCK
        elif (
            isinstance(node, ast.Name | ast.Attribute)
            and draws.is_unseeded(file, node)
            and not draws.is_unused_fallback(file, node)
        ):
            yield file, node, DRAW


def _is_set_beside(building: Building, file: File, node: ast.AST) -> bool:
    """Return whether a value only shares a line with the program: `made, began = make(), now()`."""
    source = file.source
    match source.statement_of(node):
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            pairs = zip(targets, values, strict=False)
            target = next((name for name, value in pairs if node in ast.walk(value)), None)
            is_spread = any(isinstance(part, ast.Starred) for part in (*targets, *values))
        case _:
            return False
    if is_spread or not isinstance(target, ast.Name):
        return False
    variable = source.variable(target)
    return building.is_private(file, target.id) and all(
        load not in building.evaluated and source.scope_of(load) is variable.scope
        for load in source.loads[variable]
    )


def _is_a_stamp(building: Building, file: File, node: ast.AST) -> bool:
    """Return whether a value goes into an attribute that is read only for messages, if at all."""
    match statement := file.source.statement_of(node):
        case ast.Assign(targets=[ast.Attribute(attr=name)]):
            pass
        case ast.AnnAssign(target=ast.Name(id=name)) if isinstance(
            file.source.parents[statement], ast.ClassDef
        ):
            pass
        case _:
            return False
    for home in filter(None, building.files.values()):
        uses = OrderUses(home.source, partial(building.is_private, home))
        for use in home.source.nodes:
            is_read = isinstance(use, ast.Attribute) and isinstance(use.ctx, ast.Load)
            if is_read and name_of(use) == name and not uses.is_only_shown(use):
                return False
    return True


def _is_clock(file: File, node: ast.AST) -> bool:
    value = file.value_of(node)
    if inspect.isbuiltin(value) and value.__module__ == "time":
        if value.__name__ in ("localtime", "gmtime", "ctime"):  # These can be given a time.
            return not getattr(file.source.parents[node], "args", None)
        return value.__name__.removesuffix("_ns") in _CLOCKS
    is_of_dates = getattr(value, "__objclass__", None) in (datetime.date, datetime.datetime)
    return is_of_dates and name_of(node) in ("now", "utcnow", "today")


class _Draws:
    def __init__(self, building: Building) -> None:
        self._building = building

    def is_unseeded(self, file: File, node: ast.Name | ast.Attribute) -> bool:
        """Return whether a name stands for a draw that no seed decides."""
        value, parent = file.value_of(node), file.source.parents[node]
        call = parent if isinstance(parent, ast.Call) and parent.func is node else None
        if name_of(node) == "rvs" and call:
            return not self._has_seed(file, call, None) and not self._is_seeded(file, node, "numpy")
        if inspect.ismodule(value) and value.__name__ in ("random", "numpy.random"):
            owner = value.__name__.partition(".")[0]
            return self._is_handed_on(file, node) and not self._is_seeded(file, node, owner)
        if not (inspect.isroutine(value) or inspect.isclass(value) or _is_of_networkx(value)):
            return False
        module, name = str(getattr(value, "__module__", "")), getattr(value, "__name__", "")
        if name in _NO_DRAWS:
            return False
        if package := _global_generator_of(value):
            return not self._is_seeded(file, node, package)
        if value is random.Random or (module.startswith("numpy.") and name in _NUMPY_GENERATORS):
            return call is not None and not self._gets_a_seed(file, call)
        if _is_of_networkx(value) and call:
            parameters = list(inspect.signature(value).parameters)
            if "seed" not in parameters or self._has_seed(file, call, parameters.index("seed")):
                return False
            return not self._is_seeded(file, node, "random")
        is_system = isinstance(getattr(value, "__self__", None), random.SystemRandom)
        is_uuid = module == "uuid" and name in ("uuid1", "uuid4", "uuid6", "uuid7", "uuid8")
        is_source = value is os.urandom or (value is random.SystemRandom and call is not None)
        return is_system or is_uuid or is_source or module == "secrets"

    def is_unused_fallback(self, file: File, node: ast.AST) -> bool:
        """Return whether a draw runs only if a parameter is `None`, and no call leaves it so."""
        value = file.value_of(node)
        is_generator = (
            inspect.ismodule(value) or value is random.Random or name_of(node) in _NUMPY_GENERATORS
        )
        # A seed of 0 is false too, so `or` only counts between generators.
        tested = _none_for(file, node, counts_or=is_generator)
        bindings = file.source.bindings[file.source.variable(tested)] if tested else []
        parameters = [binding for binding in bindings if isinstance(binding, ast.arg)]
        given = [found for p in parameters for found in arguments_for(self._building, file, p)]
        return bool(given) and not any(self._may_be_unfixed(*found, set()) for found in given)

    def _is_handed_on(self, file: File, module: ast.expr) -> bool:
        """Return whether a module is given to other code, as its generator."""
        parent = file.source.parents[module]
        if not isinstance(parent, ast.arguments):
            return not isinstance(parent, ast.Attribute)
        parameters = [node for node in ast.walk(parent) if isinstance(node, ast.arg)]
        return any((file, module) in arguments_for(self._building, file, p) for p in parameters)

    def _gets_a_seed(self, file: File, making: ast.Call) -> bool:
        """Return whether a generator has a seed from its start, or from a call of `seed`."""
        if self._has_seed(file, making, 0):
            return True
        match file.source.parents[making]:
            case ast.Assign(targets=[target]):
                seeding = f"{ast.unparse(target)}.seed"
                calls = [call for call in _seedings(file) if ast.unparse(call.func) == seeding]
                return any(self._has_seed(file, call, 0) for call in calls)
        return False

    def _is_seeded(self, file: File, draw: ast.expr, package: str) -> bool:
        """Return whether a package's global generator was given a seed before a draw."""
        for home in filter(None, self._building.files.values()):
            for call in _seedings(home):
                is_for_it = _global_generator_of(home.value_of(call.func)) == package
                if is_for_it and self._has_seed(home, call, 0) and self._precedes(home, call, draw):
                    return True
        return False

    def _precedes(self, file: File, seeding: ast.Call, draw: ast.expr) -> bool:
        source = file.source
        scope = source.scope_of(seeding)
        if draw in ast.walk(scope) and not self._is_in_function(file, draw, scope):
            return seeding.lineno <= draw.lineno
        if is_fixture(scope):
            return True
        # The draw is in a function, which something has to call after the seeding.
        later = [n for n in ast.walk(scope) if getattr(n, "lineno", 0) > seeding.lineno]
        if any(n in self._building.evaluated and isinstance(n, ast.Call) for n in later):
            return True
        # Or the seeding is in a helper, which is called before the draw.
        if isinstance(scope, ast.FunctionDef):
            loads = source.loads[source.variable(scope)]
            return any(load.lineno <= draw.lineno for load in loads)
        return draw not in source.parents  # An imported module has run to its end.

    def _is_in_function(self, file: File, node: ast.AST, scope: ast.AST) -> bool:
        around = list(file.source.ancestors(node))
        return any(
            isinstance(n, ast.FunctionDef | ast.Lambda) for n in around[: around.index(scope)]
        )

    def _has_seed(self, file: File, call: ast.Call, position: int | None) -> bool:
        seeds = [keyword.value for keyword in call.keywords if keyword.arg in _SEEDS]
        seeds += call.args[position : position + 1] if position is not None else []
        return bool(seeds) and not self._may_be_unfixed(file, seeds[0], set())

    def _may_be_unfixed(self, file: File, seed: ast.AST, seen: set[ast.AST]) -> bool:
        """Return whether a seed may be `None`, or come from the clock or from another draw."""
        if seed in seen:
            return False
        seen.add(seed)
        if isinstance(seed, ast.Constant):
            return seed.value is None
        if isinstance(seed, ast.BoolOp):  # As in `seed or 0`.
            return self._may_be_unfixed(file, seed.values[-1], seen)
        if isinstance(seed, ast.IfExp):
            return False
        if isinstance(seed, ast.Name | ast.Attribute):
            value = file.value_of(seed)
            if value is None or _is_clock(file, seed) or value is os.urandom or value is os.getpid:
                return True
        settings, key = _looked_up(file, seed)
        if settings is not None and len(getattr(seed, "args", ())) < 2:  # There is no default.
            return settings.get(key) is None
        if isinstance(seed, ast.Call) and name_of(seed.func) == "get" and len(seed.args) == 1:
            return True
        values = [(file, part) for part in ast.iter_child_nodes(seed) if isinstance(part, ast.expr)]
        values = [(file, part) for _, part in values if not isinstance(part, ast.Constant)]
        values += _field_values(self._building, file, seed)  # type: ignore[arg-type]
        bindings = list(self._building.definitions(file, seed))
        # As in `if seed is None: seed = 0`.
        tested = filter(
            None, [_none_for(*found) for found in bindings if not isinstance(found[1], ast.arg)]
        )
        is_mended = name_of(seed) in map(name_of, tested)
        for home, binding in bindings:
            if isinstance(binding, ast.arg) and not is_mended:
                values += arguments_for(self._building, home, binding)  # type: ignore[arg-type]
            elif assigned := home.source.value_for(binding):
                values.append((home, assigned))
        return any(self._may_be_unfixed(home, value, seen) for home, value in values)


def _none_for(file: File, node: ast.AST, counts_or: bool = False) -> ast.Name | None:
    """Return the variable that has to be `None` for a node to be evaluated, if there is one."""
    around = [node, *file.source.ancestors(node)]
    for inner, outer in pairwise(around):
        match outer:
            case ast.BoolOp(op=ast.Or(), values=[ast.Name() as name, other]) if counts_or:
                return name if inner is other else None
            case ast.If(test=test) | ast.IfExp(test=test) if isinstance(test, ast.Compare):
                relation = ast.unparse(test).removeprefix(name_of(test.left))
                branch = {" is None": outer.body, " is not None": outer.orelse}.get(relation, [])
                if isinstance(test.left, ast.Name) and inner in (
                    branch if isinstance(branch, list) else [branch]
                ):
                    return test.left
    return None


def _looked_up(file: File, node: ast.AST) -> tuple[Any, Any]:
    """Return the global dictionary or the environment that a node reads, and the key."""
    match node:
        case (
            ast.Subscript(value=owner, slice=ast.Constant(value=key))
            | ast.Call(
                func=ast.Attribute(value=owner, attr="get" | "getenv"),
                args=[ast.Constant(value=key), *_],
            )
        ):
            settings = os.environ if file.value_of(owner) is os else file.value_of(owner)
            if type(settings) is dict or settings is os.environ:
                return settings, key
    return None, None


def _seedings(file: File) -> list[ast.Call]:
    calls = [node for node in file.source.nodes if isinstance(node, ast.Call)]
    return [call for call in calls if name_of(call.func) == "seed"]


def _global_generator_of(function: Any) -> str | None:
    """Return the package whose global generator a function uses, if it does."""
    if not inspect.isroutine(function):
        return None
    owner = getattr(function, "__self__", None)
    if any(owner is generator for generator in global_generators()):
        return type(owner).__module__.partition(".")[0]
    is_numpys = getattr(function, "__module__", None) in ("numpy.random", "numpy.random.mtrand")
    return "numpy" if is_numpys and function.__name__ in ("seed", "sample", "ranf") else None


def _is_of_networkx(value: Any) -> bool:
    return callable(value) and str(getattr(value, "__module__", "")).startswith(
        "networkx.generators"
    )


def built_by_chance(origins: Iterable[Origin], functions: Iterable[Origin]) -> str | None:
    """Return the first line at which a draw or a set's order went into a program, with advice."""
    building = Building(origins, functions)
    found = [*built_draws(building), *built_orders(building)]
    lines = [(file.path, getattr(node, "lineno", 0), advice) for file, node, advice in found]
    if not lines:
        return None
    path, line, advice = min(lines)
    return f"{path}:{line}: this line {advice}"
