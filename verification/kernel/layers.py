"""The compiled walk that needs no solved graph: breadth first, a whole layer at a time.

A *layer* is all the states after one number of moves, as the rows of an array: the marks of the
side to move, the other side's, and then the b-threads' memory. Only two layers are held at once.
Values come from the alpha-beta oracle, for the positions that the player reaches and no others.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import Budget, ask_to_go_on
from games.arena import Side
from games.board.compiled.bitboards import OPEN, board_of
from games.board.compiled.search import OutOfSteps, SearchOracle
from players.player import Player
from verification.kernel.bids import (
    Bids,
    Moves,
    distinct_rows,
    fill_flags,
    list_moves,
    narrow_values,
)
from verification.kernel.move_facts import Ints, Mask
from verification.tally import DRAWN, LOST, WON, WORTH, Section, Standings, Tally

CHUNK = 40_000
"""The states whose moves are listed together. It bounds the memory that their facts take."""
BYTES_PER_EDGE = 60
"""What merging a layer takes for each move, besides the row that the move leads to."""


class Turns(NamedTuple):
    """Some of O's turns after one number of moves, with the rules behind each of its ties."""

    plies: int
    expected: float
    """How many of these turns a game against a random X has, on average."""
    ties: Ints
    """A row for each tie: O's marks, X's marks, and the number of the move."""
    chance: NDArray[np.float64]
    """For each tie, the probability that it is played."""
    requests: Mask
    """For each rule and tie, whether the rule's request won."""
    blocking: NDArray[np.float64]
    """For each rule, the expected turns on which it blocks a move that would be a tie or better."""


class BoardStepper:
    """One player's moves in one seat, from many states of one layer at once.

    >>> from players import load_player
    >>> x_in_the_centre = 8
    >>> [turns] = BoardStepper(load_player("classic"), "X").options_along([[x_in_the_centre]])
    >>> turns[-1]  # The numbers of O's moves to the corners.
    [0, 4, 12, 16]
    """

    def __init__(self, player: Player, first: Side) -> None:
        self.game, self.first, self._bids = player.board, first, Bids(player)

    def o_moves(self, plies: int) -> bool:
        """Return whether it is O's turn after so many moves."""
        return (plies % 2 == 0) == (self.first == "O")

    def first_row(self) -> Ints:
        """Return the state at the start, as the one row of an array."""
        return np.hstack([np.zeros((1, 2), np.int64), self._bids.first_memory().view(np.int64)])

    def choices(self, rows: Ints, plies: int) -> tuple[Moves, Mask]:
        """Return the legal moves in states that are not over, and which of them can be played."""
        own, theirs = rows[:, 0].copy(), rows[:, 1].copy()
        out = np.empty((len(Moves._fields), len(rows) * self.game.most_moves), np.int64)
        moves = Moves(*out[:, : list_moves(board_of(self.game), own, theirs, plies, out)])
        if not self.o_moves(plies):
            return moves, np.ones(len(moves.source), np.bool_)
        return moves, self._bids.selectable(own, theirs, _memory(rows), moves)

    def after(self, rows: Ints, moves: Moves, plies: int) -> Ints:
        """Return the state after each move."""
        memory = self._bids.memory_after(_memory(rows), moves, self.o_moves(plies))
        memory[moves.result != OPEN] = 0
        return np.column_stack([moves.waiter, moves.mover, memory.view(np.int64)])

    def decisions(self, rows: Ints, chance: NDArray[np.float64], plies: int) -> Turns:
        """Return the rules behind O's moves in some open states, given each one's chance."""
        moves, chosen = self.choices(rows, plies)
        marks = rows[:, 0].copy(), rows[:, 1].copy()
        priority, blocked = self._bids.by_rule(*marks, _memory(rows), moves)
        highest = priority.max(axis=0, initial=-np.inf)
        starts = np.flatnonzero(np.diff(moves.source, prepend=-1))
        winning = np.maximum.reduceat(np.where(chosen, highest, -np.inf), starts)[moves.source]
        is_denied = (highest >= winning) & (highest > -np.inf)
        blocks = np.logical_or.reduceat(blocked & is_denied, starts, axis=1)
        source = moves.source[chosen]
        return Turns(
            plies,
            expected=float(chance.sum()),
            ties=np.column_stack([rows[source, :2], moves.number[chosen]]),
            chance=chance[source] / np.bincount(source)[source],
            requests=(priority == winning)[:, chosen],
            blocking=blocks @ chance,
        )

    def options_along(self, lines: Sequence[Sequence[int]]) -> list[list[list[int]]]:
        """Return for each line the moves that can be played at each turn, until its game ends."""
        found: list[list[list[int]]] = [[] for _ in lines]
        playing, plies = np.arange(len(lines)), 0
        rows = self.first_row().repeat(len(lines), axis=0)
        while len(playing):
            moves, chosen = self.choices(rows, plies)
            made = np.zeros_like(chosen)
            for row, game in enumerate(playing.tolist()):
                options = chosen & (moves.source == row)
                found[game].append(moves.number[options].tolist())
                if plies < len(lines[game]):
                    made |= options & (moves.number == lines[game][plies])
            moves = moves.only(made & (moves.result == OPEN))
            playing, rows = playing[moves.source], self.after(rows, moves, plies)
            plies += 1
        return found


class _Edges(NamedTuple):
    """The moves that can be played from one layer, each with the state that it leads to."""

    source: NDArray[np.int32]
    move: NDArray[np.int32]
    result: NDArray[np.int8]
    """For O, or `OPEN`."""
    rows: Ints


class LayerWalk:
    """One walk of one player in one seat, on a board of at most `MAX_COMPILED_CELLS` cells."""

    def __init__(self, player: Player, first: Side, oracle: SearchOracle | None) -> None:
        self._stepper = BoardStepper(player, first)
        self._oracle = oracle
        """It is `None` too once it has run out of steps."""

    def walk_into(self, tally: Tally, budget: Budget) -> None:
        """Walk every game that the player can play, and add them to a tally layer by layer."""
        start = self._stepper.game.start(self._stepper.first)
        value = WORTH[self._oracle.value(start)] if self._oracle else DRAWN
        rows, plies, states = self._stepper.first_row(), 0, 1
        layer = self._standings(rows, plies, np.array([OPEN], np.int8), np.array([value], np.int8))
        budget.spend(states)
        while len(rows):
            edges = self._edges(rows, layer.result, plies)
            edge_start = edges.source.searchsorted(np.arange(len(rows) + 1)).astype(np.int32)
            target, firsts = distinct_rows(edges.rows)
            target += len(rows)
            rows, result, plies = edges.rows[firsts], edges.result[firsts], plies + 1
            states += len(rows)
            budget.spend(states)  # Before their values are searched for, which takes the longest.
            values = self._values(rows, plies, result, layer.value[edges.source[firsts]])
            following = self._standings(rows, plies, result, values)
            both = Standings.of(*map(np.concatenate, zip(layer, following, strict=True)))
            tally.add(Section(both, edge_start, target, edges.move))
            layer = following
        tally.states, tally.value = states, value if self._oracle else None

    def decisions(self, budget: Budget) -> Iterator[Turns]:
        """Walk the same games, and yield all of O's turns. It asks no oracle."""
        rows, plies, states = self._stepper.first_row(), 0, 1
        result, chance = np.array([OPEN], np.int8), np.ones(1)
        while len(rows):
            budget.spend(states)
            if self._stepper.o_moves(plies):
                going = np.flatnonzero(result == OPEN)
                for low in range(0, len(going), CHUNK):
                    chunk = going[low : low + CHUNK]
                    yield self._stepper.decisions(rows[chunk], chance[chunk], plies)
            edges = self._edges(rows, result, plies)
            target, firsts = distinct_rows(edges.rows)
            shares = chance[edges.source] / np.bincount(edges.source)[edges.source]
            chance = np.bincount(target, shares).astype(np.float64)
            rows, result, plies = edges.rows[firsts], edges.result[firsts], plies + 1
            states += len(rows)

    def meets_a_defeat(self, width: int) -> bool:
        """Return whether O loses or stalls among `width` seeded states of each layer.

        That proves that it can. Finding nothing proves nothing.
        """
        rows, plies, random = self._stepper.first_row(), 0, np.random.default_rng(0)
        while len(rows):
            edges = self._edges(rows, np.full(len(rows), OPEN, np.int8), plies)
            if (edges.result == LOST).any() or len(np.unique(edges.source)) < len(rows):
                return True
            going = edges.rows[edges.result == OPEN]
            _, firsts = distinct_rows(going)
            rows, plies = going[random.permutation(firsts)[:width]], plies + 1
        return False

    def _edges(self, rows: Ints, results: NDArray[np.int8], plies: int) -> _Edges:
        going = np.flatnonzero(results == OPEN).astype(np.int32)
        sign = 1 if self._stepper.o_moves(plies) else -1
        parts = [_Edges(going[:0], going[:0], results[:0], rows[:0])]
        for low in range(0, len(going), CHUNK):
            ask_to_go_on()
            states = going[low : low + CHUNK]
            chunk = rows[states]
            moves, chosen = self._stepper.choices(chunk, plies)
            if self._stepper.o_moves(plies):
                moves = moves.only(chosen)
            result = np.where(moves.result == OPEN, OPEN, sign * moves.result).astype(np.int8)
            after = self._stepper.after(chunk, moves, plies)
            parts.append(_Edges(states[moves.source], moves.number.astype(np.int32), result, after))
        ask_to_go_on(sum(part.rows.nbytes + BYTES_PER_EDGE * len(part.rows) for part in parts))
        return _Edges(*map(np.concatenate, zip(*parts, strict=True)))

    def _standings(
        self, rows: Ints, plies: int, result: NDArray[np.int8], values: NDArray[np.int8]
    ) -> Standings:
        flags = np.zeros(len(rows), np.uint8)
        fill_flags(board_of(self._stepper.game), rows, result, flags)
        return Standings(np.full(len(rows), self._stepper.o_moves(plies)), result, values, flags)

    def _values(
        self, rows: Ints, plies: int, result: NDArray[np.int8], before: NDArray[np.int8]
    ) -> NDArray[np.int8]:
        """Return O's value in each state of a layer, given that in a state `before` it.

        No move gives its side more than it had, so that is a bound for the side now to move.
        """
        sign = 1 if self._stepper.o_moves(plies) else -1
        bounds = np.column_stack([sign * before, np.full_like(before, WON)]).astype(np.int64)
        bounds[result != OPEN] = sign * result[result != OPEN, None]
        if oracle := self._oracle:
            try:
                while not narrow_values(
                    oracle.board, oracle.sites, oracle.memory, rows, plies, bounds
                ):
                    oracle.allow_more_steps()
            except OutOfSteps:
                self._oracle = None
        return (sign * bounds[:, 0]).astype(np.int8)


def _memory(rows: Ints) -> NDArray[np.int32]:
    """Return the columns after both sides' marks, which are four when read in 32 bits."""
    return np.ascontiguousarray(rows).view(np.int32)[:, 4:]
