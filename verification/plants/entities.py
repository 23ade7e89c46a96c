"""The facts that an entity's values give, for both kinds of best controller."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bp import Context, Entity
from bp.context import EntityId
from bp.parts import Query
from players.plants.facts import Reading
from players.plants.patterns import parts_of, spelled

MOST_FOR_AN_ENTITY = 200
_DEEPEST = 3


def values_in(entities: Sequence[Entity | None], reading: Reading) -> list[Any]:
    """Return a fact of one entity, for each of that entity's values. `None` is its absence."""
    return [reading.in_context(Context(_Alone(entity))) for entity in entities]


def attributes_of(entities: Iterable[Entity]) -> dict[EntityId, set[Any]]:
    """Return for each id the attributes that any of its entities has."""
    found: dict[EntityId, set[Any]] = {}
    for entity in entities:
        found.setdefault(entity.id, set()).update(parts_of(entity))
    return found


def candidates_of(
    queries: Mapping[str, Query], entities: Sequence[Entity]
) -> dict[str, set[EntityId]]:
    """Return for each query the ids of the entities that are of its kind."""
    return {
        name: {entity.id for entity in entities if query.kind in (None, entity.kind)}
        for name, query in queries.items()
    }


def readings_of(path: tuple[Any, ...], values: list[Any]) -> Iterator[Reading]:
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
            yield from readings_of((*path, key), [own[key] for own in parts if key in own])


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
