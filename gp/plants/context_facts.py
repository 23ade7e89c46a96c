"""The facts that a plant's context offers: all that its entities hold, and its queries' sizes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from bp import Context, Entity
from bp.lowlevel import EntityId
from bpfiles import ask_to_go_on
from gp.plants.columns import Column
from players.controllers import Reading, parts_of, spelled
from verification import BestController

_MOST_FOR_AN_ENTITY = 200
_DEEPEST = 3


def context_columns(target: BestController, looks_ahead: bool) -> Iterator[Column]:
    """Yield a column for each fact now, and with `looks_ahead` for each after the event."""
    contexts, states = target.graph.contexts, target.decisions.states
    times = [contexts.entity_numbers(states)]
    times += [contexts.entity_numbers(states, target.exact_events)] if looks_ahead else []
    kinds = []
    for id in times[0]:
        used, indexes = np.unique([numbers[id] for numbers in times], return_inverse=True)
        entities = [contexts.entities[n] if n >= 0 else None for n in used.tolist()]
        present = [entity for entity in entities if entity is not None]
        kinds.append({entity.kind for entity in present})
        for reading in islice(_readings((id,), present), _MOST_FOR_AN_ENTITY):
            ask_to_go_on()
            values = [reading.in_context(Context(_Alone(entity))) for entity in entities]
            for is_after, at in enumerate(indexes.reshape(len(times), -1)):
                yield Column.of(reading._replace(is_after=bool(is_after)), values, at)
    for query in contexts.queries.values():
        # Where only one entity can match, the count says what that entity's own facts say.
        if sum(query.kind is None or query.kind in own for own in kinds) > 1:
            yield from _counts(Reading("count", (query.name,)), target, looks_ahead)


def _counts(reading: Reading, target: BestController, looks_ahead: bool) -> Iterator[Column]:
    ask_to_go_on()
    graph, decisions = target.graph, target.decisions
    reached = np.union1d(decisions.states, decisions.targets[decisions.targets >= 0])
    values = [reading.in_context(graph.contexts.now(state)) for state in reached.tolist()]
    yield Column.of(reading, values, np.searchsorted(reached, decisions.states))
    if looks_ahead:
        indexes = np.searchsorted(reached, decisions.targets)
        for failing in np.flatnonzero(decisions.targets < 0).tolist():
            state, event = decisions.states[failing], target.exact_events[failing]
            indexes[failing] = len(values)
            values.append(reading.in_context(graph.contexts.after(state, event)))
        yield Column.of(reading._replace(is_after=True), values, indexes)


def _readings(path: tuple[Any, ...], values: list[Any]) -> Iterator[Reading]:
    """Yield the facts at and below a path, given all the values that it has."""
    collections = [value for value in values if isinstance(value, tuple | frozenset | Mapping)]
    parts = list(map(parts_of, values))
    if len(path) > 1 and (len(path) > _DEEPEST or not all(parts) or not collections):
        yield Reading("value", path)
    if len({len(value) for value in collections}) > 1:
        yield Reading("len", path)
    if len(path) > _DEEPEST:
        return
    for item in dict.fromkeys(item for value in collections for item in _items(value)):
        yield Reading("has", (*path, item))
    for key in dict.fromkeys(key for own in parts for key in own):
        if len(path) > 1 or key != "id":
            yield from _readings((*path, key), [own[key] for own in parts if key in own])


def _items(collection: Iterable[Any]) -> list[Any]:
    return sorted(map(spelled, collection), key=repr)


class _Alone:
    """A context of one entity, or of none."""

    def __init__(self, entity: Entity | None) -> None:
        self._entity = entity

    def read(self, id: EntityId) -> Entity | None:
        return self._entity

    def ids(self) -> Iterable[EntityId]:
        return [self._entity.id] if self._entity else []

    def matches(self, query: str) -> Iterable[EntityId]:
        return ()
