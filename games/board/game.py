"""A board game, its positions and its moves, in plain Python and for boards of any size.

`Game` is the one description of a board, from which its b-threads and its compiled rules are
derived. A `Position` holds each side's marks as the bits of one number, cell 1 lowest.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import comb
from operator import index
from typing import NamedTuple, Protocol

from bp import Constant, Event
from bp.values import plain
from bpfiles.errors import counted
from games.arena import Action, Side, Value, illegal_move, kind_of, other
from games.board.facts import (
    WHOLE_BOARD_FACTS,
    CellSite,
    board_fact_names,
    cell_mask,
    fact_of_cell,
    is_board_fact,
    sites_of,
)

MAX_CELLS = 31
MAX_POSITIONS = 20_000_000
"""With `MAX_CELLS`, the limit of the solver."""
MAX_COMPILED_CELLS = 56
"""For searching and walking without a solution. The oracle's table uses a word's other bits."""

_MOVE = re.compile(r"(pop)?_?([xo])?\(?(\d{1,4})\)?", re.IGNORECASE)


class Move(NamedTuple):
    """A mark put on a cell, or a disc popped from it.

    >>> move = Move("O", 5)
    >>> str(move), move.number, move.event == O(5)
    ('O5', 8, True)
    """

    side: Side
    cell: int
    pop: bool = False

    @classmethod
    def of(cls, event: Event) -> Move:
        """Return the move that an event stands for."""
        side: Side = "X" if event.name.endswith("X") else "O"
        return cls(side, plain(event.data), pop=event.name.startswith("pop"))

    @classmethod
    def numbered(cls, side: Side, number: int) -> Move:
        """Return the move with this `number`."""
        number = index(number)
        return cls(side, number // 2 + 1, pop=number % 2 == 1)

    @property
    def number(self) -> int:
        """The move's index in compiled code, whichever side makes it. Lower cells come first."""
        drop = 2 * (index(self.cell) - 1)
        return drop + 1 if self.pop else drop

    @property
    def event(self) -> Event:
        """The move as the b-threads see it."""
        return Event(f"pop_{self.side}" if self.pop else self.side, self.cell)

    def swapped(self) -> Move:
        """Return the same move made by the other side."""
        return Move(other(self.side), self.cell, self.pop)

    def __str__(self) -> str:
        return f"{'pop_' if self.pop else ''}{self.side}{self.cell}"


def X(cell: int) -> Event:
    """Return the event of X marking a cell."""
    return Event("X", cell if type(cell) is int else plain(cell))


def O(cell: int) -> Event:  # noqa: E743
    """Return the event of O marking a cell."""
    return Event("O", cell if type(cell) is int else plain(cell))


class OwnFacts(Protocol):
    """The values of the facts that a user has added to a board, for each legal move of O's."""

    board: Game
    """The board without them."""
    columns: dict[str, list[Value]]
    fingerprint: str

    def value(self, name: str, position: Position, move: Move) -> Value:
        """Return a fact of a move."""

    def answers(self, name: str) -> Iterator[tuple[tuple[Position, Move], Value]]:
        """Yield each position and move, with a fact's value there."""


@dataclass(frozen=True)
class Game(Constant):
    """A board game: two sides take turns to mark cells, which are numbered from 1.

    >>> from games import load_game
    >>> game = load_game("connect-four:columns=3,rows=2,connect=3")
    >>> game.lines, game.stacks
    (((1, 2, 3), (4, 5, 6)), ((4, 1), (5, 2), (6, 3)))
    """

    name: str
    layout: tuple[tuple[int, ...], ...] = field(repr=False)
    """The cells as they are drawn, row by row; 0 is a gap."""
    lines: tuple[tuple[int, ...], ...] = field(repr=False)
    symmetries: tuple[tuple[int, ...], ...] = field(repr=False)
    """Each gives the image of cell `n` at index `n - 1`. The identity is first."""
    stacks: tuple[tuple[int, ...], ...] = field(default=(), repr=False)
    """Under gravity, the cells of each column from the bottom up."""
    scoring: str = field(default="first-line", repr=False)
    """`first-line` wins, `misere` (the first line loses) or `most-lines` on a full board."""
    pops: bool = field(default=False, repr=False)
    popper_wins_double: bool = field(default=True, repr=False)
    move_limit: int | None = field(default=None, repr=False)
    definition: dict[str, object] | None = field(default=None, repr=False, compare=False)
    """For a user's game, the data that a file needs to stand alone."""
    own_facts: OwnFacts | None = field(default=None, repr=False)
    """The facts that `with_facts` has added, if any."""

    @property
    def fits_a_bitboard(self) -> bool:
        """Whether compiled code can play it without a solution."""
        return len(self.cells) <= MAX_COMPILED_CELLS

    @property
    def fits_the_solver(self) -> bool:
        """Whether solving it is worth trying. It may still turn out too large."""
        return len(self.cells) <= MAX_CELLS and estimated_positions(self) <= 2 * MAX_POSITIONS

    @property
    def without_own_facts(self) -> Game:
        """The board as it was before `with_facts`."""
        return self.own_facts.board if self.own_facts else self

    @cached_property
    def own_fact_names(self) -> tuple[str, ...]:
        """The facts that the user has added."""
        return tuple(self.own_facts.columns) if self.own_facts else ()

    @cached_property
    def cells(self) -> tuple[int, ...]:
        """The numbers of all cells."""
        return tuple(range(1, len(self.symmetries[0]) + 1))

    @cached_property
    def below(self) -> dict[int, int]:
        """For each cell that needs support, the cell under it."""
        return {up: down for stack in self.stacks for down, up in pairwise(stack)}

    @cached_property
    def line_masks(self) -> tuple[int, ...]:
        """The lines as bits."""
        return tuple(map(cell_mask, self.lines))

    @cached_property
    def sites(self) -> dict[int, CellSite]:
        """Where each cell lies."""
        return sites_of(self.layout, self.lines, self.stacks)

    @cached_property
    def pop_cells(self) -> tuple[int, ...]:
        """The cells from which a disc can be popped."""
        return tuple(sorted(stack[0] for stack in self.stacks)) if self.pops else ()

    @property
    def longest(self) -> int:
        """The most moves that one game can have."""
        return self.move_limit or len(self.cells)

    @property
    def most_moves(self) -> int:
        """The most legal moves that one position can have."""
        loose = len(self.cells) - sum(map(len, self.stacks))
        return loose + len(self.stacks) + len(self.pop_cells)

    def moves(self, side: Side) -> tuple[Move, ...]:
        """Return every move that the side could ever make, lowest cells first."""
        drops = [Move(side, cell) for cell in self.cells]
        return tuple(sorted(drops + [Move(side, cell, pop=True) for cell in self.pop_cells]))

    def events(self, side: Side) -> tuple[Event, ...]:
        """Return `moves(side)` as events."""
        return tuple(move.event for move in self.moves(side))

    @cached_property
    def fact_names(self) -> tuple[str, ...]:
        """The facts of a move that can be other than 0 on this board."""
        return (*self.own_fact_names, *board_fact_names(max(map(len, self.lines))))

    def kind_of_fact(self, name: str) -> type | None:
        """Return `int` or, for a user's fact, its `kind_of`; `None` if there is no such fact."""
        if self.own_facts and name in self.own_fact_names:
            return kind_of(self.own_facts.columns[name][0])
        return int if is_board_fact(name) else None

    def split_line(self, line: str | Iterable[object]) -> list[str]:
        """Split `X1,O5` or `X1 O5`, or each item of a list, into moves."""
        text = line if isinstance(line, str) else " ".join(map(str, line))
        return text.replace(",", " ").split()

    def start(self, first: Side) -> Position:
        """Return the empty board."""
        return Position(self, first)

    def description(self) -> str | dict[str, object]:
        """Return what a file holds so that `load_game` gives this game back, or asks for it."""
        if self.own_facts:
            facts = list(self.own_fact_names)
            return {"name": self.name, "fingerprint": self.own_facts.fingerprint, "facts": facts}
        return self.definition or self.name

    def in_words(self) -> str:
        """Return the rules in a sentence."""
        return f"X and O take turns to {_moves_in_words(self)}; {_ending_in_words(self)}."

    def __str__(self) -> str:
        return self.name


class Position(NamedTuple):
    """The marks on a board as bits, who is to move, and how many moves were made.

    >>> from games import load_game
    >>> position = load_game("tic-tac-toe").start("X")
    >>> for move in Move("X", 1), Move("O", 5), Move("X", 2):
    ...     position = position.after(move)
    >>> print(position)
    X X .
    . O .
    . . .
    >>> position.threats("X"), position.fact("X_lines_lacking_1", Move("O", 3))
    ({3}, 1)
    """

    game: Game
    turn: Side = "X"
    crosses: int = 0
    noughts: int = 0
    plies: int = 0

    def marks(self, side: Side) -> int:
        """Return one side's cells as bits."""
        return index(self.crosses if side == "X" else self.noughts)

    def mark(self, cell: int) -> Side | None:
        """Return whose mark is on a cell."""
        bit = 1 << (index(cell) - 1)  # A NumPy integer would overflow.
        if self.crosses & bit:
            return "X"
        return "O" if self.noughts & bit else None

    def playable(self, cell: int) -> bool:
        """Return whether a cell is empty and, under gravity, supported."""
        taken = (self.crosses | self.noughts) << 1  # Now a cell's number is that of its bit.
        if taken >> index(cell) & 1:
            return False
        support = self.game.below.get(cell)
        return support is None or bool(taken >> support & 1)

    def moves(self) -> list[Move]:
        """Return the legal moves, lowest cells first; none when the game is over."""
        return [] if self.result() else self.open_moves()

    def open_moves(self) -> list[Move]:
        """Return the moves that the board allows, without asking whether the game is over."""
        moves = [Move(self.turn, cell) for cell in self.game.cells if self.playable(cell)]
        if self.game.pops:
            own = [cell for cell in self.game.pop_cells if self.mark(cell) == self.turn]
            moves = sorted(moves + [Move(self.turn, cell, pop=True) for cell in own])
        return moves

    def after(self, move: Action) -> Position:
        """Return the position after a legal move."""
        if not isinstance(move, Move):
            raise _no_move(move)
        crosses, noughts = self.crosses, self.noughts
        if move.pop:
            stack = next(stack for stack in self.game.stacks if stack[0] == move.cell)
            crosses, noughts = _fallen(crosses, stack), _fallen(noughts, stack)
        elif move.side == "X":
            crosses |= 1 << (index(move.cell) - 1)
        else:
            noughts |= 1 << (index(move.cell) - 1)
        return Position(self.game, other(move.side), crosses, noughts, self.plies + 1)

    def lines(self, side: Side) -> int:
        """Return how many lines a side has completed."""
        marks = self.marks(side)
        return len([line for line in self.game.line_masks if marks & line == line])

    def threats(self, side: Side) -> set[int]:
        """Return the playable cells that would complete one of a side's lines."""
        missing = ~self.marks(side)
        gaps = [line & missing for line in self.game.line_masks]
        last_cells = [gap.bit_length() for gap in gaps if gap.bit_count() == 1]
        return set(filter(self.playable, last_cells))

    def result(self) -> str | None:
        """Return the winner or `"draw"`, or `None` while the game goes on."""
        game, mover = self.game, other(self.turn)
        is_full = (self.crosses | self.noughts).bit_count() == len(game.cells)
        if game.scoring == "most-lines":
            return self._leader() if is_full else None
        gave_a_line_away = game.pops and self.lines(self.turn) > 0
        if self.lines(mover) and (not gave_a_line_away or game.popper_wins_double):
            return self.turn if game.scoring == "misere" else mover
        if gave_a_line_away:
            return self.turn
        if self.plies >= game.longest or (is_full and not self.open_moves()):
            return "draw"
        return None

    def _leader(self) -> str:
        lead = self.lines("X") - self.lines("O")
        if lead == 0:
            return "draw"
        return "X" if lead > 0 else "O"

    def swapped(self) -> Position:
        """Return the position as the other side sees it."""
        return Position(self.game, other(self.turn), self.noughts, self.crosses, self.plies)

    def fact(self, name: str, move: Action) -> Value:
        """Return a fact of a move's cell, or of the whole board, or one of the user's own."""
        if name in WHOLE_BOARD_FACTS:
            return self._fact_of_board(name)
        if not isinstance(move, Move):
            raise _no_move(move)
        own = self.game.own_facts
        if own and name in own.columns:
            return own.value(name, self, move)
        if name == "pop":
            return bool(move.pop)
        site = self.game.sites[move.cell]
        return fact_of_cell(name, site, index(self.crosses), index(self.noughts))

    def _fact_of_board(self, name: str) -> int:
        if name == "marks":
            return (self.crosses | self.noughts).bit_count()
        side: Side = "X" if name.startswith("X") else "O"
        return self.lines(side) if name.endswith("lines") else len(self.threats(side))

    def can_win(self) -> bool:
        """Return whether the side to move can win at once."""
        return not self.result() and self._has_a_win()

    def is_threatened(self) -> bool:
        """Return whether the other side could win at once, if it were to move."""
        return not self.result() and self._replace(turn=other(self.turn))._has_a_win()

    def _has_a_win(self) -> bool:
        if self.game.scoring == "first-line" and not self.game.pops:
            return bool(self.threats(self.turn))
        return any(self.after(move).result() == self.turn for move in self.open_moves())

    def move(self, number: int) -> Move:
        """Return the move with this number."""
        return Move.numbered(self.turn, number)

    def move_of(self, event: Event) -> Move:
        """Return the move that an event stands for."""
        return Move.of(event)

    def parse(self, text: str) -> Move:
        """Read a legal move such as `X5`, `5` or `pop_O13`."""
        match = _MOVE.fullmatch(text.replace(" ", ""))
        if match and (match[2] or self.turn).upper() == self.turn:
            move = Move(self.turn, int(match[3]), bool(match[1]))
            if move in self.moves():
                return move
        raise illegal_move(text, self.moves())

    def key(self) -> str:
        """Return the cells as `X`, `O` and `.`; with pops, also `@` and the number of moves."""
        marks = "".join(self.mark(cell) or "." for cell in self.game.cells)
        return f"{marks}@{self.plies}" if self.game.pops else marks

    def canonical(self) -> tuple[str, ...]:
        """Return the least of the board's images, as a mark or `.` for each cell."""
        marks = [self.mark(cell) or "." for cell in self.game.cells]
        return min(tuple(marks[cell - 1] for cell in image) for image in self.game.symmetries)

    def rows(self) -> list[str]:
        """Return the board as one letter for each cell, `.` if it is empty, row by row."""
        letters = {cell: self.mark(cell) or "." for cell in self.game.cells}
        return ["".join(letters.get(cell, " ") for cell in row) for row in self.game.layout]

    def __str__(self) -> str:
        return "\n".join(map(" ".join, self.rows()))


def _fallen(marks: int, stack: tuple[int, ...]) -> int:
    """Return one side's marks after the bottom disc of a stack is popped."""
    moved = [down for down, up in pairwise(stack) if marks >> (up - 1) & 1]
    return marks & ~cell_mask(stack) | cell_mask(moved)


def _no_move(given: object) -> TypeError:
    return TypeError(f'expected a move such as Move("O", 5), not {given!r}')


def estimated_positions(game: Game) -> float:
    """Return a quick estimate of how many positions a board has.

    It counts the ways to lay out marks, discounted by the chance that a line came earlier.
    """
    # shapes[n] is the number of ways to choose n taken cells that gravity allows.
    shapes = [1]
    loose = len(game.cells) - sum(map(len, game.stacks))
    for height in [*map(len, game.stacks), *[1] * loose]:
        shapes = [sum(shapes[max(0, n - height) : n + 1]) for n in range(len(shapes) + height)]
    cells, total = len(game.cells), 0.0
    lengths = Counter(map(len, game.lines))
    for marks, count in enumerate(shapes[: game.longest + 1]):
        still_open = 1.0
        if game.scoring != "most-lines":
            for length, lines in lengths.items():
                chance = comb(max(marks - 1, 0) // 2, length) / comb(cells, length)
                still_open *= (1 - chance) ** (2 * lines)
        # Each pop and the drop that makes up for it bring the same boards back later.
        returns = (game.longest - marks) // 2 + 1 if game.pops else 1
        total += count * comb(marks, marks // 2) * still_open * returns
    return total


def _moves_in_words(game: Game) -> str:
    cells = len(game.cells)
    board = f"a board of {counted(cells, 'cell')}"
    if not game.definition:
        board = f"a board of {len(game.layout[0])} by {len(game.layout)} cells"
    if not game.below and not game.pops:
        return f"mark a free cell on {board}"
    if sum(map(len, game.stacks)) < cells:
        return f"mark a free cell on {board}, where a stack of cells fills from the bottom"
    popping = ", or to pop one of their own from the bottom row" if game.pops else ""
    return f"drop a disc into a column of {board}{popping}"


def _ending_in_words(game: Game) -> str:
    length = len(game.lines[0])
    line, lines = f"{length} in a row, across, down or diagonally,", f"lines of {length}"
    if game.definition:
        line, lines = "all the cells of its line", "lines"
        if len(game.lines) > 1:
            line = f"all the cells of one of its {len(game.lines):,} lines"
    if game.scoring == "most-lines":
        return f"when it is full, the side with more complete {lines} wins, or else it is a draw"
    first = f"the first to have {line} {'loses' if game.scoring == 'misere' else 'wins'}"
    if not game.pops:
        return f"{first}, and otherwise a full board is a draw"
    fate = "wins" if game.popper_wins_double else "loses"
    return (
        f"{first}, a pop that completes lines of both sides {fate}, and it is a draw "
        f"after {counted(game.longest, 'move')} or when no move is left"
    )
