"""The runtime's rules for live copies, on bit vectors. A vector is `words` cells of an array."""

from __future__ import annotations

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from games.lowlevel import inlined
from verification.kernel.layout import Board, Offsets, Tables, Vectors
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
    row,
    unsigned,
)


@inlined
def lowest_bit(word: int, bits: np.uint64) -> np.int64:
    """Return the number of the lowest bit that is set in one word of a vector."""
    return 64 * word + np.int64(trailing_zeros(bits))


@inlined
def evaluate_contexts(
    tables: Tables, board: Board, position: int, o_opens: bool, vectors: Vectors, at: int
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
    tables: Tables, vectors: Vectors, move: int, by_o: bool, before: Offsets, after: Offsets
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
def select(tables: Tables, vectors: Vectors, at: int, legal: int) -> tuple[int, float]:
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
