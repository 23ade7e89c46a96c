"""What an excerpt is built from: a source of states, and the traces that it must hold."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol

from bp import Trace
from verification.excerpts.texts import event_text, value_text
from verification.excerpts.views import ChoiceView, StateView


class Successor(NamedTuple):
    """Where a step leads if its choices turn out this way."""

    choices: tuple[ChoiceView, ...]
    node: Hashable


class StateSource(Protocol):
    """Knows a program's states, each by a node. The node `None` is before the start."""

    @property
    def work(self) -> float:
        """The share of its allowance that it has used. This never depends on the clock."""

    def view(self, node: Any) -> StateView:
        """Return what there is to see in a node that `successors` gave."""

    def successors(self, node: Any, request: int) -> tuple[list[Successor], bool]:
        """Return where one of a view's requests leads, and whether that is everywhere."""

    def printed(self, node: Any, request: int) -> str:
        """Return a request's event as `str` gives it, which is all that a stored verdict has."""


class ScriptStep(NamedTuple):
    """An event, which is empty for the start, and the choices that follow it."""

    event: str
    choices: tuple[ChoiceView, ...] = ()


class Script(NamedTuple):
    """A trace as text, which can be sent to another process, and the failure that it ends in."""

    steps: list[ScriptStep]
    failure: str | None = None

    @classmethod
    def of(cls, trace: Trace, failure: str | None = None) -> Script:
        """Return a trace's script. Its first step is the start."""
        choices: list[list[ChoiceView]] = [[] for _ in range(len(trace) + 1)]
        for step, thread, option, value in trace.choices:
            choices[step].append(ChoiceView(thread, option, value_text(value)))
        events = ["", *map(event_text, trace)]
        return cls(list(map(ScriptStep, events, map(tuple, choices))), failure)
