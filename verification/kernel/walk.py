"""The compiled walk over every line of play, which merges equal (position, bits) states."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import compiled_in_place
from verification.kernel.copies import advance, select, survey
from verification.kernel.tables import FIRST, ONE, unsigned

OUT_OF_ROOM, TOO_MANY = -1, -2
# The rows of `nodes`, with a column for each state.
POSITION, VIEW, PLY, EDGE_START = range(4)
# The rows of `reals`.
CHANCE, PRIORITY = range(2)
# The rows of `links`, with a column for each edge.
TARGET, MOVE = range(2)

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@compiled_in_place
def walk(
    masks: NDArray,
    unions: NDArray,
    details: NDArray,
    priorities: NDArray,
    keys: NDArray,
    edge_start: NDArray,
    edge_move: NDArray,
    edge_target: NDArray,
    support: NDArray,
    openings: NDArray,
    o_opens: bool,
    pops: bool,
    max_states: int,
    nodes: NDArray,
    reals: NDArray,
    links: NDArray,
    bits: NDArray,
    views: NDArray,
    view_of: NDArray,
    table: NDArray,
) -> int:
    """Fill the work arrays with the state graph; return its size, or why there is none.

    `openings[move]` is how many opening moves this one stands for, and 0 leaves it out.
    States come in order of their shortest, lowest line of play. `view_of[position]` is the first
    state at that position; it is never cleared, since a stale entry fails the test beside its use.
    """
    words = masks.shape[1]
    room = min(nodes.shape[1] - 1, len(bits) // words, len(views) // (2 * words)) - 64
    if room < 1:
        return OUT_OF_ROOM
    survey(unions, support, keys[0], o_opens, pops, views, 0)
    for word in range(words):
        bits[word] = masks[FIRST, word] & views[words + word]
    nodes[POSITION, 0] = nodes[VIEW, 0] = nodes[PLY, 0] = 0
    reals[CHANCE, 0] = 1.0
    count, edges, low, ply, view_end = 1, 0, 0, 0, 2 * words
    while low < count:
        high, by_o = count, (ply & 1 == 0) == o_opens
        most = 0
        for state in range(low, high):
            most += edge_start[nodes[POSITION, state] + 1] - edge_start[nodes[POSITION, state]]
        size_bits = 4
        while 1 << size_bits < min(most + most // 2, 2 * room):
            size_bits += 1
        for slot in range(1 << size_bits):
            table[slot] = 0
        for state in range(low, high):
            if count > max_states:
                return TOO_MANY
            if count > room or edges + 64 > links.shape[1]:
                return OUT_OF_ROOM
            position = unsigned(nodes[POSITION, state])
            first_edge, end_edge = edge_start[position], edge_start[position + ONE]
            nodes[EDGE_START, state] = edges
            chosen, ties = -1, end_edge - first_edge
            if by_o and ties:
                legal = 0
                for edge in range(unsigned(first_edge), unsigned(end_edge)):
                    legal |= 1 << edge_move[edge]
                chosen, priority = select(masks, details, priorities, bits, state * words, legal)
                reals[PRIORITY, state] = priority
                ties, rest = 0, chosen
                while rest:
                    ties, rest = ties + 1, rest & (rest - 1)
            share = reals[CHANCE, state] / ties
            for edge in range(unsigned(first_edge), unsigned(end_edge)):
                move, target = np.int64(edge_move[edge]), edge_target[edge]
                weight = 1 if ply else openings[move]
                if not chosen >> move & 1 or not weight:
                    continue
                twin, at = np.int64(view_of[target]), count * words
                is_new = twin < high or twin >= count or nodes[POSITION, twin] != target
                view = view_end if is_new else np.int64(nodes[VIEW, twin])
                if is_new:
                    view_of[target] = twin = count
                if edge_start[target] < edge_start[target + 1]:
                    if is_new:
                        survey(unions, support, keys[target], o_opens, pops, views, view)
                        view_end += 2 * words
                    before = nodes[VIEW, state]
                    advance(
                        masks, details, move, by_o, bits, state * words, at, views, before, view
                    )
                    # Most lines agree with the first at their position; the rest are hashed.
                    same = True
                    for word in range(words):
                        same &= bits[unsigned(at + word)] == bits[unsigned(twin * words + word)]
                    if not same:
                        digest = np.uint64(target) * _MIXER
                        for word in range(words):
                            digest = (digest ^ bits[at + word] ^ digest >> np.uint64(29)) * _MIXER
                        slot = np.int64(digest >> np.uint64(64 - size_bits))
                        while not same:
                            if not table[slot]:
                                table[slot] = count
                            twin = np.int64(table[slot])
                            same = twin == count or nodes[POSITION, twin] == target
                            for word in range(words):
                                same &= (
                                    bits[unsigned(at + word)] == bits[unsigned(twin * words + word)]
                                )
                            slot = (slot + 1) & ((1 << size_bits) - 1)
                if twin == count:
                    nodes[POSITION, count], nodes[VIEW, count] = target, view
                    nodes[PLY, count], reals[CHANCE, count] = ply + 1, 0.0
                    count += 1
                reals[CHANCE, twin] += share * weight
                links[TARGET, edges], links[MOVE, edges] = twin, move
                edges += 1
        low, ply = high, ply + 1
    nodes[EDGE_START, count] = edges
    return count
