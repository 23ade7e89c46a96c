"""The hidden part of a set's state: where its members lie in its hash table.

Equal sets can iterate and `pop` in different orders, depending on what they once held. So the
table's layout is read from memory, and tells states apart. It is left out only where a function's
source shows that it never looks at the order.
"""

from __future__ import annotations

import ast
import ctypes
import dataclasses
import enum
import functools
import linecache
import numbers
import sys
import types
import warnings
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from verification.checker.identity.bytecode import for_each_code

_FREE_SLOT, _DELETED_SLOT, _TAKEN_SLOT = range(3)
_DELETED = -1


class _Header(ctypes.Structure):
    """CPython's `PySetObject`, after the header that every object has."""

    _fields_ = [
        (name, ctypes.c_ssize_t) for name in ("fill", "used", "mask", "table", "hash", "finger")
    ]


@functools.cache
def can_read_layout() -> bool:
    """Return whether sets look as `layout` assumes, without following a pointer to find out."""
    if sys.implementation.name != "cpython":
        return False
    sample = {1, 2, 3}
    sample.pop()
    header = _header(sample)
    inside = id(sample) < header.table < id(sample) + set.__basicsize__
    return inside and (header.fill, header.used, header.mask, header.finger) == (3, 2, 7, 2)


def layout(members: Any) -> tuple[Any, ...]:
    """Return which slots are free, deleted and taken, and the one at which `pop` goes on."""
    if not can_read_layout():
        return ()
    header = _header(members)
    words = (ctypes.c_ssize_t * (2 * header.mask + 2)).from_address(header.table)
    uses = bytearray()
    for key, code in zip(words[::2], words[1::2], strict=True):
        if not key:
            uses.append(_FREE_SLOT)
        elif code == _DELETED:
            uses.append(_DELETED_SLOT)
        else:
            uses.append(_TAKEN_SLOT)
    return bytes(uses), header.finger


def traces_of_change(members: Any) -> tuple[int, ...]:
    """Return, at once, what shows that a member was taken out and put back."""
    if not can_read_layout():
        return ()
    header = _header(members)
    return header.fill, header.mask, header.finger


def clone(members: set[Any]) -> set[Any]:
    """Return a set with the very same table, which `set.copy` does not. Needs `can_read_layout`."""
    made: set[Any] = set()
    theirs, ours = _header(members), _header(made)
    size = (theirs.mask + 1) * 2 * ctypes.sizeof(ctypes.c_ssize_t)
    allocate, take = _memory_calls()
    table = ours.table if theirs.mask == ours.mask else allocate(size)
    if not table:
        raise MemoryError
    ctypes.memmove(table, theirs.table, size)
    for member in members:
        take(id(member))
    ours.table, ours.mask, ours.finger = table, theirs.mask, theirs.finger
    ours.fill, ours.used = theirs.fill, theirs.used
    return made


@functools.cache
def _memory_calls() -> tuple[Any, Any]:
    allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)
    take = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
    return allocate(("PyMem_Malloc", ctypes.pythonapi)), take(("Py_IncRef", ctypes.pythonapi))


def _header(members: Any) -> _Header:
    return _Header.from_address(id(members) + object.__basicsize__)


def varies_by_process(members: Any) -> bool:
    """Return whether a set may have another order in another process, as one of text does."""
    return len(members) > 1 and not all(map(has_fixed_hash, members))


def may_collide(members: Any) -> bool:
    """Return whether two members may want one slot, so that it matters which came first."""
    smallest_table = max(8, 1 << len(members).bit_length())
    return len({hash(member) % smallest_table for member in members}) < len(members)


def has_fixed_hash(value: Any) -> bool:
    """Return whether a value has the same hash in every process, as numbers have."""
    hashing: object = type(value).__hash__
    if hashing is tuple.__hash__ or hashing is frozenset.__hash__:
        return all(map(has_fixed_hash, value))
    if isinstance(value, numbers.Number):
        # NaN is hashed by its address, and a member of an Enum may be by its name.
        return value == value and hashing is not enum.Enum.__hash__
    is_generated = getattr(getattr(hashing, "__code__", None), "co_filename", "") == "<string>"
    if is_generated and dataclasses.is_dataclass(value):
        fields = [field for field in dataclasses.fields(value) if field.compare or field.hash]
        return all(has_fixed_hash(getattr(value, field.name)) for field in fields)
    return False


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
