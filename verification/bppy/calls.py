"""The call behind a b-thread, with the arguments and closure variables that are its alone.

The checker begins a b-thread many times, so each beginning gets a copy of these. That is the same
only if nothing else can see the original. Reference counts prove it: an object that is held only
from within the b-thread's own call cannot be reached in any other way.
"""

from __future__ import annotations

import collections
import copy
import gc
import sys
import types
import weakref
from typing import Any, NamedTuple

from bp import Constant
from verification.bppy.events import bppy
from verification.bppy.reachable import Reachable

_SEQUENCES = (tuple, list, bytearray, set, frozenset, collections.deque)
_MAPPINGS = (dict, collections.defaultdict, collections.OrderedDict, collections.Counter)
_HOOKS = ("__new__", "__del__", "__getattr__", "__getattribute__")
_ALONE = types.SimpleNamespace()


class Call(NamedTuple):
    """The call that made a generator. `mode` is its decorator's, if it has one."""

    function: Any
    arguments: tuple[Any, ...]
    keywords: tuple[tuple[str, Any], ...]
    mode: str | None
    own: tuple[Any, ...] = ()
    """The objects in it that nothing else holds, if it may change them."""

    def afresh(self) -> Call:
        """Return the call with copies of its own objects."""
        if not self.own:
            return self
        function, arguments, keywords = map(_Copier(self.own), self[:3])
        return Call(function, arguments, keywords, self.mode)


def with_own_objects(call: Call) -> Call:
    """Return the call with its `own` filled in. Its generator must be gone by now."""
    own = _held_only_by(call)
    # Copies would become part of each state, which is a waste for what is only read.
    is_mutable = any(type(value) not in (tuple, frozenset, types.FunctionType) for value in own)
    if not (is_mutable and Reachable(call).may_change):
        return call
    owning = call._replace(own=own)
    try:
        owning.afresh()
    except Exception:  # Too deep, or a hash needs a half-made object. It stays under watch then.
        return call
    return owning


def _held_only_by(call: Call) -> tuple[Any, ...]:
    found, references = _gather(call)
    # The count of an object that only `found` holds, taken in the same way as the others.
    found[0] = object()
    counts = {key: sys.getrefcount(found[key]) for key in found}
    least = counts.pop(0)
    del found[0]
    shared = [
        value
        for key, value in found.items()
        if counts[key] - least != references[key] or weakref.getweakrefcount(value)
    ]
    while shared:
        if found.pop(id(value := shared.pop()), None) is not None:
            shared += _parts(value) or ()
    return tuple(found.values())


def _gather(call: Call) -> tuple[dict[int, Any], collections.Counter[int]]:
    """Return what can be copied in a call, by id, and how often each is held from within it."""
    found: dict[int, Any] = {}
    references: collections.Counter[int] = collections.Counter()
    pending = list(call[:3])
    while pending:
        references[id(value := pending.pop())] += 1
        if id(value) not in found and (parts := _parts(value)) is not None:
            found[id(value)] = value
            pending += parts
    return found, references


def _parts(value: Any) -> list[Any] | None:
    """Return each object that a value holds a reference to, or `None` if it cannot be copied."""
    kind = type(value)
    if kind in (set, frozenset) and list(kind(list(value))) != list(value):
        return None  # A copy would have another order.
    if kind in _SEQUENCES:
        return list(value)
    if kind in _MAPPINGS and not getattr(value, "__dict__", None):
        factory = [value.default_factory] if kind is collections.defaultdict else []
        return [*value, *value.values(), *factory]
    if kind is getattr(sys.modules.get("numpy"), "ndarray", None):
        is_plain = value.flags.owndata and value.flags.writeable and not value.dtype.hasobject
        return [] if is_plain else None
    if kind is types.CellType:
        return gc.get_referents(value)
    if kind is types.FunctionType:
        return [value.__closure__] if value.__closure__ else None
    if kind is types.SimpleNamespace or _is_plain_class(kind):
        # A copy would not share its attributes with whatever else holds their dictionary.
        is_alone = sys.getrefcount(vars(value)) == sys.getrefcount(vars(_ALONE))
        return list(vars(value).values()) if is_alone else None
    return None


def _is_plain_class(kind: type) -> bool:
    if not kind.__dictoffset__ or issubclass(kind, (bppy().BEvent, bppy().EventSet, Constant)):
        return False
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    return not has_slots and all(getattr(kind, n, None) is getattr(object, n, None) for n in _HOOKS)


class _Copier:
    """Copies some objects, and keeps all others. `deepcopy` never copies a function's variables."""

    def __init__(self, own: tuple[Any, ...]) -> None:
        self._own = set(map(id, own))
        cells = [value for value in own if type(value) is types.CellType]
        self._copies: dict[int, Any] = {id(cell): types.CellType() for cell in cells}
        for cell in cells:
            for content in gc.get_referents(cell):
                self._copies[id(cell)].cell_contents = self(content)

    def __call__(self, value: Any) -> Any:
        key = id(value)
        kind: Any = type(value)
        made: Any
        if key not in self._own or key in self._copies:
            return self._copies.get(key, value)
        if kind in (tuple, frozenset):
            # A member that leads back here has made the copy by now.
            return self._copies.setdefault(key, kind([self(part) for part in value]))
        if kind is types.FunctionType:
            details = value.__name__, value.__defaults__, self(value.__closure__)
            made = self._copies[key] = kind(value.__code__, value.__globals__, *details)
            made.__kwdefaults__, made.__dict__ = value.__kwdefaults__, value.__dict__
        elif kind in _MAPPINGS:
            made = self._copies[key] = kind()
            if kind is collections.defaultdict:
                made.default_factory = self(value.default_factory)
            for name, part in value.items():
                made[self(name)] = self(part)
        elif kind is set:
            made = self._copies[key] = set()
            made.update([self(part) for part in value])
        elif kind in _SEQUENCES:
            made = self._copies[key] = copy.copy(value)
            made.clear()
            made.extend([self(part) for part in value])
        elif kind.__dictoffset__:
            made = self._copies[key] = kind.__new__(kind)
            vars(made).update({name: self(part) for name, part in vars(value).items()})
        else:
            made = self._copies[key] = copy.copy(value)  # An array of numbers.
        return made
