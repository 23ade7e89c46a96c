"""What an inventor of formulas is told of a solved game: its leaves, and which moves are good.

There are two *topics*: which moves leave O a win, and which leave at least a draw. Each is first
posed on all of O's moves, since what holds there tends to hold in larger games too. Some
strategies, such as copying X, are right only where good play leads, so it is also posed on those.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import compiled_in_place
from gp.formulas.examples import Examples
from gp.formulas.invention import Inventor, Topic
from gp.formulas.trees import TreeLanguage
from gp.rule_lists.move_table import MoveTable
from gp.settings import GameSettings
from players.conditions import Condition, Operand

_MOST_LEAVES, _MOST_TRUTHS = 64, 8
"""Leaves with only two values are left out if there are more of them, as in a one-hot tensor."""
_MOST_EXAMPLES = 50_000
"""Of each kind."""
_HASH_FACTOR = 0x2545F4914F6CDD1D

_Moves = NDArray[np.intp]


class Leaves:
    """The facts and measures that a run may read, gathered while their columns are at hand."""

    def __init__(self, table: MoveTable) -> None:
        self._table = table
        self._numbers: dict[bool, dict[Hashable, Operand]] = {True: {}, False: {}}
        """After the move and before it, one leaf for each column of numbers."""
        self._truths: set[Operand] = set()
        self._views = {is_after: np.zeros(table.moves, np.int64) for is_after in (True, False)}
        """At each time, a hash for each move of all leaves, text included."""

    def add(self, leaf: Any) -> None:
        """Take note of a leaf. Arithmetic can use it if it is a number."""
        values, ranks = self._table.ranked(((1, leaf),))
        is_after = all(fact.is_after for fact in leaf.facts())
        self._views[is_after] += ranks
        self._views[is_after] *= _HASH_FACTOR
        if not isinstance(values[0], str):
            key = zlib.crc32(ranks.tobytes()), hash(tuple(values))
            self._numbers[is_after].setdefault(key, leaf)
        if len(values) == 2:
            self._truths.add(leaf)

    def inventor(self, settings: GameSettings, allows: Callable[[Condition], bool]) -> Inventor:
        """Return the inventor of a run. `allows` says whether it may offer a test."""
        grammar, table = settings.grammar, self._table
        leaves, earlier = self._usable(is_after=True), self._usable(is_after=False)
        views, topics = self._views[True], []
        if (leaves or earlier) and grammar.formulas != "none":
            # What was before the move matters only if the facts after it leave the result open.
            results = table.graph.value[table.targets]
            if len(np.unique(views + results)) > len(np.unique(views)):
                leaves, views = leaves + earlier, views + 3 * self._views[False]
            topics = _topics(table, views, settings.goal)
        language = TreeLanguage(leaves[:_MOST_LEAVES], grammar.without)
        return Inventor(language, topics, allows, may_list=grammar.formulas != "bred")

    def _usable(self, is_after: bool) -> list[Operand]:
        leaves = list(self._numbers[is_after].values())
        others = [leaf for leaf in leaves if leaf not in self._truths]
        return leaves if len(leaves) - len(others) <= _MOST_TRUTHS else others


def _topics(table: MoveTable, views: NDArray[np.int64], goal: str) -> list[Topic]:
    graph = table.graph
    is_reached = np.zeros(len(graph.value), np.bool_)
    is_reached[graph.roots] = True
    is_followed = np.ones(len(graph.edge_target), np.bool_)
    is_own = (np.diff(graph.move_start) > 0).repeat(np.diff(graph.edge_start))
    is_followed[is_own] = table.keeping(goal)
    pending = np.resize(graph.roots, len(is_reached))
    _reach(graph.edge_start, graph.edge_target, is_followed, is_reached, pending, len(graph.roots))

    def leaf_values(leaf: Any, moves: _Moves) -> NDArray[np.int64]:
        return table.column(leaf)[moves].astype(np.int64)

    def examples(moves: _Moves, is_good: NDArray[np.bool_]) -> Examples:
        kinds = []
        for kind in moves[is_good[moves]], moves[~is_good[moves]]:
            _, firsts = np.unique(views[kind], return_index=True)
            kinds.append(np.random.default_rng(0).permutation(kind[firsts])[:_MOST_EXAMPLES])
        return Examples(kinds[0], kinds[1], leaf_values)

    results, topics = graph.value[table.targets], []
    levels = [1]  # The least results that count as good: a win, and perhaps a draw.
    if (results == 0).any():
        levels = [0] if goal == "never-loses" else [1, 0]
    for least in levels:
        everywhere = examples(np.arange(table.moves), results >= least)
        in_good_play = examples(np.flatnonzero(is_reached[table.sources]), results >= least)
        is_narrower = 2 * len(in_good_play.good) <= len(everywhere.good)
        topics.append(Topic(everywhere, in_good_play if is_narrower else None))
    return topics


@compiled_in_place
def _reach(
    edge_start: NDArray[np.int64],
    edge_target: NDArray[np.int64],
    is_followed: NDArray[np.bool_],
    is_reached: NDArray[np.bool_],
    pending: NDArray[np.int64],
    count: int,
) -> None:
    """Mark what the first `count` of the `pending` positions lead to, along some of the edges."""
    while count:
        count -= 1
        position = pending[count]
        for edge in range(edge_start[position], edge_start[position + 1]):
            target = edge_target[edge]
            if is_followed[edge] and not is_reached[target]:
                is_reached[target], pending[count] = True, target
                count += 1
