"""A game in Python as an arena. Its code is asked once about each state, and the answers kept."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bp import Constant, Entity, Event, Program
from bpfiles import quoted, users_error
from games import coded_referee
from games.arena import Side, Value
from games.coded_position import CodedPosition, NamedMove, StateRecord
from games.user_code import CheckedRules

if TYPE_CHECKING:
    from games.coded_solution import CodedSolution

MAX_STATES = 300_000


class CodedGame(Constant):
    """An `Arena` around a user's object. Files name it by its `reference`, or by a fingerprint."""

    cells = own_fact_names = ()
    move_kind = "move"
    entity_kinds = ("board", "turn", "move")
    fits_a_bitboard = False
    fits_the_solver = True
    """Only trying tells how many states it has."""

    def __init__(self, rules: Any, reference: str | None = None) -> None:
        self.code = CheckedRules(rules)
        self.name = self.code.name
        self.reference = reference
        self.known: list[StateRecord] = []
        self.solutions: dict[Side, Any] = {}
        self._numbers: dict[Any, int] = {}
        self._starts: dict[Side, CodedPosition] = {}
        self._is_text: dict[str, bool] | None = None

    @property
    def fact_names(self) -> tuple[str, ...]:
        """The facts of its positions."""
        return tuple(self.start("X").facts())

    @property
    def without_own_facts(self) -> CodedGame:
        """The game itself, since `with_facts` is for boards."""
        return self

    @property
    def needs_code(self) -> bool:
        """Whether it has no name by which a file could load it."""
        return not self.reference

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

    def split_line(self, line: str | Iterable[object]) -> list[str]:
        """Split `X:take 2, O:take 1` into moves. A name may hold commas, so an item is one move."""
        if not isinstance(line, str):
            return [str(move) for move in line]
        if re.match(r"\s*[XOxo]\s*:", line):
            return re.split(r"(?:\s*,\s*|\s+)(?=[XOxo]\s*:)", line.strip())
        return [name.strip() for name in re.split(r",(?![^(]*\))", line) if name.strip()]

    def start(self, first: Side) -> CodedPosition:
        """Return the first position."""
        if first not in self._starts:
            self._starts[first] = self.position(self.code.start(first), None)
        return self._starts[first]

    def position(
        self, state: Any, arrival: tuple[CodedPosition, NamedMove] | None
    ) -> CodedPosition:
        """Return the position of a state, asking the game about it if it is new."""
        if (number := self._numbers.get(state)) is None:
            known = StateRecord(state, arrival, arrival[0].depth + 1 if arrival else 0)
            if known.depth >= MAX_STATES:  # Or else sampling would follow this one game for ever.
                problem = f"has led to {known.depth:,} moves in a row, so a game might never end"
                raise self.code.fault("play", f"{problem}; end the game at a limit")
            if names := self.code.moves(state):
                side = self.code.turn(state)
                known.moves = tuple([NamedMove(side, *entry) for entry in enumerate(names)])
            else:
                known.result = self.code.winner(state)
            number = self._numbers[state] = len(self.known)
            self.known.append(known)
        return CodedPosition(self, number)

    def checked_facts(self, state: Any) -> dict[str, Value]:
        """Return a state's facts, which must be those of every other state."""
        facts = self.code.facts(state)
        is_text = {name: isinstance(value, str) for name, value in facts.items()}
        self._is_text = is_text if self._is_text is None else self._is_text
        for name, _ in sorted(is_text.items() ^ self._is_text.items()):
            problem = f"must always give the same names and kinds of value, unlike {quoted(name)}"
            raise self.code.fault("facts", problem)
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
        return (not self.reference and self.code.summary()) or usual

    def __reduce__(self) -> tuple[Any, ...]:
        return coded_game, (self.code.rules, self.reference)

    def __str__(self) -> str:
        return self.name


class _Identity:
    """A cache key for an object, hashable or not. Its hash changes with the object's attributes."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return hash((id(self.value), repr(getattr(self.value, "__dict__", None))))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def coded_game(rules: Any, reference: str | None = None) -> CodedGame:
    """Return the arena of a user's object or class: the same one, while the object is unchanged."""
    return _arena_of(_Identity(rules), reference)


@functools.lru_cache(maxsize=8)
def _arena_of(key: _Identity, reference: str | None) -> CodedGame:
    rules = key.value
    if isinstance(rules, type):
        try:
            rules = rules()
        except Exception as error:
            raise users_error(error, rules.__name__) from error
    return CodedGame(rules, reference)
