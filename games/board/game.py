"""The one description of a board game, from which everything else is derived.

A board's rules in a sentence.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from bp import Constant, Entity, Event, Program
from bp.lowlevel import plain
from bpfiles import counted
from games.arena import Side
from games.board import referee
from games.board.facts import Site, board_fact_names, fact_reader, sites_of
from games.board.move import Move, cell_mask
from games.board.position import Position
from games.board.size import MAX_CELLS, MAX_COMPILED_CELLS, MAX_POSITIONS, estimated_positions

if TYPE_CHECKING:
    from games.solution import Solution


@dataclass(frozen=True)
class Game(Constant):
    """Two sides take turns to mark cells, which are numbered from 1."""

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
    definition: Any = field(default=None, repr=False, compare=False)
    """For a user's game, the data that a file needs to stand alone."""
    own_facts: Any = field(default=None, repr=False)
    """The `OwnFacts` that `with_facts` has added, if any."""

    move_kind = "cell"
    entity_kinds = ("board", "cell", "line")

    @property
    def needs_code(self) -> bool:
        """Whether it has facts of the user's own, which no file can hold."""
        return self.own_facts is not None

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
    def sites(self) -> dict[int, Site]:
        """Where each cell lies."""
        return sites_of(self)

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
        return tuple(sorted(drops + [Move(side, cell, True) for cell in self.pop_cells]))

    def events(self, side: Side) -> tuple[Event, ...]:
        """Return `moves(side)` as events."""
        return tuple(move.event for move in self.moves(side))

    @cached_property
    def fact_names(self) -> tuple[str, ...]:
        """The facts of a move that can be other than 0 on this board."""
        return (*self.own_fact_names, *board_fact_names(self))

    def offer(self, entity: Entity) -> tuple[Position, Move] | None:
        """Return the position and O's move on a cell, if there is one. A taken cell is popped."""
        pop = entity.mark == "O" and entity.id in self.pop_cells
        # The board is read last, so that a change to it concerns only the cells that can be played.
        if (pop or entity.playable) and (position := referee.current_position()).turn == "O":
            return position, Move("O", entity.id, pop)
        return None

    def offered_move(self, entity: Entity) -> Move:
        """Return the move of a cell that has an `offer`."""
        return Move("O", entity.id, entity.mark == "O")

    def kind_of_fact(self, name: str) -> type | None:
        """Return `int` or, for a user's fact, perhaps `str`; `None` if there is no such fact."""
        if self.own_facts and name in self.own_fact_names:
            return self.own_facts.kind(name)
        return int if fact_reader(name) else None

    def is_move(self, event: Event) -> bool:
        """Return whether either side could ever make this move."""
        return event in self._all_events and type(plain(event.data)) is int

    @cached_property
    def _all_events(self) -> frozenset[Event]:
        return frozenset(self.events("X") + self.events("O"))

    def split_line(self, line: str | Iterable[object]) -> list[str]:
        """Split `X1,O5` or `X1 O5`, or each item of a list, into moves."""
        text = line if isinstance(line, str) else " ".join(map(str, line))
        return text.replace(",", " ").split()

    def start(self, first: Side) -> Position:
        """Return the empty board."""
        return Position(self, first)

    def rules(self, first: Side = "X") -> Program:
        """Return a new program with the rules and no players."""
        return referee.board_rules(self, first)

    def add_free_player(self, program: Program, side: Side) -> None:
        """Add a side that requests all its moves. The rules block the illegal ones."""
        program.add(referee.play_anything, self.events(side), name=f"{side} plays anything")

    def solve(self) -> Solution:
        """Return every position with its value, or raise `TooLarge`."""
        from games.board.solution import solve_board

        return solve_board(self)

    def description(self) -> Any:
        """Return what a file holds so that `load_game` gives this game back, or asks for it."""
        if self.own_facts:
            facts = list(self.own_fact_names)
            return {"name": self.name, "fingerprint": self.own_facts.fingerprint, "facts": facts}
        return self.definition or self.name

    def in_words(self) -> str:
        """Return the rules in a sentence."""
        return board_in_words(self)

    def __str__(self) -> str:
        return self.name


def board_in_words(game: Game) -> str:
    """Say how the sides move, and how the game ends."""
    return f"X and O take turns to {_move(game)}; {_ending(game)}."


def _move(game: Game) -> str:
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


def _ending(game: Game) -> str:
    length = len(game.lines[0])
    line, lines = f"{length} in a row, across, down or diagonally,", f"lines of {length}"
    if game.definition:
        line = f"all the cells of one of its {len(game.lines):,} lines"
        line, lines = line if len(game.lines) > 1 else "all the cells of its line", "lines"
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
