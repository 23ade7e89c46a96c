"""The Python side of the kernel: its work arrays, and its two questions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles import LimitReached, ask_to_go_on
from games import Move, Side, Solution, other
from games.lowlevel import count_paths, support_masks
from players import Player
from verification.figures import Tally
from verification.kernel.batch import FIGURE_COLUMNS, OVERSIZED, assess_batch
from verification.kernel.measures import FAULT_COLUMNS, STALL, add_up
from verification.kernel.tables import build_tables
from verification.kernel.walk import EDGE_START, OUT_OF_ROOM, TARGET, TOO_MANY, walk

# States and edges are numbered in 32 bits.
_MOST_STATES = 2**26
_NOT_ASKED = np.empty(0)


class Assessment(NamedTuple):
    """What evolution needs to know about a player in one seat."""

    errors: float
    """The expected number of decisions that are not optimal."""
    win_probability: float
    stall_probability: float
    optimal: bool
    faults: NDArray[np.float64]
    """One row for each state in which O can err or, if that was asked for, give a win away."""


class Kernel:
    """Verifies packed players on one game. It reuses its arrays, so keep it to one thread."""

    def __init__(self, solution: Solution) -> None:
        game = solution.game
        self.solution = solution
        self.symmetries = np.array(game.symmetries, np.int64) - 1
        self.support = support_masks(game) if game.stacks else np.zeros(0, np.int64)
        least_images = self.symmetries.min(axis=0)
        distinct = np.bincount(2 * least_images, minlength=2 * len(game.cells))
        self._openings = np.array([np.ones_like(distinct), distinct], np.int64)
        self._view_of = np.zeros(solution.positions, np.int32)
        self._allocate(1 << 12, 4 << 12)

    def tables(self, packed: bytes) -> tuple[NDArray, ...]:
        """Return a valid player's bit tables. An invalid one would be read out of bounds."""
        return build_tables(np.frombuffer(packed), self.symmetries)

    def assess(
        self,
        players: Sequence[Player],
        first: Side,
        best_wins: NDArray = _NOT_ASKED,
        max_states: int = _MOST_STATES,
    ) -> list[Assessment | None]:
        """Walk every line of play of each valid player, and list the faults.

        If all of a player's contexts are symmetric, one opening stands for all its images. A
        player with more than `max_states` gets `None`.
        """
        forms = [player.packed for player in players]
        packed = np.frombuffer(b"".join(forms))
        starts = np.array([0, *accumulate(map(len, forms))]) // packed.itemsize
        symmetric = np.array([all(c.symmetric for c in player.contexts) for player in players])
        figures, graph = np.empty((len(players), FIGURE_COLUMNS)), self.solution.graph
        results: list[Assessment | None] = []
        while (low := len(results)) < len(players):
            done, words = assess_batch(
                packed, starts[low:], symmetric[low:], self.symmetries,
                (graph.keys, graph.edge_start, graph.edge_move, graph.edge_target, graph.value),
                self.support, self._openings, first == "O", self.solution.game.pops, max_states,
                best_wins, (*self._graph, self._bits, self._views, self._view_of, self._table),
                self._faults, figures,
            )  # fmt: skip
            start = 0
            for errors, wins, stalls, optimal, end in figures[:done].tolist():
                faults, start = self._faults[start : int(end)].copy(), int(end)
                found = Assessment(errors, wins, stalls, bool(optimal), faults)
                results.append(None if errors == OVERSIZED else found)
            if not done:
                self._grow(words)
        return results

    def tally(self, packed: bytes, first: Side, max_states: float = math.inf) -> Tally:
        """Walk every line of play, and add up all figures."""
        graph = self.solution.graph
        count = self._walk(self.tables(packed), first, max_states)
        nodes, _, links = self._graph
        starts = nodes[EDGE_START, : count + 1]
        ending, usable = np.empty(count, np.int8), np.empty(starts[-1], np.bool_)
        line = np.empty(self.solution.game.longest, np.int64)
        sums, length = add_up(
            count, *self._graph, graph.edge_start, graph.value, graph.flags, first == "O",
            ending, usable, line,
        )  # fmt: skip
        counts = count_paths(starts, links[TARGET], np.ones_like(usable), ending, 4)
        optimal = count_paths(starts, links[TARGET], usable, ending, 4) if length else counts
        mistake = tuple(
            None if number < 0 else Move.numbered(other(first) if ply % 2 else first, number)
            for ply, number in enumerate(line[:length].tolist())
        )
        reals = (sums[0] + sums[1]).tolist()
        return Tally._make([*counts, sum(optimal[:STALL]), *reals, count, mistake or None])

    def _walk(self, tables: tuple[NDArray, ...], first: Side, max_states: float) -> int:
        graph, words = self.solution.graph, tables[0].shape[1]
        most = int(min(max_states, _MOST_STATES))
        while True:
            count: int = walk(
                *tables, graph.keys, graph.edge_start, graph.edge_move, graph.edge_target,
                self.support, self._openings[0], first == "O", self.solution.game.pops, most,
                *self._graph, self._bits, self._views, self._view_of, self._table,
            )  # fmt: skip
            if count == TOO_MANY:
                raise LimitReached(f"stopped at the limit of {most:,} states")
            if count != OUT_OF_ROOM:
                return count
            self._grow(words)

    def _grow(self, words: int) -> None:
        """Double what was too small for states of this many words. Nothing ever shrinks."""
        states = self._states if len(self._bits) < self._states * words else 2 * self._states
        all_words = max(len(self._bits), min(2 * len(self._bits), states * words))
        ask_to_go_on(120 * (states - self._states) + 24 * (all_words - len(self._bits)))
        self._allocate(states, all_words)

    def _allocate(self, states: int, all_words: int) -> None:
        self._states = states
        # The odd sizes keep the rows of one array from competing for the same cache lines.
        self._graph = (
            np.empty((4, states + 24), np.int32),
            np.empty((2, states + 24), np.float64),
            np.empty((2, 4 * states + 24), np.int32),
        )
        self._bits = np.empty(all_words, np.uint64)
        self._views = np.empty(2 * all_words, np.uint64)
        self._table = np.empty(4 * states, np.int32)
        self._faults = np.empty((states, FAULT_COLUMNS), np.float64)
