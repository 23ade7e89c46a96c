"""Remembering what a pure function of the context gave, by the entities that it read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from verification.checker.snapshots import Question, Snapshot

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
