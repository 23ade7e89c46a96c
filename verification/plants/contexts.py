"""The contexts of a plant's states, as they are and as an event would leave them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bp import Context, Entity, Event
from bp.lowlevel import EntityId, Scene, id_order
from bpfiles import ask_to_go_on
from verification.checker.snapshots import ABSENT
from verification.checker.space import State, StateSpace

_NOTHING: dict[EntityId, int] = {}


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
        self, states: NDArray, events: Sequence[Event] | None = None
    ) -> dict[EntityId, NDArray[np.int32]]:
        """For each id, its place in `entities`, or -1, in each state or after the event there."""
        written = [] if events is None else list(map(self._written, states.tolist(), events))
        distinct = {id(changed): changed for changed in written}
        places = {key: place for place, key in enumerate(distinct)}
        which = np.array([places[id(changed)] for changed in written], np.intp)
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
