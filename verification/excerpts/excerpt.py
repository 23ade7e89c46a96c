"""A part of a state graph."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from verification.excerpts.views import ChoiceView, StateView

START = -1


class Branch(NamedTuple):
    """One way in which a step turns out. The state is `None` if it lies beyond the excerpt."""

    choices: tuple[ChoiceView, ...]
    state: int | None


class Branches(NamedTuple):
    """The branches by one event, and whether there are no others."""

    known: list[Branch]
    are_all: bool


Move = tuple[int, int]
"""The place of a request in its state, and of a branch among that request's."""


class TracePath(NamedTuple):
    """The moves along a trace, from its start or, if it is too long, from a later state."""

    moves: list[Move]
    origin: int = START
    skipped: int = 0
    """How many events lead to the origin."""


@dataclass
class Excerpt:
    """States, with the steps between them, for a reader to walk."""

    START: ClassVar[int] = START

    states: list[StateView] = field(default_factory=list)
    branches: dict[tuple[int, int], Branches] = field(default_factory=dict)
    """By state and request; `(START, 0)` is the start. Any that are missing were not worked out."""
    paths: list[TracePath | None] = field(default_factory=list)
    """One for each trace; `None` if the program does not fit it."""
    is_merged: bool = True
    """Whether equal states are one. If not, they come from plain runs, and form a tree."""
    ran_out_of_time: bool = False

    @property
    def size(self) -> int:
        """How many states it holds. What a failed step leaves is none."""
        return sum(bool(state.bids) or not state.failure for state in self.states)

    @property
    def is_whole(self) -> bool:
        """Whether every step of every run is in it."""
        wanted = 1 + sum(len(state.selectable) for state in self.states)
        return len(self.branches) == wanted and all(
            are_all and all(branch.state is not None for branch in known)
            for known, are_all in self.branches.values()
        )
