"""The compiled walk over every line of play on a solved board, for players that list cells.

The first functions are the runtime's rules for live copies, on the bit vectors of `tables`. A
vector is `words` cells of an array. `walk` searches breadth first with them, and merges the lines
that lead to the same position and the same bits.
"""

from __future__ import annotations

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from bpfiles.compiling import compiled_in_place, inlined
from verification.kernel.tables import (
    BLOCKED,
    BLOCKS,
    ENDED_BY_O,
    ENDED_BY_PLAYABLE,
    ENDED_BY_UNSUPPORTED,
    ENDED_BY_X,
    FIRST,
    GROUP,
    MAY_USE,
    NAMES,
    NOT_LAST,
    ONE,
    REPEATS,
    REQUESTED,
    REQUESTS,
    RESTART,
    SUBSET,
    WAKES,
    ZERO,
    Offsets,
    PlayerTables,
    SolvedBoard,
    Vectors,
    Workspace,
    row,
    unsigned,
)

OUT_OF_ROOM, TOO_MANY = -1, -2
"""What `walk` returns in place of a size."""

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@inlined
def lowest_bit(word: int, bits: np.uint64) -> np.int64:
    """Return the number of the lowest bit that is set in one word of a vector."""
    return 64 * word + np.int64(trailing_zeros(bits))


@inlined
def evaluate_contexts(
    tables: PlayerTables,
    board: SolvedBoard,
    position: int,
    o_opens: bool,
    vectors: Vectors,
    at: int,
) -> None:
    """Write a position's `in_context` and `relevant` vectors.

    Without pops a taken cell stays taken, so a copy that names no empty cell, or will never
    request or block one, can be forgotten. That lets many more lines of play merge.
    """
    unions, support, key = tables.unions, board.support, board.graph.keys[position]
    opener, second = key & 0xFFFFFFFF, key >> 32
    crosses, noughts = (second, opener) if o_opens else (opener, second)
    empty, floating = ~(opener | second), 0
    for cell in range(len(support)):
        floating |= (support[cell] & empty != 0) << cell
    for word in range(unions.shape[0]):
        ended = named = used = ZERO
        for group in range(unions.shape[1]):
            shift = GROUP * group
            ended |= unions[word, group, ENDED_BY_X, crosses >> shift & SUBSET]
            ended |= unions[word, group, ENDED_BY_O, noughts >> shift & SUBSET]
            ended |= unions[word, group, ENDED_BY_PLAYABLE, (empty & ~floating) >> shift & SUBSET]
            ended |= unions[word, group, ENDED_BY_UNSUPPORTED, floating >> shift & SUBSET]
            named |= unions[word, group, NAMES, empty >> shift & SUBSET]
            used |= unions[word, group, MAY_USE, empty >> shift & SUBSET]
        vectors.in_context[unsigned(at + word)] = ~ended
        vectors.relevant[unsigned(at + word)] = ~ended if board.pops else ~ended & named & used


@inlined
def advance(
    tables: PlayerTables, vectors: Vectors, move: int, by_o: bool, before: Offsets, after: Offsets
) -> None:
    """Write the current steps after a move. The contexts of both positions must be evaluated."""
    masks, bits, source, target = tables.masks, vectors.current, before.current, after.current
    words = masks.shape[1]
    wakes = unsigned(row(move >> 1, WAKES + 2 * (move & 1) + by_o))
    carry = repeating = ZERO
    for word in range(words):
        woken = bits[unsigned(source + word)] & masks[wakes, word]
        onward = woken & masks[NOT_LAST, word]
        moved = bits[unsigned(source + word)] ^ woken | onward << ONE | carry
        carry = onward >> np.uint64(63)
        repeating |= woken & masks[REPEATS, word]
        fresh = masks[FIRST, word] & ~vectors.in_context[unsigned(before.contexts + word)]
        kept = vectors.relevant[unsigned(after.contexts + word)]
        bits[unsigned(target + word)] = (moved | fresh) & kept
    if repeating:
        for word in range(words):
            rest = bits[unsigned(source + word)] & masks[wakes, word] & masks[REPEATS, word]
            while rest:
                first = tables.details[lowest_bit(word, rest), RESTART]
                kept = vectors.relevant[after.contexts + (first >> 6)]
                bits[target + (first >> 6)] |= ONE << np.uint64(first & 63) & kept
                rest &= rest - ONE


@inlined
def select(tables: PlayerTables, vectors: Vectors, at: int, legal: int) -> tuple[int, float]:
    """Return O's selectable moves among the legal ones, as bits, and their priority."""
    masks, details, bits = tables.masks, tables.details, vectors.current
    for word in range(masks.shape[1]):
        rest = bits[unsigned(at + word)] & masks[BLOCKS, word]
        while rest:
            legal &= ~details[lowest_bit(word, rest), BLOCKED]
            rest &= rest - ONE
    chosen, best = 0, -np.inf
    for word in range(masks.shape[1]):
        rest = bits[unsigned(at + word)] & masks[REQUESTS, word]
        while rest:
            bit = unsigned(lowest_bit(word, rest))
            wanted = details[bit, REQUESTED] & legal
            # Arithmetic instead of branches, which the processor could not predict.
            priority = tables.priorities[bit] if wanted else -np.inf
            chosen = chosen * (priority <= best) | wanted * (priority >= best)
            best = priority if priority > best else best
            rest &= rest - ONE
    return chosen, best


@compiled_in_place
def walk(
    tables: PlayerTables,
    board: SolvedBoard,
    o_opens: bool,
    openings: NDArray[np.int64],
    max_states: int,
    work: Workspace,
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
