"""The hidden part of a set's state: where its members lie in its hash table.

Equal sets can iterate and `pop` in different orders, depending on what they once held. So the
table's layout is read from memory, and tells states apart, unless `set_uses` shows that no code
looks at the order.
"""

from __future__ import annotations

import ctypes
import dataclasses
import enum
import functools
import numbers
import sys
from typing import Any

from verification.checker.identity.structs import c_api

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
    api = c_api()
    table = ours.table if theirs.mask == ours.mask else api.allocate(size)
    if not table:
        raise MemoryError
    ctypes.memmove(table, theirs.table, size)
    for member in members:
        api.take(id(member))
    ours.table, ours.mask, ours.finger = table, theirs.mask, theirs.finger
    ours.fill, ours.used = theirs.fill, theirs.used
    return made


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
