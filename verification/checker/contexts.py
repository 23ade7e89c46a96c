"""Every state of the context that the search meets, each stored once as a difference."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from bp import Entity, Event
from bp.lowlevel import (
    EntityId,
    Match,
    Recipe,
    apply_effects,
    ask,
    check_invariants,
    overlaid_ids,
    unknown_query,
)
from verification.checker.monitor import Monitor
from verification.checker.numbering import Numbering

_ABSENT = -1

Question = tuple[str, Any]
"""One read of the context: `("entity", id)`, `("ids", None)` or `("query", name)`."""


class Snapshot:
    """One state of the context. It never changes once its queries are answered."""

    __slots__ = ("_base", "_entities", "changes", "members", "number")

    def __init__(
        self, base: Mapping[EntityId, int], entities: list[Entity], changes: dict[EntityId, int]
    ) -> None:
        self._base = base
        self._entities = entities
        self.changes = changes
        self.members: dict[str, frozenset[EntityId]] = {}
        self.number = 0

    def entity_number(self, id: EntityId) -> int:
        """Return the number of the entity's present value."""
        number = self.changes.get(id)
        return self._base.get(id, _ABSENT) if number is None else number

    def read(self, id: EntityId) -> Entity | None:
        number = self.entity_number(id)
        return None if number == _ABSENT else self._entities[number]

    def ids(self) -> Iterable[EntityId]:
        return overlaid_ids(self._base, {id: self.read(id) for id in self.changes})

    def matches(self, query: str) -> Iterable[EntityId]:
        if query not in self.members:
            raise unknown_query(query, self.members)
        return self.members[query]

    def answer(self, question: Question) -> Any:
        """Return something that is equal exactly where the read gives the same."""
        kind, subject = question
        if kind == "entity":
            return self.entity_number(subject)
        return frozenset(self.ids()) if kind == "ids" else self.members.get(subject)


class Recorder:
    """A store that notes which questions were put to a snapshot, in order."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.questions: dict[Question, None] = {}

    def read(self, id: EntityId) -> Entity | None:
        self.questions["entity", id] = None
        return self._snapshot.read(id)

    def ids(self) -> Iterable[EntityId]:
        self.questions["ids", None] = None
        return self._snapshot.ids()

    def matches(self, query: str) -> Iterable[EntityId]:
        self.questions["query", query] = None
        return self._snapshot.matches(query)


class Contexts:
    """The snapshots so far, and how events lead from one to another."""

    def __init__(self, recipe: Recipe, monitor: Monitor) -> None:
        self.snapshots: list[Snapshot] = []
        self._recipe = recipe
        self._monitor = monitor
        self._entities: Numbering[Entity] = Numbering(monitor)
        self._base = {
            id: self._entities.number(entity, "the context")
            for id, entity in recipe.entities.items()
        }
        self._known: dict[frozenset[tuple[EntityId, int]], Snapshot] = {}
        # Whatever read an id in any snapshot: more than needed, never less.
        self._readers: dict[EntityId | None, dict[Match, None]] = {}
        self._effects = " or ".join(dict.fromkeys(effect.name for effect in recipe.effects))

    def first(self) -> Snapshot:
        """Return the context that the program starts with."""
        empty = Snapshot({}, [], {})
        empty.members = dict.fromkeys(self._recipe.queries, frozenset())
        return self._settle(empty, {}, self._base)

    def after(self, before: Snapshot, event: Event) -> Snapshot:
        """Return the context once the event's effects have run."""
        if not self._recipe.effects:
            return before
        action = partial(apply_effects, self._recipe.effects, before, event)
        changed = self._monitor.run(self._effects, action)
        if not changed:
            return before
        changes = dict(before.changes)
        for id, entity in changed.items():
            changes[id] = (
                _ABSENT if entity is None else self._entities.number(entity, self._effects)
            )
            if changes[id] == self._base.get(id, _ABSENT):
                del changes[id]
        return self._settle(before, changes, changed)

    def _settle(
        self, before: Snapshot, changes: dict[EntityId, int], touched: Iterable[EntityId]
    ) -> Snapshot:
        key = frozenset(changes.items())
        if key not in self._known:
            snapshot = Snapshot(self._base, self._entities.values, changes)
            action = partial(self._answer_queries, before, snapshot, touched)
            self._monitor.run("a query or invariant", action)
            snapshot.number = len(self.snapshots)
            self.snapshots.append(snapshot)
            self._known[key] = snapshot
        return self._known[key]

    def _answer_queries(self, before: Snapshot, now: Snapshot, touched: Iterable[EntityId]) -> None:
        queries = self._recipe.queries
        stale: dict[Match, None] = {}
        for id in touched:
            versions = [entity for entity in (before.read(id), now.read(id)) if entity]
            kinds = [None, *[entity.kind for entity in versions]]
            stale.update({(name, id): None for name in queries if queries[name].kind in kinds})
            stale.update(self._readers.get(id, ()))
            if len(versions) == 1:
                stale.update(self._readers.get(None, ()))
        flips: dict[str, list[EntityId]] = {}
        for match in stale:
            name, id = match
            answer, reads = ask(queries[name], now.read(id), now)
            for read in reads:
                self._readers.setdefault(read, {})[match] = None
            if answer != (id in before.members[name]):
                flips.setdefault(name, []).append(id)
        now.members = dict(before.members)
        for name, ids in flips.items():
            now.members[name] = now.members[name].symmetric_difference(ids)
        check_invariants(self._recipe.invariants, now)
