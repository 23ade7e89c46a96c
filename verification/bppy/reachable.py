"""What a BPpy listener's code can get hold of, and whether it looks as if it changed any of that.

A converted program calls no listener. So one that takes part in the program, by changing what a
b-thread can reach, is refused. The test reads names and stores from the bytecode, and runs nothing.
"""

from __future__ import annotations

import collections
import dis
import enum
import functools
import gc
import sys
import types
from collections.abc import Iterable, Iterator, MutableMapping, MutableSequence, MutableSet
from typing import Any, NamedTuple

from bp.values import PLAIN_TYPES
from bpfiles.errors import InputError
from verification.bppy.events import bppy

_CONTAINERS = (
    list,
    set,
    bytearray,
    collections.deque,
    collections.OrderedDict,
    collections.Counter,
)
_READERS = (tuple, frozenset, bytes, types.MappingProxyType)
_CHANGERS = (
    {name for kind in _CONTAINERS for name in dir(kind)}
    - {name for kind in _READERS for name in dir(kind)}
    - {"most_common", "elements", "total"}
) | {"setattr", "delattr", "shuffle", "insort", "heappush", "heappop", "heapify", "heapreplace"}
_INTERNAL = (types.CodeType, types.FrameType)
_STORING = ("STORE_", "DELETE_")
OUTPUTS = ("logging", "_io", "rich")
"""Packages whose objects only take text, and through which one would come to everything else."""


class CodeSummary(NamedTuple):
    """What code does, with the functions inside it, as far as its instructions show."""

    names: frozenset[str]
    """The globals and attributes that it mentions; an `assert` mentions `AssertionError`."""
    stored: frozenset[str]
    """Those, and the closure variables, to which it assigns, unless it is a constructor."""
    changes: bool
    """Whether it may change an object that it was given."""


class Reachable:
    """The objects that some values lead to. Libraries, and what events hold, are left out."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self.objects: dict[int, Any] = {}
        self.summaries: list[CodeSummary] = []
        self.variables: dict[tuple[int, str], Any] = {}
        """Values by the id of their module's globals, their class or their cell, and by name."""
        self._holders: list[Any] = []
        pending = list(roots)
        while pending:
            value = pending.pop()
            if type(value) not in PLAIN_TYPES and id(value) not in self.objects:
                self.objects[id(value)] = value
                pending += self._parts(value)
            if not pending:
                pending += self._new_members()

    @property
    def names(self) -> set[str]:
        """The globals and attributes that any of the code mentions."""
        return {name for summary in self.summaries for name in summary.names}

    @property
    def may_change(self) -> bool:
        """Whether any of the code may change an object that it was given."""
        return any(summary.changes for summary in self.summaries)

    def _parts(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind is types.FunctionType:
            parts = [value.__defaults__, *(value.__kwdefaults__ or {}).values()]
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                parts.append(self.variables.setdefault((id(cell), name), cell))
            if not _is_library(value.__globals__.get("__name__")):
                self.summaries.append(summary := _summary_of(value.__code__))
                for name in summary.names:
                    found = value.__globals__.get(name)
                    parts.append(self.variables.setdefault((id(value.__globals__), name), found))
            return parts
        if issubclass(kind, types.ModuleType):
            if not _is_library(value.__name__):
                self._holders.append(value)
            return ()
        if issubclass(kind, type):
            if _is_library(value.__module__):
                return ()
            self._holders.append(value)
            # Special methods are called without being named.
            special = [part for name, part in vars(value).items() if name.startswith("__")]
            methods = [part for part in special if type(part) is types.FunctionType]
            return [*value.__bases__, *methods]
        is_output = str(kind.__module__).partition(".")[0] in OUTPUTS
        if is_output or issubclass(kind, (bppy().BEvent, enum.Enum, *_INTERNAL)):
            return (kind,)
        if issubclass(kind, bppy().EventSet):
            held = dict(vars(value))
            return (kind, *dict(held.pop("data", ())).values(), *held.values())
        return (kind, *gc.get_referents(value))

    def _new_members(self) -> Iterator[Any]:
        names = self.names if self._holders else set()
        for holder in self._holders:
            key = id(holder if isinstance(holder, type) else vars(holder))
            for name in names:
                if (key, name) not in self.variables and not name.startswith("__"):
                    yield self.variables.setdefault((key, name), vars(holder).get(name))


@functools.lru_cache(maxsize=4096)
def _summary_of(code: types.CodeType) -> CodeSummary:
    """Read the instructions of a function."""
    names, stored = set(code.co_names), set()
    changes = not _CHANGERS.isdisjoint(names)
    given = (*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], *code.co_freevars)
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_ASSERTION_ERROR" or instruction.argval is AssertionError:
            names.add("AssertionError")
        elif instruction.opname.startswith(_STORING):
            target = instruction.opname.split("_")[1]
            if target in ("ATTR", "GLOBAL") or instruction.argval in code.co_freevars:
                stored.add(instruction.argval)
            if target in ("FAST", "DEREF"):  # As in `items += more`.
                changes |= not set(instruction.argrepr.split(", ")).isdisjoint(given)
            elif target in ("ATTR", "SUBSCR", "SLICE"):
                changes = True
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            inner = _summary_of(constant)
            names |= inner.names
            stored |= inner.stored
            changes |= inner.changes
    if code.co_name in ("__init__", "__post_init__"):
        stored, changes = set(), False
    return CodeSummary(frozenset(names), frozenset(stored), changes)


def _is_library(module: object) -> bool:
    package = str(module).partition(".")[0]
    file = getattr(sys.modules.get(package), "__dict__", {}).get("__file__")
    return package in sys.stdlib_module_names or package == "bpfiles" or "-packages" in str(file)


_CALLBACKS = ("starting", "event_selected", "ended")
_STEERING = (
    "enqueue_external_event",
    "external_events_queue",
    "add_bthread",
    "new_bt",
    "advance_bthreads",
    "event_selection_strategy",
)
_MUTABLE_CONTAINERS = (MutableMapping, MutableSequence, MutableSet)


def require_passive(listener: Any, calls: Iterable[Any]) -> None:
    """Raise an `InputError` if the listener may fail a run, or act on the program."""
    if type(listener) in (type(None), bppy().PrintBProgramRunnerListener):
        return
    callbacks = [getattr(listener, name, None) for name in _CALLBACKS]
    if deed := _interference(Reachable(callbacks), Reachable(calls)):
        raise InputError(
            f"the listener {type(listener).__name__} {deed}, and listeners are not called here; "
            "let a b-thread do that part, or leave the listener out"
        )


def _interference(listener: Reachable, threads: Reachable) -> str | None:
    names = listener.names
    for name in _STEERING:
        if name in names:
            return f"uses BProgram.{name}"
    if "AssertionError" in names:
        return "makes assertions"
    stored = {name for summary in listener.summaries for name in summary.stored}
    shared = listener.variables.keys() & threads.variables.keys()
    if assigned := stored & {name for _, name in shared}:
        return f"assigns to {min(assigned)}, which a b-thread uses"
    for key, value in listener.objects.items():
        if key in threads.objects and _can_change(value, listener.may_change):
            return f"may change a {type(value).__name__} that a b-thread uses"
    return None


def _can_change(value: Any, changes_things: bool) -> bool:
    """Whether a listener may change a value. An object's methods may be a library's, and unseen."""
    if isinstance(value, _MUTABLE_CONTAINERS):
        return changes_things
    fixed = (
        type,
        types.ModuleType,
        types.CellType,
        types.FunctionType,
        enum.Enum,
        bppy().BEvent,
        bppy().EventSet,
    )
    if isinstance(value, fixed) or type(value).__module__.partition(".")[0] in OUTPUTS:
        return False
    has_state = hasattr(value, "__dict__") or hasattr(value, "__slots__")
    is_method = hasattr(type(value), "__get__")
    return (has_state or type(value).__hash__ is None) and not (
        is_method or isinstance(value, tuple)
    )
