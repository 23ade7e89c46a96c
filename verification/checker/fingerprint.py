"""The full state of a b-thread, or of any value, as something that can be compared."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

from bp import Entity, Event
from bp.statements import Sync
from verification.checker.anatomy import dissect, is_fixed, is_named

_EXACT = frozenset({type(None), str, int})
_TUPLES = frozenset({tuple, Event, Sync})
_LONG_TUPLE = 32


class Fingerprint(NamedTuple):
    """`key` lists the whole state; it is compared in full, never by its hash alone."""

    key: tuple[Any, ...]
    private: dict[int, Any]
    """The mutable objects in it that are not shared, by id."""


def fingerprint(root: Any, shared: dict[int, Any], marked: Container[int] = ()) -> Fingerprint:
    """Flatten all that `root` reaches, or raise `Opaque`.

    Objects in `shared` are watched for changes, so their identity is enough. A private mutable
    object is listed once and referred to by number after that, which records aliasing. One whose
    id is in `marked` differs from an equal one that is not.
    """
    key: list[Any] = []
    private: dict[int, Any] = {}
    numbers: dict[int, int] = {}
    stack = [root]
    while stack:
        value = stack.pop()
        kind = type(value)
        if kind in _EXACT:
            key.append(value)
        elif kind is Event and type(value[1]) in _EXACT and type(value[0]) is str:
            key.append((kind, value))
        elif kind is bool or kind is float:
            key.append((kind, repr(value)))  # By repr, since 1 == 1.0 == True and 0.0 == -0.0.
        elif kind in _TUPLES and len(value) < _LONG_TUPLE:
            key.append((kind, len(value)))
            stack += value
        elif kind is Entity:
            key.append((kind, tuple(vars(value))))
            stack += vars(value).values()
        elif id(value) in shared or is_fixed(value) or is_named(value):
            shared[id(value)] = value  # Kept alive, so that its id cannot be used again.
            key.append(("same", id(value)))
        elif id(value) in numbers:
            key.append(("again", numbers[id(value)]))
        else:
            tag, parts, mutable = dissect(value)
            if mutable:
                numbers[id(value)] = len(numbers)
                private[id(value)] = value
            key.append((tag, len(parts), id(value) in marked))
            stack += parts
    return Fingerprint(tuple(key), private)
