"""Reading from a function's source that it never looks at the order of a set.

Where that cannot be shown, the order counts: it tells states apart.
"""

from __future__ import annotations

import ast
import functools
import linecache
import types
import warnings
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from verification.checker.bytecode import for_each_code

_BLIND_METHODS = {"add", "discard", "remove", "clear", "update", "isdisjoint"}
_BLIND_METHODS |= {"issubset", "issuperset", "difference_update", "intersection_update"}
_DERIVING_METHODS = {"copy", "union", "difference", "intersection", "symmetric_difference"}
_BLIND_FUNCTIONS = {"len", "sorted", "min", "max", "bool"}
_TOTAL_ORDERS = {getattr(k, m) for k in (int, str, bytes, object) for m in ("__lt__", "__gt__")}
_ORDERED = frozenset({int, str, bytes})
_ANY_LOCAL = {"locals", "vars", "eval", "exec"}


class SetUses(NamedTuple):
    """How one function treats sets."""

    seeing: frozenset[str]
    """The variables, and the attributes as `.name`, whose use would show a set's order."""
    makes_seen_set: bool


def blindly_used(generator: Any) -> dict[str, Any]:
    """Return the sets in a generator's locals whose order its code never looks at, by name."""
    code, variables = generator.gi_code, generator.gi_frame.f_locals if generator.gi_frame else {}
    sets = {name: value for name, value in variables.items() if type(value) in (set, frozenset)}
    if not sets or (uses := set_uses(code)) is None:
        return {}
    return {
        name: members
        for name, members in sets.items()
        if name not in uses.seeing
        and name not in code.co_freevars
        and sum(members is other for other in sets.values()) == 1
        and not can_tie(members)
    }


def can_tie(members: Iterable[Any]) -> bool:
    """Return whether `sorted` or `max` might leave some members in the order that they came in."""
    if _ORDERED.issuperset(map(type, members)):
        return False
    is_table = {tuple}.issuperset(map(type, members))
    return not (is_table and _ORDERED.issuperset(map(type, chain(*members)))) and any(
        can_tie(member)
        if isinstance(member, tuple) and type(member).__lt__ is tuple.__lt__
        else type(member).__lt__ not in _TOTAL_ORDERS or type(member).__gt__ not in _TOTAL_ORDERS
        for member in members
    )


@for_each_code
def set_uses(code: types.CodeType) -> SetUses | None:
    """Return how a function uses sets, or `None` if its source does not tell."""
    function = _source_of(code)
    nodes = list(ast.walk(function)) if function else []
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    loads = {
        node: _variable(node)
        for node in nodes
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
    }
    if not nodes or not _ANY_LOCAL.isdisjoint(loads.values()):
        return None

    def is_blind(node: ast.AST, blind_names: Container[str]) -> bool:
        match parents[node]:
            case ast.Compare() | ast.UnaryOp(op=ast.Not()) | ast.Expr():
                return True
            case ast.If(test=test) | ast.While(test=test) | ast.Assert(test=test):
                return test is node
            case (
                ast.Assign(targets=[target])
                | ast.AnnAssign(target=target)
                | ast.AugAssign(target=target, op=ast.BitOr() | ast.BitAnd() | ast.Sub())
            ):
                return _variable(target) in blind_names
            case ast.Tuple(elts=values) as row:  # As in `x, seen = 0, set()`.
                match parents[row]:
                    case ast.Assign(targets=[ast.Tuple(elts=targets)]):
                        is_starred = any(isinstance(n, ast.Starred) for n in (*values, *targets))
                        pairs = zip(values, map(_variable, targets), strict=False)
                        return not is_starred and any(
                            value is node and name in blind_names for value, name in pairs
                        )
            case ast.BoolOp() | ast.BinOp(op=ast.BitOr() | ast.BitAnd() | ast.Sub()) as whole:
                return is_blind(whole, blind_names)
            case ast.Attribute(attr=method) as bound:
                call = parents[bound]
                derives = method in _DERIVING_METHODS and getattr(call, "func", None) is bound
                return is_blind(call, blind_names) if derives else method in _BLIND_METHODS
            case ast.Call(func=ast.Name(id=called), args=[_], keywords=[]):
                return called in _BLIND_FUNCTIONS
        return False

    blind = {*code.co_varnames, *code.co_cellvars}
    while blind & (seeing := {n for node, n in loads.items() if not is_blind(node, {*blind, n})}):
        blind -= seeing
    made = [node for node in nodes if _makes_set(node) and not is_blind(node, blind)]
    stores = {_variable(node) for node in nodes if isinstance(node, ast.Attribute)}
    filled = {name for name in stores if any(is_blind(node, {name}) for node in made)}
    is_seen = not all(is_blind(node, filled) for node in made)
    return SetUses(frozenset(seeing), is_seen)


def _variable(node: ast.AST) -> str:
    return f".{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _makes_set(node: ast.AST) -> bool:
    match node:
        case ast.Set() | ast.SetComp() | ast.Call(func=ast.Name(id="set" | "frozenset")):
            return True
        case ast.BinOp(left=left, right=right):
            return any(map(_is_view, (left, right)))
        case ast.Call(args=arguments):  # As in `defaultdict(set)`.
            return any(getattr(name, "id", None) in ("set", "frozenset") for name in arguments)
    return False


def _is_view(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", None) in ("keys", "items")


def _source_of(code: types.CodeType) -> ast.AST | None:
    """Return a function's syntax tree, if its file still compiles to the very same code."""
    linecache.checkcache(code.co_filename)
    functions, compiled = _parsed("".join(linecache.getlines(code.co_filename)))
    found = functions.get((code.co_name, code.co_firstlineno), [])
    return found[0] if len(found) == 1 and code in compiled else None


@functools.lru_cache(maxsize=16)
def _parsed(source: str) -> tuple[dict[tuple[str, int], list[ast.AST]], list[types.CodeType]]:
    """Return a file's functions by name and first line, and all of its code."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            compiled = list(_all_code(compile(tree, "", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return {}, []
    functions: dict[tuple[str, int], list[ast.AST]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            functions.setdefault((getattr(node, "name", "<lambda>"), line), []).append(node)
    return functions, compiled


def _all_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _all_code(constant)
