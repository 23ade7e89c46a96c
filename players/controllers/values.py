"""A program's values as a file can write them."""

from __future__ import annotations

import ast
import dataclasses
import enum
import json
import keyword
import math
from collections.abc import Mapping, Set
from typing import Any

from bp import Entity
from bp.lowlevel import plain

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def spelled(value: Any) -> Any:
    """Return a value as numbers, text, truth, `None` and tuples. An enum's member is its name."""
    if isinstance(value, enum.Enum):
        return value.name
    value = plain(value)
    if value is None or type(value) in (str, int, bool) or is_number(value):
        return value
    if isinstance(value, Set):
        return tuple(sorted(map(spelled, value), key=repr))
    if isinstance(value, Mapping):
        return tuple(sorted(map(spelled, value.items()), key=repr))
    if isinstance(value, tuple) or dataclasses.is_dataclass(value):
        return tuple(map(spelled, parts_of(value).values()))
    # An address, as in the default text of an object, is another in every process.
    return type(value).__name__ if " at 0x" in repr(value) else repr(value)


def is_number(value: Any) -> bool:
    """Return whether a value is a finite number or a truth value."""
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def parts_of(value: Any) -> Mapping[Any, Any]:
    """Return the attributes, fields or items that a fact can name. No property is among them."""
    if isinstance(value, Entity):
        return vars(value)
    if isinstance(value, Mapping):
        return {spelled(key): item for key, item in value.items()}
    if isinstance(value, tuple):
        return dict(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {}


def literal(value: Any) -> str:
    """Write a spelled value so that `constant` reads it back."""
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    return repr(value).lower()


def constant(node: ast.expr) -> Any:
    """Read a spelled value, or raise `ValueError`."""
    match node:
        case ast.Name(id=word) if word.lower() in _WORDS:
            return _WORDS[word.lower()]
        case ast.Constant(value=value) if value is None or isinstance(value, str):
            return value
        case ast.Constant(value=value) if is_number(value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(n) | float(n))):
            return -constant(ast.Constant(n))
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(constant, items))
    raise ValueError


def is_word(name: Any) -> bool:
    """Return whether a name can be written without quotes."""
    is_plain = isinstance(name, str) and name.isascii() and name.isidentifier()
    return is_plain and not keyword.iskeyword(name)
