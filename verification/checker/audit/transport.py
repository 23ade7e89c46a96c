"""Carrying a program to a process that we start, and a counterexample back. No file is involved."""

from __future__ import annotations

import contextlib
import functools
import io
import pickle
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import cloudpickle

from bp import Event
from verification.checker.caches import CACHE_WRAPPER


class _Packer(cloudpickle.Pickler):
    known: Mapping[int, Any] = {}

    def persistent_id(self, value: Any) -> int | None:
        return id(value) if id(value) in self.known else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Event) and type(value) is not Event:
            # A subclass's constructor may take anything.
            return _event, (type(value), tuple(value)), getattr(value, "__dict__", None) or None
        if type(value) is CACHE_WRAPPER and not self.known:
            return _cache, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:
            return type(value), (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def pack(value: Any, known: Mapping[int, Any] = {}, by_value: Iterable[str] = ()) -> bytes:
    """Pickle a value, with the code of the modules in `by_value`.

    A forked process has the objects in `known` too, so their ids are enough.
    """
    modules = {sys.modules[name] for name in by_value}
    modules -= set(map(sys.modules.get, cloudpickle.list_registry_pickle_by_value()))
    with contextlib.ExitStack() as stack, io.BytesIO() as buffer:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        packer = _Packer(buffer)
        packer.known = known
        packer.dump(value)
        return buffer.getvalue()


def unpack(packed: bytes, known: Mapping[int, Any] = {}) -> Any:
    """Undo `pack`."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, number: Any) -> Any:
            return known[number]

    return Unpacker(io.BytesIO(packed)).load()


def _event(kind: type[Event], fields: tuple[Any, ...]) -> Event:
    return tuple.__new__(kind, fields)


def _cache(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
