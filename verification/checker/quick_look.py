"""A quick test that nothing has changed, which spares most steps the full comparison."""

from __future__ import annotations

import gc
import types
from collections.abc import Iterable, Mapping
from itertools import chain
from operator import call, is_
from typing import Any

from verification.checker.kinds import is_plain_instance
from verification.checker.sets import traces_of_change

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
        objects += chain.from_iterable(self._dictionaries)  # Referents omit keys that are text.
        objects += map(call, self._getters, self._names)
        return [len(objects), *map(len, self._sized), *map(traces_of_change, self._sets)], objects
