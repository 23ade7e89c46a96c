"""The compiled walk over every line of play, which merges equal (position, bits) states."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import compiled_in_place
from verification.kernel.copies import advance, evaluate_contexts, select
from verification.kernel.layout import Board, Offsets, Tables, Workspace
from verification.kernel.tables import FIRST, ONE, unsigned

OUT_OF_ROOM, TOO_MANY = -1, -2

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@compiled_in_place
def walk(
    tables: Tables, board: Board, o_opens: bool, openings: NDArray, max_states: int, work: Workspace
) -> int:
    """Fill the workspace with the state graph; return its size, or why there is none.

    `openings[move]` is how many opening moves this one stands for, and 0 leaves it out.
    """
    states, edges, vectors, first_state, slots = work
    graph, bits, words = board.graph, vectors.current, tables.masks.shape[1]
    room = min(len(states.position) - 1, len(bits) // words) - 64
    if room < 1:
        return OUT_OF_ROOM
    evaluate_contexts(tables, board, 0, o_opens, vectors, 0)
    for word in range(words):
        bits[word] = tables.masks[FIRST, word] & vectors.relevant[word]
    states.position[0] = states.contexts_at[0] = states.ply[0] = 0
    states.chance[0] = 1.0
    count, edge_count, low, ply, contexts_end = 1, 0, 0, 0, words
    while low < count:
        high, by_o = count, (ply & 1 == 0) == o_opens
        most = 0
        for state in range(low, high):
            position = unsigned(states.position[state])
            most += graph.edge_start[position + ONE] - graph.edge_start[position]
        size_bits = 4
        while 1 << size_bits < min(most + most // 2, 2 * room):
            size_bits += 1
        for slot in range(1 << size_bits):
            slots[slot] = 0
        for state in range(low, high):
            if count > max_states:
                return TOO_MANY
            if count > room or edge_count + 64 > len(edges.target):
                return OUT_OF_ROOM
            position = unsigned(states.position[state])
            first_edge, end_edge = graph.edge_start[position], graph.edge_start[position + ONE]
            states.edge_start[state] = edge_count
            chosen, ties = -1, end_edge - first_edge
            if by_o and ties:
                legal = 0
                for edge in range(unsigned(first_edge), unsigned(end_edge)):
                    legal |= 1 << graph.edge_move[edge]
                chosen, priority = select(tables, vectors, state * words, legal)
                states.priority[state] = priority
                ties, rest = 0, chosen
                while rest:
                    ties, rest = ties + 1, rest & (rest - 1)
            share = states.chance[state] / ties
            for edge in range(unsigned(first_edge), unsigned(end_edge)):
                move, target = np.int64(graph.edge_move[edge]), graph.edge_target[edge]
                weight = 1 if ply else openings[move]
                if not chosen >> move & 1 or not weight:
                    continue
                twin, at = np.int64(first_state[target]), count * words
                # An entry that another walk or ply left in `first_state` fails this test.
                is_new = twin < high or twin >= count or states.position[twin] != target
                contexts_at = contexts_end if is_new else np.int64(states.contexts_at[twin])
                if is_new:
                    first_state[target] = twin = count
                if graph.edge_start[target] < graph.edge_start[target + 1]:
                    if is_new:
                        evaluate_contexts(tables, board, target, o_opens, vectors, contexts_at)
                        contexts_end += words
                    before = Offsets(state * words, np.int64(states.contexts_at[state]))
                    advance(tables, vectors, move, by_o, before, Offsets(at, contexts_at))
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
                            if not slots[slot]:
                                slots[slot] = count
                            twin = np.int64(slots[slot])
                            same = twin == count or states.position[twin] == target
                            for word in range(words):
                                same &= (
                                    bits[unsigned(at + word)] == bits[unsigned(twin * words + word)]
                                )
                            slot = (slot + 1) & ((1 << size_bits) - 1)
                if twin == count:
                    states.position[count], states.contexts_at[count] = target, contexts_at
                    states.ply[count], states.chance[count] = ply + 1, 0.0
                    count += 1
                states.chance[twin] += share * weight
                edges.target[edge_count], edges.move[edge_count] = twin, move
                edge_count += 1
        low, ply = high, ply + 1
    states.edge_start[count] = edge_count
    return count
