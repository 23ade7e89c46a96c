"""The reference walk: breadth first over a graph of moves, in plain Python.

It knows nothing of players. B-threads, decision lists, policies, outside programs and pairs of
players are only sources of moves. The walk is unrolled by the number of moves: lines of one length
that lead to the same node are merged, and so every move leads to a later visit.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from bpfiles.budget import Budget
from games.arena import moves_along
from verification.play.move_graphs import MoveGraph
from verification.play.oracles import Places
from verification.tally import Section, Tally

Node = TypeVar("Node")

_STATES_BETWEEN_LOOKS = 8


@dataclass(slots=True)
class Visit(Generic[Node]):
    """All the lines of play of one length that lead to one node."""

    node: Node
    index: int
    """How many visits come before it."""
    line: tuple[int, ...]
    """The numbers of the moves on the first of its lines."""
    paths: int = 0
    chance: float = 0.0
    following: dict[int, Visit[Node]] = field(default_factory=dict, repr=False)
    """For the number of each move that can come next, the visit that it leads to."""


def visits(
    start: Node,
    options: Callable[[Node], dict[int, Node]],
    budget: Budget,
    choices: Callable[[Node], int] | None = None,
) -> Iterator[Visit[Node]]:
    """Yield each visit, those of the shortest and lowest lines first.

    A node's chance is shared evenly among its `options`, or among so many `choices` of which the
    options are only some. Here a heap of three loses one or two stones at each move:

    >>> def takes(heap):
    ...     return {stones: heap - stones for stones in (1, 2) if stones <= heap}
    >>> [(v.line, v.paths, v.chance) for v in visits(3, takes, Budget()) if v.node == 0]
    [((1, 2), 2, 0.75), ((1, 1, 1), 1, 0.25)]
    """
    layer = [Visit(start, 0, (), 1, 1.0)]
    found = 1
    while layer:
        next_layer: dict[Node, Visit[Node]] = {}
        for visit in layer:
            if visit.index % _STATES_BETWEEN_LOOKS == 0 or visit.index >= budget.states:
                budget.spend(visit.index + 1)
            targets = options(visit.node)
            among = choices(visit.node) if choices else len(targets)
            for move, node in targets.items():
                if node not in next_layer:
                    next_layer[node] = Visit(node, found, (*visit.line, move))
                    found += 1
                child = visit.following[move] = next_layer[node]
                child.paths += visit.paths
                child.chance += visit.chance / among
            yield visit
        layer = list(next_layer.values())


def visits_with_places(
    move_graph: MoveGraph, places: Places, budget: Budget
) -> Iterator[tuple[Visit[Any], int]]:
    """Yield each visit to one player's graph, with the place of its position.

    The graph has to agree with the game on the legal moves and the results, or the walk stops.
    """
    waiting = {0: 0}
    for visit in visits(move_graph.start, move_graph.options, budget):
        place = waiting.pop(visit.index)
        legal, moves = places.successors(place), visit.following.keys()
        if not legal:
            agrees = not moves and move_graph.result(visit.node) == places.result(place)
        elif places.turn(place) == "X":
            agrees = moves == legal.keys()
        else:
            agrees = moves <= legal.keys()
        if not agrees:
            line = " ".join(map(str, moves_along(places.position(0), visit.line))) or "the start"
            raise RuntimeError(f"the rule b-threads and the position graph disagree after {line}")
        for move, child in visit.following.items():
            waiting.setdefault(child.index, legal[move])
        yield visit, place


def walk_into(tally: Tally, move_graph: MoveGraph, places: Places, budget: Budget) -> None:
    """Walk every game that one player's graph allows, and add them to a tally."""
    nodes = set()
    reached, edge_start, targets, moves = array("i"), array("i", [0]), array("i"), array("i")
    for visit, place in visits_with_places(move_graph, places, budget):
        nodes.add(visit.node)
        reached.append(place)
        targets.extend([child.index for child in visit.following.values()])
        moves.extend(visit.following)
        edge_start.append(len(moves))
    standings = places.standings(np.array(reached, np.int32))
    edges = [np.array(column, np.int32) for column in (edge_start, targets, moves)]
    tally.add(Section(standings, *edges))
    tally.states = len(nodes)
    tally.value = int(standings.value[0]) if places.is_judged else None
