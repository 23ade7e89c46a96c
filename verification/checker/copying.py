"""Copying a b-thread with all that is its own, so that it need not be replayed to branch."""

from __future__ import annotations

import copy
import functools
import operator
import types
import warnings
from collections.abc import Callable, Container, Mapping
from typing import Any

from bp import Entity, Event
from bp.lowlevel import PLAIN_TYPES, Sync
from verification.checker import frames
from verification.checker.anatomy import dissect
from verification.checker.fingerprint import Fingerprint
from verification.checker.libraries import Trust, trust_in

_HOOKS = frozenset(
    {"__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__del__"}
    | {"__getnewargs_ex__", "__getattr__", "__getattribute__", "__setitem__"}
)
# A list, set or dictionary that is not the b-thread's own is shared, or will never be read.
_KEPT = frozenset({*PLAIN_TYPES, object, range, list, set, dict})
_FROZEN = frozenset({tuple, frozenset, Event, Sync})


class Uncopyable(Exception):
    """A b-thread holds something of which no faithful copy can be made."""


class Copier:
    """Makes one copy of what has a fingerprint. Raises `Uncopyable`."""

    def __init__(self, found: Fingerprint, own: Container[int], shared: Mapping[int, Any]) -> None:
        self.is_certain = True
        """False once a library has copied a part. The result then has to be tested."""
        self._found, self._own, self._shared = found, own, shared
        self._made: dict[int, Any] = {}

    def __call__(self, value: Any) -> Any:
        kind, key = type(value), id(value)
        if key in self._own:
            if key not in self._made:
                self._made[key] = _COPIERS.get(kind, Copier._by_library)(self, value)
            return self._made[key]
        if kind in _KEPT or key in self._shared or key in self._found.private:
            return value
        if kind in _FROZEN:
            if PLAIN_TYPES.issuperset(map(type, value)):
                return value
            parts = [*map(self, value)]
            if all(map(operator.is_, parts, value)):
                return value
            if kind is frozenset:
                raise Uncopyable
            return tuple.__new__(kind, parts)
        if kind is Entity and all(self(part) is part for part in vars(value).values()):
            return value
        return self._made[key] if key in self._made else self._by_library(value)

    def _list(self, value: list[Any]) -> Any:
        made = self._made[id(value)] = list[Any]()
        made += map(self, value)
        return made

    def _dictionary(self, value: dict[Any, Any]) -> Any:
        made = self._made[id(value)] = dict[Any, Any]()
        made.update(zip(map(self, value), map(self, value.values()), strict=True))
        return made

    def _cell(self, cell: Any) -> Any:
        made = self._made[id(cell)] = types.CellType()
        for contents in dissect(cell).parts:
            made.cell_contents = self(contents)
        return made

    def _function(self, function: Any) -> Any:
        if function.__kwdefaults__ or vars(function):
            raise Uncopyable
        defaults, closure = self(function.__defaults__), self(function.__closure__)
        made = types.FunctionType(
            function.__code__, function.__globals__, function.__name__, defaults, closure
        )
        return self._made.get(id(function), made)  # A function can be in its own closure.

    def _generator(self, generator: Any) -> Any:
        if (frame := frames.read(generator)) is None:
            raise Uncopyable
        function = self(frame.function)
        made = self._made.setdefault(id(generator), blank := frames.blank(function))
        if made is blank:
            frames.fill(made, frame, [*map(self, frame.values)])
        return made

    def _by_library(self, value: Any) -> Any:
        self.is_certain = False
        objects = (*self._found.private.values(), *self._found.frozen)
        if any(map(_has_hooks, map(type, objects))):
            raise Uncopyable
        try:
            # Python 3.12 warns that it will stop copying the iterators of `itertools`.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                made = copy.deepcopy(value, _Memo(self, value))
        except Exception as error:  # Any library's object may refuse, in any way.
            raise Uncopyable from error
        return self._made.setdefault(id(value), made)


class _Memo(dict[int, Any]):
    """Hands the parts that `deepcopy` would share wrongly, or copy wrongly, back to the copier."""

    def __init__(self, copier: Copier, root: Any) -> None:
        self._copier, self._root = copier, id(root)

    def __contains__(self, key: Any) -> bool:
        return self.get(key, self) is not self

    def __getitem__(self, key: int) -> Any:
        if (found := self.get(key, self)) is self:
            raise KeyError(key)
        return found

    def __setitem__(self, key: int, value: Any) -> None:
        super().__setitem__(key, value)
        if key in self._copier._own:
            self._copier._made[key] = value

    def get(self, key: int, default: Any = None) -> Any:
        copier = self._copier
        if key in copier._own:
            return (
                default
                if key == self._root and key not in copier._made
                else copier(copier._found.private[key])
            )
        return copier._shared[key] if key in copier._shared else super().get(key, default)


_COPIERS: dict[type, Callable[[Copier, Any], Any]] = {
    list: Copier._list,
    dict: Copier._dictionary,
    types.CellType: Copier._cell,
    types.FunctionType: Copier._function,
    types.GeneratorType: Copier._generator,
    type(iter(range(0))): lambda copier, numbers: copy.copy(numbers),
}


@functools.lru_cache(maxsize=1024)
def _has_hooks(kind: type) -> bool:
    """Return whether copying or dropping an instance would run the program's code, unwatched."""
    hooks = _HOOKS if issubclass(kind, tuple) else _HOOKS | {"__new__"}
    own = [base for base in kind.__mro__ if trust_in(base.__module__) is Trust.OWN]
    return any(not hooks.isdisjoint(vars(base)) for base in own)
