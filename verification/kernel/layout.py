"""The named tuples of arrays that compiled code takes.

Numba's cache refers to these classes by module and name, so they must stay at module level.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import Graph


class Board(NamedTuple):
    """A solved board game."""

    graph: Graph
    support: NDArray[np.int64]
    """For each cell, the bit of the cell under it. Empty in a game without gravity."""
    pops: bool


class Tables(NamedTuple):
    """One player, with a bit for each step of each live copy. `tables.py` names the indices."""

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


class Edges(NamedTuple):
    """The moves between states."""

    target: NDArray[np.int32]
    move: NDArray[np.int32]


class Workspace(NamedTuple):
    """All that a walk writes. It is used again for the next player, and never cleared."""

    states: States
    edges: Edges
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
        Edges(*np.empty((2, 4 * states + 24), np.int32)),
        new_vectors(words),
        np.zeros(positions, np.int32),
        np.empty(4 * states, np.int32),
    )


def new_vectors(words: int) -> Vectors:
    """Return room for this many words of each kind."""
    return Vectors(*np.empty((3, words + 24), np.uint64)[:, :words])
