"""Which states of a plant some controller can keep safe, with every goal still in reach."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from bpfiles import ask_to_go_on
from verification.checker.transitions import can_reach
from verification.plants.graph import Marking, Mask, PlantGraph


class FixedPoint:
    """What is lost, whatever a controller does.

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
        self.losing_edges: dict[int, int] = {}
        """For a state that was lost with its levels, the edge with which the last one went."""
        self.missed_goals: dict[int, str] = {}
        self._moves_left = np.bincount(graph.move_level).tolist()
        self._levels_left = np.bincount(graph.level_state, minlength=graph.size).tolist()
        for state in graph.may_stop.tolist():
            self._levels_left[state] += 1
        self._incoming = np.argsort(graph.edge_target, kind="stable")
        self._bounds = np.searchsorted(graph.edge_target[self._incoming], np.arange(graph.size + 1))
        first_edges = np.searchsorted(graph.edge_move, np.fromiter(forbidden, np.int32))
        self._lose_edges([*self._incoming[: self._bounds[0]].tolist(), *first_edges.tolist()])
        self._lose_states(list(graph.failing))
        while any(map(self._lose_states_without, graph.markings)):
            ask_to_go_on()

    def open_edges(self) -> Mask:
        """Return the edges that some controller can allow."""
        graph = self._graph
        is_lost = self.lost_moves | self.lost_levels[graph.move_level]
        return ~(is_lost | self.lost_states[graph.move_state])[graph.edge_move]

    def _lose_states_without(self, marking: Marking) -> bool:
        hopeless = ~reaching(self._graph, self.open_edges(), marking) & ~self.lost_states
        states = np.flatnonzero(hopeless).tolist()
        self.missed_goals |= dict.fromkeys(states, marking.name)
        self._lose_states(states)
        return bool(states)

    def _lose_states(self, states: list[int]) -> None:
        states = [state for state in states if not self.lost_states[state]]
        self.lost_states[states] = True
        self._lose_edges([edge for state in states for edge in self._edges_into(state)])

    def _lose_edges(self, edges: list[int]) -> None:
        """Breadth first, so that `losing_edges` make a short way to a failure."""
        graph = self._graph
        for edge in edges:
            ask_to_go_on()
            move = graph.edge_move[edge]
            level = graph.move_level[move]
            if self.lost_moves[move] or self.lost_levels[level]:
                continue
            self.lost_moves[move] = True
            self._moves_left[level] -= 1
            if self._moves_left[level] and graph.controllable[graph.move_event[move]]:
                continue
            self.lost_levels[level] = True
            state = int(graph.level_state[level])
            self._levels_left[state] -= 1
            if not self._levels_left[state] and not self.lost_states[state]:
                self.lost_states[state] = True
                self.losing_edges[state] = edge
                edges += self._edges_into(state)

    def _edges_into(self, state: int) -> list[int]:
        edges: list[int] = self._incoming[self._bounds[state] : self._bounds[state + 1]].tolist()
        return edges


def reaching(graph: PlantGraph, edges: Mask, marking: Marking) -> Mask:
    """Return the states from which some of the edges lead to a goal."""
    meeting = graph.edge_source[edges & marking.events[graph.edge_event]]
    goals = np.r_[np.flatnonzero(marking.states), meeting]
    found: Mask = can_reach(graph.size, graph.edge_source[edges], graph.edge_target[edges], goals)
    return found
