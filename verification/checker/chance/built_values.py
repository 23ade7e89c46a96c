"""Following a name in the building of a program back to the expressions that it may stand for.

`built_orders` asks these whether they are numbers, and `built_draws` whether they may be no seed.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from typing import Any

from verification.checker.chance.building import Building, File
from verification.checker.identity.bytecode import UNRESOLVED
from verification.checker.identity.sources import Function, name_of, parameter_of

_CONSTRUCTORS = ("__new__", "__init__")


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
            value = _given_fields(building, home, node).get(read.attr)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            value = home.source.value_for(node) if node.attr == read.attr else None
        if value:
            yield home, value


def _given_fields(
    building: Building, file: File, call: ast.Call
) -> dict[str | None, ast.expr | None]:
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
    default = [(file, value) for value in [defaults_of(function.args).get(parameter)] if value]
    found: list[tuple[File, ast.AST]] = []
    for home, call in building.calls.get(function, ()):
        given = [*call.args, *[keyword.value for keyword in call.keywords]]
        fitting = [
            a for a in given if parameter_of(function, call.args, call.keywords, a) is parameter
        ]
        if parameter in (function.args.vararg, function.args.kwarg):
            fitting = given
        # What is spread with `*` or `**` may be for any parameter.
        spread = [part for part in call.args if isinstance(part, ast.Starred)]
        found += [(home, argument) for argument in fitting] or default
        found += [(home, part) for part in spread]
        found += [(home, keyword.value) for keyword in call.keywords if not keyword.arg]
    return found or list(default)


def defaults_of(signature: ast.arguments) -> dict[ast.arg, ast.expr | None]:
    """Return the default of each parameter that may have one."""
    positional = [*signature.posonlyargs, *signature.args]
    found = dict(zip(signature.kwonlyargs, signature.kw_defaults, strict=True))
    return found | dict(zip(reversed(positional), reversed(signature.defaults), strict=False))


def sources_of(
    building: Building, file: File, node: ast.AST
) -> Iterator[tuple[File, ast.AST, bool]]:
    """Yield the expressions whose value a node may have, and whether it is only a member of it."""
    direct = list(field_values(building, file, node))
    if isinstance(node, ast.Call):
        direct += results_of(building, file, node.func)
    for home, binding in building.definitions(file, node):
        if isinstance(binding, ast.arg):
            direct += arguments_for(building, home, binding)
        elif value := home.source.value_for(binding):
            direct.append((home, value))
        elif isinstance(loop := home.source.parents[binding], ast.For | ast.comprehension):
            yield home, loop.iter, True
        else:  # It is unpacked or updated, say, and so stands for itself.
            direct.append((home, binding))
    yield from [(home, value, False) for home, value in direct]


def classes_of(building: Building, file: File, called: ast.AST) -> list[tuple[File, ast.ClassDef]]:
    """Return the user's class that a name stands for, and then its bases among the user's."""
    named = list(building.definitions(file, called))
    if name_of(called) == "cls":
        named = [(file, outer) for outer in file.source.ancestors(called)]
    found = [(home, kind) for home, kind in named if isinstance(kind, ast.ClassDef)]
    for home, kind in found:  # It grows on the way.
        for other, base in [one for name in kind.bases for one in building.definitions(home, name)]:
            if isinstance(base, ast.ClassDef) and (other, base) not in found:
                found.append((other, base))
    return found


def constructors_of(
    building: Building, file: File, called: ast.AST
) -> list[tuple[File, ast.FunctionDef]]:
    """Return the user's methods that get the arguments with which a class is called."""
    for home, kind in classes_of(building, file, called):
        methods = [part for part in kind.body if isinstance(part, ast.FunctionDef)]
        if found := [(home, method) for method in methods if method.name in _CONSTRUCTORS]:
            return found
    return []


def fields_of(building: Building, file: File, called: ast.AST) -> tuple[list[str], bool]:
    """Return the fields of the record that a call makes, and whether it is a named tuple."""
    for home, binding in building.definitions(file, called):
        match home.source.value_for(binding):
            case ast.Call(func=maker, args=[_, listed]) if name_of(maker) == "namedtuple":
                texts = [part.value for part in ast.walk(listed) if isinstance(part, ast.Constant)]
                return " ".join(map(str, texts)).replace(",", " ").split(), True
    kinds = [kind for _, kind in reversed(classes_of(building, file, called))]
    parts = [part for kind in kinds for part in kind.body if isinstance(part, ast.AnnAssign)]
    names = [name_of(p.target) for p in parts if "ClassVar" not in ast.unparse(p.annotation)]
    is_tuple = any(name_of(base) == "NamedTuple" for kind in kinds for base in kind.bases)
    return list(dict.fromkeys(names)), is_tuple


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
