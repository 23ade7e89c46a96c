"""The text of events and values, as every trace, message and page shows them.

It is the same in every process, and for a value that was read back from a trace file. It is meant
for readers: files and the checker tell values apart by other means.
"""

from __future__ import annotations

import dataclasses
import enum
import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

from bp.values import PLAIN_TYPES, FrozenMap, plain

DEEPEST = 40
MOST_BITS = 4000  # Python refuses to read or write much longer numbers in decimal.
_LEVELS = 3
_EVENTS_SHOWN = 6
_ADDRESS = re.compile(r" at 0x\w+")


@dataclasses.dataclass(frozen=True, repr=False)
class Described:
    """An instance of a class, as the name of that class and what the instance holds."""

    kind: str
    content: Any
    """Text, or a mapping of fields."""

    def __repr__(self) -> str:
        return value_text(self)


def event_text(name: str, data: Any, levels: int = _LEVELS) -> str:
    """Return an event in the form of a call. A name that looks like a call is put in quotes.

    >>> event_text("take", (0, 1)), event_text("put", {"x": "a"}), event_text("take(0)", None)
    ('take(0, 1)', "put(x='a')", '"take(0)"')
    """
    if "(" in name:
        name = f'"{name}"'
    if data is None:
        return name
    if type(data) is tuple and len(data) > 1:
        return name + value_text(data, levels)
    if _has_fields(data):
        return value_text(Described(name, dict(sorted(data.items()))), levels + 1)
    return f"{name}({value_text(data, levels)})"


def some_of(events: Sequence[object]) -> str:
    """Return the first few events or names, joined by `or`."""
    shown = [str(event) for event in events[:_EVENTS_SHOWN]]
    if len(events) > _EVENTS_SHOWN:
        shown.append(f"{len(events) - _EVENTS_SHOWN} more")
    return " or ".join(shown)


def choice_text(thread: str, option: Any, is_at_start: bool) -> str:
    """Return a choice in words. A first context, which `start_in` has frozen, names no chooser."""
    if is_at_start and type(option) is FrozenMap and _sets_attributes(option):
        return f"at the start, {option_text(option)}"
    return f"{thread} chose {option_text(option)}"


def option_text(option: Any) -> str:
    """Return what was chosen. Attributes of entities, as `start_in` sets them, are listed.

    >>> option_text("tea"), option_text({"door": {"open": True}, "lift": {"at": 2}})
    ("'tea'", 'door.open = True, lift.at = 2')
    """
    if not _sets_attributes(option):
        return value_text(option)
    settings = [
        f"{id if isinstance(id, str) else value_text(id)}.{attribute} = {value_text(value)}"
        for id, attributes in option.items()
        for attribute, value in attributes.items()
    ]
    return ", ".join(sorted(settings))


def value_text(value: Any, levels: int = _LEVELS, around: tuple[int, ...] = ()) -> str:
    """Return a value much as `repr` does, but with sets and keys in order, and no addresses.

    Instances show their fields for so many `levels`, since one may refer to a whole application.
    """
    value = plain(value)
    kind = type(value)
    if kind is int and value.bit_length() > MOST_BITS:
        return hex(value)
    if kind in PLAIN_TYPES:
        return repr(value)
    if id(value) in around or len(around) > DEEPEST:
        return "..."

    def text(part: Any, levels: int = levels) -> str:
        return value_text(part, levels, (*around, id(value)))

    def numbers_first(part: Any) -> tuple[bool, Any]:
        number = plain(part)
        is_number = type(number) in (int, float) and number == number
        return not is_number, number if is_number else text(part)

    if kind in (tuple, list):
        items = ", ".join(map(text, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, set | frozenset):
        members = ", ".join(map(text, sorted(value, key=numbers_first)))
        return f"{{{members}}}" if value else "set()"
    if kind in (dict, FrozenMap):
        pairs = [f"{text(key)}: {text(value[key])}" for key in sorted(value, key=numbers_first)]
        return "{" + ", ".join(pairs) + "}"
    found = described(value)
    if isinstance(found.content, str):
        return found.content
    if not levels:
        return f"{found.kind}(...)"
    fields = [f"{name}={text(item, levels - 1)}" for name, item in found.content.items()]
    return f"{found.kind}({', '.join(fields)})"


def _sets_attributes(option: Any) -> bool:
    """Return whether an option maps ids of entities to some of their attributes."""
    if type(option) not in (dict, FrozenMap) or not option:
        return False
    return all(map(_has_fields, option.values()))


def _has_fields(value: Any) -> bool:
    """Return whether a value is a mapping that can be written as keyword arguments."""
    if type(value) not in (dict, FrozenMap) or not value:
        return False
    return all(type(key) is str and key.isidentifier() for key in value)


def described(value: Any) -> Described:
    """Return an instance's fields, or else its own text."""
    if isinstance(value, Described):
        return value
    kind = type(value)
    name = kind.__name__
    if isinstance(value, enum.Enum):
        return Described(name, f"{name}.{value.name or value.value}")
    if isinstance(called := getattr(value, "__qualname__", None), str):
        return Described(name, called)
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.compare]
        return Described(name, {field: getattr(value, field, None) for field in fields})
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return Described(name, value._asdict())
    if isinstance(value, Mapping):
        return Described(name, {"items": dict(value)})
    if inspect.getattr_static(kind, "__repr__") is object.__repr__:
        slots = [slot for base in kind.__mro__ for slot in getattr(base, "__slots__", ())]
        own = {*getattr(value, "__dict__", ()), *slots} - {"__dict__", "__weakref__"}
        # What the class also defines, such as a cached property, may be filled in one run only.
        names = sorted(key for key in own if key in slots or not hasattr(kind, key))
        return Described(name, {key: getattr(value, key, None) for key in names})
    return Described(name, _ADDRESS.sub("", repr(value)))
