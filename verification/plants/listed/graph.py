"""A plant's state graph, as arrays, with the context of each state.

Unlike a check's graph, it also has the events that blocking would let through. Rules read the
contexts, both as they are and as an event would leave them.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from bp import Context, Entity, Event, EventSet, ProgramError, Trace
from bp.context import EntityId, id_order
from bp.foresight import Scene
from bpfiles.budget import ask_to_go_on
from players.plants.patterns import Pattern
from verification.checker.graph import Exploration
from verification.checker.space.contexts import ABSENT, Snapshot
from verification.checker.space.outcomes import Picked, trace_of
from verification.checker.space.slots import Holds
from verification.checker.space.tables import Cells
from verification.checker.violations import Violation
from verification.plants.arrays import Mask, Numbers, breadth_first

FINGERPRINT_FORMAT = "2-"
"""What a fingerprint starts with. Those of the first format have only their digits."""
_UNCHANGED = ABSENT - 1


class PlantContexts:
    """The context of each state, from the checker's columns, and what controllable events write.

    It outlives the search, and takes no more steps.
    """

    def __init__(
        self,
        seen: Exploration,
        states: Numbers,
        sources: Numbers,
        events: Numbers,
        is_decision: Mask,
    ) -> None:
        """`states`, and each edge's source and event, go by the checker's numbers."""
        self._seen, self._states = seen, states
        self.queries = seen.space.recipe.queries
        self.entities: list[Entity] = seen.space.contexts.entities
        """Every value that an entity has had."""
        self._snapshots: dict[int, Snapshot] = {}
        self._writes: list[dict[EntityId, int] | None] = [{}]
        """Each different result of an event's effects, with `None` if they fail."""
        self._edge_writes = np.zeros(len(events), np.int32)
        if seen.space.recipe.effects:
            self._edge_writes[is_decision] = self._look_up(
                sources[is_decision], events[is_decision]
            )

    def __len__(self) -> int:
        return len(self._states)

    @property
    def ids(self) -> list[EntityId]:
        """The entities that exist anywhere."""
        return sorted({entity.id for entity in self.entities}, key=id_order)

    def now(self, state: int) -> Context:
        """Return a state's context."""
        return Context(self._scene(state).store)

    def after(self, state: int, event: Event) -> Context:
        """Return the context as an event's effects would leave it, or as it is if they fail."""
        return self._scene(state).after(event)

    def effects_fail(self, edges: Numbers) -> Mask:
        """Return for some edges by controllable events whether one of their effects raises."""
        fails: Mask = np.array([writes is None for writes in self._writes])
        return fails[self._edge_writes[edges]]

    def entity_numbers(self, id: EntityId, states: Numbers) -> Numbers:
        """Return an entity's index in `entities`, or -1, in some states."""
        return self._seen.entity_column(id, self._states)[states]

    def numbers_after(self, id: EntityId, before: Numbers, edges: Numbers) -> Numbers:
        """Return what the effects on some controllable edges make of an entity's numbers."""
        new = np.array([(writes or {}).get(id, _UNCHANGED) for writes in self._writes], np.int32)
        written = new[self._edge_writes[edges]]
        return np.where(written == _UNCHANGED, before, written)

    def _scene(self, state: int) -> Scene:
        seen = self._seen
        if state not in self._snapshots:  # Decoding a packed state is slow.
            self._snapshots[state] = seen.space.context(seen.states[int(self._states[state])])
        return Scene(seen.space.recipe, self._snapshots[state])

    def _look_up(self, sources: Numbers, events: Numbers) -> Numbers:
        """Return an index of `_writes` for each state and event."""
        seen, found = self._seen, np.zeros(len(sources), np.int32)
        is_open = np.ones(len(sources), bool)
        if seen.is_packed:
            indexes, entries = seen.look_up(seen.tables.effect, sources, events)
            found = indexes + len(self._writes)
            self._writes += [self._entities_in(e.ways[0]) if e.ways else None for e in entries]
            # Where only `end_on` fails, the table does not say what the effects write.
            is_open = np.array([not (entry.ways or entry.error) for entry in entries], bool)[
                indexes
            ]
        known: dict[int, int] = {}  # By identity: the space remembers each result as one object.
        for row in np.flatnonzero(is_open).tolist():
            ask_to_go_on()
            writes = self._written(int(sources[row]), int(events[row]))
            found[row] = known.setdefault(id(writes), len(self._writes))
            if found[row] == len(self._writes):
                self._writes.append(writes)
        return found

    def _written(self, source: int, event: int) -> dict[EntityId, int] | None:
        space = self._seen.space
        context = space.context(self._seen.states[source])
        try:
            return space.contexts.changed_by(context, space.events[event], event)
        except ProgramError:
            return None

    def _entities_in(self, cells: Cells) -> dict[EntityId, int]:
        slots = [(self._seen.tables.slots[number], value) for number, value in cells]
        return {slot.name: slot.meanings[n] for slot, n in slots if slot.holds is Holds.ENTITY}


def may_hold(events: tuple[Event, ...] | EventSet, event: Event) -> bool:
    """Return whether an event could be in one part of a bid, without asking any predicate."""
    if isinstance(events, EventSet):
        return any(key in events.keys for key in (event, event.name, None))
    return event in events


def choices_key(choices: tuple[Picked, ...]) -> tuple[tuple[str, int], ...]:
    """Return a step's choices without their values, in an order that every search agrees on."""
    return tuple(choice[:2] for choice in sorted(choices, key=itemgetter(0)))


class ListedGoal(NamedTuple):
    """A goal that must stay reachable: the states and the events that meet it."""

    name: str
    states: Mask
    events: Mask


@dataclass(eq=False)
class PlantGraph:
    """All that a plant can do, whatever a controller blocks.

    A state has levels of priority, a level has a move for each event, and a move has edges.
    A level is listed only if a controller could block all above it. A move has several edges where
    a b-thread chooses. Each of the three is numbered in the order of its states. Of a state from
    which a failure cannot be prevented, some moves may be missing.
    """

    events: list[Event]
    """Every event that is requested somewhere."""
    controllable: Mask
    starts: list[tuple[int, tuple[Picked, ...]]]
    level_state: Numbers
    move_level: Numbers
    move_event: Numbers
    edge_move: Numbers
    edge_target: Numbers
    """A state, or `~n` for the failure `faults[n]`."""
    choices: dict[int, tuple[Picked, ...]]
    """For the edges that have any."""
    variants: dict[int, Event]
    """For the edges whose event only equals the one in `events`, as with data 1.0 and 1."""
    faults: list[Violation]
    failing: dict[int, int]
    """The states that are failures themselves, such as deadlocks, each with its fault."""
    goals: list[ListedGoal]
    may_stop: Numbers
    """The marked states in which a controller can block every event, and may."""
    contexts: PlantContexts
    left_out: tuple[str, ...]
    """The program's claims that the graph ignores, in words."""

    @classmethod
    def of(cls, sources: Numbers, ranks: Numbers, labels: Numbers, **rest: Any) -> PlantGraph:
        """Return the graph whose edges, in order, have these states, levels' ranks and events."""
        opens_level = (np.diff(sources, prepend=-1) != 0) | (np.diff(ranks, prepend=-1) != 0)
        opens_move = opens_level | (np.diff(labels, prepend=-1) != 0)
        return cls(
            level_state=sources[opens_level],
            move_level=opens_level.cumsum(dtype=np.int32)[opens_move] - 1,
            move_event=labels[opens_move],
            edge_move=opens_move.cumsum(dtype=np.int32) - 1,
            **rest,
        )

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.contexts)

    @cached_property
    def move_state(self) -> Numbers:
        """The state from which each move is made."""
        return self.level_state[self.move_level]

    @cached_property
    def edge_source(self) -> Numbers:
        """The state that each edge leaves."""
        return self.move_state[self.edge_move]

    @cached_property
    def edge_event(self) -> Numbers:
        """The event of each edge."""
        return self.move_event[self.edge_move]

    @cached_property
    def first_edges(self) -> Numbers:
        """The edges of state `n` are those from `first_edges[n]` up to `first_edges[n + 1]`."""
        return np.searchsorted(self.edge_source, np.arange(self.size + 1))

    @cached_property
    def hangs(self) -> dict[int, Violation]:
        """The `failing` states that are hangs."""
        faults = {state: self.faults[fault] for state, fault in self.failing.items()}
        return {state: fault for state, fault in faults.items() if fault.kind == "hang"}

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the plant's behaviour, whatever its code looks like."""
        digest = hashlib.sha256(repr(list(map(Pattern.of, self.events))).encode())
        # Where two b-threads choose and one fails, their order says how many edges fail.
        fails = self.edge_target < 0
        arrays: list[Any] = [self.controllable, self.level_state, self.move_level, self.move_event]
        arrays += [self.edge_move[~fails], self.edge_target[~fails]]
        arrays += [np.unique(self.edge_move[fails]), sorted(self.failing)]
        for array in [*arrays, *[mask for goal in self.goals for mask in goal[1:]]]:
            digest.update(np.r_[len(array), array].astype("<i4").tobytes())
        return FINGERPRINT_FORMAT + digest.hexdigest()[:16]

    def event_of(self, edge: int) -> Event:
        """Return an edge's event, exactly as it was requested."""
        return self.variants.get(edge) or self.events[self.edge_event[edge]]

    def trace(self, start: int, edges: Iterable[int], outcome: str = "running") -> Trace:
        """Return the trace from one of the `starts`, given by its state, along some edges."""
        steps = [(self.event_of(edge), self.choices.get(edge, ())) for edge in edges]
        return trace_of([(None, dict(self.starts)[start]), *steps], outcome)

    def search(self, usable: Mask) -> tuple[Numbers, Numbers]:
        """Walk the usable edges breadth first; return the states, and the edge into each or -1."""
        starts = [start for start, _ in self.starts]
        return breadth_first(self.first_edges, np.where(usable, self.edge_target, -1), starts)

    def way_to(self, state: int, entries: Numbers) -> tuple[int, list[int]]:
        """Return the start and the edges by which a `search` came to a state."""
        edges = []
        while entries[state] >= 0:
            edges.append(int(entries[state]))
            state = int(self.edge_source[edges[-1]])
        return state, edges[::-1]
