"""Following a name in the building of a program back to the expressions that it may stand for.

`built_orders` asks these whether they may be a set, and `built_draws` whether they may be no seed.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from typing import Any

from verification.checker.chance.building import Building, File
from verification.checker.identity.bytecode import UNRESOLVED
from verification.checker.identity.sources import Function, name_of, parameter_of


def results_of(building: Building, file: File, called: ast.AST) -> Iterator[tuple[File, ast.AST]]:
    """Yield the expressions that a function or a property may return."""
    for home, function in building.functions(file, called):
        if isinstance(function, ast.Lambda):
            yield home, function.body
        for node in ast.walk(function):
            if isinstance(node, ast.Return) and node.value:
                yield home, node.value


def field_values(building: Building, file: File, read: ast.AST) -> Iterator[tuple[File, ast.AST]]:
    """Yield what the read of an attribute may give, as a property or as the field of a record."""
    if (
        not isinstance(read, ast.Attribute)
        or getattr(file.source.parents[read], "func", None) is read
    ):
        return
    yield from results_of(building, file, read)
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


def looked_up(file: File, node: ast.AST) -> tuple[Any, Any]:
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
