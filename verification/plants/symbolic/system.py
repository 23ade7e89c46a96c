"""A plant as decision diagrams: all that synthesis and proofs ask of it, whatever its source."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from oxidd.util import DDMemoryError

from bp import Event, Trace
from bp.context import EntityId
from bpfiles.budget import LimitReached
from players.plants.facts import Reading
from verification.checker.symbolic.encoding import Diagram, Encoding
from verification.checker.symbolic.relations import Relation, System
from verification.checker.symbolic.saturation import saturated
from verification.checker.violations import Violation
from verification.plants.arrays import Mask

Cases: TypeAlias = dict[Any, Diagram]
"""For each value of something, the states in which it has that value."""


class Unsuited(LimitReached):
    """Diagrams cannot express this plant or this rule. Listing the states may still work."""


@contextlib.contextmanager
def within_store() -> Iterator[None]:
    """Report a full store of diagrams as the limit that it is. It also serves as a decorator."""
    try:
        yield
    except DDMemoryError:
        raise LimitReached("stopped since the decision diagrams outgrow the memory") from None


class Failure(NamedTuple):
    """The states in which an event fails, for one cause."""

    event: int
    states: Diagram
    violation: Violation
    """Its trace has an outcome, but no events."""


class SymbolicGoal(NamedTuple):
    """What must stay reachable: any of some states, or any of some events."""

    name: str
    states: Diagram
    events: frozenset[int] = frozenset()


class SymbolicPath(NamedTuple):
    """Some states as vectors, and the events between them. There may be one after the last."""

    states: list[list[int]]
    events: list[int]

    def then(self, event: int, rest: SymbolicPath | None = None) -> SymbolicPath:
        """Return it with one more event, and with any path from where that leads."""
        rest = rest or SymbolicPath([], [])
        return SymbolicPath([*self.states, *rest.states], [*self.events, event, *rest.events])


class SymbolicPlant(ABC):
    """All that a plant can do, whatever a controller blocks. Events go by their numbers.

    The diagrams need to be right only in the states that the plant can reach.
    """

    encoding: Encoding
    events: list[Event]
    controllable: Mask
    first: Diagram
    offered: dict[int, Diagram]
    """For each event, the states in which it can be selected unless a controller blocks it."""
    relations: dict[int, Relation]
    """For each event, the steps that do not fail."""
    branching: frozenset[int]
    """The events that may have several outcomes in one state."""
    failures: list[Failure]
    goals: list[SymbolicGoal]
    may_stop: Diagram
    """The states in which it is no deadlock if nothing can be selected."""
    reachable: Diagram | None = None
    """The states that it can reach, if they had to be found to make the diagrams."""
    attributes: Mapping[Any, Collection[Any]]
    """For each entity's id, the attributes that it ever has."""
    queries: Mapping[str, Collection[EntityId]]
    """For each query, the entities that it could match."""
    left_out: tuple[str, ...] = ()
    """The program's claims that the diagrams ignore, in words."""
    rests_on: tuple[str, ...]
    """Where the diagrams come from, in words."""

    @abstractmethod
    def readings(self) -> list[Reading]:
        """Return the present facts that a search may use."""

    @abstractmethod
    def slot_of(self, reading: Reading) -> tuple[int, Sequence[Any]] | None:
        """Return the slot that decides a present fact, if one does, and the fact at its values."""

    @abstractmethod
    def trace(self, path: SymbolicPath, outcome: str = "running") -> Trace:
        """Return a path from one of the first states as a trace, which the runtime can replay."""

    def cases(self, reading: Reading) -> Cases:
        """Return the values of a present fact that is no memory."""
        found = self.slot_of(reading)
        if found is None:
            nowhere = {"value": None, "has": False}.get(reading.kind, 0)
            return {nowhere: self.encoding.everything}
        slot, values = found
        return gathered((value, self.encoding.equals(slot, n)) for n, value in enumerate(values))

    def foresight(self, reading: Reading, event: int) -> Relation:
        """Return the steps that say what a fact is `after` an event, or raise `Unsuited`."""
        if event in self.branching or self.failing[event].satisfiable():
            raise Unsuited(f"{self.events[event]} has no one outcome for {reading} to be read in")
        return self.relations[event]

    @cached_property
    def doomed(self) -> Diagram:
        """The states from which uncontrollable events can lead to a failure."""
        within = self.encoding.everything if self.reachable is None else self.reachable
        failing = self.encoding.nothing
        for event, states in self.failing.items():
            if not self.controllable[event]:
                self.encoding.nodes.heed_limits()
                failing |= states & within
        return saturated(self.forced, failing, within, backwards=True)

    @cached_property
    def failing(self) -> dict[int, Diagram]:
        """For each event, the states in which it can fail."""
        found = dict.fromkeys(self.offered, self.encoding.nothing)
        for failure in self.failures:
            found[failure.event] |= failure.states
        return found

    @cached_property
    def forced(self) -> System:
        """The steps that no controller can block."""
        own = {e: steps for e, steps in self.relations.items() if not self.controllable[e]}
        return System(self.encoding, own)

    @cached_property
    def decided(self) -> list[int]:
        """The controllable events."""
        return [event for event in self.offered if self.controllable[event]]


def gathered(cases: Iterable[tuple[Any, Diagram]]) -> Cases:
    """Return the cases with those of equal values united, and without those that never arise."""
    found: Cases = {}
    for value, states in cases:
        if states.satisfiable():
            found[value] = found[value] | states if value in found else states
    return found
