"""What an inventor of formulas is told of a solved game: its leaves, and which moves are good.

There are two *topics*: which moves leave O a win, and which leave at least a draw. Each is first
posed on all of O's moves, since what holds there tends to hold in larger games too. Some
strategies, such as copying X, are right only where good play leads, so it is also posed on those.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from games.compiling import compiled_in_place
from gp.formulas.examples import Examples, fingerprints, is_small
from gp.formulas.invention import Inventor, Topic
from gp.formulas.trees import Language
from gp.rule_lists.move_table import MoveTable
from gp.settings import GameSettings
from players.conditions import Condition, Fact, Operand

_MOST_LEAVES, _MOST_TRUTHS = 64, 8
"""Leaves with only two values are left out if there are more of them, as in a one-hot tensor."""
_MOST_EXAMPLES = 50_000
"""Of each kind."""

_Moves = NDArray[np.intp]


def inventor_for(
    table: MoveTable,
    leaves: Sequence[Operand],
    settings: GameSettings,
    allows: Callable[[Condition], bool],
) -> Inventor:
    """Return the inventor of a run, given the facts and measures that the run may read."""
    grammar = settings.grammar
    afterwards = [leaf for leaf in leaves if all(fact.is_after for fact in leaf.facts())]
    chosen, topics = _numbers(table, afterwards or leaves), []
    if chosen and grammar.formulas != "none":
        views = _views(table, "after" if afterwards else "now")
        results = table.graph.value[table.targets]
        # The position before the move matters only if the facts after it leave the result open.
        if afterwards and len(np.unique(views + results)) > len(np.unique(views)):
            chosen = _numbers(
                table, [*afterwards, *(one for one in leaves if one not in afterwards)]
            )
            views += 3 * _views(table, "now")
        topics = _topics(table, views, settings.goal)
    may_list = grammar.formulas != "bred"
    return Inventor(Language(chosen, grammar.without), topics, allows, may_list)


def _numbers(table: MoveTable, leaves: Sequence[Operand]) -> list[Operand]:
    """Return the leaves that arithmetic can use, with one for each column of values."""
    distinct: dict[tuple[bytes, tuple[int, ...]], Operand] = {}
    for leaf in leaves:
        values, ranks = table.ranked(((1, leaf),))
        if len(values) > 1 and isinstance(values[0], int) and is_small(np.array(values, object)):
            distinct.setdefault((ranks.tobytes(), tuple(values)), leaf)
    truths = {leaf for (_, values), leaf in distinct.items() if len(values) == 2}
    if len(truths) <= _MOST_TRUTHS:
        truths.clear()
    return [leaf for leaf in distinct.values() if leaf not in truths][:_MOST_LEAVES]


def _views(table: MoveTable, time: str) -> NDArray[np.int64]:
    """Return for each move a hash of all facts at one time."""
    views = np.zeros(table.moves, np.int64)
    for name in table.fact_names:
        views = fingerprints(np.column_stack([table.distinct(Fact(name, time))[1], views]))
    return views


def _topics(table: MoveTable, views: NDArray[np.int64], goal: str) -> list[Topic]:
    graph = table.graph
    is_reached = np.zeros(len(graph.value), np.bool_)
    is_reached[graph.roots] = True
    is_followed = np.ones(len(graph.edge_target), np.bool_)
    is_own = (np.diff(graph.move_start) > 0).repeat(np.diff(graph.edge_start))
    is_followed[is_own] = table.keeping(goal)
    pending = np.resize(graph.roots, len(is_reached))
    _reach(graph.edge_start, graph.edge_target, is_followed, is_reached, pending, len(graph.roots))

    def leaf_values(leaf: Operand, moves: _Moves) -> NDArray[np.int64]:
        return table.column(leaf)[moves].astype(np.int64)

    def examples(moves: _Moves, is_good: NDArray[np.bool_]) -> Examples:
        kinds = []
        for kind in moves[is_good[moves]], moves[~is_good[moves]]:
            _, firsts = np.unique(views[kind], return_index=True)
            kinds.append(np.random.default_rng(0).permutation(kind[firsts])[:_MOST_EXAMPLES])
        return Examples(kinds[0], kinds[1], leaf_values)

    results, topics = graph.value[table.targets], []
    levels = [1, 0] if (results == 0).any() else [1]
    for least in levels[-1:] if goal == "never-loses" else levels:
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
