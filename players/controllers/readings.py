"""The facts of a plant: what a rule can read in the context, or remember of past events."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Set, Sized
from typing import Any, NamedTuple

from bp import Context, ContextError, Event
from players.controllers.patterns import Pattern, any_matches, pattern_in
from players.controllers.values import constant, is_word, literal, parts_of, spelled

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
