"""Event data and options as JSON. Reading builds plain values only, and never a user's class."""

from __future__ import annotations

import dataclasses
import enum
import json
import math
import re
from collections.abc import Mapping
from typing import Any

from bp import Event
from bp.lowlevel import FrozenMap, plain
from bpfiles import quoted

_DEEPEST = 40
_MOST_BITS = 4000  # Python refuses to read or write much longer numbers in decimal.
_ADDRESS = re.compile(r" at 0x\w+")


@dataclasses.dataclass(frozen=True, repr=False)
class Described:
    """Stands for an instance of a class, until a replay finds the program's own."""

    kind: str
    content: Any
    """Text, or a mapping of fields."""

    def __repr__(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return f"{self.kind}({', '.join(f'{k}={v!r}' for k, v in self.content.items())})"


class DetailedEvent(Event):
    """Stands for an event with attributes that equality ignores, such as one of BPpy's."""


def details(event: Event) -> dict[str, Any]:
    """Return, as JSON data, what an event holds beyond its name and data."""
    return {name: encode(value) for name, value in sorted(getattr(event, "__dict__", {}).items())}


def with_details(event: Event, data: dict[str, Any]) -> Event:
    """Return the event with what `details` gave, or raise `ValueError`."""
    if not data:
        return event
    event = DetailedEvent(*event)
    vars(event).update({name: decode(value) for name, value in data.items()})
    return event


def event_spelling(event: Event) -> str:
    """Return `spelling`, with the details that tell equal events apart."""
    return spelling(event) + json.dumps(details(event), sort_keys=True)


def encode(value: Any, around: tuple[int, ...] = ()) -> Any:
    """Return JSON data that is the same in every process, and keeps `1`, `1.0` and `True` apart."""
    value = plain(value)
    kind = type(value)
    if kind is int and value.bit_length() > _MOST_BITS:
        return {"integer": hex(value)}
    if kind is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is bytes:
        return {"bytes": value.hex()}
    if id(value) in around or len(around) > _DEEPEST:
        return {"object": [kind.__name__, "..."]}
    around = (*around, id(value))
    if isinstance(value, Event):
        return {"event": [value.name, encode(value.data, around)]}
    if kind in (tuple, list):
        return [encode(item, around) for item in value]
    if isinstance(value, set | frozenset):
        return {"set": sorted([encode(item, around) for item in value], key=json.dumps)}
    if kind in (dict, FrozenMap):
        pairs = [[encode(key, around), encode(item, around)] for key, item in value.items()]
        return {"mapping": sorted(pairs, key=json.dumps)}
    name, content = (value.kind, value.content) if kind is Described else _description(value)
    if not isinstance(content, str):
        content = {key: encode(item, around) for key, item in content.items()}
    return {"object": [name, content]}


def _description(value: Any) -> tuple[str, str | Mapping[str, Any]]:
    kind = type(value)
    name = kind.__name__
    if isinstance(value, enum.Enum):
        return name, f"{name}.{value.name or value.value}"
    if isinstance(called := getattr(value, "__qualname__", None), str):
        return name, called
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.compare]
        return name, {field: getattr(value, field, None) for field in fields}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return name, value._asdict()
    if isinstance(value, Mapping):
        return name, {"items": dict(value)}
    if kind.__repr__ is object.__repr__:
        slots = [slot for base in kind.__mro__ for slot in getattr(base, "__slots__", ())]
        own = {*getattr(value, "__dict__", ()), *slots} - {"__dict__", "__weakref__"}
        # What the class also defines, such as a cached property, may be filled in one run only.
        names = sorted(key for key in own if key in slots or not hasattr(kind, key))
        return name, {key: getattr(value, key, None) for key in names}
    return name, _ADDRESS.sub("", repr(value))


def spelling(value: Any) -> str:
    """Return text that is equal for a value and for what is read back after saving it."""
    return json.dumps(encode(value), sort_keys=True)


def is_rebuilt(value: Any) -> bool:
    """Return whether a value that was read holds no `Described`."""
    if isinstance(value, Mapping):
        return all(map(is_rebuilt, value.items()))
    if isinstance(value, tuple | frozenset):
        return all(map(is_rebuilt, value))
    return not isinstance(value, Described)


def decode(data: Any, depth: int = 0) -> Any:
    """Return the value that `encode` wrote, or raise `ValueError`."""
    if depth > 2 * _DEEPEST:
        raise ValueError("a value is nested too deeply")
    depth += 1
    match data:
        case None | bool() | int() | float() | str():
            return data
        case list():
            return tuple([decode(item, depth) for item in data])
        case dict() if len(data) != 1:
            pass
        case {"integer": str(digits)} if re.fullmatch("-?0x[0-9a-f]+", digits):
            return int(digits, 16)
        case {"float": "nan" | "inf" | "-inf" as name}:
            return float(name)
        case {"bytes": str(digits)} if re.fullmatch("([0-9a-f]{2})*", digits):
            return bytes.fromhex(digits)
        case {"event": [str(name), item]}:
            return Event(name, decode(item, depth))
        case {"set": list(items)}:
            return frozenset([decode(item, depth) for item in items])
        case {"mapping": list(pairs)} if all(type(p) is list and len(p) == 2 for p in pairs):
            return FrozenMap({decode(key, depth): decode(item, depth) for key, item in pairs})
        case {"object": [str(kind), str(text)]}:
            return Described(kind, text)
        case {"object": [str(kind), dict(fields)]}:
            return Described(kind, FrozenMap({k: decode(v, depth) for k, v in fields.items()}))
    raise ValueError(f"{quoted(data)} is not a value that a trace can hold")
