"""The record of a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from bp.events import Event
from bp.spelling import choice_text, option_text


class Choice(NamedTuple):
    """What one `choose` gave, after `step` events."""

    step: int
    thread: str
    option: int
    value: Any

    @property
    def value_text(self) -> str:
        """The value as it is shown."""
        return option_text(self.value)

    def __str__(self) -> str:
        return choice_text(self.thread, self.value, is_at_start=self.step == 0)


class Trace(tuple[Event, ...]):
    """The selected events in order, with all that is needed to replay them.

    `outcome` is `ended` (the program declared its end), `finished` (nothing is requested),
    `deadlock`, `limit`, `stopped`, `failed` or `running`. `external` holds the indexes of the
    events that were posted from outside.
    """

    choices: tuple[Choice, ...]
    external: frozenset[int]
    outcome: str

    def __new__(
        cls,
        events: Iterable[Event] = (),
        choices: Iterable[Choice] = (),
        external: Iterable[int] = (),
        outcome: str = "running",
    ) -> Trace:
        trace = super().__new__(cls, events)
        trace.choices = tuple(choices)
        trace.external = frozenset(external)
        trace.outcome = outcome
        return trace

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | list) and tuple(self) == tuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    def __str__(self) -> str:
        return ", ".join(map(str, self)) or "(no events)"


def choices_by_step(choices: Iterable[Choice]) -> defaultdict[int, list[Choice]]:
    """Return the choices that were made after each number of events."""
    found = defaultdict(list)
    for choice in choices:
        found[choice.step].append(choice)
    return found
