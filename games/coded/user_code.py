"""Noticing that a user's code draws a random number, however seldom that changes its answer.

Asking a user's game, so that each of its mistakes gets their file and line.
"""

from __future__ import annotations

import inspect
import pickle
import random
import sys
from collections.abc import Callable, Hashable, Mapping
from traceback import walk_tb
from types import FrameType
from typing import Any, TypeVar

from bp.lowlevel import plain
from bpfiles import InputError, LimitReached, described, quoted, users_error
from games.arena import SIDES, Side, Value
from games.coded.contents import OUR_PACKAGES, Holdings, contents

_Answer = TypeVar("_Answer")

_DRAWS = {"random", "getrandbits"}
_SEEDS = {"seed", "setstate"}
_ENTROPY = {"urandom", "getrandom"}
_CLOCKS = {"time", "time_ns", "perf_counter_ns", "monotonic_ns", "now", "utcnow"}
_WATCHED = frozenset(_DRAWS | _SEEDS | _ENTROPY | _CLOCKS)


class Chance(Exception):
    """A watched call used chance. The message says how."""


class ChanceWatch:
    """Sees the calls of Python's generators, and the movement of NumPy's, which make no calls.

    A generator that is given a seed within the call is no chance: it is a kind of hash.
    """

    def __init__(self, holdings: Holdings) -> None:
        self._generators = _numpy_generators(holdings)
        self._watches_numpy = False
        self._seeded: list[Any] = []
        self._found: str | None = None

    def run(self, questions: Callable[[], object]) -> None:
        """Run a function that asks each of its questions through `call`."""
        before, previous = self._numpy_states(), sys.getprofile()
        sys.setprofile(self._notice)
        try:
            questions()
        finally:
            sys.setprofile(previous if callable(previous) else None)
            if previous is not None and hasattr(previous, "enable"):
                previous.enable()  # cProfile cannot be put back through setprofile.
        # Reading NumPy's generators is slow, so single questions are looked at only if one moved.
        if self._numpy_states() != before:
            self._watches_numpy = True
            try:
                questions()
            finally:
                self._watches_numpy = False

    def call(self, function: Callable[..., _Answer], *arguments: Any) -> _Answer:
        """Return a function's answer, or raise `Chance`."""
        self._found = None
        self._seeded.clear()
        answer = function(*arguments)
        if self._found:
            raise Chance(self._found)
        # Several times, since another thread may be drawing too.
        if self._watches_numpy and all(self._moves_numpy(function, arguments) for _ in range(5)):
            raise Chance("draws a random number from NumPy")
        return answer

    def _notice(self, frame: FrameType, event: str, function: Any) -> None:
        if event != "c_call" or (name := function.__name__) not in _WATCHED:
            return
        owner = getattr(function, "__self__", None)
        if isinstance(owner, random.Random):
            if name == "setstate" or (name == "seed" and frame.f_locals.get("a") is not None):
                self._seeded.append(owner)
            elif name == "seed" or owner not in self._seeded:
                self._note("draws a random number", frame)
        elif name in _ENTROPY:
            self._note("draws a random number", frame)
        elif name in _CLOCKS and _is_users(frame):  # Logging reads the clock too.
            self._note("reads the clock", frame)

    def _note(self, what: str, frame: FrameType) -> None:
        while frame.f_back and not _is_users(frame):
            frame = frame.f_back
        self._found = self._found or f"{what} at {frame.f_code.co_filename}:{frame.f_lineno}"

    def _moves_numpy(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> bool:
        before = self._numpy_states()
        function(*arguments)
        return self._numpy_states() != before

    def _numpy_states(self) -> list[bytes]:
        # Only as a way to compare nested dictionaries of arrays.
        return [pickle.dumps(generator.state) for generator in self._generators]


def _numpy_generators(holdings: Holdings) -> list[Any]:
    if (numpy_random := sys.modules.get("numpy.random")) is None:
        return []
    held = [one for one in holdings.objects.values() if isinstance(one, numpy_random.BitGenerator)]
    return [numpy_random.get_bit_generator(), *held]


def _is_users(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    is_installed = "site-packages" in frame.f_code.co_filename
    return not (is_installed or package in sys.stdlib_module_names or package in OUR_PACKAGES)


_METHODS = {
    "start": "first",
    "turn": "state",
    "moves": "state",
    "play": "state, move",
    "winner": "state",
}
_BY_VALUE = "a state must be a value, such as a tuple or a frozen dataclass"
_LARGEST_FACT = 10**15


class CheckedRules:
    """A user's object with checked answers. Each fault is an `InputError`.

    If it `is_ours`, it is known to change no state, and to give the same answer each time.
    """

    def __init__(self, rules: Any, is_ours: bool = False) -> None:
        self.rules, self._is_ours = rules, is_ours
        self.name = str(getattr(rules, "name", None) or type(rules).__name__)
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
            text = ((held is self.rules or held is kind) and module.__doc__) or ""
        return " ".join(inspect.cleandoc(text).partition("\n\n")[0].split())

    def start(self, first: Side) -> Any:
        """Return the first state."""
        state = self._state_from("start", first)
        if self.ask("moves", state, finish=lambda moves: moves is None):
            # Later, None may mean that the game is over. Here it would prove any player optimal.
            raise self.fault("moves", "returned None at the start; is a `return` missing?")
        if self.moves(state) and (turn := self.turn(state)) != first:
            raise self.fault("start", f"was asked to let {first} open, but it is {turn}'s turn")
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
        for name in names:
            if not isinstance(name, str) or not name.strip() or name != name.strip():
                raise self.fault("moves", f"gave {quoted(name)}, but a move is text, as 'take 2'")
        if len(set(names)) < len(names):
            raise self.fault("moves", f"gave a move twice: {quoted(names)}")
        return tuple(map(str, names))

    def play(self, state: Any, move: str) -> Any:
        """Return the state after a move."""
        return self._state_from("play", state, move)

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
        found = {name: plain(value) for name, value in facts.items()}
        for name, value in found.items():
            if not isinstance(name, str) or not is_fact_value(value):
                problem = f"gave {quoted(name)}: {quoted(value)}"
                raise self.fault("facts", f"{problem}; a fact is a whole number, a truth or text")
        return found

    def draw(self, state: Any) -> str:
        """Return a state as text."""
        return str(self.ask("draw", state)) if hasattr(self.rules, "draw") else repr(state)

    def fault(self, method: str, problem: str) -> InputError:
        """Return the error for what a method did, at the line where it is defined."""
        if self._is_ours:
            return InputError(f"{self.name}: {method}() {problem}")
        return InputError(f"{defined_at(self._code(method))}{method}() {problem}")

    def _code(self, method: str) -> Any:
        return getattr(inspect.unwrap(getattr(self.rules, method, self.rules)), "__code__", None)

    def contents(self, state: Any) -> Hashable:
        """Return all that a state holds, whatever its `==` looks at."""
        try:
            return None if self._is_ours else contents(state, self.rules)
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

    def _state_from(self, method: str, *arguments: Any) -> Any:
        state = self.ask(method, *arguments)
        if not self._is_ours and self.differ(method, state, self.ask(method, *arguments)):
            problem = "gave two unequal states for the same question"
            raise self.fault(method, f"{problem}; a game may have no chance, and {_BY_VALUE}")
        return state

    def ask(self, method: str, *arguments: Any, finish: Callable[[Any], Any] | None = None) -> Any:
        """Return a method's answer, of whatever form. It must leave its first argument alone."""
        before = self.contents(arguments[0])
        try:
            answer = getattr(self.rules, method)(*arguments)
            answer = finish(answer) if finish else answer
        except (KeyboardInterrupt, MemoryError, LimitReached):
            raise
        except BaseException as error:
            if self._is_ours:
                raise self.fault(method, f"failed: {described(error)}") from error
            code = self._code(method)
            if code and not passed_through(error, code.co_filename):
                # The call itself failed, or its answer: say, a method with too few parameters.
                raise self.fault(method, f"cannot be used: {described(error)}") from error
            raise users_error(error, code.co_filename if code else self.name) from error
        if isinstance(before, tuple) and self.contents(arguments[0]) != before:
            raise self.fault(method, "changed the state that it was given; make a new one")
        return answer


def is_fact_value(value: object) -> bool:
    """Return whether a value is text, a truth, or a whole number that is not too large."""
    return isinstance(value, str) or (isinstance(value, int) and abs(value) <= _LARGEST_FACT)


def defined_at(code: Any) -> str:
    """Return the file and line with which an error about a function begins, if it has code."""
    return f"{code.co_filename}:{code.co_firstlineno}: " if code else ""


def passed_through(error: BaseException, file: str) -> bool:
    """Return whether a file is in an error's traceback."""
    return any(frame.f_code.co_filename == file for frame, _ in walk_tb(error.__traceback__))


def _in_order(moves: Any) -> list[Any]:
    if isinstance(moves, str):
        raise TypeError(f"it returned the text {moves!r}, not a list of moves")
    # The order of a set differs between processes, and the same seed must not.
    return sorted(moves) if isinstance(moves, set | frozenset) else list(moves or ())
