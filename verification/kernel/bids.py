"""A player file's bids in many positions at once, and what its b-threads remember there.

This is the runtime's rule of selection on NumPy columns, for the walk that needs no solved graph.
A rule over every move is a test on a table of facts. A live copy that lists cells is a small finite
automaton, whose present step is one column of a state's *memory*. The rules that answer X's move
share one more column, which holds that move. The loops over bitboards that these and the walk
need are compiled, and come first.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import compiled_in_place
from games.board.compiled.bitboards import (
    OPEN,
    Board,
    board_of,
    can_win,
    first_move,
    move_cells,
    play_move,
    result_of,
)
from games.board.compiled.search import UNKNOWN, Memory, position_hash, secures
from games.board.game import Game, Move
from games.board.relations import answering_cells
from games.graph import CAN_WIN, THREATENED
from players.conditions import Condition
from players.contexts import Context, Step, Term, Thread
from players.player import STEPS_IN_A_PRIORITY, Player, move_ranks
from verification.kernel.move_facts import Ints, Mask, MoveFacts

_DORMANT, _FINISHED = -1, -2
"""In place of a live copy's step: its conditions do not hold, or it can never act again."""
_NO_ANSWER = -1


class Moves(NamedTuple):
    """Each legal move of some positions, lowest first. The rows of one array."""

    source: NDArray[np.int64]
    number: NDArray[np.int64]
    mover: NDArray[np.int64]
    """The marks after the move, of the side that makes it."""
    waiter: NDArray[np.int64]
    result: NDArray[np.int64]
    """For the mover, or `OPEN`."""

    def only(self, kept: Mask) -> Moves:
        """Return some of the moves."""
        return Moves(*[column[kept] for column in self])


@compiled_in_place
def list_moves(board: Board, own: Ints, theirs: Ints, plies: int, out: Ints) -> int:
    """Fill the columns of `out` with `Moves` of positions that are not over; return how many."""
    count = 0
    for source in range(len(own)):
        cells = move_cells(board, own[source], theirs[source])
        while cells:
            move = first_move(cells, own[source])
            mover, waiter = play_move(board, own[source], theirs[source], move)
            out[0, count], out[1, count], out[2, count], out[3, count] = source, move, mover, waiter
            out[4, count] = result_of(board, mover, waiter, plies + 1)
            cells, count = cells & (cells - 1), count + 1
    return count


@compiled_in_place
def fill_flags(
    board: Board, marks: Ints, result: NDArray[np.int8], flags: NDArray[np.uint8]
) -> None:
    """Flag the positions that are not over. Rows of `marks` begin with the side to move's."""
    for row in range(len(flags)):
        if result[row] != OPEN:
            continue
        if can_win(board, marks[row, 0], marks[row, 1]):
            flags[row] = CAN_WIN
        elif can_win(board, marks[row, 1], marks[row, 0]):
            flags[row] = THREATENED


@compiled_in_place
def _number_rows(
    rows: Ints, table: NDArray[np.int32], numbers: NDArray[np.int32], firsts: NDArray[np.int32]
) -> int:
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


def distinct_rows(rows: Ints) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return each row's number among the distinct rows, and where each of those first appears."""
    numbers, firsts = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    table = np.zeros(2 << len(rows).bit_length(), np.int32)
    return numbers, firsts[: _number_rows(np.ascontiguousarray(rows), table, numbers, firsts)]


@compiled_in_place
def narrow_values(
    board: Board, sites: Ints, memory: Memory, marks: Ints, plies: int, bounds: Ints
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


class _Copy(NamedTuple):
    """One thread on one instance. A table's last two rows are `_FINISHED` and `_DORMANT`."""

    rule: int
    when: list[tuple[str, int]]
    requests: list[tuple[int, int, float]]
    """A step, the number of a move that it requests, and its priority."""
    blocks: list[tuple[int, int]]
    following: NDArray[np.int32]
    """For each step, side (X is 0) and move, the next step."""
    may_use: NDArray[np.int64]
    """For each step, the cells that the copy may yet request or block."""


class _Rule(NamedTuple):
    """One thread over every move, or over the answers to X's move, and its bid on each."""

    number: int
    conditions: tuple[Condition, ...]
    step: Step
    answers: Ints | None
    """For each cell, the numbers of the moves that answer X's there. Row 0 has none."""


class Bids:
    """One player's bids. `memory` has a row for each position, and a column for each live copy.

    Only the *stateful* copies have one: those whose bid can depend on more than the position.
    The next column has the cell of X's last move while some rule answers it, and otherwise 0.
    """

    def __init__(self, player: Player) -> None:
        game = player.board
        self._game, self._ranks = game, np.array(move_ranks(player.ties, game))
        self._rule_count = len(player.rules)
        self._rules: list[_Rule] = []
        self._waits = any(context.answers for context in player.contexts)
        self._stateful: list[_Copy] = []
        self._stateless: list[_Copy] = []
        for number, (context, thread) in enumerate(player.rules):
            if not context.instances:
                bid = context.bid_of(thread)
                self._rules.append(_Rule(number, context.conditions, bid, _answers(context, game)))
            for cells in context.all_instances(game):
                copies = self._stateful if _is_stateful(thread, game) else self._stateless
                copies.append(_copy(number, context.when, thread, cells, game))
        columns = len(self._stateful) + 1 if self._waits else len(self._stateful)
        self.width = 4 * math.ceil(columns / 4)  # Whole pairs of 64-bit words, for hashing.

    def first_memory(self) -> NDArray[np.int32]:
        """Return the memory of the empty board."""
        empty, memory = np.zeros(1, np.int64), np.zeros((1, self.width), np.int32)
        for column, copy in enumerate(self._stateful):
            memory[:, column] = np.where(self._holds(copy, empty, empty), 0, _DORMANT)
        return memory

    def memory_after(
        self, memory: NDArray[np.int32], moves: Moves, by_o: bool
    ) -> NDArray[np.int32]:
        """Return the memory after each move."""
        after = np.zeros((len(moves.source), self.width), np.int32)
        noughts, crosses = (moves.mover, moves.waiter) if by_o else (moves.waiter, moves.mover)
        for column, copy in enumerate(self._stateful):
            step = copy.following[memory[moves.source, column], int(by_o), moves.number]
            if not self._game.pops:
                step[copy.may_use[step] & ~(noughts | crosses) == 0] = _FINISHED
            after[:, column] = np.where(self._holds(copy, noughts, crosses), step, _DORMANT)
        if self._waits and not by_o:
            after[:, len(self._stateful)] = self._answered_cells(moves)
        return after

    def _answered_cells(self, moves: Moves) -> Ints:
        """Return the cell of each of X's moves, or 0 if no rule will bid on an answer to it.

        Forgetting the others lets the lines that lead to one position merge.
        """
        is_drop = (moves.number % 2 == 0) & (moves.result == OPEN)
        cells = np.where(is_drop, moves.number // 2 + 1, 0)
        answered = np.zeros(len(cells), np.bool_)
        support = board_of(self._game).support
        for _, conditions, _, answers in self._rules:
            for numbers in () if answers is None else answers.T:
                rows = np.flatnonzero(~answered & (numbers[cells] != _NO_ANSWER))
                noughts, crosses = moves.waiter[rows], moves.mover[rows]
                answer = numbers[cells[rows]]
                bit, under = 1 << answer // 2, support[answer // 2]
                is_playable = (noughts | crosses) & (bit | under) == under
                facts = MoveFacts(self._game, answer, (noughts, crosses), (noughts | bit, crosses))
                answered[rows] = is_playable & facts.meeting(conditions)
        return np.where(answered, cells, 0)

    def selectable(
        self, noughts: Ints, crosses: Ints, memory: NDArray[np.int32], moves: Moves
    ) -> Mask:
        """Return which of O's moves are its ties."""
        priority, blocked = self._of_cells(noughts, crosses, memory, moves)
        for rule, live in self._over_moves(noughts, crosses, memory, moves):
            if rule.step.request:
                np.maximum(priority, rule.step.priority, out=priority, where=live)
            if rule.step.block:
                blocked |= live
        priority[blocked] = -np.inf
        starts = np.flatnonzero(np.diff(moves.source, prepend=-1))
        highest = np.maximum.reduceat(priority, starts)[moves.source]
        tied = (priority == highest) & (priority > -np.inf)
        ranks = np.where(tied, self._ranks[moves.number], len(self._ranks))
        chosen: Mask = tied & (ranks == np.minimum.reduceat(ranks, starts)[moves.source])
        return chosen

    def by_rule(
        self, noughts: Ints, crosses: Ints, memory: NDArray[np.int32], moves: Moves
    ) -> tuple[NDArray[np.float64], Mask]:
        """Return for each rule and move the priority of its request, and whether it blocks it.

        A priority has the bonus that the order of ties gives the move, as on the runtime.
        """
        priority = np.full((self._rule_count, len(moves.source)), -np.inf)
        blocked = np.zeros(priority.shape, np.bool_)
        for rule, live in self._over_moves(noughts, crosses, memory, moves):
            if rule.step.request:
                priority[rule.number, live] = rule.step.priority
            if rule.step.block:
                blocked[rule.number] = live
        for copy, steps in self._steps_of_copies(noughts, crosses, memory):
            own, at = priority[copy.rule], np.broadcast_to(steps, len(noughts))[moves.source]
            for step, move, bid in copy.requests:
                np.maximum(own, bid, out=own, where=(at == step) & (moves.number == move))
            for step, move in copy.blocks:
                blocked[copy.rule] |= (at == step) & (moves.number == move)
        bonuses = (self._ranks.max() - self._ranks) / STEPS_IN_A_PRIORITY
        return priority + bonuses[moves.number], blocked

    def _over_moves(
        self, noughts: Ints, crosses: Ints, memory: NDArray[np.int32], moves: Moves
    ) -> Iterator[tuple[_Rule, Mask]]:
        """Yield each rule that lists no cells, with the moves that it bids on."""
        now = noughts[moves.source], crosses[moves.source]
        facts = MoveFacts(self._game, moves.number, now, (moves.mover, moves.waiter))
        for rule in self._rules:
            live = facts.meeting(rule.conditions)
            if rule.answers is not None:
                last = memory[moves.source, len(self._stateful)]
                live &= (rule.answers[last] == moves.number[:, None]).any(axis=1)
            yield rule, live

    def _of_cells(
        self, noughts: Ints, crosses: Ints, memory: NDArray[np.int32], moves: Moves
    ) -> tuple[NDArray[np.float64], Mask]:
        """Return each move's highest priority among contexts that list cells, and any block."""
        if not (self._stateful or self._stateless):
            return np.full(len(moves.source), -np.inf), np.zeros(len(moves.source), np.bool_)
        priority = np.full((len(self._ranks), len(noughts)), -np.inf)
        blocked = np.zeros(priority.shape, np.bool_)
        for copy, steps in self._steps_of_copies(noughts, crosses, memory):
            for step, move, bid in copy.requests:
                np.maximum(priority[move], bid, out=priority[move], where=steps == step)
            for step, move in copy.blocks:
                blocked[move] |= steps == step
        return priority[moves.number, moves.source], blocked[moves.number, moves.source]

    def _steps_of_copies(
        self, noughts: Ints, crosses: Ints, memory: NDArray[np.int32]
    ) -> Iterator[tuple[_Copy, NDArray[np.integer]]]:
        """Yield each live copy that lists cells, with the step that it is at in each position."""
        yield from zip(self._stateful, memory.T, strict=False)
        for copy in self._stateless:
            yield copy, np.where(self._holds(copy, noughts, crosses), 0, _DORMANT)

    def _holds(self, copy: _Copy, noughts: Ints, crosses: Ints) -> Mask | bool:
        """Return where a copy's conditions hold, or `True` if it has none."""
        holds: Mask | bool = True
        for kind, cell in copy.when:
            bit = 1 << (cell - 1)
            if kind in ("X", "O"):
                holds &= (crosses if kind == "X" else noughts) & bit != 0
            elif kind == "playable" and cell in self._game.below:
                under = 1 << (self._game.below[cell] - 1)
                holds &= (noughts | crosses) & (bit | under) == under
            else:
                holds &= (noughts | crosses) & bit == 0
        return holds


def _answers(context: Context, game: Game) -> Ints | None:
    if context.answers is None:
        return None
    table = answering_cells(game, context.answers)
    answers = np.full((len(table) + 1, max(map(len, table.values()))), _NO_ANSWER, np.int64)
    for last, cells in table.items():
        answers[last, : len(cells)] = [Move("O", cell).number for cell in cells]
    return answers


def _is_stateful(thread: Thread, game: Game) -> bool:
    """Return whether a copy's bid can depend on more than the position."""
    step, *later = thread.steps
    ends_with_its_cell = len(step.request) == 1 and not (step.block or game.pops)
    never_ends = thread.repeat or not (step.request or step.wait)
    return bool(later) or not (never_ends or (ends_with_its_cell and not step.wait))


def _copy(
    rule: int, when: tuple[Term, ...], thread: Thread, cells: tuple[int, ...], game: Game
) -> _Copy:
    def moves(terms: tuple[Term, ...]) -> list[Move]:
        found = [
            Move("O" if kind.endswith("O") else "X", cells[slot], pop=kind.startswith("pop"))
            for kind, slot in terms
        ]
        return [move for move in found if not move.pop or move.cell in game.pop_cells]

    count = len(thread.steps)
    following = np.empty((count + 2, 2, 2 * len(game.cells)), np.int32)
    following[:] = np.array([*range(count), _FINISHED, 0])[:, None, None]
    copy = _Copy(
        rule,
        [(kind, cells[slot]) for kind, slot in when],
        [],
        [],
        following,
        np.zeros(count + 2, np.int64),
    )
    for index, step in enumerate(thread.steps):
        after = index + 1
        if after == count:
            after = 0 if thread.repeat else _FINISHED
        for move in moves(step.request + step.wait):
            following[index, int(move.side == "O"), move.number] = after
        for move in moves(step.request + step.block):
            copy.may_use[: count if thread.repeat else index + 1] |= 1 << move.cell - 1
        copy.requests.extend((index, move.number, step.priority) for move in moves(step.request))
        copy.blocks.extend((index, move.number) for move in moves(step.block))
    return copy
