"""A packed player as bit tables.

Every step of every live copy gets one bit, and a copy's steps are neighbours. The state of all
copies is then one bit vector, and an event advances them all by a mask and a shift.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import compiled, inlined

# The rows of `masks` that do not depend on a cell.
FIRST, NOT_LAST, REPEATS, REQUESTS, BLOCKS = range(5)
_CELL_ROWS = 5
# Then, for each cell, these rows. What a mark or its absence rules out:
ENDED_BY_X, ENDED_BY_O, ENDED_BY_PLAYABLE, ENDED_BY_UNSUPPORTED = range(4)
# Steps that name the cell, and steps whose copy may yet request or block it:
NAMES, MAY_USE = 4, 5
# Steps that resume on X(cell), O(cell), pop_X(cell) and pop_O(cell):
WAKES = 6
_ROWS_PER_CELL = 10

# The columns of `details`, which has a row for each bit.
REQUESTED, BLOCKED, RESTART, CONTEXT, INSTANCE, THREAD = range(6)

# `unions[word, group, kind, subset]` is the union of a row over a subset of five cells.
GROUP = 5
SUBSET = (1 << GROUP) - 1

unsigned = np.uint64
"""As an index, it spares Numba the test for a negative one."""
ONE = np.uint64(1)
ZERO = np.uint64(0)


@inlined
def row(cell: int, kind: int) -> int:
    """Return the row of `masks` for a cell, counted from 0."""
    return _CELL_ROWS + cell * _ROWS_PER_CELL + kind


@inlined
def _set(masks: NDArray, index: int, bit: int) -> None:
    masks[index, bit >> 6] |= ONE << np.uint64(bit & 63)


@compiled
def build_tables(packed: NDArray, symmetries: NDArray) -> tuple[NDArray, ...]:
    """Return `masks`, `unions`, `details` and each bit's priority, from `Player.packed`."""
    cell_count = symmetries.shape[1]
    capacity = at = 0
    while at < len(packed):
        images = len(symmetries) if packed[at + 2] else 1
        capacity += int(packed[at + 1] * packed[at + 4]) * images
        at += int(6 + packed[at] * packed[at + 1] + 2 * packed[at + 3] + packed[at + 5])
    masks = np.zeros((row(cell_count, 0), capacity // 64 + 1), np.uint64)
    details = np.zeros((capacity, 6), np.int64)
    priorities = np.zeros(capacity, np.float64)

    bit = at = context = 0
    while at < len(packed):
        slots, conditions = int(packed[at]), int(packed[at + 3])
        when = at + 6 + slots * int(packed[at + 1])
        end = when + 2 * conditions + int(packed[at + 5])
        for instance in range(int(packed[at + 1])):
            cells = at + 6 + instance * slots
            for image in range(len(symmetries) if packed[at + 2] else 1):
                # Equal copies act alike, so skipping a repeated image only saves time.
                repeated = False
                for earlier in range(image):
                    repeated = True
                    for slot in range(slots):
                        cell = int(packed[cells + slot]) - 1
                        repeated &= symmetries[earlier, cell] == symmetries[image, cell]
                    if repeated:
                        break
                if repeated:
                    continue
                step, first, thread = when + 2 * conditions, bit, 0
                while step < end:
                    priorities[bit] = packed[step]
                    details[bit, RESTART], details[bit, CONTEXT] = first, context
                    details[bit, INSTANCE], details[bit, THREAD] = instance, thread
                    for term in range(when, when + 2 * conditions, 2):
                        cell = symmetries[image, int(packed[cells + int(packed[term + 1])]) - 1]
                        wanted = int(packed[term])
                        for found in range(4):
                            # The fourth condition, `empty`, holds for both kinds of empty cell.
                            if found != wanted and (wanted, found) != (3, ENDED_BY_PLAYABLE):
                                _set(masks, row(cell, found), bit)
                    after, following = packed[step + 1], step + 3 + 3 * int(packed[step + 2])
                    for term in range(step + 3, following, 3):
                        role, kind = int(packed[term]), int(packed[term + 1])
                        cell = symmetries[image, int(packed[cells + int(packed[term + 2])]) - 1]
                        _set(masks, row(cell, NAMES), bit)
                        if role != 2:
                            _set(masks, row(cell, WAKES + kind), bit)
                        if role != 1:
                            details[bit, role >> 1] |= 1 << (2 * cell + (kind >> 1))
                            _set(masks, REQUESTS + (role >> 1), bit)
                            for earlier in range(first, bit + 1):
                                _set(masks, row(cell, MAY_USE), earlier)
                    if after == -1:
                        _set(masks, NOT_LAST, bit)
                    else:
                        _set(masks, FIRST, first)
                        if after >= 0:
                            _set(masks, REPEATS, bit)
                            for cell in range(cell_count):
                                for earlier in range(first, bit + 1):
                                    _set(masks, row(cell, MAY_USE), earlier)
                        first, thread = bit + 1, thread + 1
                    step, bit = following, bit + 1
        at, context = end, context + 1
    words = max((bit + 63) // 64, 1)
    narrow = np.empty((len(masks), words), np.uint64)
    for index in range(len(masks)):
        for word in range(words):
            narrow[index, word] = masks[index, word]
    unions = np.zeros((words, (cell_count + GROUP - 1) // GROUP, WAKES, SUBSET + 1), np.uint64)
    for word in range(words):
        for group in range(unions.shape[1]):
            for kind in range(WAKES):
                for member in range(GROUP):
                    cell = GROUP * group + member
                    mask = masks[row(cell, kind), word] if cell < cell_count else ZERO
                    for rest in range(1 << member):
                        union = unions[word, group, kind, rest] | mask
                        unions[word, group, kind, rest | 1 << member] = union
    return narrow, unions, details, priorities
