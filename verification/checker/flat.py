"""Recognising, at C speed, values whose equality already tells all about them."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain
from typing import Any

from bp import Event
from bp.lowlevel import Sync

EXACT = frozenset({type(None), str, int})
"""Not `bool` or `float`, since 1 == 1.0 == True and 0.0 == -0.0."""

_are_exact = EXACT.issuperset
_are_events = frozenset({Event}).issuperset
_are_tuples = frozenset({tuple}).issuperset
_flatten = chain.from_iterable


def flat_kind(items: Collection[Any]) -> type | None:
    """Return `object` for exact items, and `tuple` or `Event` for those of exact parts only."""
    kinds = {*map(type, items)}
    if kinds <= EXACT:
        return object
    kind = kinds.pop()
    is_row = not kinds and (kind is tuple or kind is Event)
    return kind if is_row and _are_exact(map(type, _flatten(items))) else None


def is_flat_bid(bid: Sync) -> bool:
    """Return whether every bid that equals this one, and is flat too, is alike in every way."""
    roles: Any = bid[:4]
    if type(bid[4]) is not int or type(bid[5]) is not bool or not _are_tuples(map(type, roles)):
        return False
    events = sum(roles, ())
    return _are_events(map(type, events)) and _are_exact(map(type, _flatten(events)))
