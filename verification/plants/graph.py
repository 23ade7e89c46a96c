"""A plant's state graph, as arrays, with the context of each state.

Unlike a check's graph, it also has the events that blocking would let through. Rules read the
contexts, both as they are and as an event would leave them.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bp import Context, Entity, Event, Trace
from bp.context import EntityId, id_order
from bp.foresight import Scene
from bpfiles.budget import ask_to_go_on
from players.plant_facts import Pattern
from verification.checker.space.contexts import ABSENT
from verification.checker.space.outcomes import Picked, trace_of
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import State
from verification.checker.violations import Violation

_NOTHING: dict[EntityId, int] = {}

Numbers = NDArray[np.int32]
Mask = NDArray[np.bool_]


class PlantContexts:
    """The context of each state. It outlives the search, without its b-threads and steps."""

    def __init__(
        self, space: StateSpace, states: Sequence[State], failed_effects: set[tuple[int, int]]
    ) -> None:
        """`failed_effects` holds pairs of a state and the space's number of an event."""
        self.queries = space.recipe.queries
        self.entities: list[Entity] = space.contexts.entities
        """Every value that an entity has had."""
        self._recipe, self._contexts = space.recipe, space.contexts
        self._snapshots = [space.context(state) for state in states]
        # By identity, since equal events, as with data 1 and 1.0, can have different effects.
        self._events = space.events
        self._numbers = {id(event): number for number, event in enumerate(self._events)}
        self._failed_effects = failed_effects

    def __len__(self) -> int:
        return len(self._snapshots)

    def now(self, state: int) -> Context:
        """Return a state's context."""
        return Context(self._snapshots[state])

    def after(self, state: int, event: Event) -> Context:
        """Return the context as an event's effects would leave it, or as it is if they fail."""
        return Scene(self._recipe, self._snapshots[state]).after(event)

    def effects_fail(self, state: int, event: Event) -> bool:
        """Return whether one of an event's effects raises in a state."""
        return (state, self._numbers[id(event)]) in self._failed_effects

    def entity_numbers(
        self, states: NDArray[np.integer[Any]], events: Sequence[Event] | None = None
    ) -> dict[EntityId, NDArray[np.int32]]:
        """For each id, its index in `entities`, or -1, in each state or after the event there."""
        written = [] if events is None else list(map(self._written, states.tolist(), events))
        distinct = {id(changed): changed for changed in written}
        indices = {key: index for index, key in enumerate(distinct)}
        which = np.array([indices[id(changed)] for changed in written], np.intp)
        used, rows = np.unique(states, return_inverse=True)
        snapshots = [self._snapshots[state] for state in used.tolist()]
        found = {}
        for key in sorted({entity.id for entity in self.entities}, key=id_order):
            ask_to_go_on()
            numbers = np.array([snapshot.entity_number(key) for snapshot in snapshots], np.int32)
            found[key] = numbers[rows]
            if written:
                new = np.array([changed.get(key, ABSENT - 1) for changed in distinct.values()])
                np.copyto(found[key], new[which], "unsafe", where=new[which] >= ABSENT)
        return found

    def _written(self, state: int, event: Event) -> dict[EntityId, int]:
        ask_to_go_on()
        if self.effects_fail(state, event):
            return _NOTHING
        return self._contexts.changed_by(self._snapshots[state], event, self._numbers[id(event)])


class Marking(NamedTuple):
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
    markings: list[Marking]
    may_stop: Numbers
    """The marked states in which a controller can block every event, and may."""
    contexts: PlantContexts
    left_out: tuple[str, ...]
    """The program's claims that the graph ignores, in words."""

    @classmethod
    def of(
        cls,
        edges: Numbers,
        choices: dict[int, tuple[Picked, ...]],
        variants: dict[int, Event],
        **rest: Any,
    ) -> PlantGraph:
        """Return the graph with rows of a state, a level's rank, an event and a target."""
        order = np.lexsort(edges[:, 2::-1].T)
        edges, new_index = edges[order], np.argsort(order)
        differs = np.diff(edges[:, :3], axis=0, prepend=-1) != 0
        opens_level, opens_move = differs[:, :2].any(axis=1), differs.any(axis=1)
        return cls(
            level_state=edges[opens_level, 0],
            move_level=opens_level.cumsum(dtype=np.int32)[opens_move] - 1,
            move_event=edges[opens_move, 2],
            edge_move=opens_move.cumsum(dtype=np.int32) - 1,
            edge_target=edges[:, 3].copy(),
            choices={int(new_index[edge]): chosen for edge, chosen in choices.items()},
            variants={int(new_index[edge]): event for edge, event in variants.items()},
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
    def first_edges(self) -> NDArray[np.intp]:
        """The edges of state `n` are those from `first_edges[n]` up to `first_edges[n + 1]`."""
        return np.searchsorted(self.edge_source, np.arange(self.size + 1))

    @cached_property
    def hangs(self) -> dict[int, Violation]:
        """The `failing` states that are hangs."""
        faults = {state: self.faults[fault] for state, fault in self.failing.items()}
        return {state: fault for state, fault in faults.items() if fault.kind == "hang"}

    @cached_property
    def fingerprint(self) -> str:
        """Differs if the plant behaves otherwise, whatever its code looks like."""
        digest = hashlib.sha256(repr(list(map(Pattern.of, self.events))).encode())
        arrays: list[Any] = [self.controllable, self.move_level, self.edge_source, self.edge_event]
        arrays += [np.maximum(self.edge_target, -1), sorted(self.failing)]
        for array in [*arrays, *[mask for marking in self.markings for mask in marking[1:]]]:
            digest.update(np.asarray(array, "<i4").tobytes())
        return digest.hexdigest()[:16]

    def event_of(self, edge: int) -> Event:
        """Return an edge's event, exactly as it was requested."""
        return self.variants.get(edge) or self.events[self.edge_event[edge]]

    def trace(self, start: int, edges: Iterable[int], outcome: str = "running") -> Trace:
        """Return the trace from one of the `starts`, given by its state, along some edges."""
        steps = [(self.event_of(edge), self.choices.get(edge, ())) for edge in edges]
        return trace_of([(None, dict(self.starts)[start]), *steps], outcome)

    def search(self, usable: Mask) -> tuple[list[int], dict[int, int]]:
        """Walk the usable edges breadth first; return the states, and the edge into each."""
        order = list(dict.fromkeys(start for start, _ in self.starts if start >= 0))
        known, entries = set(order), {}
        first, targets = self.first_edges.tolist(), np.where(usable, self.edge_target, -1).tolist()
        for state in order:
            for edge in range(first[state], first[state + 1]):
                if (target := targets[edge]) >= 0 and target not in known:
                    known.add(target)
                    order.append(target)
                    entries[target] = edge
        return order, entries

    def way_to(self, state: int, entries: dict[int, int]) -> tuple[int, list[int]]:
        """Return the start and the edges by which a `search` came to a state."""
        edges = []
        while state in entries:
            edges.append(entries[state])
            state = int(self.edge_source[edges[-1]])
        return state, edges[::-1]
