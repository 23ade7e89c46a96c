"""Events and values as a reader is shown them, in text that is the same in every process."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from bp import ALL_EVENTS, Event, EventSet
from verification.traces.values import details, encode


def event_set_texts(events: EventSet) -> tuple[str, ...]:
    """Describe what a set holds beyond the events that it lists."""
    if None in events.keys:
        return ("every event" if is_listed(events) else f"the events of the set {events!r}",)
    names = " or ".join(key for key in events.keys if isinstance(key, str))
    parts = [f"events named {names}"] if names else []
    if is_listed(events):
        return tuple(parts)
    parts += [event_text(key) for key in events.keys if isinstance(key, Event)]
    return (f"{', '.join(parts)}, if a condition holds",) if parts else ()


def is_listed(events: EventSet) -> bool:
    """Return whether a set holds all that its keys name, with no predicate to ask."""
    return type(events) is type(ALL_EVENTS)


def event_text(event: Event) -> str:
    """Return an event as it prints, with whatever tells it from an equal one."""
    text = event.name if event.data is None else f"{event.name}({value_text(event.data)})"
    more = details(event)
    return f"{text} [{_fields(more)}]" if more else text


def value_text(value: Any) -> str:
    """Return a value much as `repr` does, but with sets in order and without addresses."""
    return _text(encode(value))


def _text(data: Any) -> str:
    match data:
        case list():
            return f"({', '.join(map(_text, data))}{',' * (len(data) == 1)})"
        case {"set": items}:
            return "{" + ", ".join(map(_text, items)) + "}" if items else "set()"
        case {"mapping": pairs}:
            return "{" + ", ".join(f"{_text(key)}: {_text(item)}" for key, item in pairs) + "}"
        case {"event": [name, item]}:
            return f"Event({name!r}{'' if item is None else f', {_text(item)}'})"
        case {"object": [kind, dict(fields)]}:
            return f"{kind}({_fields(fields)})"
        case {"object": [_, text]} | {"integer": text} | {"float": text}:
            return str(text)
        case {"bytes": digits}:
            return repr(bytes.fromhex(digits))
    return repr(data)


def _fields(fields: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={_text(item)}" for name, item in fields.items())
