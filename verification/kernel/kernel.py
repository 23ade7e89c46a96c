"""The kernel on a solved board: its work arrays, and the calls for fitness and for a verdict.

Both run the compiled `walk`, which cannot allocate. When it runs out of room, the arrays are
doubled here and it starts again.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import Budget, LimitReached, ask_to_go_on
from games.arena import Side
from games.board.compiled.bitboards import board_of
from games.board.game import Game
from games.solution import Solution
from players.player import Player
from verification.kernel.faults import (
    FAULT_COLUMNS,
    FIGURE_COLUMNS,
    OVERSIZED,
    PlayerBatch,
    assess_batch,
)
from verification.kernel.tables import PlayerTables, SolvedBoard, build_tables, new_workspace
from verification.kernel.walk import OUT_OF_ROOM, TOO_MANY, walk
from verification.tally import Section, Standings, Tally

# States and edges are numbered in 32 bits.
_MOST_STATES = 2**26
_FIRST_STATES, _FIRST_WORDS = 2**12, 2**14
_BYTES_PER_STATE, _BYTES_PER_WORD = 120, 24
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
    """Walks players that list cells, on one board. It reuses its arrays, so keep it to one thread.

    >>> from games import solve
    >>> from players import load_player
    >>> player = load_player("classic")
    >>> [assessment] = Kernel(solve(player.game)).assess([player], "X")
    >>> assessment.optimal, assessment.errors
    (True, 0.0)
    """

    def __init__(self, solution: Solution) -> None:
        game = solution.game
        assert isinstance(game, Game)
        self.solution = solution
        self.symmetries = np.array(game.symmetries, np.int64) - 1
        support = board_of(game).support if game.stacks else np.zeros(0, np.int64)
        self.board = SolvedBoard(solution.graph, support, game.pops)
        least_images = self.symmetries.min(axis=0)
        distinct = np.bincount(2 * least_images, minlength=2 * len(game.cells))
        self._openings = np.array([np.ones_like(distinct), distinct], np.int64)
        self._allocate(_FIRST_STATES, _FIRST_WORDS)

    def tables(self, packed: bytes) -> PlayerTables:
        """Return a valid player's bit tables. An invalid one would be read out of bounds."""
        return build_tables(np.frombuffer(packed), self.symmetries)

    def assess(
        self,
        players: Sequence[Player],
        first: Side,
        best_wins: NDArray[np.float64] = _NOT_ASKED,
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
        batch = PlayerBatch(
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
        while len(results) < len(players):
            low = len(results)
            high, words = assess_batch(batch, low, self.board, self._work, self._faults, figures)
            start = 0
            for errors, wins, stalls, optimal, end in figures[low:high].tolist():
                faults, start = self._faults[start : int(end)].copy(), int(end)
                found = Assessment(errors, wins, stalls, bool(optimal), faults)
                results.append(None if errors == OVERSIZED else found)
            if high == low:
                self._grow(words)
        return results

    def walk_into(self, tally: Tally, player: Player, first: Side, budget: Budget) -> None:
        """Walk every game that a valid player can play, and add them to a tally."""
        count = self._walk(self.tables(player.packed), first, budget)
        states, edges = self._work.states, self._work.edges
        standings = Standings.in_solution(self.solution, first, states.position[:count])
        tally.add(Section(standings, states.edge_start[: count + 1], edges.target, edges.move))
        tally.states, tally.value = count, int(standings.value[0])

    def _walk(self, tables: PlayerTables, first: Side, budget: Budget) -> int:
        most = int(min(budget.states, _MOST_STATES))
        while True:
            count: int = walk(tables, self.board, first == "O", self._openings[0], most, self._work)
            if count == TOO_MANY:
                raise LimitReached(Budget(most).too_large)
            if count != OUT_OF_ROOM:
                return count
            self._grow(tables.masks.shape[1])

    def _grow(self, words: int) -> None:
        """Double what was too small for states of this many words. Nothing ever shrinks."""
        old_states, old_words = len(self._faults), len(self._work.vectors.current)
        states = old_states if old_words < old_states * words else 2 * old_states
        all_words = max(old_words, min(2 * old_words, states * words))
        ask_to_go_on(
            _BYTES_PER_STATE * (states - old_states) + _BYTES_PER_WORD * (all_words - old_words)
        )
        self._allocate(states, all_words)

    def _allocate(self, states: int, all_words: int) -> None:
        self._work = new_workspace(self.solution.positions, states, all_words)
        self._faults = np.empty((states, FAULT_COLUMNS), np.float64)
