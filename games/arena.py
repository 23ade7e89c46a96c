"""What every game answers. Code that serves games of any kind asks only this.

An `Arena` is a game, a `State` one of its positions, and an `Action` a move. On a board these are
`Game`, `Position` and `Move`, which answer much more, so code for boards takes those types. A game
does not solve or referee itself: `games.catalogue` gives its `Solution` and its `Referee`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Literal, Protocol, TypeAlias, TypeVar

from bp import Entity, Event, EventSet, Program, current_context, named
from bpfiles.budget import ask_to_go_on
from bpfiles.errors import InputError, quoted

Side: TypeAlias = Literal["X", "O"]
SIDES: tuple[Side, Side] = ("X", "O")

Value: TypeAlias = int | bool | str | tuple[int, ...] | tuple[tuple[int, ...], ...]
"""What a fact can be: a whole number, a truth, text, a row of numbers, or a grid of rows."""

MOVES: EventSet = named("X", "O", "pop_X", "pop_O")
"""Every move of either side."""

DRAW = Event("draw")
RESULTS: dict[Event, str] = {Event("X wins"): "X", Event("O wins"): "O", DRAW: "draw"}
"""The events that end a game, and what `result` calls them."""

_ITEMS_BETWEEN_QUESTIONS = 256
_Item = TypeVar("_Item")


class Row:
    """The kind of a fact that is a tuple of whole numbers. The values are plain tuples."""


class Grid:
    """The kind of a fact that is a tuple of rows, which may differ in length."""


def kind_of(value: Value) -> type:
    """Return `int`, `str`, `Row` or `Grid`. The empty tuple is a row, but may stand for a grid."""
    if isinstance(value, tuple):
        return Grid if value and isinstance(value[0], tuple) else Row
    return str if isinstance(value, str) else int


def other(side: Side) -> Side:
    """Return the opposing side."""
    return "O" if side == "X" else "X"


class Action(Protocol):
    """A move. As text, it is spelled as users type it."""

    @property
    def side(self) -> Side:
        """The side that makes it."""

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
    def game(self) -> Arena:
        """The game that it belongs to."""

    @property
    def turn(self) -> Side:
        """The side to move."""

    def moves(self) -> Sequence[Action]:
        """Return the legal moves in order; none when the game is over."""

    def after(self, move: Action) -> State:
        """Return the position after a legal move."""

    def result(self) -> str | None:
        """Return the winner or `"draw"`, or `None` while the game goes on."""

    def fact(self, name: str, move: Action) -> Value:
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

    def __hash__(self) -> int:
        """A position can be the key of a cache."""


class Arena(Protocol):
    """A game for two sides, without chance or secrets.

    >>> from games import load_game
    >>> game = load_game("mnk:columns=2,rows=1,connect=2")
    >>> position = game.start("X")
    >>> for text in game.split_line("X2, O1"):
    ...     position = position.after(position.parse(text))
    >>> position.rows(), position.result()
    (['OX'], 'draw')
    """

    @property
    def name(self) -> str:
        """What users call it."""

    @property
    def fact_names(self) -> tuple[str, ...]:
        """The facts that conditions can name."""

    def kind_of_fact(self, name: str) -> type | None:
        """Return `int`, `str`, `Row` or `Grid`, or `None` if there is no such fact."""

    def start(self, first: Side) -> State:
        """Return the first position."""

    def split_line(self, line: str | Iterable[object]) -> list[str]:
        """Split a line of play, such as `X1,O5` or `X:take 2, O:take 1`, into its moves."""

    def description(self) -> str | dict[str, object]:
        """Return what a file holds to name this game."""

    def in_words(self) -> str:
        """Return its rules in a sentence or two."""

    def __hash__(self) -> int:
        """A game can be the key of a cache."""


class Referee(Protocol):
    """A game's rules as b-threads, and what a player's b-threads need to run beside them."""

    @property
    def move_kind(self) -> str:
        """The kind of the entities that stand for moves in the context of the `rules`."""

    @property
    def entity_kinds(self) -> tuple[str, ...]:
        """The kinds of all the entities in that context, which a player may not add or change."""

    def rules(self, first: Side = "X") -> Program:
        """Return a new program without players, whose entity `"board"` holds the position."""

    def add_free_player(self, program: Program, side: Side) -> None:
        """Add a side that requests each of its legal moves, beside the rules."""

    def offer(self, entity: Entity) -> tuple[State, Action] | None:
        """Return the position and the move if an entity is a legal move of O's, or `None`."""

    def offered_move(self, entity: Entity) -> Action:
        """Return the move of an entity that has an `offer`, without reading the context."""

    def events(self, side: Side) -> Sequence[Event]:
        """Return the moves that a side is known to have."""

    def is_move(self, event: Event) -> bool:
        """Return whether an event has the form of one of the game's moves."""


class Oracle(Protocol):
    """Something that knows how a game ends with best play."""

    def value(self, position: State) -> str:
        """Return who wins from a position, or `"draw"`."""

    def optimal_moves(self, position: State) -> Sequence[Action]:
        """Return the moves that keep a position's value."""


class TooLarge(InputError):
    """A game has too many positions to list them all."""

    def __init__(self, game: object, limit: str) -> None:
        super().__init__(
            f"{game} is too large to solve: the limit is {limit}. "
            "On a board, `bpevo verify` needs no solution, and `bpevo compare` samples games"
        )
        self.game, self.limit = game, limit

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return TooLarge, (str(self.game), self.limit)


def current_position() -> State:
    """Return the position, from inside a b-thread that runs beside any game's rules."""
    position: State = current_context()["board"].position
    return position


def illegal_move(text: str, legal: Sequence[Action]) -> InputError:
    """Return the error for a move that cannot be made."""
    listed = ", ".join(map(str, legal)) or "none, since the game is over"
    return InputError(f"{quoted(text)} is not a legal move here; the legal ones are: {listed}")


def moves_along(start: State, numbers: Sequence[int]) -> list[Action]:
    """Return the line of play whose moves have these numbers."""
    line = []
    position = start
    for number in numbers:
        move = position.move(number)
        line.append(move)
        position = position.after(move)
    return line


def opener_of(game: Arena, line: Sequence[str], openers: Sequence[Side]) -> Side:
    """Return the first of the openers that can have begun a line; if none can, the first."""
    for opener in openers:
        with contextlib.suppress(InputError):
            game.start(opener).parse(line[0])
            return opener
    return openers[0]


def within_limits(items: Iterable[_Item]) -> Iterator[_Item]:
    """Yield the items of a long loop, asking now and then whether it may go on."""
    for count, item in enumerate(items):
        if count % _ITEMS_BETWEEN_QUESTIONS == 0:
            ask_to_go_on()
        yield item
