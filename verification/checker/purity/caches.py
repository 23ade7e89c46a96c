"""Looking into `functools` caches, which hand one and the same result to every caller.

An entry whose key is a b-thread's own object is part of that b-thread's state: the object may
change, and then the program does something else than it would without the entry.
"""

from __future__ import annotations

import dataclasses
import functools
import gc
import inspect
from collections.abc import Iterator
from typing import Any

from bp.values import PLAIN_TYPES
from verification.checker.identity.fingerprint import Surroundings, fingerprint
from verification.checker.identity.kinds import Opaque, hashes_by_address, is_fixed, is_named
from verification.checker.identity.libraries import is_local
from verification.checker.refusal import Refusal, differs_on_replay

CACHE_WRAPPER: Any = type(functools.cache(int))


class Cache:
    """One cached function of the program's."""

    def __init__(self, label: str, wrapper: Any) -> None:
        self.label = label
        self.wrapper = wrapper
        self.code = getattr(inspect.unwrap(wrapper), "__code__", None)
        self.reads_context = False
        self.doubt: str | None = None
        self._held: dict[int, tuple[Any, Any, list[Any]]] = {}
        """By the id of its key, each entry for b-threads' own objects, with those objects."""
        self._examined: dict[int, Any] = {}
        self._counts: Any = None

    def examine(self, source: str, around: Surroundings) -> None:
        """Look at the entries that are new, and tell `around` of those for private objects."""
        _, misses, limit, size = self.wrapper.cache_info()
        if (misses, size) == self._counts and not self._held:
            return
        self._counts = misses, size
        if limit or len(self._examined) != size - sum(1 for _ in self._new_entries(limit)):
            self._forget_dropped(around)
        for key, result in list(self._new_entries(limit))[::-1]:
            self._examined[id(key)] = key
            if self._can_change(result, around):
                raise Refusal(f"{source} shares a mutable result through the cache of {self.label}")
            if owners := list(self._private_objects(key, around)):
                self._held[id(key)] = entry = (self.wrapper, (key, result), owners)
                for owner in owners:
                    around.remembered.setdefault(id(owner), []).append(entry[:2])
            elif self.reads_context:
                cause = f", as the cache of {self.label} spares it a read of the context"
                raise differs_on_replay(source, cause)
        if self._held and size == limit and around.has_remembered:
            self.doubt = f"fills the cache of {self.label}, which then drops others' entries"

    def _new_entries(self, limit: int | None) -> Iterator[tuple[Any, Any]]:
        for key, result in entries(self.wrapper):
            if id(key) not in self._examined:
                yield key, result
            elif limit is None:
                return

    def _forget_dropped(self, around: Surroundings) -> None:
        present = {id(key) for key, _ in entries(self.wrapper)}
        for number in self._examined.keys() - present:
            key = self._examined.pop(number)
            for owner in self._held.pop(number, (0, 0, ()))[2]:
                kept = [e for e in around.remembered.pop(id(owner), ()) if e[1][0] is not key]
                if kept:
                    around.remembered[id(owner)] = kept

    def _private_objects(self, key: Any, around: Surroundings) -> Iterator[Any]:
        if isinstance(key, tuple):
            for item in key:
                yield from self._private_objects(item, around)
        elif type(key) is object or id(key) in around.shared or is_fixed(key) or is_named(key):
            return
        elif hashes_by_address(type(key)):
            yield key
        elif self._can_change(key, around):
            self.doubt = f"keys the cache of {self.label} by a {type(key).__name__} that can change"
        elif _has_loose_equality(type(key)):
            self.doubt = f"keys the cache of {self.label} by values that are equal but may differ"

    @staticmethod
    def _can_change(value: Any, around: Surroundings) -> bool:
        try:
            return type(value) not in PLAIN_TYPES and bool(fingerprint(value, around).private)
        except Opaque:
            return True


def _has_loose_equality(kind: Any) -> bool:
    if not is_local(kind.__module__):
        return False
    is_handwritten = inspect.isfunction(kind.__eq__) and kind.__eq__.__code__.co_filename[0] != "<"
    is_handwritten = is_handwritten and is_local(kind.__eq__.__module__)
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return is_handwritten or not all(field.compare for field in fields)


def entries(wrapper: Any) -> Iterator[tuple[Any, Any]]:
    """Return a cache's keys and results, the latest first."""
    parts = gc.get_referents(wrapper)
    # The last dictionary but for the wrapper's own attributes is its table.
    own = vars(wrapper)
    table = max(i for i, part in enumerate(parts) if type(part) is dict and part is not own)
    if wrapper.cache_info().maxsize is None:
        stored: dict[Any, Any] = parts[table]
        return reversed(stored.items())
    # A bounded cache lists its own type first, and then each entry's key, result and type.
    pairs: list[tuple[Any, Any]] = list(zip(parts[1:table:3], parts[2:table:3], strict=True))
    return iter(pairs[::-1])
