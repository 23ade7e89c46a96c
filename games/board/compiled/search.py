"""An oracle for a board that is too large to solve: null-window alpha-beta search, compiled.

Each search answers one yes-or-no question, whether the side to move can force a draw or a win, and
leaves its bounds in a transposition table for the next. Numba cannot cache a recursive function
safely, so the search keeps its own stack. `secures_soon` asks the same about the next few moves.
"""

from __future__ import annotations

import math
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import LimitReached, ask_to_go_on
from bpfiles.compiling import compiled_in_place, inlined
from games.arena import State, other
from games.board.compiled.bitboards import (
    FIRST_LINE,
    LINE_COUNT,
    MISERE,
    OPEN,
    Board,
    bit_count,
    board_of,
    first_move,
    move_cells,
    play_move,
    result_of,
    site_table,
)
from games.board.game import MAX_COMPILED_CELLS, Game, Move, Position, estimated_positions

UNKNOWN = -1
# A row of the stack. The moves that are still to be tried follow, the most promising last.
_OWN, _THEIRS, _SLOT, _LEFT, MOVES_AT = range(5)
# An entry is two words, each with one side's marks. Above them, the first has the low 7 bits of
# the number of moves made, and the second its other 3 bits and then four bits of answers.
_ANSWERS = MAX_COMPILED_CELLS + 3
_KEY = (1 << _ANSWERS) - 1

_SLICE = 2_000_000
"""The steps between two chances to stop: about a third of a second."""
_MOST_ENTRIES = 2**24


class Memory(NamedTuple):
    """The transposition table and the stack of one thread's searches."""

    table: NDArray[np.int64]
    """Pairs of entries: the one nearest the start of the game, and the latest."""
    stack: NDArray[np.int64]
    steps: NDArray[np.int64]
    """How many more positions may be searched."""


@inlined
def position_hash(own: int, theirs: int, plies: int) -> int:
    """Return a hash of a position, in 31 bits."""
    digest = (own + plies) * 0x1E3779B97F4A7C15 ^ theirs * 0x3F58476D1CE4E5B9
    return (digest ^ digest >> 29) * 0x14D049BB133111EB >> 32 & 0x7FFFFFFF


@inlined
def _is_plain(board: Board) -> bool:
    """Return whether the first line wins, and marks stay where they are."""
    return board.scoring == FIRST_LINE and not board.pop_cells


@inlined
def _at_a_glance(
    board: Board, own: int, theirs: int, plies: int, goal: int, is_root: bool
) -> tuple[int, int]:
    """Return what `secures` would, or `UNKNOWN` and the cells of the moves worth a search."""
    answer, cells = UNKNOWN, move_cells(board, own, theirs)
    # Below the root of a plain game, a win was seen one move ahead.
    result = OPEN
    if is_root or not _is_plain(board) or not cells:
        result = result_of(board, theirs, own, plies)
    if result != OPEN:
        answer = int(-result >= goal)
    elif _is_plain(board):
        wins = losses = own_open = their_open = 0
        for index in range(len(board.lines)):
            gap, hole = board.lines[index] & ~own, board.lines[index] & ~theirs
            wins |= 0 if gap & (gap - 1) else gap
            losses |= 0 if hole & (hole - 1) else hole
            own_open |= 0 if gap & theirs else gap
            their_open |= 0 if hole & own else hole
        forced = losses & cells
        if wins & cells or not (goal or their_open):
            answer = 1
        elif forced & (forced - 1) or (goal and not own_open):
            answer = 0
        elif forced:
            cells = forced
    return answer, cells


@compiled_in_place
def secures_soon(
    board: Board, memory: Memory, own: int, theirs: int, plies: int, goal: int, horizon: int
) -> int:
    """Return 1 if the side to move can be sure of `goal` within `horizon` moves of its own, else 0.

    It keeps nothing in the table, so its answer never depends on what was asked before.
    """
    stack, root = memory.stack, plies
    last = root + 2 * horizon - 1
    if _is_plain(board) and goal:  # A glance sees the winning move.
        last -= 1
    while True:
        answer, cells = _at_a_glance(board, own, theirs, plies, goal, plies == root)
        if answer == UNKNOWN and plies == last:
            answer = (plies - root) & 1  # The other side has held out.
        if answer == UNKNOWN:
            stack[plies, _OWN], stack[plies, _THEIRS], stack[plies, _LEFT] = own, theirs, cells
        while answer != UNKNOWN:
            if plies == root:
                return answer
            plies, goal = plies - 1, 1 - goal
            answer = 1 if not answer else UNKNOWN if stack[plies, _LEFT] else 0
        own, cells = stack[plies, _OWN], stack[plies, _LEFT]
        stack[plies, _LEFT] = cells & (cells - 1)
        theirs, own = play_move(board, own, stack[plies, _THEIRS], first_move(cells, own))
        plies, goal = plies + 1, 1 - goal


@compiled_in_place
def secures(
    board: Board,
    sites: NDArray[np.int64],
    memory: Memory,
    own: int,
    theirs: int,
    plies: int,
    goal: int,
) -> int:
    """Return 1 if the side to move can force a result of at least `goal`, which is 0 or 1.

    Return 0 if it cannot, and `UNKNOWN` if the steps run out.
    """
    table, stack, root = memory.table, memory.stack, plies
    while True:
        memory.steps[0] -= 1
        if memory.steps[0] < 0:
            return UNKNOWN
        answer, cells = _at_a_glance(board, own, theirs, plies, goal, plies == root)
        if answer == UNKNOWN:
            slot = 4 * (position_hash(own, theirs, plies) & (len(table) // 4 - 1))
            low = own | (plies & 127) << MAX_COMPILED_CELLS
            high = theirs | plies >> 7 << MAX_COMPILED_CELLS
            for at in range(slot, slot + 4, 2):
                if table[at] == low and table[at + 1] & _KEY == high:
                    known = table[at + 1] >> _ANSWERS + 2 * goal & 3
                    answer = known - 1 if known else answer
        if answer == UNKNOWN:
            left = 0
            while cells:
                move, order = first_move(cells, own), 0
                cells &= cells - 1
                for index in range(sites[move >> 1, LINE_COUNT]):
                    line = sites[move >> 1, LINE_COUNT + 1 + index]
                    mine, others = bit_count(line & own), bit_count(line & theirs)
                    order += 0 if others else 2 + 3 * mine * mine
                    order += 0 if mine else 1 + 2 * others * others
                entry = (-order if board.scoring == MISERE else order) << 8 | move
                at = MOVES_AT + left
                while at > MOVES_AT and stack[plies, at - 1] > entry:
                    stack[plies, at] = stack[plies, at - 1]
                    at -= 1
                stack[plies, at] = entry
                left += 1
            stack[plies, _OWN], stack[plies, _THEIRS] = own, theirs
            stack[plies, _SLOT], stack[plies, _LEFT] = slot, left
        while answer != UNKNOWN:
            if plies == root:
                return answer
            plies, goal = plies - 1, 1 - goal
            answer = 1 if not answer else UNKNOWN if stack[plies, _LEFT] else 0
            if answer != UNKNOWN:
                low = stack[plies, _OWN] | (plies & 127) << MAX_COMPILED_CELLS
                high = stack[plies, _THEIRS] | plies >> 7 << MAX_COMPILED_CELLS
                # Two bits for each goal: 1 is no, and 2 is yes. A win answers both, as does a loss.
                known = (answer + 1) * (5 if answer == goal else 1 << 2 * goal)
                at = stack[plies, _SLOT]
                marks_kept = bit_count(table[at] | table[at + 1] & _KEY)
                if table[at] and marks_kept < bit_count(low | high):
                    at += 2
                if table[at] == low and table[at + 1] & _KEY == high:
                    known |= table[at + 1] >> _ANSWERS
                table[at], table[at + 1] = low, high | known << _ANSWERS
        stack[plies, _LEFT] -= 1
        move = stack[plies, MOVES_AT + stack[plies, _LEFT]] & 255
        theirs, own = play_move(board, stack[plies, _OWN], stack[plies, _THEIRS], move)
        plies, goal = plies + 1, 1 - goal


def new_memory(game: Game, entries: int = 0) -> Memory:
    """Return the memory for searches on a board. `secures_soon` needs no entries in the table."""
    ask_to_go_on(16 * entries)
    return Memory(
        np.zeros(2 * entries, np.int64),
        np.zeros((game.longest + 1, MOVES_AT + len(game.cells)), np.int64),
        np.zeros(1, np.int64),
    )


class OutOfSteps(LimitReached):
    """An oracle has searched as many positions as it may."""


class SearchOracle:
    """An `Oracle` that searches when it is asked, until it has searched `steps` positions in all.

    Threads take turns at it.

    >>> from games import load_game
    >>> game = load_game("mnk:columns=4,rows=3")
    >>> SearchOracle(game).value(game.start("O"))
    'O'
    """

    def __init__(self, game: Game, steps: float = math.inf) -> None:
        self.board, self.sites = board_of(game), site_table(game)
        entries = min(1 << int(estimated_positions(game) / 4 + 4096).bit_length(), _MOST_ENTRIES)
        self.memory = new_memory(game, entries)
        self.steps = steps
        self._slice = float(_SLICE)
        self._lock = threading.Lock()

    def allow_more_steps(self) -> None:
        """Refill the steps after a search has run out of them, or raise `OutOfSteps`."""
        ask_to_go_on()
        if self.steps <= 0:
            raise OutOfSteps("the search for a position's value ran out of steps")
        # A search starts again from what the table holds. Growing slices make sure that it ends.
        self._slice *= 1.002
        self.memory.steps[0] = int(self._slice)
        self.steps -= self._slice

    def value(self, position: State) -> str:
        """Return who wins from a position with best play, or `"draw"`."""
        assert isinstance(position, Position)
        if self._secures(position, 1):
            return position.turn
        return "draw" if self._secures(position, 0) else other(position.turn)

    def optimal_moves(self, position: State) -> list[Move]:
        """Return the moves that keep a position's value."""
        assert isinstance(position, Position)
        value = self.value(position)
        return [move for move in position.moves() if self.value(position.after(move)) == value]

    def _secures(self, position: Position, goal: int) -> bool:
        marks = position.marks(position.turn), position.marks(other(position.turn))
        question = (self.board, self.sites, self.memory, *marks, int(position.plies), goal)
        while True:
            with self._lock:  # The search runs without Python's lock, on one stack and one table.
                if (answer := secures(*question)) != UNKNOWN:
                    return bool(answer)
                self.allow_more_steps()
