"""Events, and sets of events."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from bp.spelling import event_text, some_of
from bp.values import PLAIN_TYPES, freeze, stable_repr


class _EventFields(NamedTuple):
    name: str
    data: Any


class Event(_EventFields):
    """Something that happens. Immutable, and equal to any event with the same name and data.

    >>> Event("take", [0, 1]) == Event("take", (0, 1))
    True
    """

    # A tuple underneath, because every step hashes and compares events many times.
    __slots__ = ()

    def __new__(cls, name: str, data: Any = None) -> Event:
        if not isinstance(name, str):
            raise TypeError(f'an event\'s name is text, not {name!r}; write: Event("name", data)')
        return tuple.__new__(cls, (name, data if type(data) in PLAIN_TYPES else freeze(data)))

    def __repr__(self) -> str:
        data = "" if self.data is None else f", {stable_repr(self.data)}"
        return f"Event({self.name!r}{data})"

    def __str__(self) -> str:
        return event_text(self.name, self.data)

    def __or__(self, other: Events) -> EventSet:
        return as_set(self) | other

    def __and__(self, other: Events) -> EventSet:
        return as_set(self) & other

    def __invert__(self) -> EventSet:
        return ~as_set(self)


IndexKey: TypeAlias = Event | str | None
"""What a set is filed under: one event, every event of one name, or `None` for any event."""


class EventSet:
    """Events that can be waited for, blocked or interrupted on. Combine with `|`, `&` and `~`.

    >>> other_takes = named("take") & ~where(lambda event: event.data == 0)
    >>> Event("take", 1) in other_takes, Event("take", 0) in other_takes
    (True, False)
    >>> print(named("take") & ~Event("take", (0, 1)))
    take but not take(0, 1)
    """

    __slots__ = ()
    keys: tuple[IndexKey, ...] = (None,)
    """Every member falls under one of these, so other events never have to be tested."""

    def __contains__(self, event: Event) -> bool:
        raise NotImplementedError

    @property
    def has_predicate(self) -> bool:
        """Whether testing an event may run the user's code."""
        return True

    def __or__(self, other: Events) -> EventSet:
        return _union((self, as_set(other)))

    def __and__(self, other: Events) -> EventSet:
        return _Intersection(self, as_set(other))

    def __invert__(self) -> EventSet:
        return _Complement(self)

    def _as_part(self) -> str:
        """Return its words inside those of another set."""
        return f"({self})"

    def _as_proviso(self) -> str:
        """Return its words after those of a set that it narrows."""
        return f"if it is {self._as_part()}"

    __ror__ = __or__
    __rand__ = __and__


Events: TypeAlias = Event | EventSet | Iterable[Event | EventSet]


class _Listed(EventSet):
    __slots__ = ("keys",)

    def __init__(self, keys: tuple[IndexKey, ...]) -> None:
        self.keys = keys

    def __contains__(self, event: Event) -> bool:
        return event in self.keys or event.name in self.keys or None in self.keys

    @property
    def has_predicate(self) -> bool:
        return False

    def __repr__(self) -> str:
        parts = []
        for key in self.keys:
            if key is None:
                parts.append("ALL_EVENTS")
            elif type(key) is str:
                parts.append(f"named({key!r})")
            else:
                parts.append(repr(key))
        return " | ".join(parts) or "[]"

    def __str__(self) -> str:
        return "any event" if None in self.keys else some_of(self.keys) or "no event"

    def _as_part(self) -> str:
        return f"({self})" if len(self.keys) > 1 else str(self)


class PredicateSet(EventSet):
    """The events for which a user's function is true."""

    __slots__ = ("predicate",)

    def __init__(self, predicate: Callable[..., object]) -> None:
        self.predicate = predicate

    def __str__(self) -> str:
        return f"any event {self._as_proviso()}"

    def _as_proviso(self) -> str:
        name = str(getattr(self.predicate, "__name__", ""))
        return f"for which {name if name.isidentifier() else 'a condition'} holds"


class _Where(PredicateSet):
    __slots__ = ()

    def __contains__(self, event: Event) -> bool:
        return bool(self.predicate(event))

    def __repr__(self) -> str:
        return f"where({getattr(self.predicate, '__name__', '...')})"


class _Union(EventSet):
    __slots__ = ("keys", "parts")

    def __init__(self, parts: tuple[EventSet, ...]) -> None:
        self.keys = tuple(dict.fromkeys(key for part in parts for key in part.keys))
        self.parts = parts

    def __contains__(self, event: Event) -> bool:
        return any(event in part for part in self.parts)

    @property
    def has_predicate(self) -> bool:
        return any(part.has_predicate for part in self.parts)

    def __repr__(self) -> str:
        return "(" + " | ".join(map(repr, self.parts)) + ")"

    def __str__(self) -> str:
        return " or ".join(part._as_part() for part in self.parts)


class _Intersection(EventSet):
    __slots__ = ("keys", "left", "right")

    def __init__(self, left: EventSet, right: EventSet) -> None:
        # The listed side goes first, so a predicate never sees an event that the list rules out.
        if None in left.keys and None not in right.keys:
            left, right = right, left
        self.keys = left.keys
        self.left = left
        self.right = right

    def __contains__(self, event: Event) -> bool:
        return event in self.left and event in self.right

    @property
    def has_predicate(self) -> bool:
        return self.left.has_predicate or self.right.has_predicate

    def __repr__(self) -> str:
        return f"({self.left!r} & {self.right!r})"

    def __str__(self) -> str:
        return f"{self.left._as_part()} {self.right._as_proviso()}"


class _Complement(EventSet):
    __slots__ = ("inner",)

    def __init__(self, inner: EventSet) -> None:
        self.inner = inner

    def __contains__(self, event: Event) -> bool:
        return event not in self.inner

    @property
    def has_predicate(self) -> bool:
        return self.inner.has_predicate

    def __repr__(self) -> str:
        return f"~({self.inner!r})"

    def __str__(self) -> str:
        return f"any event but {self.inner._as_part()}"

    def _as_proviso(self) -> str:
        return f"but not {self.inner._as_part()}"


ALL_EVENTS: EventSet = _Listed((None,))


def named(*names: str) -> EventSet:
    """Return the set of events with one of these names, whatever their data."""
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f'named() takes names, not {name!r}; write: named("open", "close")')
    return _Listed(tuple(dict.fromkeys(names)))


def where(predicate: Callable[[Event], object]) -> EventSet:
    """Return the set of events for which `predicate` is true."""
    if not callable(predicate):
        raise TypeError("where() takes a function; write: where(lambda event: event.data > 3)")
    return _Where(predicate)


_SEQUENCES = (list, tuple)
_only_events = frozenset({Event}).issuperset


def normalise(events: Any, role: str) -> tuple[Event, ...] | EventSet:
    """Return a tuple if `events` only lists events, and otherwise an event set."""
    if type(events) in _SEQUENCES and _only_events(map(type, events)):
        return tuple(events)
    if isinstance(events, Event):
        return (events,)
    if isinstance(events, EventSet):
        return events
    if isinstance(events, set | frozenset):
        # The order of a set differs between processes, and the same seed must not.
        items = tuple(sorted(events, key=repr))
    elif isinstance(events, str | bytes) or not hasattr(events, "__iter__"):
        raise TypeError(f"{role} is {events!r}, not an event; write: {_suggestion(events)}")
    else:
        items = tuple(events)
    only_events = True
    for item in items:
        if isinstance(item, EventSet):
            only_events = False
        elif not isinstance(item, Event):
            raise TypeError(f"{role} holds {item!r}, not an event; write: {_suggestion(item)}")
    return items if only_events else _union(tuple(map(as_set, items)))


def as_set(events: object, role: str = "the event set") -> EventSet:
    """Return `events` as an event set."""
    found = normalise(events, role)
    return found if isinstance(found, EventSet) else _Listed(tuple(dict.fromkeys(found)))


def is_listed(events: EventSet) -> bool:
    """Return whether a set's `keys` are all there is to it: some events, and some names."""
    return type(events) is _Listed and None not in events.keys


def _union(parts: tuple[EventSet, ...]) -> EventSet:
    union = _Union(parts)
    return _Listed(union.keys) if all(type(part) is _Listed for part in parts) else union


def _suggestion(value: object) -> str:
    if callable(value):
        return "where(predicate)"
    return f'Event("{value}")' if isinstance(value, str) else 'Event("name")'
