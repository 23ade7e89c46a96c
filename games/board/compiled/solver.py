"""Compiled construction and solution of the position graph.

A position is one 64-bit key: the opener's cells in the low half, the other side's in the high
half. Positions are grouped by the number of moves made, so every edge leads to the next group.
Values are the opener's: 1 for a win, 0 for a draw and -1 for a loss.

Exact path counts in a layered graph, in as many machine words as they need.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles import ask_to_go_on, note_progress
from games.board.compiled.bitboards import (
    OPEN,
    Board,
    board_of,
    can_win,
    first_move,
    move_cells,
    play_move,
    result_of,
)
from games.board.game import Game
from games.compiling import compiled_in_place

HALF = (1 << 32) - 1
CAN_WIN = 1
"""Flag: the side to move can win at once."""
THREATENED = 2
"""Flag: the other side could win at once, if it were to move."""

# While a layer is built: the move, the child, its sorted copy and its place.
_BYTES_PER_EDGE = 1 + 8 + 8 + 8
_SLICE = 1 << 18
"""The positions or edges between two chances to stop compiled code."""


class Graph(NamedTuple):
    """The edges of position `p` are `edge_start[p]` to `edge_start[p + 1]`, lowest move first."""

    keys: NDArray[np.int64]
    ply_start: NDArray[np.int64]
    edge_start: NDArray[np.int32]
    edge_move: NDArray[np.int8]
    edge_target: NDArray[np.int32]
    value: NDArray[np.int8]
    flags: NDArray[np.int8]


class _Layer(NamedTuple):
    """For each position of one ply: its number of moves, value and flags. Then for each move."""

    counts: NDArray[np.int8]
    value: NDArray[np.int8]
    flags: NDArray[np.int8]
    moves: NDArray[np.int8]
    children: NDArray[np.int64]


def build_graph(game: Game, max_positions: int) -> Graph | None:
    """Return the solved graph, or `None` as soon as it passes `max_positions`."""
    board, branching = board_of(game), game.most_moves

    keys = np.zeros(1, np.int64)
    layers: list[tuple[NDArray[np.generic], ...]] = []
    ply_start = [0]
    while len(keys):
        size = len(keys)
        note_progress(ply_start[-1] + size, "positions")
        ask_to_go_on(size * branching * _BYTES_PER_EDGE)
        counts, value, flags = (np.zeros(size, np.int8) for _ in range(3))
        moves, children = np.empty(size * branching, np.int8), np.empty(size * branching, np.int64)
        edges = 0
        for part in slices(size):
            layer = _Layer(counts[part], value[part], flags[part], moves[edges:], children[edges:])
            edges += _expand(board, keys[part], len(layers), layer)
        ply_start.append(ply_start[-1] + size)
        following = _distinct(children[:edges])
        if ply_start[-1] + len(following) > max_positions:
            return None
        targets = np.empty(edges, np.int32)
        for part in slices(edges):
            targets[part] = np.searchsorted(following, children[part]) + ply_start[-1]
        layers.append((keys, counts, moves[:edges].copy(), targets, value, flags))
        keys = following

    ask_to_go_on(sum(array.nbytes for layer in layers for array in layer))
    keys, counts, moves, targets, value, flags = map(np.concatenate, zip(*layers, strict=True))
    edge_start = np.zeros(len(keys) + 1, np.int32)
    np.cumsum(counts, dtype=np.int32, out=edge_start[1:])
    graph = Graph(keys, np.array(ply_start, np.int64), edge_start, moves, targets, value, flags)
    for ply in reversed(range(len(layers))):
        for part in slices(ply_start[ply + 1], ply_start[ply]):
            sign = -1 if ply % 2 else 1
            _back_up_values(part.start, part.stop, sign, edge_start, targets, value, flags)
    return graph


def slices(stop: int, start: int = 0) -> Iterator[slice]:
    """Cut a range into parts for compiled code, and ask before each whether the work may go on."""
    for low in range(start, stop, _SLICE):
        ask_to_go_on()
        yield slice(low, min(low + _SLICE, stop))


def _distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    ordered = np.sort(keys)  # Several times faster than np.unique, which hashes.
    return ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(keys) else ordered


@compiled_in_place
def _expand(board: Board, keys: NDArray, ply: int, layer: _Layer) -> int:
    edges, shift = 0, 32 * (ply & 1)
    for index in range(len(keys)):
        own, theirs = keys[index] >> shift & HALF, keys[index] >> (32 - shift) & HALF
        result = result_of(board, theirs, own, ply)
        if result != OPEN:
            layer.value[index] = result if ply & 1 else -result
            continue
        layer.flags[index] = THREATENED * can_win(board, theirs, own)
        cells = move_cells(board, own, theirs)
        while cells:
            layer.moves[edges] = move = first_move(cells, own)
            new_own, new_theirs = play_move(board, own, theirs, move)
            layer.children[edges] = new_own << shift | new_theirs << (32 - shift)
            layer.counts[index] += 1
            edges += 1
            cells &= cells - 1
    return edges


@compiled_in_place
def _back_up_values(
    low: int,
    high: int,
    sign: int,
    edge_start: NDArray,
    edge_target: NDArray,
    value: NDArray,
    flags: NDArray,
) -> None:
    """Value some positions of one ply. `sign` is 1 where the opener is to move, and else -1."""
    for position in range(low, high):
        best = -2
        for edge in range(edge_start[position], edge_start[position + 1]):
            target = edge_target[edge]
            best = max(best, sign * value[target])
            if sign * value[target] == 1 and edge_start[target] == edge_start[target + 1]:
                flags[position] |= CAN_WIN
        if best > -2:
            value[position] = sign * best


_LIMB_BITS = 62


def count_paths(
    edge_start: NDArray[np.int32],
    edge_target: NDArray[np.int32],
    usable: NDArray[np.bool_],
    ending: NDArray[np.int8],
    endings: int,
) -> list[int]:
    """Count the paths from node 0 over usable edges, by the `ending` of their last node.

    Edges lead to higher nodes, and `ending` is -1 where a path does not end.
    """
    limbs = 1
    while True:
        ask_to_go_on(8 * limbs * len(ending))
        counts = np.zeros((len(ending) + endings, limbs), np.int64)
        counts[0, 0] = 1
        arrays = edge_start, edge_target, usable, ending, counts
        if all(_count(part.start, part.stop, *arrays) for part in slices(len(ending))):
            totals = counts[len(ending) :].tolist()
            return [sum(part << _LIMB_BITS * n for n, part in enumerate(row)) for row in totals]
        limbs *= 2


@compiled_in_place
def _count(
    low: int,
    high: int,
    edge_start: NDArray,
    edge_target: NDArray,
    usable: NDArray,
    ending: NDArray,
    counts: NDArray,
) -> bool:
    """Pass on some nodes' counts; return false if one overflows. The totals follow the nodes."""
    nodes = len(ending)
    for node in range(low, high):
        ends = ending[node] >= 0
        for edge in range(edge_start[node], edge_start[node + 1] + ends):
            if ends or usable[edge]:
                target = nodes + ending[node] if ends else edge_target[edge]
                carry = 0
                for limb in range(counts.shape[1]):
                    total = counts[target, limb] + counts[node, limb] + carry
                    counts[target, limb] = total & ((1 << _LIMB_BITS) - 1)
                    carry = total >> _LIMB_BITS
                if carry:
                    return False
    return True
