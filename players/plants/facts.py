"""The facts of a plant: what a rule reads in the context, or remembers of past events."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, Sized
from typing import Any, NamedTuple

from bp import Context, ContextError, Event
from bpfiles.errors import listed
from players.conditions import (
    EQUALITIES,
    Condition,
    is_word,
    literal,
)
from players.plants.patterns import (
    Pattern,
    any_matches,
    name_in_words,
    parts_of,
    spelled,
)

MEMORIES = ("since", "times", "surplus")
"""The kinds of fact that are about past events."""
_STATE_ATTRIBUTES = {"at": "at ", "state": "", "status": "", "mode": "", "phase": ""}
"""The attributes that go without saying, as in `Robot is at l2` and `buffer is full`."""


class Situation(NamedTuple):
    """All that a rule knows when it is asked about an event."""

    now: Context
    after: Context
    """The context as the event would leave it."""
    memory: Mapping[Reading, int]
    """The present value of each reading's `memory`."""


class Reading(NamedTuple):
    """A plant's fact, as it is now or as the event in question would leave it.

    | `kind`    | `subject`                      | Its value                                   |
    | `value`   | an entity's id, and keys in it | what is there, or `None`                    |
    | `len`     | the same                       | how many items are there                    |
    | `has`     | the same, and then an item     | whether the item is there                   |
    | `count`   | a query's name                 | how many entities match                     |
    | `since`   | two tuples of patterns         | whether a first came after the last second  |
    | `times`   | the same                       | how many of the first did                   |
    | `surplus` | the same                       | how many more of the first came, in all     |

    >>> from players.plants.conditions import parse_plant_condition
    >>> parse_plant_condition("after(len(belt.items)) > 2").subject
    Reading(kind='len', subject=('belt', 'items'), is_after=True)
    """

    kind: str
    subject: tuple[Any, ...]
    is_after: bool = False

    @property
    def memory(self) -> Reading | None:
        """What a b-thread must keep to know this fact, if anything."""
        return self._replace(is_after=False) if self.kind in MEMORIES else None

    @property
    def remembered(self) -> list[Pattern]:
        """The past events that it is about, if any."""
        if self.kind not in MEMORIES:
            return []
        return [pattern for side in self.subject for pattern in side]

    @property
    def needs_effects(self) -> bool:
        """Whether it is read from what the event's effects leave, and so unknown if they fail."""
        return self.is_after and self.kind not in MEMORIES

    @property
    def is_truth(self) -> bool:
        """Whether it is nothing but true or false."""
        return self.kind in ("since", "has")

    @property
    def size(self) -> int:
        """1, and 1 more for each event beyond two that it remembers."""
        return 1 + max(len(self.remembered) - 2, 0)

    def facts(self) -> Iterator[Reading]:
        """Yield itself."""
        yield self

    def with_facts(self, change: Callable[[Any], Any]) -> Any:
        """Return what a function makes of it."""
        return change(self)

    @property
    def needs_quotes(self) -> bool:
        """False, since it is written alike inside and outside `after(...)`."""
        return False

    def timed(self, is_after: bool) -> Reading:
        """Return the same fact as the event would leave it, or as it is now."""
        return self._replace(is_after=is_after)

    def bracketed(self) -> str:
        """Return its text, which needs no brackets."""
        return str(self)

    def updated(self, value: int, event: Event) -> int:
        """Return a memory's value once the event has happened. All begin at 0."""
        is_first, is_second = (any_matches(patterns, event) for patterns in self.subject)
        if self.kind == "surplus":
            if is_first == is_second:
                return value
            return value + 1 if is_first else value - 1
        if is_first:
            return 1 if self.kind == "since" else value + 1
        return 0 if is_second else value

    def of(self, situation: Situation, event: Event, /) -> Any:
        """Return the fact's spelled value."""
        memory = self.memory
        if memory is None:
            return self.in_context(situation.after if self.is_after else situation.now)
        value = situation.memory[memory]
        if self.is_after:
            value = self.updated(value, event)
        return bool(value) if self.kind == "since" else value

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
            text = f"{self.kind}({', '.join(map(_side_text, self.subject))})"
        elif self.kind == "count":
            text = f"count({literal(self.subject[0])})"
        elif self.kind == "has":
            text = f"has({path_text(self.subject[:-1])}, {literal(self.subject[-1])})"
        elif self.kind == "len":
            text = f"len({path_text(self.subject)})"
        else:
            text = path_text(self.subject)
        return f"after({text})" if self.is_after else text

    def noun(self, says_when: bool) -> str:
        """Return a phrase such as `the length of belt.items`."""
        return self._timed(self._untimed_noun(), says_when)

    def compared_in_words(self, condition: Condition[Any], says_when: bool) -> str:
        """Return a clause such as `open has happened since close`."""
        return self._timed(self._untimed_clause(condition), says_when)

    def among_in_words(self, values: Sequence[str], is_among: bool, says_when: bool) -> str:
        """Say that it has one of some values, or none: `Robot is at neither l1 nor l2`."""
        if self._is_a_state:
            subject, link = name_in_words(self.subject[0]), _STATE_ATTRIBUTES[self.subject[1]]
            names = list(map(name_in_words, values))
        else:
            subject, link, names = self._untimed_noun(), "", list(map(literal, values))
        if len(names) == 1:
            choice = f"{link}{names[0]}" if is_among else f"not {link}{names[0]}"
        elif is_among:
            choice = f"{link}either {listed(names, 'or')}"
        else:
            choice = f"{link}neither {listed(names, 'nor')}"
        return self._timed(f"{subject} is {choice}", says_when)

    def _timed(self, words: str, says_when: bool) -> str:
        return f"{words} afterwards" if says_when and self.is_after else words

    def _untimed_noun(self) -> str:
        if self.kind == "times":
            return self._about_events("the number of {}", "since")
        if self.kind == "surplus":
            return self._about_events("the number of {}", "minus that of")
        if self.kind == "count":
            return f"the number of entities in {literal(self.subject[0])}"
        if self.kind == "len":
            return f"the length of {_path_in_words(self.subject)}"
        if self.kind == "value":
            return _path_in_words(self.subject)
        return str(self._replace(is_after=False))

    def _untimed_clause(self, condition: Condition[Any]) -> str:
        is_affirmed, value = condition.accepts(True), condition.value
        if self.is_truth and is_affirmed != condition.accepts(False):
            if self.kind == "since":
                happened = "{} has happened" if is_affirmed else "{} has not happened"
                return self._about_events(happened, "since")
            verb = "holds" if is_affirmed else "lacks"
            return f"{_path_in_words(self.subject[:-1])} {verb} {literal(self.subject[-1])}"
        if isinstance(value, str) and condition.comparison in EQUALITIES:
            return self.among_in_words([value], condition.comparison == "==", says_when=False)
        return f"{self._untimed_noun()} {condition.predicate()}"

    @property
    def _is_a_state(self) -> bool:
        if self.kind != "value" or len(self.subject) != 2:
            return False
        entity, attribute = self.subject
        return isinstance(entity, str) and attribute in _STATE_ATTRIBUTES

    def _about_events(self, lead: str, link: str) -> str:
        """Put a memory's first events into `lead`, and any second ones after `link`."""
        first, second = (listed(map(Pattern.in_words, side), "or") for side in self.subject)
        return f"{lead.format(first)} {link} {second}" if second else lead.format(first)


def path_text(path: tuple[Any, ...]) -> str:
    """Write an entity's id and the keys that follow, as in `belt.items[0]`."""
    id, *keys = path
    start = id if is_word(id) and id != "context" else f"context[{literal(id)}]"
    return start + "".join(f".{key}" if is_word(key) else f"[{literal(key)}]" for key in keys)


def _path_in_words(path: tuple[Any, ...]) -> str:
    """Write a path for a sentence, in which an entity's name stands as it is."""
    id, *keys = path
    if not isinstance(id, str):
        return path_text(path)
    steps = [
        f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{literal(key)}]"
        for key in keys
    ]
    return name_in_words(id) + "".join(steps)


def spelling_advice(reading: Reading, ids: Iterable[object]) -> str:
    """Return the end of a message on a fact that leaves an entity's dotted name unquoted.

    >>> spelling_advice(Reading("value", ("cell", "arm", "at")), ["cell.arm"])
    '; write context["cell.arm"].at'
    """
    known = set(ids)
    for length in range(2, len(reading.subject)):
        id = ".".join(map(str, reading.subject[:length]))
        if id in known:
            return f"; write {reading._replace(subject=(id, *reading.subject[length:]))}"
    return ""


def _side_text(patterns: tuple[Pattern, ...]) -> str:
    texts = [pattern.as_argument() for pattern in patterns]
    return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"
