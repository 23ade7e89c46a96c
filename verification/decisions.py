"""Every state that a player can reach, with the rules behind each of its moves."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from bpfiles import activity
from games import Action, Side, State
from players import AnyPlayer, Player
from verification.analysis import Budget, visits
from verification.engines import MAX_PLAYER_STATES, move_graph_of
from verification.places import places_for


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
    """Return the states in order of their shortest line, from the runtime engine."""
    if not isinstance(player, Player) or not player.rules:
        return _walk(player, first, max_states)
    # Without the names, so that naming a champion and reporting on it share one walk.
    bare = [
        replace(c, slots=("",) * len(c.slots), threads=(t._replace(name=None),), name=None)
        for c, t in player.rules
    ]
    return _walk_file(
        replace(player, contexts=tuple(bare), name=None, first=None), first, max_states
    )


@lru_cache(maxsize=2)
def _walk_file(player: Player, first: Side, max_states: int) -> list[Node]:
    return _walk(player, first, max_states)


def _walk(player: AnyPlayer, first: Side, max_states: int) -> list[Node]:
    places, nodes = places_for(player, first, judged=False), []
    with activity("Following the rules"), move_graph_of(player, first) as move_graph:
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
