"""Patterns, by which a rule names a plant's events, and the values that a rule can write.

A program may hold any value, so each is first *spelled*: reduced to what a file can write.
"""

from __future__ import annotations

import ast
import dataclasses
import enum
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

from bp import Entity, Event
from bp.spelling import Described, event_text
from bp.values import plain
from bpfiles.errors import InvalidValue, quoted
from players.conditions import (
    expression,
    is_number,
    is_word,
    literal,
)

_NAMED_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}
_PLAIN_NAME = re.compile(r"\w([\w.-]*\w)?")
"""A name that needs no quotes in a sentence, or as a whole item of a file."""
_MEMBER = re.compile(r"[A-Z]\w*\.\w+")
"""A member of an enum, as a trace shows it: `Color.RED`."""


# Values


def spelled(value: Any) -> Any:
    """Return a value as numbers, text, truth, `None` and tuples. An enum's member is its name."""
    if isinstance(value, enum.Enum):
        return value.name
    value = plain(value)
    if value is None or type(value) in (str, int, bool) or is_number(value):
        return value
    if isinstance(value, Set):
        return tuple(sorted(map(spelled, value), key=repr))
    if isinstance(value, Mapping):
        return tuple(sorted(map(spelled, value.items()), key=repr))
    if isinstance(value, tuple) or dataclasses.is_dataclass(value):
        return tuple(map(spelled, parts_of(value).values()))
    # An address, as in the default text of an object, is another in every process.
    return type(value).__name__ if " at 0x" in repr(value) else repr(value)


def parts_of(value: Any) -> Mapping[Any, Any]:
    """Return the attributes, fields or items that a fact can name. No property is among them."""
    if isinstance(value, Entity):
        return vars(value)
    if isinstance(value, Mapping):
        return {spelled(key): item for key, item in value.items()}
    if isinstance(value, tuple):
        return dict(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {}


def constant(node: ast.expr) -> Any:
    """Read a spelled value, or raise `ValueError`."""
    match node:
        case ast.Name(id=word) if word.lower() in _NAMED_CONSTANTS:
            return _NAMED_CONSTANTS[word.lower()]
        case ast.Constant(value=value) if value is None or isinstance(value, str):
            return value
        case ast.Constant(value=value) if is_number(value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(n) | float(n))):
            return -constant(ast.Constant(n))
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(constant, items))
    raise ValueError


# Events


class _Wildcard(enum.Enum):
    ANY = "_"

    def __repr__(self) -> str:
        return "_"


ANY = _Wildcard.ANY


class Pattern(NamedTuple):
    """The events of one name whose data fits. `ANY` stands for all data, or for a part of it.

    >>> pattern = parse_pattern("take(0, _)")
    >>> pattern.matches(Event("take", (0, 1))), pattern.matches(Event("take", (1, 1)))
    (True, False)
    """

    name: str
    data: Any = ANY

    @classmethod
    def of(cls, event: Event) -> Pattern:
        """Return the narrowest pattern for an event."""
        return cls(event.name, spelled(event.data))

    def matches(self, event: Event) -> bool:
        """Return whether the event fits."""
        if event.name != self.name:
            return False
        return self.data is ANY or _fits(self.data, spelled(event.data))

    def covers(self, other: Pattern) -> bool:
        """Return whether the event fits that has `other` as its narrowest pattern."""
        return other.name == self.name and _fits(self.data, other.data)

    def __str__(self) -> str:
        return name_in_words(self.name) if self.data is ANY else self.as_argument()

    def in_words(self, events: Iterable[Event] = ()) -> str:
        """Return its text for a reader, as a trace shows its events. `str` gives a file's text.

        Only the plant's `events` can tell that `"RED"` stands for `Color.RED`.

        >>> parse_pattern("put(x=1, y=_)").in_words([Event("put", {"x": 1, "y": 2})])
        'put(x=1, y=_)'
        """
        if self.data is ANY or self.data is None:
            return str(self)
        fitting = filter(self.matches, events)
        texts = {event_text(self.name, _masked(one.data, self.data)) for one in fitting}
        return texts.pop() if len(texts) == 1 else event_text(self.name, _shown(self.data))

    def as_argument(self) -> str:
        """Return its text inside a condition, where only a word can go without quotes."""
        name = self.name if is_word(self.name) else literal(self.name)
        if self.data is ANY:
            return name
        if isinstance(self.data, tuple) and len(self.data) > 1:
            return name + literal(self.data)
        return f"{name}({'' if self.data is None else literal(self.data)})"


def name_in_words(name: object) -> str:
    """Write a name for a sentence, in quotes only if it is not clear where it ends."""
    return name if isinstance(name, str) and _PLAIN_NAME.fullmatch(name) else literal(name)


def any_matches(patterns: Iterable[Pattern], event: Event) -> bool:
    """Return whether the event fits one of the patterns."""
    return any(pattern.matches(event) for pattern in patterns)


def spellings_of(patterns: Iterable[Pattern], events: Sequence[Event]) -> dict[str, str]:
    """Map the words of patterns to those of a plant's traces, where the two differ."""
    by_name = defaultdict(list)
    for event in events:
        by_name[event.name].append(event)
    pairs = [(one.in_words(), one.in_words(by_name[one.name])) for one in dict.fromkeys(patterns)]
    return {own: shown for own, shown in pairs if own != shown}


def respelled(text: str, spellings: Mapping[str, str]) -> str:
    """Return a sentence with its events as `spellings_of` gives them.

    >>> respelled("Block go('UP') and ago('UP').", {"go('UP')": "go(Way.UP)"})
    "Block go(Way.UP) and ago('UP')."
    """
    if not spellings:
        return text
    events = "|".join(map(re.escape, spellings))
    return re.sub(rf"(?<![\w.-])({events})", lambda match: spellings[match[1]], text)


def parse_pattern(text: str) -> Pattern:
    """Read a pattern, or raise an `InvalidValue`. Text without brackets or quotes is a name."""
    if text.strip() and not any(sign in text for sign in "()[]\"'"):
        if "," in text:  # As one name, it would block nothing, and only `verify` would say so.
            raise InvalidValue(
                f"{quoted(text)} has a comma. Put several events in brackets, as in [start, stop]; "
                """write a name with a comma as '"start, stop"'"""
            )
        return Pattern(text.strip())
    try:
        return pattern_in(expression(text))
    except (ValueError, RecursionError):
        message = f"expected an event such as start, take(0, 1) or take(0, _); not {quoted(text)}"
        if text.count("(") != text.count(")"):
            message += ". In a list in brackets, put it in quotes"
        raise InvalidValue(message) from None


def pattern_in(node: ast.expr) -> Pattern:
    """Read a parsed pattern, or raise `ValueError`."""
    match node:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return Pattern(name)
        case ast.Attribute(value=ast.Name() | ast.Attribute() as group, attr=name):
            return Pattern(f"{pattern_in(group).name}.{name}")
        case ast.Call(
            func=ast.Name() | ast.Constant() | ast.Attribute() as name, args=arguments, keywords=[]
        ):
            if arguments and isinstance(arguments[0], ast.Compare):  # As in `put(x=1, y=_)`.
                items = sorted(map(_item, arguments), key=repr)
                return Pattern(pattern_in(name).name, tuple(items))
            data = tuple(map(_data, arguments))
            if len(data) == 1:
                return Pattern(pattern_in(name).name, data[0])
            return Pattern(pattern_in(name).name, data or None)
    raise ValueError


def _data(node: ast.expr) -> Any:
    if isinstance(node, ast.Name) and node.id == "_":
        return ANY
    if isinstance(node, ast.Tuple | ast.List):
        return tuple(map(_data, node.elts))
    if isinstance(node, ast.Attribute) and _MEMBER.fullmatch(ast.unparse(node)):
        return node.attr
    return constant(node)


def _item(node: ast.expr) -> tuple[str, Any]:
    """Read a key of a mapping with its value. The parser has turned `=` into `==`."""
    match node:
        case ast.Compare(left=ast.Name(id=key), ops=[ast.Eq()], comparators=[value]):
            return key, _data(value)
    raise ValueError


def _shown(data: Any) -> Any:
    if isinstance(data, tuple):
        return tuple(map(_shown, data))
    return Described("wildcard", repr(ANY)) if data is ANY else data


def _masked(value: Any, wanted: Any) -> Any:
    """Return an event's own data, with `_` wherever the pattern's data that it fits has one."""
    if not _has_wildcard(wanted):
        return value
    if wanted is ANY or isinstance(value, Set):
        return _shown(wanted)
    if isinstance(value, Mapping):
        if any(item is ANY or _has_wildcard(item[0]) for item in wanted):  # A key is left open.
            return _shown(wanted)
        by_key = dict(wanted)
        return {key: _masked(item, by_key[spelled(key)]) for key, item in value.items()}
    parts = parts_of(value)
    masked = list(map(_masked, parts.values(), wanted))
    if type(value) is tuple:
        return tuple(masked)
    return Described(type(value).__name__, dict(zip(parts, masked, strict=True)))


def _has_wildcard(data: Any) -> bool:
    return any(map(_has_wildcard, data)) if isinstance(data, tuple) else data is ANY


def _fits(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, tuple) and isinstance(found, tuple):
        return len(wanted) == len(found) and all(map(_fits, wanted, found))
    return wanted is ANY or wanted == found
