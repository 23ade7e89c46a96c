"""Reading from a function's source that it never looks at the order of a set.

Where that cannot be shown, the order counts: it tells states apart, and the audit varies it.
"""

from __future__ import annotations

import ast
import functools
import linecache
import types
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

_BLIND_METHODS = {"add", "discard", "remove", "clear", "update", "isdisjoint"}
_BLIND_METHODS |= {"issubset", "issuperset", "difference_update", "intersection_update"}
_DERIVING_METHODS = {"copy", "union", "difference", "intersection", "symmetric_difference"}
_BLIND_FUNCTIONS = {"len", "sorted", "min", "max", "bool"}
_ANY_LOCAL = {"locals", "vars", "eval", "exec"}


class SetUses(NamedTuple):
    """How one function treats sets."""

    seeing: frozenset[str]
    """The variables that it uses in a way that would show a set's order."""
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
        # `sorted` and `max` leave members that do not compare as they came.
        and not any(isinstance(member, frozenset | float) for member in members)
    }


def set_uses(code: types.CodeType) -> SetUses | None:
    """Return how a function uses sets, or `None` if its source does not tell."""
    return _set_uses(code, code.co_filename)


@functools.lru_cache(maxsize=1024)
def _set_uses(code: types.CodeType, file: str) -> SetUses | None:
    function = _source_of(code)
    nodes = list(ast.walk(function)) if function else []
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    loads = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    if not nodes or not _ANY_LOCAL.isdisjoint(node.id for node in loads):
        return None

    def is_blind(node: ast.AST, blind_names: set[str]) -> bool:
        match parents[node]:
            case ast.Compare() | ast.UnaryOp(op=ast.Not()) | ast.Expr():
                return True
            case ast.If(test=test) | ast.While(test=test) | ast.Assert(test=test):
                return test is node
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                return name in blind_names
            case ast.AugAssign(target=ast.Name(id=name), op=ast.BitOr() | ast.BitAnd() | ast.Sub()):
                return name in blind_names
            case ast.BoolOp() | ast.BinOp(op=ast.BitOr() | ast.BitAnd() | ast.Sub()) as whole:
                return is_blind(whole, blind_names)
            case ast.Attribute(attr=method) as bound if isinstance(parents[bound], ast.Call):
                derives = method in _DERIVING_METHODS and is_blind(parents[bound], blind_names)
                return derives or method in _BLIND_METHODS
            case ast.Call(func=ast.Name(id=called), args=[_], keywords=[]):
                return called in _BLIND_FUNCTIONS
        return False

    blind = {*code.co_varnames, *code.co_cellvars}
    while (seeing := {node.id for node in loads if not is_blind(node, blind)}) & blind:
        blind -= seeing
    made = [node for node in nodes if _makes_set(node)]
    return SetUses(frozenset(seeing), not all(is_blind(node, blind) for node in made))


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
    tree, compiled = _parsed("".join(linecache.getlines(code.co_filename)))
    if code not in compiled:
        return None
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
        == code.co_firstlineno
    ]
    return found[0] if len(found) == 1 else None


@functools.lru_cache(maxsize=16)
def _parsed(source: str) -> tuple[ast.AST, list[types.CodeType]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            return tree, list(_all_code(compile(tree, "", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return ast.Pass(), []


def _all_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _all_code(constant)
