"""The facts that a plant's context offers: all that its entities hold, and its queries' sizes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from bp import Context, Entity
from bp.lowlevel import EntityId, id_order
from bpfiles import ask_to_go_on
from gp.plants.columns import Column
from players.controllers import Reading, parts_of, spelled
from verification import BestController

_MOST_FOR_AN_ENTITY = 200
_DEEPEST = 3


def context_columns(target: BestController, looks_ahead: bool) -> Iterator[Column]:
    """Yield a column for each fact now, and with `looks_ahead` for each after the event."""
    graph, decisions = target.graph, target.decisions
    scenes = [graph.state_scene[decisions.states]]
    failing = np.flatnonzero(decisions.targets < 0) if looks_ahead else np.empty(0, int)
    if looks_ahead:
        scenes.append(graph.state_scene[np.maximum(decisions.targets, 0)])
        scenes[1][failing] = len(graph.scenes) + np.arange(len(failing))
    used, places = np.unique(np.concatenate(scenes), return_inverse=True)
    times = list(zip((False, True), np.split(places, len(scenes)), strict=False))
    contexts = [Context(graph.scenes[n].store) for n in used[: len(used) - len(failing)].tolist()]
    contexts += [graph.context_after(decisions.states[n], decisions.events[n]) for n in failing]
    versions = _versions(contexts)
    for id in sorted(versions, key=id_order):
        entities, indexes = versions[id]
        for reading in islice(_readings((id,), entities[1:]), _MOST_FOR_AN_ENTITY):
            values = [reading.in_context(Context(_Alone(entity))) for entity in entities]
            for is_after, at in times:
                yield Column.of(reading._replace(is_after=is_after), values, indexes[at])
    for query in graph.scenes[0].recipe.queries.values() if contexts else ():
        kinds = [{entity.kind for entity in entities[1:]} for entities, _ in versions.values()]
        # Where only one entity can match, the count says what that entity's own facts say.
        if sum(query.kind is None or query.kind in own for own in kinds) > 1:
            ask_to_go_on()
            reading = Reading("count", (query.name,))
            values = list(map(reading.in_context, contexts))
            for is_after, at in times:
                yield Column.of(reading._replace(is_after=is_after), values, at)


def _versions(contexts: list[Context]) -> dict[EntityId, tuple[list[Any], Any]]:
    """For each id, its entities after a first `None`, and which of them each context has."""
    found: dict[EntityId, tuple[dict[Entity | None, int], Any]] = {}
    known: dict[int, tuple[Entity, int, Any]] = {}  # Hashing an entity is slow.
    for place, context in enumerate(contexts):
        if not place % 1024:
            ask_to_go_on()
        for entity in context:
            if id(entity) not in known:
                if entity.id not in found:
                    found[entity.id] = {None: 0}, np.zeros(len(contexts), np.int32)
                numbers, indexes = found[entity.id]
                known[id(entity)] = entity, numbers.setdefault(entity, len(numbers)), indexes
            _, number, indexes = known[id(entity)]
            indexes[place] = number
    return {key: (list(numbers), indexes) for key, (numbers, indexes) in found.items()}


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
