"""What a user's code may give as a fact, and the immutable value that is kept of it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

from bp.values import plain
from bpfiles.errors import quoted
from games.arena import Grid, Row, Value, kind_of

_LARGEST_FACT = 10**15
_MOST_ENTRIES = 10_000
_INTEGERS = frozenset({int, bool})
"""Nearly every row holds only these types, which is quick to see."""
_KINDS = "a fact is a whole number, a truth or text, a row of whole numbers, or a grid of rows"
KIND_NAMES = {int: "a number", str: "text", Row: "a row", Grid: "a grid"}


def fact_value(given: object) -> Value:
    """Return a fact as Python's own numbers and tuples, or raise `ValueError` with the cause.

    A list or an array is copied, so the user's code cannot change what is kept.

    >>> fact_value([[True, 2], range(3)])
    ((1, 2), (0, 1, 2))
    """
    if type(given) is int:  # Nearly always, so it has to be quick.
        return _not_too_large(given)
    value = plain(given)
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return _not_too_large(value)
    if not _is_row(value):
        raise ValueError(_KINDS)
    items = _items(value, _MOST_ENTRIES)
    if _INTEGERS.issuperset(map(type, items)) or not any(map(_is_row, items)):
        return _row(items)
    if not all(map(_is_row, items)):
        raise ValueError("a row holds only whole numbers, and a grid only rows")
    rows, room = [], _MOST_ENTRIES
    for item in items:
        rows.append(_row(_items(item, room)))
        room -= len(rows[-1])
    return tuple(rows)


def change_of_kind(first: Value, later: Value) -> str | None:
    """Return how a fact's later value differs in kind from its first one, if it does."""
    if type(first) is int and type(later) is int:  # Nearly always, so it has to be quick.
        return None
    was, now = kind_of(first), kind_of(later)
    if was is now or (was is Grid and later == ()):
        return None
    change = f"it was {KIND_NAMES[was]} at first, and is {KIND_NAMES[now]} here"
    if first == () and now is Grid:
        return f"{change}; give a grid that starts empty as [[]]"
    return change


def _is_row(value: object) -> bool:
    if isinstance(value, tuple | list):
        return True
    if hasattr(type(value), "dtype"):  # A NumPy array is no `Sequence`.
        return bool(getattr(value, "shape", ()))
    return isinstance(value, Sequence) and not isinstance(value, str)


def _items(value: Any, room: int) -> Sequence[Any]:
    if type(value) is tuple and len(value) <= room:
        return value
    if hasattr(value, "tolist"):  # An array, whose entries are slow to take one by one.
        value = value[: room + 1].tolist()
    items = list(islice(value, room + 1))
    if len(items) > room:
        raise ValueError(f"a row or a grid has at most {_MOST_ENTRIES:,} entries")
    return items


def _row(items: Sequence[Any]) -> tuple[int, ...]:
    if not _INTEGERS.issuperset(map(type, items)):
        for item in map(plain, items):
            if not isinstance(item, int):
                raise ValueError(f"a row holds only whole numbers, not {quoted(item)}")
    row = tuple(map(int, items))
    _not_too_large(max(map(abs, row), default=0))
    return row


def _not_too_large(number: int) -> int:
    if abs(number) > _LARGEST_FACT:
        raise ValueError("a fact is a whole number between -1e15 and 1e15")
    return number
