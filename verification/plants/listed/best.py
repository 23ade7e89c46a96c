"""The best controller of a plant: the supremal supervisor of Ramadge and Wonham.

It is the most permissive one that is safe, controllable and nonblocking. A `FixedPoint` finds what
it must avoid by two steps in turn, until neither removes a state. One follows failures backwards
through the events that cannot be blocked. The other removes the states that can no longer reach
a goal. `BestController` allows what is left.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bp import Trace
from bp.context import EntityId
from bpfiles.budget import LimitReached, ask_to_go_on
from players.plants.facts import Reading
from verification.checker.properties.reachability import can_reach
from verification.checker.violations import Violation
from verification.plants.arrays import Mask, Numbers, firsts_of, items_of
from verification.plants.entities import attributes_of, candidates_of, values_in
from verification.plants.listed.graph import ListedGoal, PlantGraph
from verification.plants.violations import goal_out_of_reach, no_way_out, obstacle_of


class FixedPoint:
    """What is lost whatever a controller does: the least fixed point of these rules.

    A move is lost if it can fail or lead to a lost state. A level is lost with a move that cannot
    be blocked, or with its last one. A state is lost with its last level, or with a goal.
    Where a controller may stop the plant, that is one more level, which is never lost.
    """

    def __init__(self, graph: PlantGraph, forbidden: Iterable[int] = ()) -> None:
        """`forbidden` are controllable moves that count as lost from the start."""
        self._graph = graph
        self.lost_moves = np.zeros(len(graph.move_event), bool)
        self.lost_levels = np.zeros(len(graph.level_state), bool)
        self.lost_states = np.zeros(graph.size, bool)
        self.losing_edges = np.full(graph.size, -1)
        """For a state that was lost with its levels, the edge with which the last one went."""
        self.missed_goals = np.full(graph.size, -1)
        """For a state that was lost with a goal, that one's index."""
        self._moves_left = np.bincount(graph.move_level)
        self._levels_left = np.bincount(graph.level_state, minlength=graph.size)
        self._levels_left[graph.may_stop] += 1
        self._incoming = np.argsort(graph.edge_target, kind="stable")
        self._bounds = np.searchsorted(graph.edge_target[self._incoming], np.arange(graph.size + 1))
        first_edges = np.searchsorted(graph.edge_move, np.fromiter(forbidden, np.int32))
        self._lose_edges(np.r_[self._incoming[: self._bounds[0]], first_edges])
        self._lose_states(np.fromiter(graph.failing, np.int32))
        while any(map(self._lose_states_without, range(len(graph.goals)))):
            ask_to_go_on()

    def open_edges(self) -> Mask:
        """Return the edges that some controller can allow."""
        graph = self._graph
        is_lost = self.lost_moves | self.lost_levels[graph.move_level]
        return ~(is_lost | self.lost_states[graph.move_state])[graph.edge_move]

    def _lose_states_without(self, index: int) -> bool:
        reaches = reaching(self._graph, self.open_edges(), self._graph.goals[index])
        states = np.flatnonzero(~reaches & ~self.lost_states)
        self.missed_goals[states] = index
        self._lose_states(states)
        return len(states) > 0

    def _lose_states(self, states: Numbers) -> None:
        states = states[~self.lost_states[states]]
        self.lost_states[states] = True
        self._lose_edges(self._edges_into(states))

    def _lose_edges(self, edges: Numbers) -> None:
        """Breadth first, so that `losing_edges` make a short way to a failure."""
        while len(edges):
            ask_to_go_on()
            edges = self._lose_levels(self._lose_moves(edges))
            states = self._graph.edge_source[edges]
            self.lost_states[states] = True
            self.losing_edges[states] = edges
            edges = self._edges_into(states)

    def _lose_moves(self, edges: Numbers) -> Numbers:
        """Give up the moves of some edges. Return an edge for each level that goes with them."""
        graph = self._graph
        edges = _one_for_each(edges, graph.edge_move[edges])
        moves = graph.edge_move[edges]
        is_new = ~(self.lost_moves[moves] | self.lost_levels[graph.move_level[moves]])
        edges, moves = edges[is_new], moves[is_new]
        self.lost_moves[moves] = True
        levels = graph.move_level[moves]
        np.subtract.at(self._moves_left, levels, 1)
        is_forced = ~graph.controllable[graph.move_event[moves]]
        edges = np.r_[edges[is_forced], edges[self._moves_left[levels] == 0]]
        return _one_for_each(edges, graph.move_level[graph.edge_move[edges]])

    def _lose_levels(self, edges: Numbers) -> Numbers:
        """Give up the level of each edge. Return an edge for each state that goes with them."""
        graph = self._graph
        self.lost_levels[graph.move_level[graph.edge_move[edges]]] = True
        states = graph.edge_source[edges]
        np.subtract.at(self._levels_left, states, 1)
        edges = edges[(self._levels_left[states] == 0) & ~self.lost_states[states]]
        return _one_for_each(edges, graph.edge_source[edges])

    def _edges_into(self, states: Numbers) -> Numbers:
        return self._incoming[items_of(self._bounds, states)[1]]


def _one_for_each(edges: Numbers, owners: Numbers) -> Numbers:
    """Return the first edge of each move, level or state."""
    return edges[firsts_of(owners)]


def reaching(graph: PlantGraph, edges: Mask, goal: ListedGoal) -> Mask:
    """Return the states from which some of the edges lead to a goal."""
    meeting = graph.edge_source[edges & goal.events[graph.edge_event]]
    ends = np.r_[np.flatnonzero(goal.states), meeting]
    found: Mask = can_reach(graph.size, graph.edge_source[edges], graph.edge_target[edges], ends)
    return found


class Decisions(NamedTuple):
    """Every controllable event that a controller is asked about, in each state that it reaches."""

    moves: Numbers
    states: Numbers
    events: Numbers
    allowed: Mask
    targets: Numbers
    """A state to which the event leads, or a negative number for a failure."""
    edges: Numbers
    """The edge that leads there."""


class BestController:
    """The supremal supervisor of a plant, as a table of states and events.

    It blocks an event only where no controller could go on safely, with each goal in reach.
    Under priorities, blocking one event lets lower ones through, so no controller need allow all
    that another does. This one keeps to the highest level that leaves the goals in reach.
    """

    def __init__(self, graph: PlantGraph, forbidden: Iterable[int] = ()) -> None:
        self.graph = graph
        self.events, self.controllable = graph.events, graph.controllable
        self.left_out = graph.left_out
        self.derived: dict[Hashable, Any] = {}
        self._forbidden = tuple(forbidden)
        self._lost = FixedPoint(graph, self._forbidden)
        self.exists = not any(s < 0 or self._lost.lost_states[s] for s, _ in graph.starts)
        self._levels = self._chosen_levels()
        usable = self._edges_at(self._levels)
        order, self.entries = graph.search(usable)
        self.order = order if self.exists else order[:0]
        """The closed loop's states, breadth first. `entries` has the edge that found a state."""
        self.kept = np.zeros(graph.size, bool)
        self.kept[self.order] = True
        self.edges: Mask = usable & self.kept[graph.edge_source]

    @property
    def states(self) -> int:
        """How many of the plant's states the closed loop has."""
        return len(self.order)

    @cached_property
    def transitions(self) -> int:
        """How many of the plant's transitions it has."""
        return self.count_transitions(self.edges)

    @property
    def decision_count(self) -> int:
        """How many `decisions` it makes."""
        return len(self.decisions.moves)

    @property
    def fingerprint(self) -> str:
        """A digest of the plant's behaviour."""
        return self.graph.fingerprint

    @cached_property
    def attributes(self) -> Mapping[Any, Collection[Any]]:
        """For each entity's id, the attributes that it ever has."""
        return attributes_of(self.graph.contexts.entities)

    @cached_property
    def queries(self) -> Mapping[str, Collection[EntityId]]:
        """For each query, the entities that it could match."""
        return candidates_of(self.graph.contexts.queries, self.graph.contexts.entities)

    def values_of(self, reading: Reading) -> tuple[Any, ...]:
        """Return all values that a fact of one entity can have, and perhaps some more."""
        id, contexts = reading.subject[0], self.graph.contexts
        entities: list[Any] = [entity for entity in contexts.entities if entity.id == id]
        if not entities or (contexts.entity_numbers(id, np.arange(len(contexts))) < 0).any():
            entities.append(None)
        return tuple(dict.fromkeys(values_in(entities, reading)))

    def count_transitions(self, edges: Mask) -> int:
        """Count edges, and once those that differ only in their choices."""
        graph = self.graph
        moves = graph.edge_move[edges].astype(np.int64)
        return len(np.unique(moves * graph.size + graph.edge_target[edges]))

    @cached_property
    def decisions(self) -> Decisions:
        """The table: what it allows and blocks. Levels below the one it keeps do not matter."""
        graph = self.graph
        is_asked = self.kept[graph.move_state] & graph.controllable[graph.move_event]
        is_asked &= graph.move_level <= self._levels[graph.move_state]
        moves = np.flatnonzero(is_asked).astype(np.int32)
        edges = np.searchsorted(graph.edge_move, moves)
        states, events = graph.move_state[moves], graph.move_event[moves]
        return Decisions(moves, states, events, self.edges[edges], graph.edge_target[edges], edges)

    @cached_property
    def unforeseeable(self) -> Mask:
        """For each of the `decisions`, whether its event makes an effect or a query fail.

        The model then does not say what the event would leave, so no rule may ask.
        """
        graph, decisions = self.graph, self.decisions
        found = graph.contexts.effects_fail(decisions.edges)
        sources = [str(fault.source) for fault in graph.faults]
        queries = [fault for fault, source in enumerate(sources) if source.startswith("query ")]
        return found | np.isin(~decisions.targets, queries)

    def resting_on_no_goal(self) -> Mask:
        """Return the states in which it might allow more, if a goal were met there."""
        graph, lost = self.graph, self._lost
        if (np.diff(graph.level_state) == 0).any():  # The goals choose between levels, too.
            return np.ones(graph.size, bool)
        could_stop = np.ones(graph.size, bool)
        could_stop[graph.move_state[~graph.controllable[graph.move_event]]] = False
        found: Mask = (lost.missed_goals >= 0) | (lost.lost_states & could_stop)
        return found

    def without(self, moves: Iterable[int]) -> BestController:
        """Return the best of the controllers that block these moves as well."""
        return BestController(self.graph, (*self._forbidden, *moves))

    def trace_to(self, state: int) -> Trace:
        """Return a shortest trace of the closed loop to one of its states."""
        return self.graph.trace(*self.graph.way_to(state, self.entries))

    def obstacle(self) -> Violation | None:
        """If no controller exists, return the trace that none can block, and where it ends."""
        if self.exists:
            return None
        graph, lost = self.graph, self._lost
        saved = {start for start, _ in graph.starts if start >= 0 and not lost.lost_states[start]}
        hopeless = [start for start, _ in graph.starts if start not in saved]
        edges, violation = self.doom_of(hopeless[0])
        trace = graph.trace(hopeless[0], edges, violation.trace.outcome)
        return obstacle_of(violation, trace, len(hopeless), len(graph.starts))

    def is_harmful(self, edges: Numbers) -> Mask:
        """Return for some edges whether they lead from its closed loop to a lost state or fail."""
        targets = self.graph.edge_target[edges]
        is_lost = (targets < 0) | self._lost.lost_states[np.maximum(targets, 0)]
        found: Mask = is_lost & self.kept[self.graph.edge_source[edges]]
        return found

    def doom_of(self, state: int) -> tuple[list[int], Violation]:
        """Return the edges that nothing can block from a lost state on, and where they end."""
        graph, lost, edges = self.graph, self._lost, []
        while state >= 0 and self._is_forced(state, edge := int(lost.losing_edges[state])):
            edges.append(edge)
            state = int(graph.edge_target[edge])
        if state < 0 or state in graph.failing:
            violation = graph.faults[~state if state < 0 else graph.failing[state]]
        elif lost.missed_goals[state] >= 0:
            violation = goal_out_of_reach(graph.goals[lost.missed_goals[state]].name)
        else:
            offered = graph.move_event[graph.move_state == state]
            violation = no_way_out([graph.events[number] for number in offered])
        return edges, violation

    def _is_forced(self, state: int, edge: int) -> bool:
        if edge < 0:
            return False
        graph = self.graph
        top = graph.move_level[graph.edge_move[graph.first_edges[state]]]
        is_top = graph.move_level[graph.edge_move[edge]] == top
        return bool(is_top and not graph.controllable[graph.edge_event[edge]])

    def _chosen_levels(self) -> Numbers:
        """Return each state's highest open level, or a lower one if only that leads to a goal.

        A state with no open level gets one below all, since each of its events must be blocked.
        """
        graph, is_open = self.graph, self._lost.open_edges()
        levels = np.full(graph.size, len(graph.level_state), np.int32)
        self._keep_to(levels, is_open)
        tried = set()
        while self.exists:
            ask_to_go_on()
            helpful = self._helpful_edges(levels, is_open)
            if helpful is None:
                break
            self._keep_to(levels, helpful)
            if hash(levels.tobytes()) in tried:
                raise LimitReached(
                    "no verdict: the plant's goals need different priorities to win in one state, "
                    "so a controller would have to take turns between them"
                )
            tried.add(hash(levels.tobytes()))
        return levels

    def _helpful_edges(self, levels: Numbers, is_open: Mask) -> Mask | None:
        """Return the open edges, if any, that lead to a goal which these levels do not reach."""
        graph, edges = self.graph, self._edges_at(levels)
        if not (is_open & ~edges).any():
            return None
        for goal in graph.goals:
            reaches = reaching(graph, edges, goal)
            leads_on = reaches[np.maximum(graph.edge_target, 0)] | goal.events[graph.edge_event]
            helpful: Mask = leads_on & is_open & ~reaches[graph.edge_source]
            if helpful.any():
                return helpful
        return None

    def _keep_to(self, levels: Numbers, edges: Mask) -> None:
        """Give each state that has some of the edges the level of the first."""
        states, first = np.unique(self.graph.edge_source[edges], return_index=True)
        levels[states] = self.graph.move_level[self.graph.edge_move[edges][first]]

    def _edges_at(self, levels: Numbers) -> Mask:
        graph = self.graph
        is_chosen = (graph.move_level == levels[graph.move_state])[graph.edge_move]
        edges: Mask = is_chosen & self._lost.open_edges()
        return edges
