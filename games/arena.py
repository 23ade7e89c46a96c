"""What every game answers. Code that verifies, plays or learns asks only this."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

from bp import Entity, Event, EventSet, Program, named
from bpfiles import InputError

if TYPE_CHECKING:
    from games.solution import Solution

Side: TypeAlias = Literal["X", "O"]
SIDES: tuple[Side, Side] = ("X", "O")

Value: TypeAlias = int | bool | str
"""What a fact can be."""

MOVES: EventSet = named("X", "O", "pop_X", "pop_O")
"""Every move of either side."""

DRAW = Event("draw")
RESULTS: dict[Event, str] = {Event("X wins"): "X", Event("O wins"): "O", DRAW: "draw"}
"""The events that end a game, and what `result` calls them."""


def other(side: Side) -> Side:
    """Return the opposing side."""
    return "O" if side == "X" else "X"


class Action(Protocol):
    """A move. As text, it is spelled as users type it."""

    @property
    def side(self) -> Side: ...

    @property
    def number(self) -> int:
        """Its number, which is unique among the moves of its position and gives their order."""

    @property
    def event(self) -> Event:
        """The move as the b-threads see it."""

    def swapped(self) -> Action:
        """Return the same move made by the other side."""


class State(Protocol):
    """A position. It is immutable, and equal to any other from which the game goes on alike."""

    @property
    def game(self) -> Any: ...

    @property
    def turn(self) -> Side: ...

    def moves(self) -> Sequence[Action]:
        """Return the legal moves in order; none when the game is over."""

    def after(self, move: Any) -> State:
        """Return the position after a legal move."""

    def result(self) -> str | None:
        """Return the winner or `"draw"`, or `None` while the game goes on."""

    def fact(self, name: str, move: Any) -> Value:
        """Return what a player's condition may look at. On a board, that depends on the move."""

    def can_win(self) -> bool:
        """Return whether the side to move can win at once."""

    def is_threatened(self) -> bool:
        """Return whether the side to move has to keep the other from winning at once."""

    def move(self, number: int) -> Action:
        """Return the legal move with this number."""

    def move_of(self, event: Event) -> Action:
        """Return the legal move that an event stands for."""

    def parse(self, text: str) -> Action:
        """Read a legal move, or raise an `InputError` that lists them."""

    def rows(self) -> list[str]:
        """Return the position as lines of text."""

    def key(self) -> str:
        """Return the text under which a learned table files the position."""

    def canonical(self) -> Hashable:
        """Return what is equal for a position and its mirror images and rotations."""


class Arena(Protocol):
    """A game for two sides, without chance or secrets."""

    @property
    def name(self) -> str: ...

    @property
    def cells(self) -> tuple[int, ...]:
        """The cells that a player can list. Only a board has any."""

    @property
    def fact_names(self) -> tuple[str, ...]:
        """The facts that conditions can name."""

    @property
    def own_fact_names(self) -> tuple[str, ...]:
        """The facts that the user has added to a board."""

    @property
    def move_kind(self) -> str:
        """The kind of the entities that stand for moves in the context of its `rules`."""

    @property
    def entity_kinds(self) -> tuple[str, ...]:
        """The kinds of all the entities in that context, which a player may not add or change."""

    @property
    def without_own_facts(self) -> Arena:
        """The game as it was before `with_facts`."""

    @property
    def needs_code(self) -> bool:
        """Whether a file holds only its fingerprint, so that the user has to supply it."""

    @property
    def fits_a_bitboard(self) -> bool:
        """Whether compiled code can play it without a solution."""

    @property
    def fits_the_solver(self) -> bool:
        """Whether solving it is worth trying. It may still turn out too large."""

    def offer(self, entity: Entity) -> Any:
        """Return the position and the move if such an entity is a legal move of O's, or `None`."""

    def offered_move(self, entity: Entity) -> Action:
        """Return the move of an entity that has an `offer`, without reading the context."""

    def kind_of_fact(self, name: str) -> type | None:
        """Return `str` or `int`, or `None` if there is no such fact."""

    def events(self, side: Side) -> Sequence[Event]:
        """Return the moves that a side is known to have."""

    def is_move(self, event: Event) -> bool:
        """Return whether an event has the form of one of its moves."""

    def split_line(self, line: str | Iterable[object]) -> list[str]:
        """Split a line of play, such as `X1,O5` or `X:take 2, O:take 1`, into its moves."""

    def start(self, first: Side) -> State:
        """Return the first position."""

    def rules(self, first: Side = "X") -> Program:
        """Return the rules as b-threads, with the position in the entity `"board"`."""

    def add_free_player(self, program: Program, side: Side) -> None:
        """Add a side that requests each of its legal moves, beside the rules."""

    def solve(self) -> Solution:
        """Return every position with its value, or raise `TooLarge`."""

    def description(self) -> Any:
        """Return what a file holds to name this game."""

    def in_words(self) -> str:
        """Return its rules in a sentence or two."""


class Oracle(Protocol):
    """Knows how a game ends with best play."""

    def value(self, position: Any) -> str:
        """Return who wins from a position, or `"draw"`."""

    def optimal_moves(self, position: Any) -> Sequence[Action]:
        """Return the moves that keep a position's value."""


def moves_along(start: State, numbers: Sequence[int]) -> list[Action]:
    """Return the line of play whose moves have these numbers."""
    line = []
    for number in numbers:
        line.append(start.move(number))
        start = start.after(line[-1])
    return line


def opener_of(game: Arena, line: Sequence[str], openers: Sequence[Side]) -> Side:
    """Return the first of the openers that can have begun a line; if none can, the first."""
    for opener in openers:
        with contextlib.suppress(InputError):
            game.start(opener).parse(line[0])
            return opener
    return openers[0]
