"""Reading from a function's source which of its sets it never looks at the order of.

Where such a set's members lie in its table need not tell two states apart. This is stricter than
`chance.order_uses`, which also lets code walk through a set if nothing comes of the order.
"""

from __future__ import annotations

import ast
import types
from collections.abc import Container, Iterable
from itertools import chain
from typing import Any, NamedTuple

from verification.checker.identity.bytecode import for_each_code
from verification.checker.identity.sources import is_view, source_of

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
    if is_table and _ORDERED.issuperset(map(type, chain(*members))):
        return False
    return any(map(_is_partly_ordered, members))


def _is_partly_ordered(member: Any) -> bool:
    kind = type(member)
    if isinstance(member, tuple) and kind.__lt__ is tuple.__lt__:
        return can_tie(member)
    return kind.__lt__ not in _TOTAL_ORDERS or kind.__gt__ not in _TOTAL_ORDERS


@for_each_code
def set_uses(code: types.CodeType) -> SetUses | None:
    """Return how a function uses sets, or `None` if its source does not tell."""
    source = source_of(code.co_filename)
    if source is None or (function := source.function_for(code)) is None:
        return None
    nodes, parents = list(ast.walk(function)), source.parents
    loads = {
        node: _variable(node)
        for node in nodes
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
    }
    if not _ANY_LOCAL.isdisjoint(loads.values()):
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
    while True:  # A set that is assigned to a seeing variable is seen too.
        seeing = {name for node, name in loads.items() if not is_blind(node, {*blind, name})}
        if blind.isdisjoint(seeing):
            break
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
            return any(map(is_view, (left, right)))
        case ast.Call(args=arguments):  # As in `defaultdict(set)`.
            return any(getattr(name, "id", None) in ("set", "frozenset") for name in arguments)
    return False
