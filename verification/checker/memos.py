"""Remembering what a pure function of the context gave, by the entities that it read."""

from __future__ import annotations

from typing import Any

from verification.checker.snapshots import Question, Snapshot

_TRIAL = 200
"""A function that has been run this often, and more often than it was spared, is not remembered."""


class _Fork:
    __slots__ = ("branches", "first", "id", "question")

    def __init__(self, question: Question, first: int | None) -> None:
        self.question, self.id, self.first = question, question[1], first
        self.branches: dict[Any, Any] = {}


class Memo:
    """A tree of the reads of one effect, query or invariant. Its leaves are results."""

    __slots__ = ("_hits", "_misses", "_root")

    def __init__(self) -> None:
        self._root: Any = None
        self._hits = self._misses = 0

    def get(self, context: Snapshot) -> Any:
        """Return the result for a context, or `None` if it is not known."""
        node, changes = self._root, context.changes
        while type(node) is _Fork:
            if node.first is None:
                node = node.branches.get(context.answer(node.question))
            else:
                node = node.branches.get(changes.get(node.id, node.first))
        self._hits += node is not None
        return node

    def put(self, context: Snapshot, questions: Any, result: Any) -> bool:
        """Remember a result; return false if an earlier run read other things in the same place."""
        self._misses += 1
        if self._misses > max(_TRIAL, self._hits):
            self._root, self._hits = None, 0
            return True
        top = table = {None: self._root}
        entry = None
        for question in questions:
            if table.get(entry) is None:
                first = context.first_number(question[1]) if question[0] == "entity" else None
                table[entry] = _Fork(question, first)
            fork = table[entry]
            if type(fork) is not _Fork or fork.question != question:
                return False
            table, entry = fork.branches, context.answer(question)
        is_new = table.get(entry) is None
        table[entry] = result
        self._root = top[None]
        return is_new
