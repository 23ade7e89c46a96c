"""Every state that a player can reach, with the rules behind each of its moves."""

from __future__ import annotations

import contextlib
import threading
from dataclasses import replace
from typing import Any, NamedTuple, cast

from bpfiles import LimitReached, activity
from games import Action, Side, State
from players import AnyPlayer, Player
from verification.play.engines import MAX_PLAYER_STATES, move_graph_of, verify_seat
from verification.play.figures import Verification
from verification.play.oracles import places_for
from verification.play.policies import Choices, is_beyond_the_kernel
from verification.play.walk import Budget, visits

_GRAPHS_KEPT = 2
"""One for each seat."""
_STATES_NOTED = 10_000
"""The decisions of a larger player are seldom asked for, so they wait until they are."""

_recent: dict[tuple[Player, Side], list[Node]] = {}
_keeping = threading.Lock()


class Node(NamedTuple):
    """One state. Rules are counted from 0, in the order in which the player lists them."""

    position: State
    chance: float
    following: dict[Action, int]
    """The index of the node that each of X's legal moves, or of O's ties, leads to."""
    deciders: dict[Action, tuple[int, ...]]
    """For each of O's ties, the rules whose request won."""
    blockers: tuple[int, ...]
    """The rules that block a move which would otherwise have been a tie, or better."""


def decision_graph(
    player: AnyPlayer, first: Side, max_states: int = MAX_PLAYER_STATES
) -> list[Node]:
    """Return the states in order of their shortest line. Most players are run to find them."""
    if not isinstance(player, Player) or not player.rules:
        return _walk(player, first, max_states)
    key = _without_names(player), first
    nodes = _recent.get(key) or _keep(key, _walk(*key, max_states))
    Budget(max_states).spend(len(nodes))
    return nodes


def verify_noting_decisions(player: Player, first: Side, max_states: int) -> Verification:
    """Verify on the runtime engine, and spare a later `decision_graph` a walk of its own."""
    with move_graph_of(player, first) as move_graph:
        figures = verify_seat(player, first, "runtime", max_states, move_graph=move_graph)
        key = _without_names(player), first
        if figures.states and figures.states <= _STATES_NOTED and key not in _recent:
            with contextlib.suppress(LimitReached):
                _keep(key, _walk(player, first, max_states, move_graph))
    return figures


def _walk_rule_list(player: Player, first: Side, max_states: int) -> list[Node]:
    """Return the `decision_graph` of a rule list, without running its b-threads."""
    places = places_for(player, first, judged=False)
    choices, nodes, numbers = Choices(player, places), [], {(0, 0): 0}
    with activity("Following the rules"):
        for visit, options, _ in visits(choices, places, Budget(max_states)):
            position = places.position(visit.position)
            following = {
                position.move(move): numbers.setdefault((to, len(visit.line) + 1), len(numbers))
                for move, to in options.items()
            }
            nodes.append(Node(position, visit.chance, following, choices.deciders(visit.node), ()))
    return nodes


def _without_names(player: Player) -> Player:
    """So that naming a champion, confirming it and reporting on it can share a walk."""
    bare = [
        replace(c, slots=("",) * len(c.slots), threads=(t._replace(name=None),), name=None)
        for c, t in player.rules
    ]
    return replace(player, contexts=tuple(bare), name=None, first=None)


def _keep(key: tuple[Player, Side], nodes: list[Node]) -> list[Node]:
    with _keeping:
        _recent[key] = nodes
        for oldest in list(_recent)[:-_GRAPHS_KEPT]:
            del _recent[oldest]
    return nodes


def _walk(player: AnyPlayer, first: Side, max_states: int, walked: Any = None) -> list[Node]:
    if is_beyond_the_kernel(player) and not walked:
        return _walk_rule_list(cast(Player, player), first, max_states)
    places, nodes = places_for(player, first, judged=False), []
    with (
        activity("Following the rules"),
        contextlib.nullcontext(walked) if walked else move_graph_of(player, first) as move_graph,
    ):
        numbers: dict[Any, int] = {(move_graph.start, 0): 0}
        for visit, options, legal in visits(move_graph, places, Budget(max_states)):
            position = places.position(visit.position)
            following = {
                position.move(move): numbers.setdefault((node, len(visit.line) + 1), len(numbers))
                for move, node in options.items()
            }
            deciders, blockers = dict[Action, tuple[int, ...]](), ()
            if position.turn == "O" and legal:
                moves = [position.move(number) for number in legal]
                deciders, blockers = _credit(move_graph.bids_by_rule(visit.node), moves, following)
            nodes.append(Node(position, visit.chance, following, deciders, blockers))
    return nodes


def _credit(
    bids: list[tuple[int, Any]], legal: list[Action], ties: dict[Action, int]
) -> tuple[Any, Any]:
    moves = {move.event: move for move in legal}
    asked = [
        (bid.priority, moves[e], rule) for rule, bid in bids for e in bid.request if e in moves
    ]
    top = max((priority for priority, move, _ in asked if move in ties), default=-float("inf"))
    deciders = {
        tie: tuple(
            sorted({rule for priority, move, rule in asked if (priority, move) == (top, tie)})
        )
        for tie in ties
    }
    denied = [move.event for priority, move, _ in asked if priority >= top and move not in ties]
    return deciders, tuple(sorted({rule for rule, bid in bids for e in denied if e in bid.block}))


DecisionNode = Node
