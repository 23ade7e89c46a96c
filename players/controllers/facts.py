"""A program's values as a file can write them.

Events as a file names them: `start`, `take(0, 1)` or `take(0, _)`.

The facts of a plant: what a rule can read in the context, or remember of past events.
"""

from __future__ import annotations

import ast
import dataclasses
import enum
import json
import keyword
import math
from collections.abc import Iterable, Mapping, Set, Sized
from typing import Any, NamedTuple

from bp import Context, ContextError, Entity, Event
from bp.lowlevel import plain
from bpfiles import Problem, quoted
from players.conditions import expression

_WORDS = {"true": True, "false": False, "none": None, "null": None}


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


def is_number(value: Any) -> bool:
    """Return whether a value is a finite number or a truth value."""
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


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


def literal(value: Any) -> str:
    """Write a spelled value so that `constant` reads it back."""
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    return repr(value).lower()


def constant(node: ast.expr) -> Any:
    """Read a spelled value, or raise `ValueError`."""
    match node:
        case ast.Name(id=word) if word.lower() in _WORDS:
            return _WORDS[word.lower()]
        case ast.Constant(value=value) if value is None or isinstance(value, str):
            return value
        case ast.Constant(value=value) if is_number(value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(n) | float(n))):
            return -constant(ast.Constant(n))
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(constant, items))
    raise ValueError


def is_word(name: Any) -> bool:
    """Return whether a name can be written without quotes."""
    is_plain = isinstance(name, str) and name.isascii() and name.isidentifier()
    return is_plain and not keyword.iskeyword(name)


class _Wildcard(enum.Enum):
    ANY = "_"

    def __repr__(self) -> str:
        return "_"


ANY = _Wildcard.ANY


class Pattern(NamedTuple):
    """The events of one name whose data fits. `ANY` stands for all data, or for a part of it."""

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

    def __str__(self) -> str:
        name = self.name if is_word(self.name) else literal(self.name)
        if self.data is ANY:
            return name
        if isinstance(self.data, tuple) and len(self.data) > 1:
            return name + literal(self.data)
        return f"{name}({'' if self.data is None else literal(self.data)})"


def any_matches(patterns: Iterable[Pattern], event: Event) -> bool:
    """Return whether the event fits one of the patterns."""
    return any(pattern.matches(event) for pattern in patterns)


def parse_pattern(text: str) -> Pattern:
    """Read a pattern, or raise a `Problem`. Text without brackets or quotes is just a name."""
    if text.strip() and not any(sign in text for sign in "()[]\"'"):
        if "," in text:  # As one name, it would block nothing, and only `verify` would say so.
            raise Problem(
                f"{quoted(text)} has a comma. Put several events in brackets, as in [start, stop]; "
                """write a name with a comma as '"start, stop"'"""
            )
        return Pattern(text.strip())
    try:
        return pattern_in(expression(text))
    except (ValueError, RecursionError):
        raise Problem(
            f"expected an event such as start, take(0, 1) or take(0, _); not {quoted(text)}"
            + ". In a list in brackets, put it in quotes" * (text.count("(") != text.count(")"))
        ) from None


def pattern_in(node: ast.expr) -> Pattern:
    """Read a parsed pattern, or raise `ValueError`."""
    match node:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return Pattern(name)
        case ast.Call(func=ast.Name() | ast.Constant() as name, args=arguments, keywords=[]):
            data = tuple(map(_data, arguments))
            return Pattern(pattern_in(name).name, data[0] if len(data) == 1 else data or None)
    raise ValueError


def _data(node: ast.expr) -> Any:
    if isinstance(node, ast.Name) and node.id == "_":
        return ANY
    if isinstance(node, ast.Tuple | ast.List):
        return tuple(map(_data, node.elts))
    return constant(node)


def _fits(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, tuple) and isinstance(found, tuple):
        return len(wanted) == len(found) and all(map(_fits, wanted, found))
    return wanted is ANY or wanted == found


MEMORIES = ("since", "times", "surplus")


class Situation(NamedTuple):
    """All that a rule knows when it is asked about an event."""

    event: Event
    now: Context
    after: Context
    memory: Mapping[Reading, int]
    """The present value of each reading's `memory`."""


class Reading(NamedTuple):
    """A fact, as it is now or as the event in question would leave it.

    | `kind`    | `subject`                      | Its value                                   |
    | `value`   | an entity's id, and keys in it | what is there, or `None`                    |
    | `len`     | the same                       | how many items are there                    |
    | `has`     | the same, and then an item     | whether the item is there                   |
    | `count`   | a query's name                 | how many entities match                     |
    | `since`   | two tuples of patterns         | whether a first came after the last second  |
    | `times`   | the same                       | how many of the first did                   |
    | `surplus` | the same                       | how many more of the first came, in all     |
    """

    kind: str
    subject: tuple[Any, ...]
    is_after: bool = False

    @property
    def memory(self) -> Reading | None:
        """What a b-thread must keep to know this fact, if anything."""
        return self._replace(is_after=False) if self.kind in MEMORIES else None

    @property
    def needs_effects(self) -> bool:
        """Whether it is read from what the event's effects leave, and so unknown if they fail."""
        return self.is_after and self.kind not in MEMORIES

    @property
    def size(self) -> int:
        """1, and 1 more for each event beyond two that it remembers."""
        return max(sum(map(len, self.subject)) - 1, 1) if self.kind in MEMORIES else 1

    def updated(self, value: int, event: Event) -> int:
        """Return a memory's value once the event has happened. All begin at 0."""
        first, second = (any_matches(patterns, event) for patterns in self.subject)
        if self.kind == "surplus":
            return value + first - second
        if first:
            return 1 if self.kind == "since" else value + 1
        return 0 if second else value

    def of(self, situation: Situation) -> Any:
        """Return the fact's spelled value."""
        if memory := self.memory:
            value = situation.memory[memory]
            value = self.updated(value, situation.event) if self.is_after else value
            return bool(value) if self.kind == "since" else value
        return self.in_context(situation.after if self.is_after else situation.now)

    def in_context(self, context: Context) -> Any:
        """Return the spelled value of a fact that is no memory."""
        if self.kind == "count":
            try:
                return len(context.query(self.subject[0]))
            except ContextError:
                return 0
        id, *keys = self.subject[:-1] if self.kind == "has" else self.subject
        found = context.get(id)
        for key in keys:
            found = parts_of(found).get(key)
        if self.kind == "len":
            return len(found) if isinstance(found, Sized) else 0
        if self.kind == "has":
            is_collection = isinstance(found, tuple | Set | Mapping)
            return is_collection and self.subject[-1] in map(spelled, found or ())
        return spelled(found)

    def __str__(self) -> str:
        if self.kind in MEMORIES:
            text = f"{self.kind}({', '.join(map(_listed, self.subject))})"
        elif self.kind == "count":
            text = f"count({literal(self.subject[0])})"
        elif self.kind == "has":
            text = f"has({path_text(self.subject[:-1])}, {literal(self.subject[-1])})"
        elif self.kind == "len":
            text = f"len({path_text(self.subject)})"
        else:
            text = path_text(self.subject)
        return f"after({text})" if self.is_after else text


def path_text(path: tuple[Any, ...]) -> str:
    """Write an entity's id and the keys that follow, as in `belt.items[0]`."""
    id, *keys = path
    start = id if is_word(id) and id != "context" else f"context[{literal(id)}]"
    return start + "".join(f".{key}" if is_word(key) else f"[{literal(key)}]" for key in keys)


def _listed(patterns: tuple[Pattern, ...]) -> str:
    return str(patterns[0]) if len(patterns) == 1 else f"[{', '.join(map(str, patterns))}]"


def reading_in(node: ast.expr) -> Reading:
    """Read a parsed fact, or raise `ValueError`."""
    if not isinstance(node, ast.Call):
        return Reading("value", _path(node))
    if not isinstance(node.func, ast.Name) or node.keywords:
        raise ValueError
    match node.func.id.lower(), node.args:
        case "after" | "now" as time, [inner] if not (found := reading_in(inner)).is_after:
            return found._replace(is_after=time == "after")
        case "len", [inner]:
            return Reading("len", _path(inner))
        case "has", [inner, item]:
            return Reading("has", (*_path(inner), constant(item)))
        case "count", [ast.Name(id=query) | ast.Constant(value=str(query))]:
            return Reading("count", (query,))
        case kind, [first, second] if kind in MEMORIES:
            return Reading(kind, (_patterns(first), _patterns(second)))
    raise ValueError


def _patterns(node: ast.expr) -> tuple[Pattern, ...]:
    return tuple(map(pattern_in, node.elts if isinstance(node, ast.List) else [node]))


def _path(node: ast.expr) -> tuple[Any, ...]:
    keys: list[Any] = []
    while isinstance(node, ast.Attribute | ast.Subscript):
        keys.insert(0, node.attr if isinstance(node, ast.Attribute) else constant(node.slice))
        node = node.value
    if not isinstance(node, ast.Name):
        raise ValueError
    path = keys if node.id == "context" else [node.id, *keys]
    if len(path) < 2 or not isinstance(path[0], str | int):
        raise ValueError
    return tuple(path)
