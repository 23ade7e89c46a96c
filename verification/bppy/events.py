"""BPpy's events and event sets as `bp`'s, and back.

BPpy hands one event object to all b-threads, where here each gets a copy. That is the same only
while nobody changes an event, so after each step the events that a b-thread holds are tested.
"""

from __future__ import annotations

import gc
import sys
import types
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from bp import ALL_EVENTS, Event, EventSet, where
from bp.errors import Unsupported
from bp.values import PLAIN_TYPES

_NOT_TEXT = "BEvent"
_LISTS: Any = (list, tuple, set, frozenset, dict, type({}.keys()), type({}.values()))
_CONTAINERS = (list, tuple, dict, set)
CHANGED_EVENT = (
    "changes an event that other b-threads may hold, or its data, or a list or the like in it; "
    "make a new event from a copy"
)


class SubclassEvent(Event):
    """An event that is more than a name and data. As in BPpy, only those two are compared."""

    kind: Any
    attributes: tuple[tuple[str, Any], ...]


class _Frozen(NamedTuple):
    """What a container in an event's attribute held when the event was put in a bid."""

    kind: type
    parts: tuple[Any, ...] | frozenset[Any]


def _frozen(value: Any, around: tuple[int, ...] = ()) -> Any:
    """Return an attribute's value with its containers made immutable, for `_thawed` to undo."""
    kind = type(value)
    if kind not in _CONTAINERS or id(value) in around:
        return value
    if kind is set:
        return _Frozen(set, frozenset(value))
    items = value.items() if kind is dict else value
    parts = tuple([_frozen(item, (*around, id(value))) for item in items])
    if kind is tuple and _Frozen not in map(type, parts):
        return value
    return _Frozen(kind, parts)


def _thawed(value: Any) -> Any:
    return value.kind(map(_thawed, value.parts)) if type(value) is _Frozen else value


def bppy() -> Any:
    """Return the library, which whoever made a `BProgram` has loaded."""
    return sys.modules["bppy"]


def _to_event(original: Any) -> Event:
    """Return an immutable event that holds all that a `BEvent` does."""
    kind, base = type(original), bppy().BEvent
    if kind is not base:
        _require_plain_subclass(kind, base)
    name, data = original.name, original.data
    if type(data) is not dict:
        raise Unsupported(f"has an event whose data is a {type(data).__name__}; use a dict")
    if data:
        # BPpy hashes the values too. A list would otherwise arrive as a tuple.
        try:
            hash(tuple(data.values()))
        except TypeError as error:
            raise Unsupported(f"has the event {name!r}, with data of an {error}") from None
    fields = (name, data or None) if isinstance(name, str) else (_NOT_TEXT, (name, data))
    if kind is base and len(vars(original)) == 2:
        return Event(*fields)
    event = SubclassEvent(*fields)
    event.kind = kind
    event.attributes = tuple(
        (key, _frozen(value)) for key, value in vars(original).items() if key not in event._fields
    )
    return event


def from_event(event: Event) -> Any:
    """Return a `BEvent` for one b-thread, or for one call of a predicate."""
    name, data = event
    if name == _NOT_TEXT and type(data) is tuple:
        name, data = data
    kind, attributes = bppy().BEvent, {"name": name, "data": dict(data or ())}
    if isinstance(event, SubclassEvent):
        kind = event.kind
        attributes.update({key: _thawed(value) for key, value in event.attributes})
    made = object.__new__(kind)  # A subclass's constructor may take anything.
    vars(made).update(attributes)
    return made


def containers(original: Any) -> list[Any]:
    """Return the containers in an event, or a container and those in it, at any depth."""
    found: dict[int, Any] = {}
    pending = [original] if type(original) in _CONTAINERS else list(vars(original).values())
    while pending:
        value = pending.pop()
        if type(value) in _CONTAINERS and id(value) not in found:
            found[id(value)] = value
            pending += _members(value)
    return list(found.values())


def _members(container: Any) -> list[Any]:
    return [*container, *container.values()] if type(container) is dict else list(container)


def contents(original: Any) -> list[Any]:
    """Return the objects that an event, or a container from one, holds at this moment."""
    found = [] if type(original) in _CONTAINERS else [type(original), *_members(vars(original))]
    for container in containers(original):
        found += [container, *_members(container)]
    return found


def has_changed(original: Any, before: list[Any]) -> bool:
    """Return whether `contents` would give other objects now."""
    return list(map(id, contents(original))) != list(map(id, before))


def listed(events: Any) -> Collection[Any] | None:
    """Return the events in one role of a statement, or `None` if they are not listed."""
    if events is None:
        return ()
    if isinstance(events, bppy().BEvent):
        return (events,)
    return events if type(events) in _LISTS else None


def to_events(events: Any, role: str) -> list[Event] | EventSet:
    """Return what a statement requests, waits for or blocks."""
    if (members := listed(events)) is not None:
        found = list(map(_to_event, members))
        # The order of a set differs between processes, and the same seed must not.
        return sorted(found, key=repr) if type(events) in (set, frozenset) else found
    if isinstance(events, type):
        raise Unsupported(f"has the class {events.__name__} as its {role}; use an instance")
    if role == "request" or isinstance(events, str) or not hasattr(events, "__contains__"):
        raise Unsupported(f"has a {type(events).__name__} as its {role}; use a list of events")
    if type(events) is bppy().All and events.predicate.__qualname__.startswith("All."):
        return ALL_EVENTS
    return where(_Membership(events))


def as_events(given: Any) -> Any:
    """Return BPpy's events or event set as `bp`'s, and anything else as it is."""
    members = listed(given)
    if isinstance(given, bppy().EventSet) or any(
        isinstance(member, bppy().BEvent) for member in members or ()
    ):
        try:
            return to_events(given, "goal")
        except Unsupported as error:
            raise TypeError(f"the event set {error}") from None
    return given


class _Membership:
    """Asks BPpy's own event set, so that any subclass of it means what it does there."""

    def __init__(self, events: Any) -> None:
        self.events = events

    def __call__(self, event: Event) -> bool:
        original = from_event(event)
        before = contents(original)
        answer = original in self.events
        if has_changed(original, before):
            raise Unsupported(CHANGED_EVENT)
        return answer


def _require_plain_subclass(kind: Any, base: type) -> None:
    if not issubclass(kind, base):
        advice = "; put event sets in an EventSetList" if issubclass(kind, bppy().EventSet) else ""
        raise Unsupported(f"lists a {kind.__name__}, which is not a BEvent{advice}")
    special = ("__eq__", "__ne__", "__hash__", "__iter__", "_BEvent__key")
    for name in special:
        if getattr(kind, name, None) is not getattr(base, name, None):
            raise Unsupported(f"uses {kind.__name__}, whose own {name} is not supported")
    if any(vars(parent).get("__slots__") for parent in kind.__mro__):
        raise Unsupported(f"uses {kind.__name__}, whose __slots__ are not supported")
    if "<locals>" in kind.__qualname__:
        # Each run would have a class of its own, and no trace could be replayed.
        raise Unsupported(f"uses {kind.__name__}; define that class outside any function")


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
