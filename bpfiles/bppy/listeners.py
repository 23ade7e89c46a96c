"""Refusing a listener that takes part in the program, since no listener is called here."""

from __future__ import annotations

import enum
import types
from collections.abc import Iterable, MutableMapping, MutableSequence, MutableSet
from typing import Any

from bpfiles.bppy.events import bppy
from bpfiles.bppy.reachable import OUTPUTS, Reachable
from bpfiles.errors import InputError

_CALLBACKS = ("starting", "event_selected", "ended")
_STEERING = (
    "enqueue_external_event",
    "external_events_queue",
    "add_bthread",
    "new_bt",
    "advance_bthreads",
    "event_selection_strategy",
)
_CONTAINERS = (MutableMapping, MutableSequence, MutableSet)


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
    if isinstance(value, _CONTAINERS):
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
