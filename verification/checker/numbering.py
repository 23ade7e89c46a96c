"""Small numbers for the events and entities that a search meets."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from bp import Event
from verification.checker.fingerprint import Aliases, fingerprint
from verification.checker.flat import EXACT
from verification.checker.kinds import has_attributes
from verification.checker.monitor import Monitor
from verification.checker.reach import Access
from verification.checker.refusal import Refusal
from verification.checker.shapes import Opaque

_Value = TypeVar("_Value")


class Numbering(Generic[_Value]):
    """Numbers immutable values, telling apart even those that compare equal."""

    def __init__(self, monitor: Monitor) -> None:
        self.values: list[_Value] = []
        self._monitor = monitor
        self._numbers: dict[tuple[Any, ...], int] = {}

    def number(self, value: _Value, source: str) -> int:
        """Return the value's number. `source` is blamed if the value can change."""
        monitor = self._monitor
        event: Any = value if type(value) is Event else None
        if event and type(event.name) is str and type(event.data) in EXACT:
            if event not in self._numbers:
                self._numbers[event] = len(self.values)
                self.values.append(value)
            return self._numbers[event]
        aliases = Aliases.COMPOUND if monitor.asks_identity else Aliases.MUTABLE
        try:
            key, private, frozen = fingerprint(value, monitor.reach, (), aliases)
            culprit = private and f"a {type(next(iter(private.values()))).__name__}"
        except Opaque as opaque:
            culprit = str(opaque)
        if culprit:
            raise Refusal(
                f"{source} shares {culprit} through {value!r}, and it could change or equals "
                "only itself; use numbers, text, lists, mappings or a frozen dataclass"
            )
        number = self._numbers.setdefault(key, len(self.values))
        if number == len(self.values):
            self.values.append(value)
            for part in filter(has_attributes, frozen):
                self._watch_part(part, source)
        return number

    def _watch_part(self, part: Any, source: str) -> None:
        """Make sure that this one object can stand for all that equal it."""
        name = type(part).__name__
        if isinstance(part, Event):  # Nothing keeps a subclass from being given attributes.
            self._monitor.reach.add(source, f"an event of class {name}", part, Access.PERHAPS)
        elif self._monitor.asks_identity:
            self._monitor.doubts[f"{source} shares a {name}, and the program uses `is`"] = None
