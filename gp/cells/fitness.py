"""The scores of rules that list cells: from every line of play, or from sampled games.

Both run in the compiled kernel. A fitness case is a position of the solved board, in one seat.
Sampled games also give the published method its fitness, and the blame for its operators.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from games.board.game import Move
from games.catalogue import solve
from gp.cells.repair import Fault
from gp.score import Score
from gp.settings import GameSettings
from players.player import Player, seats
from verification.kernel.faults import FAULT_COLUMNS, OUTBID, STALLED, WHERE, WRONG
from verification.kernel.kernel import Assessment, Kernel
from verification.kernel.simulator import FAULTS, new_contestant, new_record, simulate
from verification.kernel.tables import CONTEXT

MAX_CANDIDATE_STATES = 1_000_000
"""A count rather than a time or a size in bytes, so that a seed gives one run on any machine."""


class Evaluator:
    """A scorer by exhaustive verification. The second seat's cases follow those of the first."""

    def __init__(self, settings: GameSettings) -> None:
        self._fitness = settings.fitness
        self._game = settings.board
        self._seats = seats(settings.first)
        self._solution = solve(self._game)
        self._kernel = Kernel(self._solution)
        self._best_wins = [
            self._solution.best_wins(first) if self._fitness.win_reward else np.empty(0)
            for first in self._seats
        ]

    def exact_scores(self, players: Sequence[Player]) -> list[Score]:
        """Verify each player against every line of play."""
        by_seat = [
            self._kernel.assess(players, first, best_wins, MAX_CANDIDATE_STATES)
            for first, best_wins in zip(self._seats, self._best_wins, strict=True)
        ]
        return list(map(self._combined, players, *by_seat))

    def _combined(self, player: Player, *by_seat: Assessment | None) -> Score:
        found = [assessment for assessment in by_seat if assessment is not None]
        if len(found) < len(by_seat):
            longest, unknown = self._game.longest, np.empty((0, FAULT_COLUMNS))
            return Score(
                float(longest), size=player.size, optimal=False, faults=unknown, oversized=True
            )
        errors, wins, stalls, optimal, faults = found[0]
        for second in found[1:]:
            stalls = (stalls + second.stall_probability) / 2
            optimal = optimal and second.optimal
            second.faults[:, WHERE] += self._solution.positions
            errors, wins = (errors + second.errors) / 2, (wins + second.win_probability) / 2
            faults = np.concatenate((faults, second.faults))
        return Score(
            errors,
            size=player.size,
            optimal=optimal,
            faults=faults,
            win_probability=wins,
            stall_probability=stalls,
        )

    def fault(self, row: NDArray[np.float64]) -> Fault:
        """Return the position and the right moves behind one of a score's faults."""
        seat, index = divmod(int(row[WHERE]), self._solution.positions)
        numbers, wins = self._solution.optimal_numbers(index), self._best_wins[seat]
        if len(wins):
            targets = self._solution.successors(index)
            numbers = [number for number in numbers if wins[targets[number]] > wins[index] - 1e-12]
        moves = [Move.numbered("O", number) for number in numbers]
        position = self._solution.position(index, self._seats[seat])
        return Fault(position, moves, float(row[OUTBID]))


class SamplingEvaluator(Evaluator):
    """A scorer by games shared out among opponents and seats. It proves nothing."""

    def __init__(self, settings: GameSettings, opponents: Sequence[Player]) -> None:
        super().__init__(settings)
        self._seed = zlib.crc32(str(settings.seed).encode())
        tables = [self._kernel.tables(opponent.packed) for opponent in opponents]
        self._opponents = list(map(new_contestant, tables))
        game = self._game
        # Under other rules, filling a line's last cell is not the same as winning or blocking.
        is_by_line = game.scoring == "first-line" and not game.pops
        self._lines = np.array(game.line_masks if is_by_line else (), np.int64)

    def score(self, players: Sequence[Player]) -> list[Score]:
        """Play the games. Their luck follows from the seed and the program alone."""
        return list(map(self._play, players))

    def _play(self, player: Player) -> Score:
        game, count, packed = self._game, self._fitness.games, player.packed
        tables = self._kernel.tables(packed)
        contestant = new_contestant(tables)
        totals, credit, faults = record = new_record(tables, count * game.longest)
        # The raw stream, which NumPy promises not to change between its versions.
        raw = np.random.PCG64([self._seed, zlib.crc32(packed)]).random_raw(count * game.longest)
        draws = (raw >> np.uint64(11)).reshape(count, -1) / 2.0**53
        pairings = [
            (seat, opponent) for seat in range(len(self._seats)) for opponent in self._opponents
        ]
        for index, (seat, opponent) in enumerate(pairings):
            low, high = (count * n // len(pairings) for n in (index, index + 1))
            earlier = totals[FAULTS]
            board, o_opens = self._kernel.board, self._seats[seat] == "O"
            simulate(contestant, opponent, board, self._lines, o_opens, draws[low:high], record)
            faults[earlier : totals[FAULTS], WHERE] += seat * self._solution.positions
        won, stalled, taken, missed, blocked, unblocked, found = totals.tolist()
        faults = faults[:found].copy()
        faults[:, WRONG : STALLED + 1] /= count
        published = paper_fitness(taken, missed, blocked, unblocked, stalled)
        penalty = -published if self._fitness.method == "paper" else None
        blame = (tables.details[:, CONTEXT:], credit)
        return Score(
            found / count,
            size=player.size,
            optimal=False,
            faults=faults,
            win_probability=won / count,
            stall_probability=stalled / count,
            penalty=penalty,
            blame=blame,
        )


def paper_fitness(taken: int, missed: int, blocked: int, unblocked: int, stalled: int) -> float:
    """Return 100 (0.3 f(share of wins taken) + 0.7 f(share of blocks made)) - stalled games."""

    def curve(done: int, undone: int) -> float:
        return (1 - math.exp(-done / max(done + undone, 1))) / (1 - math.exp(-1))

    return 100 * (0.3 * curve(taken, missed) + 0.7 * curve(blocked, unblocked)) - stalled
