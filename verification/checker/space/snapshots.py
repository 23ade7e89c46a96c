"""The cache behind the search's inner loops.

One state of the context, stored as its difference from the first.

Remembering what a pure function of the context gave, by the entities that it read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from bp import Entity
from bp.lowlevel import EntityId, Match, overlaid_ids, unknown_query


class LazyTable(dict[Any, Any]):
    """A dictionary that fills itself, so that a whole state can be mapped at C speed."""

    __slots__ = ("_compute",)

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> Any:
        value = self[key] = self._compute(key)
        return value


ABSENT = -1

Question = tuple[str, Any]
"""One read of the context: `("entity", id)`, `("ids", None)` or `("query", name)`."""


class Matches:
    """A bit for each pair of a query and an id, so that a set of them is one number."""

    def __init__(self, queries: Iterable[str]) -> None:
        self.of_query = dict.fromkeys(queries, 0)
        self._bits: dict[Match, int] = {}
        self._matches: list[Match] = []

    def bit(self, match: Match) -> int:
        """Return a pair's bit."""
        if match not in self._bits:
            self._bits[match] = 1 << len(self._matches)
            self._matches.append(match)
            self.of_query[match[0]] |= self._bits[match]
        return self._bits[match]

    def among(self, bits: int) -> Iterator[Match]:
        """Yield the pairs of some bits."""
        while bits:
            yield self._matches[last := bits.bit_length() - 1]
            bits ^= 1 << last


class Snapshot:
    """One state of the context. It never changes once its queries are answered."""

    __slots__ = ("_base", "_entities", "_matches", "changes", "matching", "number")

    def __init__(
        self,
        base: Mapping[EntityId, int],
        entities: list[Entity],
        matches: Matches,
        changes: dict[EntityId, int],
    ) -> None:
        self._base = base
        self._entities = entities
        self.changes = changes
        self._matches = matches
        self.matching = 0
        self.number = 0

    def entity_number(self, id: EntityId) -> int:
        """Return the number of the entity's present value."""
        number = self.changes.get(id)
        return self._base.get(id, ABSENT) if number is None else number

    def first_number(self, id: EntityId) -> int:
        """Return the number of the value that the entity had at the start."""
        return self._base.get(id, ABSENT)

    def read(self, id: EntityId) -> Entity | None:
        number = self.entity_number(id)
        return None if number == ABSENT else self._entities[number]

    def ids(self) -> Iterable[EntityId]:
        return overlaid_ids(self._base, {id: self.read(id) for id in self.changes})

    def matches(self, query: str) -> Iterable[EntityId]:
        if query not in self._matches.of_query:
            raise unknown_query(query, self._matches.of_query)
        return [id for _, id in self._matches.among(self.answer(("query", query)))]

    def answer(self, question: Question) -> Any:
        """Return something that is equal exactly where the read gives the same."""
        kind, subject = question
        if kind == "entity":
            return self.entity_number(subject)
        if kind == "ids":
            return frozenset(self.ids())
        return self.matching & self._matches.of_query.get(subject, 0)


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


_TRIAL = 200
"""A memo is emptied if its function has run this often, and more often than it was spared."""


class _Read:
    """A read of the context, and for each answer the next read or else the result."""

    __slots__ = ("branches", "first", "id", "question")

    def __init__(self, question: Question, context: Snapshot) -> None:
        self.question, self.id = question, question[1]
        self.first = context.first_number(self.id) if question[0] == "entity" else None
        self.branches: dict[Any, Any] = {}


class Memo:
    """A tree of the reads of one step, effect, query or invariant. Its leaves are results."""

    __slots__ = ("_hits", "_may_forget", "_misses", "_root")

    def __init__(self, may_forget: bool = True) -> None:
        self._root: Any = None
        self._may_forget = may_forget
        self._hits = self._misses = 0

    def get(self, context: Snapshot) -> Any:
        """Return the result for a context, or `None` if it is not known."""
        node, changes = self._root, context.changes
        while type(node) is _Read:
            if node.first is None:
                node = node.branches.get(context.answer(node.question))
            else:
                node = node.branches.get(changes.get(node.id, node.first))
        self._hits += node is not None
        return node

    def put(self, context: Snapshot, questions: Iterable[Question], result: Any) -> bool:
        """Remember a result; return false if an earlier run read other things in the same place."""
        self._misses += 1
        if self._may_forget and self._misses > max(_TRIAL, self._hits):
            self._root, self._hits = None, 0
            return True
        top = {} if self._root is None else {None: self._root}
        agrees = _insert(top, context, questions, result)
        self._root = top[None]
        return agrees


def _insert(
    table: dict[Any, Any], context: Snapshot, questions: Iterable[Question], result: Any
) -> bool:
    """File a result in the tree at `table[None]`, and return whether the tree agrees with it."""
    answer = None
    for question in questions:
        if answer not in table:
            table[answer] = _Read(question, context)
        read = table[answer]
        if type(read) is not _Read or read.question != question:
            return False
        table, answer = read.branches, context.answer(question)
    return table.setdefault(answer, result) is result
