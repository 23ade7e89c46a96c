"""Compiled construction and solution of the position graph.

A position is one 64-bit key: the opener's cells in the low half, the other side's in the high
half. Positions are grouped by the number of moves made, so every edge leads to the next group.
Values are the opener's: 1 for a win, 0 for a draw and -1 for a loss.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles import ask_to_go_on, note_progress
from games.compiling import compiled_in_place, inlined
from games.game import Game

HALF = (1 << 32) - 1
CAN_WIN = 1
"""Flag: the side to move can win at once."""
THREATENED = 2
"""Flag: the other side could win at once, if it were to move."""

_OPEN = 2
# While a layer is built: the move, the child, its sorted copy and its place.
_BYTES_PER_EDGE = 1 + 8 + 8 + 8
_MISERE, _MOST_LINES = 1, 2


class Graph(NamedTuple):
    """The edges of position `p` are `edge_start[p]` to `edge_start[p + 1]`, lowest move first."""

    keys: NDArray[np.int64]
    ply_start: NDArray[np.int64]
    edge_start: NDArray[np.int32]
    edge_move: NDArray[np.int8]
    edge_target: NDArray[np.int32]
    value: NDArray[np.int8]
    flags: NDArray[np.int8]


def support_masks(game: Game) -> NDArray[np.int64]:
    """For each cell, the bit of the cell under it, or 0."""
    return np.array([(1 << game.below.get(cell, 0)) >> 1 for cell in game.cells], np.int64)


def cells_above(game: Game) -> NDArray[np.int64]:
    """For each cell, the index of the cell on top of it, or -1."""
    above = np.full(len(game.cells), -1, np.int64)
    for up, down in game.below.items():
        above[down - 1] = up - 1
    return above


def build_graph(game: Game, max_positions: int) -> Graph | None:
    """Return the solved graph, or `None` as soon as it passes `max_positions`."""
    lines = np.array(game.line_masks, np.int64)
    support = support_masks(game)
    above = cells_above(game)
    scoring = {"misere": _MISERE, "most-lines": _MOST_LINES}.get(game.scoring, 0)
    branching = len(game.stacks) * 2 + len(game.cells) - sum(map(len, game.stacks))
    rules = np.array([scoring, game.pops, game.popper_wins_double, game.longest], np.int64)

    keys = np.zeros(1, np.int64)
    layers: list[tuple[NDArray[np.generic], ...]] = []
    ply_start = [0]
    while len(keys):
        size = len(keys)
        note_progress(ply_start[-1] + size, "positions")
        ask_to_go_on(size * branching * _BYTES_PER_EDGE)
        counts, value, flags = (np.zeros(size, np.int8) for _ in range(3))
        moves, children = np.empty(size * branching, np.int8), np.empty(size * branching, np.int64)
        edges = _expand(
            keys, len(layers), lines, support, above, rules, counts, value, flags, moves, children
        )
        ply_start.append(ply_start[-1] + size)
        following = _distinct(children[:edges])
        if ply_start[-1] + len(following) > max_positions:
            return None
        targets = (np.searchsorted(following, children[:edges]) + ply_start[-1]).astype(np.int32)
        layers.append((keys, counts, moves[:edges].copy(), targets, value, flags))
        keys = following

    ask_to_go_on(sum(array.nbytes for layer in layers for array in layer))
    keys, counts, moves, targets, value, flags = map(np.concatenate, zip(*layers, strict=True))
    edge_start = np.zeros(len(keys) + 1, np.int32)
    np.cumsum(counts, dtype=np.int32, out=edge_start[1:])
    graph = Graph(keys, np.array(ply_start, np.int64), edge_start, moves, targets, value, flags)
    _back_up_values(graph.ply_start, edge_start, targets, value, flags)
    return graph


def _distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    ordered = np.sort(keys)  # Several times faster than np.unique, which hashes.
    return ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(keys) else ordered


@compiled_in_place
def _result(mover: int, waiter: int, cells: int, lines: NDArray, rules: NDArray) -> int:
    """Judge the marks for the side that has just moved."""
    own = theirs = 0
    for line in lines:
        own += mover & line == line
        theirs += waiter & line == line
    if rules[0] == _MOST_LINES:
        if mover | waiter != (1 << cells) - 1:
            return _OPEN
        return 1 if own > theirs else -1 if own < theirs else 0
    if own and (not theirs or rules[2]):
        return -1 if rules[0] == _MISERE else 1
    return -1 if theirs else _OPEN


@inlined
def play_move(
    own: int, theirs: int, move: int, support: NDArray, above: NDArray
) -> tuple[int, int]:
    """Return both sides' marks after the move, or -1 if it is illegal."""
    cell = move >> 1
    bit, taken = 1 << cell, own | theirs
    if not move & 1:
        legal = not taken & bit and taken & support[cell] == support[cell]
        return (own | bit if legal else -1), theirs
    if support[cell] or not own & bit:
        return -1, theirs
    while cell >= 0:
        up = above[cell]
        own &= ~(1 << cell)
        theirs &= ~(1 << cell)
        if up >= 0:
            own |= (own >> up & 1) << cell
            theirs |= (theirs >> up & 1) << cell
        cell = up
    return own, theirs


@compiled_in_place
def _expand(
    keys: NDArray,
    ply: int,
    lines: NDArray,
    support: NDArray,
    above: NDArray,
    rules: NDArray,
    counts: NDArray,
    value: NDArray,
    flags: NDArray,
    moves: NDArray,
    children: NDArray,
) -> int:
    cells, edges = len(support), 0
    shift = 32 * (ply & 1)
    for index in range(len(keys)):
        own, theirs = keys[index] >> shift & HALF, keys[index] >> (32 - shift) & HALF
        result = _result(theirs, own, cells, lines, rules)
        if result != _OPEN:
            value[index] = result if ply & 1 else -result
        elif ply < rules[3]:
            for move in range(0, 2 * cells, 1 if rules[1] else 2):
                new_own, new_theirs = play_move(own, theirs, move, support, above)
                if new_own >= 0:
                    moves[edges] = move
                    children[edges] = new_own << shift | new_theirs << (32 - shift)
                    counts[index] += 1
                    edges += 1
                new_theirs, new_own = play_move(theirs, own, move, support, above)
                if new_theirs >= 0 and _result(new_theirs, new_own, cells, lines, rules) == 1:
                    flags[index] = THREATENED
    return edges


@compiled_in_place
def _back_up_values(
    ply_start: NDArray, edge_start: NDArray, edge_target: NDArray, value: NDArray, flags: NDArray
) -> None:
    for ply in range(len(ply_start) - 2, -1, -1):
        sign = -1 if ply & 1 else 1
        for position in range(ply_start[ply], ply_start[ply + 1]):
            best = -2
            for edge in range(edge_start[position], edge_start[position + 1]):
                target = edge_target[edge]
                best = max(best, sign * value[target])
                if sign * value[target] == 1 and edge_start[target] == edge_start[target + 1]:
                    flags[position] |= CAN_WIN
            if best > -2:
                value[position] = sign * best
