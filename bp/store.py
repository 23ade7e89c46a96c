"""One run's entities, and which of them match each query."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from bp.context import Entity, EntityId
from bp.parts import Query, ask, unknown_query

Match = tuple[str, EntityId]


class LiveStore:
    """Keeps the queries' answers current, asking again only where a change could matter."""

    def __init__(self, queries: Mapping[str, Query]) -> None:
        self._queries = queries
        self._queries_by_kind: dict[str | None, list[str]] = {}
        for query in queries.values():
            self._queries_by_kind.setdefault(query.kind, []).append(query.name)
        self._entities: dict[EntityId, Entity] = {}
        self._matches: dict[str, set[EntityId]] = {name: set() for name in queries}
        self._reads: dict[Match, set[EntityId | None]] = {}
        self._readers: dict[EntityId | None, dict[Match, None]] = {}

    def read(self, id: EntityId) -> Entity | None:
        return self._entities.get(id)

    def ids(self) -> Iterable[EntityId]:
        return self._entities.keys()

    def matches(self, query: str) -> Iterable[EntityId]:
        if query not in self._matches:
            raise unknown_query(query, self._matches)
        return self._matches[query]

    def apply(self, changes: Mapping[EntityId, Entity | None]) -> tuple[list[Match], list[Match]]:
        """Make the changes; return the (query, id) pairs that left, and those that entered."""
        stale: dict[Match, None] = {}
        for id, entity in changes.items():
            before = self._entities.get(id)
            if entity is None:
                self._entities.pop(id, None)
            else:
                self._entities[id] = entity
            for kind in (None, *[version.kind for version in (before, entity) if version]):
                for name in self._queries_by_kind.get(kind, ()):
                    stale[name, id] = None
            stale.update(self._readers.get(id, ()))
            if (before is None) != (entity is None):
                stale.update(self._readers.get(None, ()))
        left, entered = [], []
        for match in stale:
            name, id = match
            answer, reads = ask(self._queries[name], self._entities.get(id), self)
            if reads or match in self._reads:
                self._note_reads(match, set(reads))
            members = self._matches[name]
            if answer and id not in members:
                members.add(id)
                entered.append(match)
            elif not answer and id in members:
                members.remove(id)
                left.append(match)
        return left, entered

    def _note_reads(self, match: Match, reads: set[EntityId | None]) -> None:
        before = self._reads.pop(match, set())
        for id in before - reads:
            del self._readers[id][match]
            if not self._readers[id]:
                del self._readers[id]
        for id in reads - before:
            self._readers.setdefault(id, {})[match] = None
        if reads:
            self._reads[match] = reads
