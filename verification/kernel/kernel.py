"""The Python side of the kernel: its work arrays, and the calls for fitness and for figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles import LimitReached, ask_to_go_on, counted
from games import Move, Side, Solution, other
from games.lowlevel import board_of, count_paths
from players import Player
from verification.kernel.batch import FIGURE_COLUMNS, OVERSIZED, Batch, assess_batch
from verification.kernel.measures import FAULT_COLUMNS, STALL, Marks, add_up
from verification.kernel.tables import Board, Tables, build_tables, new_workspace
from verification.kernel.walk import OUT_OF_ROOM, TOO_MANY, walk
from verification.play.figures import Tally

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
        support = board_of(game).support if game.stacks else np.zeros(0, np.int64)
        self.board = Board(solution.graph, support, game.pops)
        least_images = self.symmetries.min(axis=0)
        distinct = np.bincount(2 * least_images, minlength=2 * len(game.cells))
        self._openings = np.array([np.ones_like(distinct), distinct], np.int64)
        self._allocate(1 << 12, 4 << 12)

    def tables(self, packed: bytes) -> Tables:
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
        batch = Batch(
            packed=packed,
            starts=starts,
            symmetric=symmetric,
            symmetries=self.symmetries,
            openings=self._openings,
            o_opens=first == "O",
            max_states=max_states,
            best_wins=best_wins,
        )
        figures = np.zeros((len(players), FIGURE_COLUMNS))
        results: list[Assessment | None] = []
        while (low := len(results)) < len(players):
            high, words = assess_batch(batch, low, self.board, self._work, self._faults, figures)
            start = 0
            for errors, wins, stalls, optimal, end in figures[low:high].tolist():
                faults, start = self._faults[start : int(end)].copy(), int(end)
                found = Assessment(errors, wins, stalls, bool(optimal), faults)
                results.append(None if errors == OVERSIZED else found)
            if high == low:
                self._grow(words)
        return results

    def tally(self, packed: bytes, first: Side, max_states: float = math.inf) -> Tally:
        """Walk every line of play, and add up all figures."""
        count = self._walk(self.tables(packed), first, max_states)
        states, edges = self._work.states, self._work.edges
        starts = states.edge_start[: count + 1]
        ending, usable = np.empty(count, np.int8), np.empty(starts[-1], np.bool_)
        line = np.empty(self.solution.game.longest, np.int64)
        marks = Marks(ending, usable, line)
        sums, length = add_up(self.board.graph, first == "O", states, edges, count, marks)
        counts = count_paths(starts, edges.target, np.ones_like(usable), ending, 4)
        optimal = count_paths(starts, edges.target, usable, ending, 4) if length else counts
        mistake = tuple(
            None if number < 0 else Move.numbered(other(first) if ply % 2 else first, number)
            for ply, number in enumerate(line[:length].tolist())
        )
        totals = (sums[0] + sums[1]).tolist()
        value = self.solution.value(self.solution.game.start(first))
        return Tally._make([*counts, sum(optimal[:STALL]), *totals, count, mistake or None, value])

    def _walk(self, tables: Tables, first: Side, max_states: float) -> int:
        most = int(min(max_states, _MOST_STATES))
        while True:
            count: int = walk(tables, self.board, first == "O", self._openings[0], most, self._work)
            if count == TOO_MANY:
                raise LimitReached(f"stopped at the limit of {counted(most, 'state')}")
            if count != OUT_OF_ROOM:
                return count
            self._grow(tables.masks.shape[1])

    def _grow(self, words: int) -> None:
        """Double what was too small for states of this many words. Nothing ever shrinks."""
        old_states, old_words = len(self._faults), len(self._work.vectors.current)
        states = old_states if old_words < old_states * words else 2 * old_states
        all_words = max(old_words, min(2 * old_words, states * words))
        ask_to_go_on(120 * (states - old_states) + 24 * (all_words - old_words))
        self._allocate(states, all_words)

    def _allocate(self, states: int, all_words: int) -> None:
        self._work = new_workspace(self.solution.positions, states, all_words)
        self._faults = np.empty((states, FAULT_COLUMNS), np.float64)
