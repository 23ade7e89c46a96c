"""The answers of a user's game: asking for them, checking their form, and keeping them.

`CheckedRules` stands between bpevo and the user's object, so that each of its mistakes gets their
file and line. What it says about one state is kept in a `StateRecord`.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from traceback import walk_tb
from types import CodeType
from typing import Any, NamedTuple

from bp import Event
from bpfiles.budget import LimitReached
from bpfiles.errors import InputError, counted, described, quoted
from bpfiles.modules import users_error
from games.arena import SIDES, Side, Value, other
from games.coded.fact_values import fact_value
from games.coded.inspection import contents

_METHODS = {
    "start": "first",
    "turn": "state",
    "moves": "state",
    "play": "state, move",
    "winner": "state",
}
_BY_VALUE = "a state must be a value, such as a tuple or a frozen dataclass"
_MOVES_SHOWN = 40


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


@dataclass(slots=True, eq=False, repr=False)
class StateRecord:
    """What a game has said about one state, and the first move that led there."""

    number: int
    state: Any
    contents: Hashable
    arrival: tuple[StateRecord, NamedMove] | None
    depth: int
    """The number of moves in its `line`."""
    moves: tuple[NamedMove, ...] = ()
    result: str | None = None
    following: list[StateRecord | None] = field(default_factory=list)
    """For each move, where it leads, once the game has been asked."""
    facts: dict[str, Value] | None = None

    def line(self) -> list[NamedMove]:
        """Return moves that lead here from a start."""
        line, record = [], self
        while record.arrival:
            record, move = record.arrival
            line.append(move)
        return line[::-1]


class CheckedRules:
    """A user's object with checked answers. Each fault is an `InputError`.

    If it `is_ours`, it is known to change no state, and to give the same answer each time.
    """

    def __init__(self, rules: Any, is_ours: bool = False) -> None:
        self.rules, self.is_ours = rules, is_ours
        self.name = str(getattr(rules, "name", None) or type(rules).__name__)
        self._unchanging: Any = None
        """The latest state that was seen to be plain data, which no method can change."""
        for method, parameters in _METHODS.items():
            if not callable(getattr(rules, method, None)):
                example = f"def {method}(self, {parameters})"
                raise InputError(f"{self.name} is no game yet: it needs the method: {example}")

    def summary(self) -> str:
        """Return the first paragraph of the class's docstring, or of its file's if it is `game`."""
        kind = type(self.rules)
        text = kind.__doc__ or ""
        if not text or text.startswith(f"{kind.__name__}("):  # A dataclass writes its own.
            module = sys.modules.get(kind.__module__)
            held = getattr(module, "game", None)
            # A notebook is no file, and its module's docstring is IPython's.
            is_the_files_game = hasattr(module, "__file__") and (held is self.rules or held is kind)
            text = (module.__doc__ or "") if is_the_files_game else ""
        return " ".join(inspect.cleandoc(text).partition("\n\n")[0].split())

    def start(self, first: Side) -> Any:
        """Return the first state."""
        state = self._state_from("start", first)
        if self.ask("moves", state, finish=lambda moves: moves is None):
            # Later, None may mean that the game is over. Here it would prove any player optimal.
            raise self.fault("moves", "returned None at the start; is a `return` missing?")
        if self.moves(state) and self.turn(state) != first:
            problem = f"was asked to let {first} open, but it is {other(first)}'s turn"
            raise self.fault("start", problem)
        return state

    def turn(self, state: Any) -> Side:
        """Return the side to move."""
        side = self.ask("turn", state)
        if not isinstance(side, str) or side not in SIDES:
            raise self.fault("turn", f'returned {quoted(side)}, not "X" or "O"')
        return "X" if side == "X" else "O"

    def moves(self, state: Any) -> tuple[str, ...]:
        """Return the names of the legal moves."""
        names = self.ask("moves", state, finish=_in_order)
        if not _are_bare_text(names):
            for name in names:
                if not isinstance(name, str) or not name.strip() or name != name.strip():
                    problem = f"gave {quoted(name)}, but a move is text, as 'take 2'"
                    raise self.fault("moves", problem)
        if len(set(names)) < len(names):
            raise self.fault("moves", f"gave a move twice: {quoted(names)}")
        return tuple(map(str, names))

    def play(self, state: Any, move: str, examined_later: Container[object] = ()) -> Any:
        """Return the state after a move.

        It asks twice, unless the answer is a known state, and the move will be `examined_later`.
        """
        return self._state_from("play", state, move, known=examined_later)

    def winner(self, state: Any) -> str:
        """Return the winner of a game that is over, or `"draw"`."""
        side = self.ask("winner", state)
        if side is not None and (not isinstance(side, str) or side not in SIDES):
            raise self.fault("winner", f'returned {quoted(side)}, not "X", "O" or None for a draw')
        return str(side or "draw")

    def facts(self, state: Any) -> dict[str, Value]:
        """Return a state's facts. A game without the method has none."""
        facts = self.ask("facts", state) if hasattr(self.rules, "facts") else {}
        if not isinstance(facts, Mapping):
            raise self.fault("facts", f'returned {quoted(facts)}, not a mapping as {{"left": 3}}')
        found = {}
        for name, value in facts.items():
            try:
                if not isinstance(name, str):
                    raise ValueError("a fact's name is text")
                found[name] = fact_value(value)
            except ValueError as cause:
                problem = f"gave {quoted(name)}: {quoted(value)}"
                raise self.fault("facts", f"{problem}; {cause}") from None
        return found

    def draw(self, state: Any) -> str:
        """Return a state as text."""
        return str(self.ask("draw", state)) if hasattr(self.rules, "draw") else repr(state)

    def fault(self, method: str, problem: str) -> InputError:
        """Return the error for what a method did, at the line where it is defined."""
        if self.is_ours:
            return InputError(f"{self.name}: {method}() {problem}")
        return InputError(f"{defined_at(self._code(method))}{method}() {problem}")

    def _code(self, method: str) -> CodeType | None:
        return getattr(inspect.unwrap(getattr(self.rules, method, self.rules)), "__code__", None)

    def contents(self, state: Any) -> Hashable:
        """Return all that a state holds, whatever its `==` looks at."""
        try:
            return None if self.is_ours else contents(state, self.rules)
        except RecursionError:
            raise self.fault(
                "play", f"gave a state that is nested too deeply; {_BY_VALUE}"
            ) from None

    def differ(self, method: str, state: Any, another: Any) -> bool:
        """Return whether a state that a method gave is unequal to another."""
        if state is None:
            raise self.fault(method, "returned None, not a state; is a `return` missing?")
        kind = "unhashable"
        try:
            hash(state)
            kind = "incomparable"
            return not bool(state == another)
        except (MemoryError, LimitReached):
            raise
        except Exception as error:
            problem = f"gave the {kind} {quoted(state)} ({described(error)})"
            raise self.fault(method, f"{problem}; {_BY_VALUE}") from None

    def _state_from(self, method: str, *arguments: Any, known: Container[object] = ()) -> Any:
        """Return the state that a method gives. It must give a new one twice alike."""
        state = self.ask(method, *arguments)
        if self.is_ours or (not self.differ(method, state, state) and state in known):
            return state
        if self.differ(method, state, self.ask(method, *arguments)):
            problem = "gave two unequal states for the same question"
            raise self.fault(method, f"{problem}; a game may have no chance, and {_BY_VALUE}")
        return state

    def ask(self, method: str, *arguments: Any, finish: Callable[[Any], Any] | None = None) -> Any:
        """Return a method's answer, of whatever form. It must leave its first argument alone."""
        state, before = arguments[0], None
        if state is not self._unchanging:
            before = self.contents(state)
            if not isinstance(before, tuple):
                self._unchanging, before = state, None
        try:
            answer = getattr(self.rules, method)(*arguments)
            answer = finish(answer) if finish else answer
        except (KeyboardInterrupt, MemoryError, LimitReached):
            raise
        except BaseException as error:
            if self.is_ours:
                raise self.fault(method, f"failed: {described(error)}") from error
            code = self._code(method)
            if code and not passed_through(error, code.co_filename):
                # The call itself failed, or its answer: say, a method with too few parameters.
                raise self.fault(method, f"cannot be used: {described(error)}") from error
            raise users_error(error, code.co_filename if code else self.name) from error
        if before is not None and self.contents(state) != before:
            raise self.fault(method, "changed the state that it was given; make a new one")
        return answer


def with_line(fault: object, line: Sequence[NamedMove]) -> InputError:
    """Return the error for a fault, with the moves that lead to it."""
    moves = [str(move) for move in line[-_MOVES_SHOWN:]]
    if len(line) > _MOVES_SHOWN:
        moves.insert(0, f"({counted(len(line) - _MOVES_SHOWN, 'earlier move')})")
    return InputError(f"{fault}\nThe moves that lead there: {', '.join(moves) or 'none'}")


def defined_at(code: CodeType | None) -> str:
    """Return the file and line with which an error about a function begins, if it has code."""
    return f"{code.co_filename}:{code.co_firstlineno}: " if code else ""


def passed_through(error: BaseException, file: str) -> bool:
    """Return whether a file is in an error's traceback."""
    return any(frame.f_code.co_filename == file for frame, _ in walk_tb(error.__traceback__))


def _are_bare_text(names: list[Any]) -> bool:
    """Return whether all are of type `str`, not empty and not padded. No call is made for each."""
    return set(map(type, names)) <= {str} and all(names) and list(map(str.strip, names)) == names


def _in_order(moves: Any) -> list[Any]:
    if isinstance(moves, str):
        raise TypeError(f"it returned the text {moves!r}, not a list of moves")
    # The order of a set differs between processes, and the same seed must not.
    return sorted(moves) if isinstance(moves, set | frozenset) else list(moves or ())
