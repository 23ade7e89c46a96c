"""Noticing when a program changes state that lies outside its b-threads and its context.

The checker caches each b-thread's steps on their own, which is wrong if b-threads can signal to
each other behind its back. So all that the program can reach is compared after every step that
really runs. A `QuickLook` comes first, and spares most steps the `Watch`'s full comparison.
"""

from __future__ import annotations

import decimal
import gc
import types
from collections.abc import Iterable, Iterator, Mapping
from operator import call, is_
from typing import Any

from bp.values import PLAIN_TYPES
from verification.checker.identity.anatomy import dissect
from verification.checker.identity.kinds import (
    Opaque,
    Shape,
    is_plain_instance,
    is_random_generator,
)
from verification.checker.identity.libraries import Trust
from verification.checker.identity.sets import traces_of_change
from verification.checker.purity.outputs import OutputStreams, reads_output
from verification.checker.purity.reach import Access, Namespace, Reach, Watched
from verification.checker.refusal import ADVICE, Refusal, Unrepeatable

_SIZED = (list, set, dict)
_COVERED = (types.FunctionType, types.CellType, *_SIZED)
_SEPARATOR = (object(),)


class QuickLook:
    """Compares, by identity and at C speed, what some namespaces and containers refer to."""

    def __init__(
        self, namespaces: list[tuple[Mapping[str, Any], Iterable[str]]], objects: list[Any]
    ) -> None:
        covered = [value for value in objects if self.covers(value)]
        covered += [vars(value) for value in covered if type(value).__dictoffset__]
        covered += [f.__kwdefaults__ or {} for f in covered if type(f) is types.FunctionType]
        self._containers = [value for value in covered if type(value) is not types.CellType]
        # Without sizes or separators, an item could move from one container to the next unseen.
        cells = [value for value in covered if type(value) is types.CellType]
        self._containers += [item for cell in cells for item in (cell, _SEPARATOR)]
        self._sized: list[Any] = [value for value in covered if type(value) in _SIZED]
        self._dictionaries = [value for value in covered if type(value) is dict]
        self._sets = [value for value in covered if type(value) is set]
        self._sized += [namespace for namespace, _ in namespaces]
        self._getters = [namespace.get for namespace, names in namespaces for _ in names]
        self._names = [name for _, names in namespaces for name in names]
        self._seen = self._look()

    @staticmethod
    def covers(value: Any) -> bool:
        """Whether every change to this object shows."""
        return type(value) in _COVERED or is_plain_instance(value)

    def differs(self) -> bool:
        """Return whether anything is not the very object that it was at the last call."""
        (sizes, objects), self._seen = self._seen, self._look()
        return sizes != self._seen[0] or not all(map(is_, objects, self._seen[1]))

    def _look(self) -> tuple[list[Any], list[Any]]:
        objects = gc.get_referents(*self._containers)
        for dictionary in self._dictionaries:  # Referents omit keys that are text.
            objects += dictionary
        objects += map(call, self._getters, self._names)
        sizes: list[Any] = [len(objects), *map(len, self._sized)]
        if self._sets:
            sizes += map(traces_of_change, self._sets)
        return sizes, objects


_GONE = object()
# Python and its libraries put these on modules and classes as they go.
_BOOKKEEPING = ("__warningregistry__", "__slotnames__", "__annotat", "__pydantic", "__signature__")


class Watch:
    """Compares what has been reached with how it was."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._extent: Any = None
        self._growth = 0
        self._quick_look = QuickLook([], [])
        self._slow: list[Watched] = []

    def changes(self, source: str) -> list[str]:
        """Return what has changed inside libraries. Raise `Refusal` for any other change."""
        reach, found = self._reach, []
        objects, extent = self._slow, self._extent
        if reach.growth != self._growth or extent is None:
            sizes = [len(space.values) for space in reach.namespaces.values()]
            extent = (len(reach.objects), sizes)
        if self._quick_look.differs() or extent != self._extent:
            spaces, objects = list(reach.namespaces.values()), list(reach.objects.values())
            found = [change for space in spaces for change in self._renamed(source, space)]
            if extent != self._extent or found:
                names = [(space.names, tuple(space.values)) for space in spaces]
                self._quick_look = QuickLook(names, [entry.value for entry in objects])  # type: ignore[arg-type]
                self._slow = [entry for entry in objects if not QuickLook.covers(entry.value)]
                self._extent = extent
        self._growth = reach.growth
        for entry in objects:
            if (now := _shape_now(entry)) is not entry.shape:
                before, entry.shape = entry.shape, now
                is_context = isinstance(entry.value, decimal.Context)
                if is_context and now.tag[0] == before.tag[0] and "flags" not in reach.attributes:
                    continue  # Every inexact result sets a flag, which this program never reads.
                if is_random_generator(now):
                    raise Unrepeatable(
                        f"{source} draws from a shared random generator, so it would not do the "
                        "same again; use: yield choose(...)"
                    )
                if OutputStreams().keeps_text_in(entry.value):
                    raise reads_output(source, f"changes {entry.label}, where output is kept")
                found.append((entry.label, entry.access))
        if not found:
            return []
        for label, access in found:
            if access:
                raise Refusal(f"{source} changes {label}, which is outside the context; {ADVICE}")
        return [label for label, _ in found]

    def accept_memo(self, source: str, holder: Any, name: str) -> None:
        """Let a `cached_property` be filled, if that is all that happened, and watch its value."""
        entry = self._reach.objects[id(holder)]
        value = vars(holder).pop(name, _GONE)
        if value is not _GONE:
            is_only_change = _shape_now(entry) is entry.shape
            vars(holder)[name] = value
            if is_only_change:
                entry.shape = dissect(holder)
                self._reach.add(source, entry.label, value, entry.access)

    def _renamed(self, source: str, space: Namespace) -> Iterator[tuple[str, Access]]:
        for name, before in space.values.items():
            if not _same(now := space.names.get(name, _GONE), before):
                space.values[name] = now
                if OutputStreams().keeps_text_under(space.names, name):
                    raise reads_output(source, f"changes {space.owner}{name}, where output is kept")
                yield f"{space.owner}{name}", space.accesses[name]
        for name in sorted(map(str, space.names.keys() - space.present)):
            is_import = isinstance(space.names.get(name), types.ModuleType)
            if is_import or name.startswith(_BOOKKEEPING):
                continue
            is_named = self._reach.any_attribute or name in self._reach.attributes
            if is_named and OutputStreams().keeps_text_under(space.names, name):
                raise reads_output(source, f"changes {space.owner}{name}, where output is kept")
            if not space.is_library or (space.held and is_named):
                yield f"{space.owner}{name}", Access.PROGRAM
            elif is_named or space.trust < Trust.KNOWN:
                yield f"{space.owner}{name}", Access.LIBRARY
        space.present = set(space.names)


def has_changed(entry: Watched) -> bool:
    """Return whether an object differs from how it was when it was last looked at."""
    return _shape_now(entry) is not entry.shape


def _shape_now(entry: Watched) -> Shape:
    """Return the very shape that the entry has, unless its object has changed."""
    try:
        now = dissect(entry.value)
    except Opaque:
        return Shape(Opaque, (), True)
    tags = now.tag, entry.shape.tag
    # What was put into a set and taken out again is forgiven, unless by `pop`.
    if type(entry.value) is set:
        tags = now.tag[1][1:], entry.shape.tag[1][1:]
    is_same = tags[0] == tags[1] and _same_parts(now.parts, entry.shape.parts)
    return entry.shape if is_same else now


def _same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    kind = type(first)
    if kind is not type(second):
        return False
    if kind is tuple:
        return _same_parts(first, second)
    return (kind in PLAIN_TYPES or kind is range) and repr(first) == repr(second)


def _same_parts(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    return len(first) == len(second) and (
        all(map(is_, first, second)) or all(map(_same, first, second))
    )
