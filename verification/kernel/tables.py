"""A packed player as bit tables, and the arrays in which the compiled walk works.

Every step of every live copy gets one bit, and a copy's steps are neighbours. The state of all
copies is then one bit vector, and an event advances them all by a mask and a shift.

Numba's cache refers to the named tuples by module and name, so they must stay at module level.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import compiled, compiled_in_place, inlined
from games.graph import Graph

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

# In a packed step: two of the roles of an event, and two of the things that can follow the step.
_WAIT, _BLOCK = 1, 2
_NEXT_STEP, _FIRST_STEP = -1, 0

# `unions` takes the cells in groups of this many.
GROUP = 5
SUBSET = (1 << GROUP) - 1

unsigned = np.uint64
"""As an index, it spares Numba the test for a negative one."""
ONE = np.uint64(1)
ZERO = np.uint64(0)


class SolvedBoard(NamedTuple):
    """A solved board game."""

    graph: Graph
    support: NDArray[np.int64]
    """For each cell, the bit of the cell under it. Empty in a game without gravity."""
    pops: bool


class PlayerTables(NamedTuple):
    """One player, with a bit for each step of each live copy."""

    masks: NDArray[np.uint64]
    """`[row, word]`: the steps that have some property."""
    unions: NDArray[np.uint64]
    """`[word, group, kind, subset]`: the union of one kind of row over a subset of five cells."""
    details: NDArray[np.int64]
    """`[bit, column]`: a step's moves, and where in the player it comes from."""
    priorities: NDArray[np.float64]


class Vectors(NamedTuple):
    """Bit vectors laid end to end. Each is as long as a row of the player's masks."""

    current: NDArray[np.uint64]
    """For each state, the steps at which live copies stand."""
    in_context: NDArray[np.uint64]
    """For each position, the steps whose context holds there."""
    relevant: NDArray[np.uint64]
    """For each position, those of them that can still matter."""


class Offsets(NamedTuple):
    """Where one state's vectors begin."""

    current: int
    contexts: int
    """In both `in_context` and `relevant`."""


class States(NamedTuple):
    """The (position, current steps) pairs that a walk reached, in order of their lines of play."""

    position: NDArray[np.int32]
    contexts_at: NDArray[np.int32]
    """Where the position's `in_context` and `relevant` vectors begin."""
    ply: NDArray[np.int32]
    edge_start: NDArray[np.int32]
    """The edges of state `s` are `edge_start[s]` to `edge_start[s + 1]`."""
    chance: NDArray[np.float64]
    priority: NDArray[np.float64]
    """That of the requests which O can select, if it is O's turn."""


class MoveEdges(NamedTuple):
    """The moves between states."""

    target: NDArray[np.int32]
    move: NDArray[np.int32]


class Workspace(NamedTuple):
    """All that a walk writes. It is used again for the next player, and never cleared."""

    states: States
    edges: MoveEdges
    vectors: Vectors
    first_state: NDArray[np.int32]
    """For each position of the game, the first state at it. It may be left from another walk."""
    slots: NDArray[np.int32]
    """A hash table of the other states of one ply, in which 0 is a free slot."""


def new_workspace(positions: int, states: int, words: int) -> Workspace:
    """Return room for this many states, whose vectors have this many words in all."""
    # Rows of one block with an odd length do not compete for the same cache lines.
    return Workspace(
        States(*np.empty((4, states + 24), np.int32), *np.empty((2, states + 24), np.float64)),
        MoveEdges(*np.empty((2, 4 * states + 24), np.int32)),
        new_vectors(words),
        np.zeros(positions, np.int32),
        np.empty(4 * states, np.int32),
    )


def new_vectors(words: int) -> Vectors:
    """Return room for this many words of each kind."""
    return Vectors(*np.empty((3, words + 24), np.uint64)[:, :words])


class PackedContext(NamedTuple):
    """One context of `Player.packed`: its counts, and where each of its parts begins."""

    slots: int
    instances: int
    images: int
    steps: int
    cells_at: int
    conditions_at: int
    steps_at: int
    end: int


@compiled_in_place
def _context_at(packed: NDArray[np.float64], at: int | np.int64, symmetries: int) -> PackedContext:
    slots, instances, symmetric = int(packed[at]), int(packed[at + 1]), packed[at + 2]
    conditions, steps, steps_length = int(packed[at + 3]), int(packed[at + 4]), int(packed[at + 5])
    cells_at = int(at) + 6
    conditions_at = cells_at + slots * instances
    steps_at = conditions_at + 2 * conditions
    images, end = symmetries if symmetric else 1, steps_at + steps_length
    return PackedContext(slots, instances, images, steps, cells_at, conditions_at, steps_at, end)


@inlined
def row(cell: int, kind: int) -> int:
    """Return the row of `masks` for a cell, counted from 0."""
    return _CELL_ROWS + cell * _ROWS_PER_CELL + kind


@inlined
def _set(masks: NDArray[np.uint64], index: int, bit: int) -> None:
    masks[index, bit >> 6] |= ONE << np.uint64(bit & 63)


@compiled
def build_tables(packed: NDArray[np.float64], symmetries: NDArray[np.int64]) -> PlayerTables:
    """Return the tables of a valid `Player.packed`."""
    cell_count = symmetries.shape[1]
    at: int | np.int64
    # Not a literal, for which Numba would compile `_context_at` a second time.
    capacity, at = 0, np.int64(0)
    while at < len(packed):
        context = _context_at(packed, at, len(symmetries))
        capacity += context.instances * context.images * context.steps
        at = context.end
    masks = np.zeros((row(cell_count, 0), capacity // 64 + 1), np.uint64)
    details = np.zeros((capacity, 6), np.int64)
    priorities = np.zeros(capacity, np.float64)

    bit, number, at = 0, 0, np.int64(0)
    while at < len(packed):
        context = _context_at(packed, at, len(symmetries))
        for instance in range(context.instances):
            cells = context.cells_at + instance * context.slots
            for image in range(context.images):
                # Equal copies act alike, so skipping a repeated image only saves time.
                repeated = False
                for earlier in range(image):
                    repeated = True
                    for slot in range(context.slots):
                        cell = int(packed[cells + slot]) - 1
                        repeated &= symmetries[earlier, cell] == symmetries[image, cell]
                    if repeated:
                        break
                if repeated:
                    continue
                step, first, thread = context.steps_at, bit, 0
                while step < context.end:
                    priorities[bit] = packed[step]
                    details[bit, RESTART], details[bit, CONTEXT] = first, number
                    details[bit, INSTANCE], details[bit, THREAD] = instance, thread
                    for term in range(context.conditions_at, context.steps_at, 2):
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
                        if role != _BLOCK:
                            _set(masks, row(cell, WAKES + kind), bit)
                        if role != _WAIT:
                            details[bit, role >> 1] |= 1 << (2 * cell + (kind >> 1))
                            _set(masks, REQUESTS + (role >> 1), bit)
                            for earlier in range(first, bit + 1):
                                _set(masks, row(cell, MAY_USE), earlier)
                    if after == _NEXT_STEP:
                        _set(masks, NOT_LAST, bit)
                    else:
                        _set(masks, FIRST, first)
                        if after == _FIRST_STEP:
                            _set(masks, REPEATS, bit)
                            for cell in range(cell_count):
                                for earlier in range(first, bit + 1):
                                    _set(masks, row(cell, MAY_USE), earlier)
                        first, thread = bit + 1, thread + 1
                    step, bit = following, bit + 1
        at, number = context.end, number + 1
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
    return PlayerTables(narrow, unions, details, priorities)
