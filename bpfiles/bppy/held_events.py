"""Finding the events that a b-thread holds.

BPpy hands one event object to all b-threads, where here each gets a copy. That is the same only
while nobody changes an event, so each step is tested for it.
"""

from __future__ import annotations

import gc
import types
from collections.abc import Iterable
from typing import Any

from bp.lowlevel import PLAIN_TYPES
from bpfiles.bppy.events import bppy

_CLOSED = (type, types.ModuleType, types.CodeType, types.FrameType, types.BuiltinFunctionType)


def held_events(generator: Any, arguments: Iterable[Any]) -> tuple[list[Any], set[int]]:
    """Return the events in a generator's own state, and the ids of its other objects.

    Its arguments and globals are left out, since the checker watches those itself.
    """
    event_class = bppy().BEvent
    events, seen, pending = [], set(map(id, arguments)), [generator]
    while pending:
        value = pending.pop()
        kind = type(value)
        if kind in PLAIN_TYPES or id(value) in seen or issubclass(kind, _CLOSED):
            continue
        seen.add(id(value))
        if issubclass(kind, event_class):
            events.append(value)
        elif kind is types.FunctionType:
            pending += (value.__closure__, value.__defaults__, value.__kwdefaults__)
        else:
            if kind is types.GeneratorType and value.gi_frame:
                _ = value.gi_frame.f_locals  # Refreshes a copy that may hold its earlier locals.
            pending += gc.get_referents(value)
    return events, seen
