"""The compiled steps of the walk without a solved graph. Each works on many positions at once.

A player file's choices in many positions at once, and what its b-threads remember.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games import Game, Move
from games.lowlevel import (
    UNKNOWN,
    Board,
    Memory,
    board_of,
    can_win,
    compiled_in_place,
    fill_facts,
    first_move,
    move_cells,
    play_move,
    position_hash,
    result_of,
    secures,
    site_table,
)
from players import COMPARISONS, Condition, Player, Term, Thread, move_ranks


class Moves(NamedTuple):
    """Each legal move of some positions, lowest first. The rows of one array."""

    source: NDArray[np.int64]
    number: NDArray[np.int64]
    mover: NDArray[np.int64]
    """The marks after the move, of the side that makes it."""
    waiter: NDArray[np.int64]
    result: NDArray[np.int64]
    """For the mover, or `OPEN`."""
    threatened: NDArray[np.int64]
    """Whether the other side could have won at once before the move, and whether it can after."""
    exposed: NDArray[np.int64]


@compiled_in_place
def list_moves(board: Board, own: NDArray, theirs: NDArray, plies: int, out: NDArray) -> int:
    """Fill the columns of `out` with `Moves` of positions that are not over; return how many."""
    count = 0
    for source in range(len(own)):
        cells = move_cells(board, own[source], theirs[source])
        threatened = can_win(board, theirs[source], own[source])
        while cells:
            move = first_move(cells, own[source])
            mover, waiter = play_move(board, own[source], theirs[source], move)
            out[0, count], out[1, count], out[2, count], out[3, count] = source, move, mover, waiter
            out[4, count], out[5, count] = result_of(board, mover, waiter, plies + 1), threatened
            out[6, count] = threatened and can_win(board, waiter, mover)
            cells, count = cells & (cells - 1), count + 1
    return count


@compiled_in_place
def fill_all_facts(
    board: Board, sites: NDArray, noughts: NDArray, crosses: NDArray, moves: NDArray, facts: NDArray
) -> None:
    """Fill a row of `facts` for each move."""
    for row in range(len(moves)):
        fill_facts(board, sites, noughts[row], crosses[row], moves[row], facts[row])


@compiled_in_place
def number_rows(rows: NDArray, table: NDArray, numbers: NDArray, firsts: NDArray) -> int:
    """Number the distinct rows in the order of their first appearance; return how many."""
    count = 0
    for row in range(len(rows)):
        slot = row & 0
        for column in range(0, rows.shape[1], 2):
            slot = position_hash(rows[row, column], rows[row, column + 1], slot)
        numbers[row] = -1
        while numbers[row] < 0:
            slot = (slot + 1) & (len(table) - 1)
            if not table[slot]:
                firsts[count], table[slot] = row, count + 1
                count += 1
            is_same = True
            for column in range(rows.shape[1]):
                is_same &= rows[firsts[table[slot] - 1], column] == rows[row, column]
            if is_same:
                numbers[row] = table[slot] - 1
    return count


@compiled_in_place
def narrow_values(
    board: Board, sites: NDArray, memory: Memory, marks: NDArray, plies: int, bounds: NDArray
) -> bool:
    """Make each position's least and greatest value meet; return false if the steps ran out.

    Rows of `marks` begin with those of the side to move, whose values they are.
    """
    for row in range(len(bounds)):
        while bounds[row, 0] < bounds[row, 1]:
            goal = bounds[row, 0] + 1
            answer = secures(board, sites, memory, marks[row, 0], marks[row, 1], plies, goal)
            if answer == UNKNOWN:
                return False
            bounds[row, 1 - answer] = goal - 1 + answer
    return True


_DORMANT, _FINISHED = -1, -2
"""In place of a live copy's step: its conditions do not hold, or it can never act again."""


class _Copy(NamedTuple):
    """One thread on one instance. A table's last two rows are `_FINISHED` and `_DORMANT`."""

    when: list[tuple[str, int]]
    requests: list[tuple[int, int, float]]
    """A step, the number of a move that it requests, and its priority."""
    blocks: list[tuple[int, int]]
    following: NDArray[np.int32]
    """For each step, side (X is 0) and move, the next step."""
    may_use: NDArray[np.int64]
    """For each step, the cells that the copy may yet request or block."""


class Bids:
    """`memory` has a row for each position, and a column for each stateful live copy."""

    def __init__(self, player: Player) -> None:
        game: Game = player.game
        self._game, self._ranks = game, np.array(move_ranks(player.ties, game))
        self._columns = {name: column for column, name in enumerate(game.fact_names)}
        # A copy on a move ends with O's turn, so it never takes a second step.
        self._rules = [(c.conditions, t.steps[0]) for c, t in player.rules if not c.instances]
        self._stateful: list[_Copy] = []
        self._stateless: list[_Copy] = []
        for context, thread in player.rules:
            for cells in context.all_instances(game):
                copies = self._stateful if _is_stateful(thread, game) else self._stateless
                copies.append(_copy(context.when, thread, cells, game))
        # Whole pairs of 64-bit words, for hashing.
        self.width = -(-len(self._stateful) // 4) * 4

    def first_memory(self) -> NDArray[np.int32]:
        """Return the memory of the empty board."""
        empty, memory = np.zeros(1, np.int64), np.zeros((1, self.width), np.int32)
        for column, copy in enumerate(self._stateful):
            memory[:, column] = np.where(self._holds(copy, empty, empty), 0, _DORMANT)
        return memory

    def memory_after(self, memory: NDArray, moves: Moves, by_o: bool) -> NDArray[np.int32]:
        """Return the memory after each move."""
        after = np.zeros((len(moves.source), self.width), np.int32)
        noughts, crosses = (moves.mover, moves.waiter) if by_o else (moves.waiter, moves.mover)
        for column, copy in enumerate(self._stateful):
            step = copy.following[memory[moves.source, column], int(by_o), moves.number]
            if not self._game.pops:
                step[copy.may_use[step] & ~(noughts | crosses) == 0] = _FINISHED
            after[:, column] = np.where(self._holds(copy, noughts, crosses), step, _DORMANT)
        return after

    def selectable(
        self, noughts: NDArray, crosses: NDArray, memory: NDArray, moves: Moves
    ) -> NDArray[np.bool_]:
        """Return which of O's moves are its ties."""
        priority, blocked = self._of_cells(noughts, crosses, memory, moves)
        facts: dict[str, NDArray] = {}
        times = {"now": (noughts[moves.source], crosses[moves.source])}
        times["after"] = moves.mover, moves.waiter
        met: dict[Condition, NDArray] = {}
        for conditions, step in self._rules:
            live = np.ones(len(priority), np.bool_)
            for condition in conditions:
                if condition not in met:
                    for time in {fact.time for _, fact in condition.terms} - facts.keys():
                        facts[time] = self._facts_of(*times[time], moves.number)
                    met[condition] = self._meets(condition, facts)
                live &= met[condition]
            if step.request:
                np.maximum(priority, step.priority, out=priority, where=live)
            if step.block:
                blocked |= live
        priority[blocked] = -np.inf
        starts = np.flatnonzero(np.diff(moves.source, prepend=-1))
        tied = (priority == np.maximum.reduceat(priority, starts)[moves.source]) & (
            priority > -np.inf
        )
        ranks = np.where(tied, self._ranks[moves.number], len(self._ranks))
        chosen: NDArray = tied & (ranks == np.minimum.reduceat(ranks, starts)[moves.source])
        return chosen

    def _of_cells(
        self, noughts: NDArray, crosses: NDArray, memory: NDArray, moves: Moves
    ) -> tuple[NDArray, NDArray]:
        """Return each move's highest priority among contexts that list cells, and any block."""
        if not (self._stateful or self._stateless):
            return np.full(len(moves.source), -np.inf), np.zeros(len(moves.source), np.bool_)
        priority = np.full((len(self._ranks), len(noughts)), -np.inf)
        blocked = np.zeros(priority.shape, np.bool_)
        for column, copy in enumerate(self._stateful + self._stateless):
            if column < len(self._stateful):
                steps = memory[:, column]
            else:
                steps = np.where(self._holds(copy, noughts, crosses), 0, _DORMANT)
            for step, move, bid in copy.requests:
                np.maximum(priority[move], bid, out=priority[move], where=steps == step)
            for step, move in copy.blocks:
                blocked[move] |= steps == step
        return priority[moves.number, moves.source], blocked[moves.number, moves.source]

    def _holds(self, copy: _Copy, noughts: NDArray, crosses: NDArray) -> Any:
        holds: Any = True
        for kind, cell in copy.when:
            bit, under = 1 << cell - 1, (1 << self._game.below.get(cell, 0)) >> 1
            if kind in ("X", "O"):
                holds &= (crosses if kind == "X" else noughts) & bit != 0
            else:
                under *= kind == "playable"
                holds &= (noughts | crosses) & (bit | under) == under
        return holds

    def _facts_of(self, noughts: NDArray, crosses: NDArray, numbers: NDArray) -> NDArray:
        facts = np.empty((len(numbers), len(self._columns)), np.int16)
        fill_all_facts(
            board_of(self._game), site_table(self._game), noughts, crosses, numbers, facts
        )
        return facts

    def _meets(self, condition: Condition, facts: dict[str, NDArray]) -> NDArray[np.bool_]:
        numbers: Any = [condition.value, *[weight for weight, _ in condition.terms]]
        kind = np.int64 if max(map(abs, numbers)) < 2**31 else object
        total = np.zeros(len(next(iter(facts.values()))), kind)
        for weight, fact in condition.terms:
            if fact.name in self._columns:  # Or it is about lines that this board cannot have.
                total += weight * facts[fact.time][:, self._columns[fact.name]].astype(kind)
        return np.asarray(COMPARISONS[condition.comparison](total, condition.value), np.bool_)


def _is_stateful(thread: Thread, game: Game) -> bool:
    """Return whether a copy's bid can depend on more than the position."""
    step, *later = thread.steps
    ends_with_its_cell = len(step.request) == 1 and not (step.block or game.pops)
    never_ends = thread.repeat or not (step.request or step.wait)
    return bool(later) or not (never_ends or (ends_with_its_cell and not step.wait))


def _copy(when: tuple[Term, ...], thread: Thread, cells: tuple[int, ...], game: Game) -> _Copy:
    def moves(terms: tuple[Term, ...]) -> list[Move]:
        found = [Move(kind[-1], cells[slot], len(kind) > 1) for kind, slot in terms]  # type: ignore[arg-type]
        return [move for move in found if not move.pop or move.cell in game.pop_cells]

    count = len(thread.steps)
    following = np.empty((count + 2, 2, 2 * len(game.cells)), np.int32)
    following[:] = np.array([*range(count), _FINISHED, 0])[:, None, None]
    copy = _Copy(
        [(kind, cells[slot]) for kind, slot in when],
        [],
        [],
        following,
        np.zeros(count + 2, np.int64),
    )
    for index, step in enumerate(thread.steps):
        after = index + 1 if index + 1 < count else 0 if thread.repeat else _FINISHED
        for move in moves(step.request + step.wait):
            following[index, int(move.side == "O"), move.number] = after
        for move in moves(step.request + step.block):
            copy.may_use[: count if thread.repeat else index + 1] |= 1 << move.cell - 1
        copy.requests.extend((index, move.number, step.priority) for move in moves(step.request))
        copy.blocks.extend((index, move.number) for move in moves(step.block))
    return copy
