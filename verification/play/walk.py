"""The reference walk: breadth first over a graph of moves, in plain Python.

It knows nothing of players. B-threads, decision lists, policies, outside programs and pairs of
players are only sources of moves. The walk is unrolled by the number of moves: lines of one length
that lead to the same node are merged, and so every move leads to a later visit. With loops that
would never end, so there lines of any length are merged, and each node has one visit.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from bpfiles.budget import Budget
from games.arena import moves_along
from verification.chains import Chain
from verification.play.move_graphs import MoveGraph
from verification.play.oracles import Places
from verification.tally import Section, Tally

Node = TypeVar("Node")

_STATES_BETWEEN_LOOKS = 8

_Way: TypeAlias = tuple["_Way | None", int]
"""A line of play as a linked list: all but its last move, and the number of that move."""


@dataclass(slots=True, eq=False)
class Visit(Generic[Node]):
    """All the lines of play of one length, or with loops of any length, that lead to one node."""

    node: Node
    index: int
    """How many visits come before it."""
    way: _Way | None = field(repr=False)
    """The first of its lines."""
    paths: int | None = 0
    """The number of its lines, or `None` if they are endless."""
    chance: float = 0.0
    """How often play is expected to come here. Off any loop, that is a probability."""
    is_trapped: bool = False
    """Whether play can never end from here. Such visits share the chance of getting to them."""
    following: dict[int, Visit[Node]] = field(default_factory=dict, repr=False)
    """For the number of each move that can come next, the visit that it leads to."""

    @property
    def line(self) -> tuple[int, ...]:
        """The numbers of the moves on the first of its lines."""
        line, way = [], self.way
        while way:
            way, move = way
            line.append(move)
        return tuple(reversed(line))


def visits(
    start: Node,
    options: Callable[[Node], dict[int, Node]],
    budget: Budget,
    choices: Callable[[Node], int] | None = None,
    loops: bool = False,
) -> Iterator[Visit[Node]]:
    """Yield each visit, those of the shortest and lowest lines first.

    A node's chance is shared evenly among its `options`, or among so many `choices` of which the
    options are only some. Say `loops` if play may return to a node. Here a heap of three loses one
    or two stones at each move:

    >>> def takes(heap):
    ...     return {stones: heap - stones for stones in (1, 2) if stones <= heap}
    >>> [(v.line, v.paths, v.chance) for v in visits(3, takes, Budget()) if v.node == 0]
    [((1, 2), 2, 0.75), ((1, 1, 1), 1, 0.25)]
    """
    found = _breadth_first(start, options, budget, choices, loops)
    if not loops:
        return found
    whole = list(found)
    weigh(whole, choices)
    return iter(whole)


def weigh(whole: Sequence[Visit[Node]], choices: Callable[[Node], int] | None = None) -> None:
    """Fill in the paths and chances of all the visits of a walk with loops."""
    sources = [visit.index for visit in whole for _ in visit.following]
    targets = [child.index for visit in whole for child in visit.following.values()]
    among = [choices(visit.node) if choices else len(visit.following) for visit in whole]
    chain = Chain(sources, targets, among)
    for visit in whole:
        visit.paths, visit.chance = chain.paths[visit.index], chain.visits.item(visit.index)
        visit.is_trapped = chain.is_trapped.item(visit.index)


def _breadth_first(
    start: Node,
    options: Callable[[Node], dict[int, Node]],
    budget: Budget,
    choices: Callable[[Node], int] | None,
    loops: bool,
) -> Iterator[Visit[Node]]:
    """Yield the visits. With loops, their paths and chances are left for `weigh`."""
    layer = [Visit(start, 0, None, 1, 1.0)]
    met = {start: layer[0]}
    found = 1
    while layer:
        next_layer = []
        if not loops:
            met.clear()
        for visit in layer:
            if visit.index % _STATES_BETWEEN_LOOKS == 0 or visit.index >= budget.states:
                budget.spend(visit.index + 1)
            targets = options(visit.node)
            among = choices(visit.node) if choices else len(targets)
            for move, node in targets.items():
                if node not in met:
                    met[node] = Visit(node, found, (visit.way, move))
                    next_layer.append(met[node])
                    found += 1
                child = visit.following[move] = met[node]
                if not loops:
                    child.paths = (child.paths or 0) + (visit.paths or 0)
                    child.chance += visit.chance / among
            yield visit
        layer = next_layer


def visits_with_places(
    move_graph: MoveGraph, places: Places, budget: Budget
) -> Iterator[tuple[Visit[Any], int]]:
    """Yield each visit to one player's graph, with the place of its position.

    The graph has to agree with the game on the legal moves and the results, or the walk stops.
    If the game has loops, the visits have their paths and chances only after `weigh`.
    """
    waiting = {0: 0}
    for visit in _breadth_first(
        move_graph.start, move_graph.options, budget, choices=None, loops=places.has_loops
    ):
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
            if child.index > visit.index:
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
    if places.has_loops:
        tally.add_with_loops(Section(standings, *edges))
    else:
        tally.add(Section(standings, *edges))
    tally.states = len(nodes)
    tally.value = int(standings.value[0]) if places.is_judged else None
