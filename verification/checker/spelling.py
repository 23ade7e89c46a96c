"""Values as text that is the same in every process: no addresses, and sets in order."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Mapping
from typing import Any

from bp.lowlevel import PLAIN_TYPES
from verification.checker.kinds import is_fixed

_ADDRESS = re.compile(r" at 0x\w+")
_DEPTH = 5


def spell(value: Any, depth: int = _DEPTH) -> str:
    """Return text that is equal for values that behave alike, and nearly always differs if not."""
    kind = type(value)
    if kind in PLAIN_TYPES:
        return repr(value)
    if isinstance(value, enum.Enum):
        return f"{kind.__name__}.{value.name}"
    if not depth or is_fixed(value) or callable(value):
        return kind.__name__
    if isinstance(value, tuple | list):
        parts = [spell(item, depth - 1) for item in value]
    elif isinstance(value, set | frozenset):
        parts = sorted([spell(item, depth - 1) for item in value])
    elif kind is dict or (isinstance(value, Mapping) and kind.__module__ == "bp.values"):
        parts = sorted([spell(item, depth) for item in value.items()])
    elif kind.__dictoffset__ and vars(value):
        parts = [
            f"{name}={spell(item, depth - 1)}"
            for name, item in sorted(vars(value).items())
            if not isinstance(getattr(kind, name, None), functools.cached_property)
        ]
    else:
        return _ADDRESS.sub("", repr(value)) if kind.__module__ != "builtins" else kind.__name__
    return f"{kind.__name__}({', '.join(parts)})"
