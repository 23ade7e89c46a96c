"""Finding where the order of a set, a hash or an address went into a program while it was built.

That code has already run, so its sets are found in the source, and in what its globals hold now.
`set_flow` follows them to their uses, and each use is judged here.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from verification.checker.chance.building import Building, File
from verification.checker.chance.built_values import arguments_for, looked_up
from verification.checker.chance.order_uses import (
    SET_ALGEBRA,
    SORTING,
    OrderUses,
    has_total_key,
    key_of,
    makes_set,
)
from verification.checker.chance.order_watch import HASH, ORDER, SHOWN, TIE, has_tie
from verification.checker.chance.set_calls import SetFlow
from verification.checker.chance.set_flow import Held, Use
from verification.checker.chance.set_paths import MEMBER, RESULT, Path, paths_in
from verification.checker.identity.bytecode import UNRESOLVED
from verification.checker.identity.sets import has_fixed_hash
from verification.checker.identity.sources import is_view, name_of

LOST = "may depend on the order of a set, which cannot be followed from here; use sorted(...)"

_COPYING = ("list", "tuple", "sorted", "reversed", "dict", "values", "copy", "deepcopy", "iter")
_WHOLE = ("range", "len", "int", "ord")
_SET_TYPES = ("set", "frozenset")
_LOOKING_UP = ("len", "get", "index", "lower", "__getitem__")
_NETWORKX_SETS: dict[str, Path] = {
    **dict.fromkeys(("ancestors", "descendants", "descendants_at_distance"), ()),
    **dict.fromkeys(("node_connected_component", "dominating_set", "node_boundary"), ()),
    **dict.fromkeys(("maximal_matching", "max_weight_matching", "min_edge_cover"), ()),
    **dict.fromkeys(("non_neighbors", "common_neighbors", "non_edges", "find_cliques"), ()),
    **dict.fromkeys(("connected_components", "biconnected_components"), (MEMBER,)),
    **dict.fromkeys(("strongly_connected_components", "weakly_connected_components"), (MEMBER,)),
}
"""The commonest functions of networkx that return sets, and where in the result those lie."""


def built_orders(building: Building) -> Iterator[tuple[File, ast.AST, str]]:
    """Yield each expression whose value may depend on an order, and the advice for it."""
    flow = SetFlow(building)
    flow.follow(list(_sets_in(building)))
    numbers = _Numbers(flow)
    for node, file in building.evaluated.items():
        if _asks_for_hash(file, node, numbers) and not _uses(building, file).is_only_compared(node):
            yield file, node, HASH
    for use, node, held in flow.uses:
        # A loop that is still running checks a program in each of its rounds.
        if node in building.unfinished or not numbers.varies(held):
            continue
        if advice := _advice_for(use, node, held, flow):
            yield held.file, held.node, advice


def _uses(building: Building, file: File) -> OrderUses:
    def acts_elsewhere(called: ast.AST) -> bool:
        for home, function in building.functions(file, called):
            if home.source is file.source or not isinstance(function, ast.FunctionDef):
                continue
            if OrderUses(home.source, lambda name: False).has_effects(function):
                return True
        return False

    return OrderUses(file.source, partial(building.is_private, file), acts_elsewhere)


def _advice_for(use: Use, node: ast.AST, held: Held, flow: SetFlow) -> str | None:
    """Return what is wrong with a use of a set, unless nothing comes of it."""
    uses = _uses(flow.building, held.file)
    if use is not Use.WALKED:
        if uses.is_only_shown(node):
            return None
        return SHOWN if use is Use.SHOWN else LOST
    if isinstance(node, ast.Call) and name_of(node.func) in SORTING:
        # Of two sets, neither need be the smaller.
        is_of_sets = any(other.path == (MEMBER,) for other in flow.held[held.node])
        return TIE if (is_of_sets and not key_of(node)) or _may_tie(held.file, node) else None
    return None if uses.is_blind(node) else ORDER


def _sets_in(building: Building) -> Iterator[Held]:
    """Yield the expressions that make a set or a view, and the globals that hold a set now."""
    known: dict[int, tuple[Any, list[Path]]] = {}
    firsts: dict[object, ast.AST] = {}
    for node, file in building.evaluated.items():
        called = name_of(node.func) if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Set) and all(isinstance(m, ast.Constant) for m in node.elts):
            # A table may list hundreds of sets. Those that are alike are followed as one.
            kinds = frozenset(type(getattr(member, "value", None)) for member in node.elts)
            yield Held(
                file, node, (), firsts.setdefault((file.source.statement_of(node), kinds), node)
            )
        elif makes_set(node) or called in SET_ALGEBRA:
            yield Held(file, node, (), node)
        elif called in _NETWORKX_SETS:
            yield Held(file, node, _NETWORKX_SETS[called], node)
        elif is_view(node):
            yield Held(file, node, (), None)
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            parent = file.source.parents[node]
            if name_of(node) in _SET_TYPES and _is_builtin(file, node):
                if getattr(parent, "func", None) is not node:
                    yield Held(file, node, (RESULT,), node)
                continue
            if name_of(node) in ("nodes", "edges") and isinstance(parent, ast.BinOp):
                is_of_sets = not isinstance(parent.op, ast.Add | ast.Mult | ast.Mod)
                if is_of_sets and "networkx" in sys.modules:
                    yield Held(file, node, (), None)
            value = file.value_of(node)
            if id(value) not in known:
                known[id(value)] = value, list(paths_in(value))
            yield from [Held(file, node, path, node) for path in known[id(value)][1]]


def _is_builtin(file: File, node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and not file.source.bindings[file.source.variable(node)]


def _asks_for_hash(file: File, node: ast.AST, numbers: _Numbers) -> bool:
    if looked_up(file, node)[1] == "PYTHONHASHSEED":
        return True
    if not isinstance(node, ast.Call):
        return False
    if name_of(node.func) == "__hash__":
        return True
    for name in (node.func, *node.args, *[keyword.value for keyword in node.keywords]):
        if isinstance(name, ast.Name) and name.id in ("hash", "id"):
            is_of_numbers = name.id == "hash" and all(numbers.is_whole(file, a) for a in node.args)
            if _is_builtin(file, name) and not is_of_numbers:
                return True
    return False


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


class _Numbers:
    """Works out which sets hold only whole numbers, and so have one order in every process."""

    def __init__(self, flow: SetFlow) -> None:
        self._flow, self._building = flow, flow.building
        self._asked: set[ast.AST] = set()

    def varies(self, held: Held) -> bool:
        """Return whether the order of a set that was followed may differ between processes."""
        origin, value = held.origin, held.file.value_of(held.node)
        if origin is None:
            return False
        if not held.path and isinstance(value, set | frozenset) and len(value) > 1:
            return not all(map(has_fixed_hash, value))
        file, added = self._building.evaluated.get(origin, held.file), self._flow.added[origin]
        if not all(self.is_whole(home, part) for home, part in added):
            return True
        if _starts_empty(file, origin):
            return not added  # Then it was filled out of sight, if at all.
        return isinstance(origin, ast.Name | ast.Attribute) or not self.is_whole(file, origin)

    def is_whole(self, file: File, node: ast.AST) -> bool:
        """Return whether a value is surely made of whole numbers alone."""
        if node in self._asked:  # The question has led back to itself.
            return True
        self._asked.add(node)
        try:
            return self._is_whole(file, node)
        finally:
            self._asked.remove(node)

    def _may_vary(self, node: ast.AST) -> bool:
        return any(self.varies(held) for held in self._flow.held[node] if not held.path)

    def _is_whole(self, file: File, node: ast.AST) -> bool:
        match node:
            case ast.Constant(value=value):
                return isinstance(value, int | float)
            case ast.Call(func=ast.Name(id=name)) if name in _WHOLE:
                return True
            case ast.Call(func=ast.Name(id=name), args=parts) if name in (*_COPYING, *_SET_TYPES):
                has_text_keys = name == "dict" and bool(node.keywords)
                return not has_text_keys and all(self.is_whole(file, part) for part in parts)
            case ast.Call(func=ast.Attribute(value=owner, attr=name), args=parts):
                is_derived = name in SET_ALGEBRA or name in ("keys", "copy")
                return is_derived and all(self.is_whole(file, part) for part in (owner, *parts))
            case ast.Set(elts=parts) | ast.List(elts=parts) | ast.Tuple(elts=parts):
                return all(self.is_whole(file, part) for part in parts)
            case ast.SetComp(elt=part) | ast.ListComp(elt=part) | ast.GeneratorExp(elt=part):
                # Numbers that collide lie in the order in which they came.
                walked = [generator.iter for generator in node.generators]
                return self.is_whole(file, part) and not any(self._may_vary(w) for w in walked)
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
        bindings = list(self._building.definitions(file, node))
        values = [self._values(home, binding) for home, binding in bindings]
        given = [part for found in values for part in found]
        for home, binding in bindings:
            for load in home.source.loads[home.source.variable(binding)]:
                method = home.source.parents[load]
                if name_of(method) in ("add", "update", "append", "extend"):
                    given += [(home, a) for a in getattr(home.source.parents[method], "args", ())]
        is_known = bool(values) and all(values) and isinstance(node, ast.Name)
        return is_known and all(self.is_whole(home, part) for home, part in given)

    def _values(self, file: File, binding: ast.AST) -> list[tuple[File, ast.AST]]:
        """Return the expressions from which a binding takes its value, whole or in part."""
        if value := file.source.value_for(binding):
            return [(file, value)]
        if isinstance(binding, ast.arg):
            return arguments_for(self._building, file, binding)
        match next(n for n in file.source.ancestors(binding) if not isinstance(n, ast.Tuple)):
            case ast.For(target=ast.Tuple(elts=[first, _]), iter=ast.Call(func=called)) | (
                ast.comprehension(target=ast.Tuple(elts=[first, _]), iter=ast.Call(func=called))
            ) if first is binding and name_of(called) == "enumerate":
                return [(file, ast.Constant(0))]
            case ast.AugAssign(value=given) | ast.For(iter=given) | ast.comprehension(iter=given):
                return [(file, given)]
        return []


def _starts_empty(file: File, origin: ast.AST) -> bool:
    """Return whether a set comes from `set()` or from `defaultdict(set)`."""
    if isinstance(origin, ast.Call):
        return makes_set(origin) and not origin.args
    called = getattr(file.source.parents[origin], "func", origin)
    return name_of(origin) in _SET_TYPES and name_of(called) == "defaultdict"
