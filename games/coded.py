"""A game in Python as an arena. Its code is asked once about each state, and the answers kept."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from bp import Constant, Entity, Event, Program
from bpfiles import InputError, load_python, quoted, users_error
from games import coded_referee
from games.arena import Side, Value, other
from games.definition import Definition
from games.game import Game
from games.position import illegal_move

if TYPE_CHECKING:
    from games.coded_solution import CodedSolution

MAX_STATES = 300_000


class NamedMove(NamedTuple):
    """A move of a game in Python, spelled as `X:take 2`."""

    side: Side
    number: int
    name: str

    @property
    def event(self) -> Event:
        """The move as the b-threads see it."""
        return Event(self.side, self.name)

    def swapped(self) -> NamedMove:
        """Return the same move made by the other side."""
        return self._replace(side=other(self.side))

    def __str__(self) -> str:
        return f"{self.side}:{self.name}"


@dataclass(slots=True)
class _Known:
    """What a game has said about one state, and the first move that led there."""

    state: Any
    arrival: tuple[CodedPosition, NamedMove] | None
    depth: int
    moves: tuple[NamedMove, ...] = ()
    result: str | None = None
    following: list[CodedPosition | None] | None = None
    facts: dict[str, Value] | None = None


class CodedPosition(NamedTuple):
    """A state of a game in Python, by its number."""

    game: CodedGame
    number: int

    @property
    def state(self) -> Any:
        """The state as the game's own code has it."""
        return self._known.state

    @property
    def turn(self) -> Side:
        """The side to move. When the game is over, that is nobody's concern."""
        return self._known.moves[0].side if self._known.moves else "X"

    def moves(self) -> list[NamedMove]:
        """Return the legal moves, in the game's order; none when the game is over."""
        return list(self._known.moves)

    def result(self) -> str | None:
        """Return the winner or `"draw"`, or `None` while the game goes on."""
        return self._known.result

    def after(self, move: NamedMove) -> CodedPosition:
        """Return the position after a legal move."""
        known = self._known
        known.following = known.following or [None] * len(known.moves)
        if (position := known.following[move.number]) is None:
            with self._blamed(move):
                state = self.game.definition.play(known.state, move.name)
                position = known.following[move.number] = self.game.position(state, (self, move))
        return position

    def facts(self) -> dict[str, Value]:
        """Return what a player's conditions may look at."""
        if self._known.facts is None:
            with self._blamed():
                self._known.facts = self.game.checked_facts(self.state)
        return self._known.facts

    def fact(self, name: str, move: NamedMove) -> Value:
        """Return one of the `facts`."""
        return self.facts()[name]

    def can_win(self) -> bool:
        """Return whether the side to move can win at once."""
        return any(self.after(move).result() == self.turn for move in self.moves())

    def is_threatened(self) -> bool:
        """Return whether a move lets the other side win at once. A side cannot pass here."""
        following = map(self.after, self.moves())
        return any(after.turn != self.turn and after.can_win() for after in following)

    def move(self, number: int) -> NamedMove:
        """Return the legal move with this number."""
        return self._known.moves[number]

    def move_of(self, event: Event) -> NamedMove:
        """Return the legal move that an event stands for."""
        return self.parse(f"{event.name}:{event.data}")

    def parse(self, text: str) -> NamedMove:
        """Read a legal move such as `X:take 2` or `take 2`."""
        moves, (side, _, name) = self._known.moves, text.partition(":")
        names = [*[name.strip()] * (side.strip().upper() == self.turn), text.strip()]
        for spell in (str, lambda name: "".join(name.lower().split())):
            for name in names:
                if len(found := [move for move in moves if spell(move.name) == spell(name)]) == 1:
                    return found[0]
        raise illegal_move(text, moves)

    def line(self) -> list[NamedMove]:
        """Return moves that lead here from a start."""
        line, known = [], self._known
        while known.arrival:
            line.append(known.arrival[1])
            known = known.arrival[0]._known
        return line[::-1]

    def rows(self) -> list[str]:
        """Return the position as lines of text."""
        with self._blamed():
            return self.game.definition.draw(self.state).rstrip().splitlines()

    def key(self) -> str:
        """Return the opener and the place in its graph, which the game's fingerprint pins down."""
        solution = self.game.solve()
        first = solution.opener_at(self)
        return f"{first}{solution.opened_by(first).index(self)}"

    def __str__(self) -> str:
        return "\n".join(self.rows())

    @property
    def _known(self) -> _Known:
        return self.game.known[self.number]

    @contextlib.contextmanager
    def _blamed(self, *last: NamedMove) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{error}\n{way_there([*self.line(), *last])}") from error.__cause__


def way_there(line: list[NamedMove]) -> str:
    """Return the sentence that tells which moves lead to a fault."""
    earlier = f"({len(line) - 40:,} earlier moves), " if len(line) > 40 else ""
    return f"The moves that lead there: {earlier}{', '.join(map(str, line[-40:])) or 'none'}"


class CodedGame(Constant):
    """An `Arena` around a user's object. With a `reference`, that names it in files."""

    cells = own_fact_names = ()

    def __init__(self, rules: Any, reference: str | None = None) -> None:
        self.definition = Definition(rules)
        self.name = self.definition.name
        self.reference = reference
        self.known: list[_Known] = []
        self.solutions: dict[Side, Any] = {}
        self._numbers: dict[Any, int] = {}
        self._starts: dict[Side, CodedPosition] = {}
        self._is_text: dict[str, bool] | None = None

    @property
    def fact_names(self) -> tuple[str, ...]:
        """The facts of its positions."""
        return tuple(self.start("X").facts())

    move_kind = "move"

    def offer(self, entity: Entity) -> tuple[CodedPosition, NamedMove]:
        """Return the position and the move of an entity, which is there only while it is legal."""
        return entity.position, entity.move

    def offered_move(self, entity: Entity) -> NamedMove:
        """Return the move of an entity."""
        return self.offer(entity)[1]

    def kind_of_fact(self, name: str) -> type | None:
        """Return `str` or `int`, or `None` if there is no such fact."""
        facts = self.start("X").facts()
        return None if name not in facts else str if isinstance(facts[name], str) else int

    def events(self, side: Side) -> tuple[Event, ...]:
        """Return a side's event for each move that has been met: all, once the game is solved."""
        names = {move.name for known in self.known for move in known.moves}
        return tuple(Event(side, name) for name in sorted(names))

    def is_move(self, event: Event) -> bool:
        """Return whether an event has the form of a move: a side, and a name."""
        return event.name in ("X", "O") and isinstance(event.data, str)

    def start(self, first: Side) -> CodedPosition:
        """Return the first position."""
        if first not in self._starts:
            self._starts[first] = self.position(self.definition.start(first), None)
        return self._starts[first]

    def position(self, state: Any, arrival: Any) -> CodedPosition:
        """Return the position of a state, asking the game about it if it is new."""
        if (number := self._numbers.get(state)) is None:
            known = _Known(state, arrival, arrival[0]._known.depth + 1 if arrival else 0)
            if known.depth >= MAX_STATES:  # Or else sampling would follow this one game for ever.
                problem = f"has led to {known.depth:,} moves in a row, so a game might never end"
                raise self.definition.fault("play", f"{problem}; end the game at a limit")
            if names := self.definition.moves(state):
                side = self.definition.turn(state)
                known.moves = tuple([NamedMove(side, *entry) for entry in enumerate(names)])
            else:
                known.result = self.definition.winner(state)
            number = self._numbers[state] = len(self.known)
            self.known.append(known)
        return CodedPosition(self, number)

    def checked_facts(self, state: Any) -> dict[str, Value]:
        """Return a state's facts, which must be those of every other state."""
        facts = self.definition.facts(state)
        is_text = {name: isinstance(value, str) for name, value in facts.items()}
        self._is_text = is_text if self._is_text is None else self._is_text
        for name, _ in sorted(is_text.items() ^ self._is_text.items()):
            problem = f"must always give the same names and kinds of value, unlike {quoted(name)}"
            raise self.definition.fault("facts", problem)
        return facts

    def rules(self, first: Side = "X") -> Program:
        """Return a new program with the rules and no players."""
        return coded_referee.rules(self.start(first))

    def add_free_player(self, program: Program, side: Side) -> None:
        """Add a side that requests each of its legal moves."""
        coded_referee.add_free_player(program, side)

    def solve(self) -> CodedSolution:
        """Return every position with its value, or raise `TooLarge`."""
        from games.coded_solution import solve_coded  # Numba is slow to load.

        return solve_coded(self, "X")

    def description(self) -> Any:
        """Return what a file holds: a name, and a fingerprint of all that the game does."""
        return self.reference or {"name": self.name, "fingerprint": self.solve().fingerprint}

    def in_words(self) -> str:
        """Return what its author says of the rules, or else what holds for every such game."""
        source = "OpenSpiel" if self.reference else "its Python code"
        usual = f"X and O make the moves that {source} allows, until it names a winner or a draw."
        return (not self.reference and self.definition.summary()) or usual

    def __reduce__(self) -> tuple[Any, ...]:
        return coded_game, (self.definition.rules, self.reference)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class AbsentGame:
    """A game in Python, or a board with a user's `facts`, as a data file knows it.

    Any use of it asks for the game itself.
    """

    name: str
    fingerprint: str
    facts: tuple[str, ...] = ()

    @property
    def advice(self) -> str:
        """What to tell a user who has not supplied it."""
        if self.facts:
            return (
                f"{quoted(self.name)} has facts of your own, and files hold no code; give "
                f"bpevo.with_facts(board, {', '.join(self.facts)}) with --game FILE.py or game="
            )
        return (
            f"{quoted(self.name)} is a game in Python, and files hold no code; "
            "give it with --game FILE.py or game="
        )

    def description(self) -> Any:
        """Return what the file held."""
        facts = {"facts": list(self.facts)} if self.facts else {}
        return {"name": self.name, "fingerprint": self.fingerprint, **facts}

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise InputError(self.advice)

    def __str__(self) -> str:
        return self.name


class _Same:
    """A key that stands for an object itself, hashable or not."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return hash((id(self.value), repr(getattr(self.value, "__dict__", None))))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def coded_game(rules: Any, reference: str | None = None) -> CodedGame:
    """Return the arena of a user's object or class: the same one, while the object is unchanged."""
    return _arena_of(_Same(rules), reference)


@functools.lru_cache(maxsize=8)
def _arena_of(key: _Same, reference: str | None) -> CodedGame:
    rules = key.value
    if isinstance(rules, type):
        try:
            rules = rules()
        except Exception as error:
            raise users_error(error, rules.__name__) from error
    return CodedGame(rules, reference)


def game_in_file(reference: str) -> CodedGame | Game:
    """Return the game that `file.py` or `file.py:name` holds. By default the name is `game`."""
    path = Path(reference[: reference.rindex(".py") + 3])
    return _game_in_file(reference, path.resolve(), path.read_bytes() if path.is_file() else None)


@functools.lru_cache(maxsize=8)
def _game_in_file(reference: str, path: Path, content: bytes | None) -> CodedGame | Game:
    found, _ = load_python(reference, "game")
    try:
        return found if isinstance(found, CodedGame | Game) else coded_game(found)
    except InputError as error:
        raise InputError(f"{reference}: {error}") from None
