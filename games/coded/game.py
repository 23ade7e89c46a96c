"""A game in Python as an `Arena`, and its positions.

The game keeps each answer of the user's code, so a position is only the number of a record. Before
a proof rests on them, `positions` walks all of them depth first, and has them examined.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import struct
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import count, repeat
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from bp import Constant, Event
from bpfiles.budget import activity, ask_to_go_on, note_progress
from bpfiles.errors import InputError, quoted
from games.arena import SIDES, Action, Side, TooLarge, Value, illegal_move, kind_of, within_limits
from games.coded.answers import CheckedRules, NamedMove, StateRecord, with_line
from games.coded.examination import Examiner
from games.coded.fact_values import change_of_kind

if TYPE_CHECKING:
    from games.solution import Solution

MAX_STATES = 300_000

_Answer = TypeVar("_Answer")


class CodedGame(Constant):
    """An `Arena` around a user's object. Files name it by its `reference`, or by a fingerprint.

    >>> class LastStone:
    ...     def start(self, first): return first, 1
    ...     def turn(self, state): return state[0]
    ...     def moves(self, state): return ["take"] if state[1] else []
    ...     def play(self, state, move): return state[0], 0
    ...     def winner(self, state): return state[0]
    >>> start = CodedGame(LastStone()).start("O")
    >>> start.after(start.parse("take")).result()
    'O'
    """

    def __init__(self, rules: object, reference: str | None = None) -> None:
        self.code = CheckedRules(rules, is_ours=reference is not None)
        self.name = self.code.name
        self.reference = reference
        self.known: list[StateRecord] = []
        self.solutions: dict[Side, Solution] = {}
        self.lock = _Lock()
        """Held while the user's code runs, and while its answers are filed."""
        self._starts: dict[Side, StateRecord] = {}
        self._records: dict[object, StateRecord] = {}
        self._named_move = cache(NamedMove)
        """Makes each move once, since most are legal in many states."""
        self._orders: dict[Side, dict[CodedPosition, int] | None] = {}
        """For each opener that was tried, its `positions`, or `None` if they are too many."""
        self._is_being_walked = False
        self._examiner = Examiner(self.code, self._starts)
        self._examined: set[int] = set()
        self._first_facts: dict[str, Value] | None = None
        """The facts of the first start, which fix every state's names and kinds."""

    @property
    def fact_names(self) -> tuple[str, ...]:
        """The facts of its positions."""
        return tuple(self.start("X").facts())

    def kind_of_fact(self, name: str) -> type | None:
        """Return `int`, `str`, `Row` or `Grid`, or `None` if there is no such fact."""
        if name not in self.fact_names:
            return None
        assert self._first_facts is not None
        return kind_of(self._first_facts[name])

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
            with self.lock:
                self._starts[first] = self.record_of(self.code.start(first), None)
        return CodedPosition(self, self._starts[first].number)

    def record_of(self, state: Any, arrival: tuple[StateRecord, NamedMove] | None) -> StateRecord:
        """Return the record of a state, asking the game about it if it is new."""
        if record := self._records.get(state):
            return record
        depth = arrival[0].depth + 1 if arrival else 0
        record = StateRecord(len(self.known), state, self.code.contents(state), arrival, depth)
        if depth >= MAX_STATES:  # Or else sampling would follow this one game for ever.
            problem = f"has led to {depth:,} moves in a row without a state that came before"
            advice = "leave out of the state whatever grows for ever, such as a count of moves"
            raise self.code.fault("play", f"{problem}; {advice}")
        if names := self.code.moves(state):
            side = self.code.turn(state)
            record.moves = tuple(map(self._named_move, repeat(side), count(), names))
            record.following = [None] * len(names)
        else:
            record.result = self.code.winner(state)
        self.known.append(record)
        self._records[state] = record
        return record

    def follow(self, record: StateRecord, number: int) -> StateRecord:
        """Ask where a state's move with this number leads, and keep the answer."""
        move = record.moves[number]
        try:
            with self.lock:
                following = self.record_of(self.play(record.state, move.name), (record, move))
                record.following[number] = following
        except InputError as error:
            raise with_line(error, [*record.line(), move]) from error.__cause__
        return following

    def play(self, state: Any, move: str) -> Any:
        """Ask for the state after a move. A walk ends in an examination, which asks again."""
        return self.code.play(state, move, self._records if self._is_being_walked else ())

    def checked_facts(self, state: Any) -> dict[str, Value]:
        """Return a state's facts, which must be those of every other state."""
        facts = self.code.facts(state)
        if self._first_facts is None:
            self._first_facts = self.code.facts(self.known[0].state)
        first = self._first_facts
        rule = "must always give the same names and kinds of value"
        if facts.keys() != first.keys():
            raise self.code.fault("facts", f"{rule}, unlike {quoted(min(facts.keys() ^ first))}")
        for name, value in facts.items():
            if cause := change_of_kind(first[name], value):
                raise self.code.fault("facts", f"{rule}, unlike {quoted(name)}: {cause}")
        return facts

    def positions(self, first: Side) -> dict[CodedPosition, int]:
        """Return an opener's positions with their indexes in depth-first order, once examined.

        It raises `TooLarge`, or another `InputError` if no proof can rest on them.
        """
        if first not in self._orders:
            with self.lock, activity(f"Solving {self}"):
                if first not in self._orders:  # Another thread may have been at it.
                    self._orders[first] = self._examined_order(first)
        order = self._orders[first]
        if order is None:
            raise TooLarge(self, f"{MAX_STATES:,} states")
        return order

    def successors(self, first: Side) -> list[list[int]]:
        """Return for each of an opener's `positions` the indexes that its moves lead to."""
        positions = self.positions(first)
        indexes: dict[StateRecord | None, int]
        indexes = {position.record: index for position, index in positions.items()}
        return [
            [indexes[following] for following in position.record.following]
            for position in within_limits(positions)
        ]

    def _examined_order(self, first: Side) -> dict[CodedPosition, int] | None:
        self._is_being_walked = True
        try:
            order = _in_depth_first_order(self.start(first))
        finally:
            self._is_being_walked = False
        if order is None:
            return None
        self.examine(first, order)
        return {position: index for index, position in enumerate(order)}

    @cached_property
    def fingerprint(self) -> str:
        """A digest of every turn, move, result and fact. How the code is written does not count."""
        digest = hashlib.sha256()
        for targets in within_limits(self.successors("X")):
            digest.update(struct.pack(f"<{len(targets)}i", *targets))
        for position in within_limits(self.positions("X")):
            answers = list(map(str, position.moves())), position.result(), position.facts()
            digest.update(json.dumps(answers, sort_keys=True).encode())
        return digest.hexdigest()[:16]

    def examine(self, first: Side, positions: Sequence[CodedPosition]) -> None:
        """Raise `InputError` unless a proof can rest on all the positions that an opener has."""
        new = [position for position in positions if position.number not in self._examined]
        for position in new:
            ask_to_go_on()
            position.facts()
        self._examiner.examine([position.record for position in new], first)
        self._examined.update(position.number for position in new)

    def is_unchanged(self, near: CodedPosition | None = None) -> bool:
        """Return whether its code still gives all the kept answers, or those `near` a position."""
        with self.lock:
            try:
                if near is not None:
                    self._examiner.examine_briefly(near.record)
                elif self.known:
                    walked = (first for first, order in self._orders.items() if order)
                    with activity(f"Asking {self} again"):
                        self._examiner.examine(list(self.known), next(walked, None))
                return CheckedRules(self.code.rules).name == self.name
            except InputError:
                return False

    def description(self) -> str | dict[str, object]:
        """Return what a file holds: a name, and a fingerprint of all that the game does."""
        return self.reference or {"name": self.name, "fingerprint": self.fingerprint}

    def in_words(self) -> str:
        """Return what its author says of the rules, or else what holds for every such game."""
        source = "OpenSpiel" if self.reference else "its Python code"
        usual = f"X and O make the moves that {source} allows, until it names a winner or a draw."
        if self.reference:
            return usual
        return self.code.summary() or usual

    def __reduce__(self) -> tuple[Callable[..., CodedGame], tuple[object]]:
        return CodedGame, (self.code.rules,)

    def __str__(self) -> str:
        return self.name


class CodedPosition(NamedTuple):
    """A state of a game in Python, by its number."""

    game: CodedGame
    number: int

    @property
    def record(self) -> StateRecord:
        """What the game has said about it."""
        return self.game.known[self.number]

    @property
    def state(self) -> Any:
        """The state as the game's own code has it."""
        return self.record.state

    @property
    def turn(self) -> Side:
        """The side to move. Once the game is over it is X, and means nothing."""
        return self.record.moves[0].side if self.record.moves else "X"

    def moves(self) -> list[NamedMove]:
        """Return the legal moves, in the game's order; none when the game is over."""
        return list(self.record.moves)

    def result(self) -> str | None:
        """Return the winner or `"draw"`, or `None` while the game goes on."""
        return self.record.result

    def after(self, move: Action) -> CodedPosition:
        """Return the position after a legal move."""
        record = self.record
        following = record.following[move.number] or self.game.follow(record, move.number)
        return CodedPosition(self.game, following.number)

    def facts(self) -> dict[str, Value]:
        """Return what a player's conditions may look at."""
        record = self.record
        if record.facts is None:
            record.facts = self._asked(self.game.checked_facts)
        return record.facts

    def fact(self, name: str, move: Action) -> Value:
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
        return self.record.moves[number]

    def move_of(self, event: Event) -> NamedMove:
        """Return the legal move that an event stands for."""
        return self.parse(f"{event.name}:{event.data}")

    def parse(self, text: str) -> NamedMove:
        """Read a legal move such as `X:take 2` or `take 2`."""
        moves = self.record.moves
        side, _, rest = text.partition(":")
        names = [text.strip()]
        if side.strip().upper() == self.turn:
            names.insert(0, rest.strip())
        for spell in (str, _without_case_or_spaces):
            for name in names:
                found = [move for move in moves if spell(move.name) == spell(name)]
                if len(found) == 1:
                    return found[0]
        raise illegal_move(text, moves)

    def rows(self) -> list[str]:
        """Return the position as lines of text."""
        return self._asked(self.game.code.draw).rstrip().splitlines()

    def opener(self) -> Side:
        """Return the first side that can have opened a game which reaches it."""
        return next(first for first in SIDES if self in self.game.positions(first))

    def key(self) -> str:
        """Return the opener and the index in its graph, which the game's fingerprint pins down."""
        first = self.opener()
        return f"{first}{self.game.positions(first)[self]}"

    def canonical(self) -> CodedPosition:
        """Return the position, since no symmetries are known."""
        return self

    def __str__(self) -> str:
        return "\n".join(self.rows())

    def _asked(self, question: Callable[[Any], _Answer]) -> _Answer:
        """Ask about its state, with the game's code to this thread alone. A fault gets the line."""
        try:
            with self.game.lock:
                return question(self.state)
        except InputError as error:
            raise with_line(error, self.record.line()) from error.__cause__


def _without_case_or_spaces(name: str) -> str:
    return "".join(name.lower().split())


def _in_depth_first_order(start: CodedPosition) -> list[CodedPosition] | None:
    """Return all positions in reverse postorder, or `None` if they are too many.

    So only a move that closes a loop leads to an earlier position, or to its own.
    """
    game = start.game
    finished: dict[int, CodedPosition] = {}
    # The search's stack: the positions on the path with their untried moves, and the moves between.
    path = [(start.record, iter(start.record.moves))]
    line: list[NamedMove] = []
    depths = {start.number: 0}
    while path:
        record, untried = path[-1]
        move = next(untried, None)
        if move is None:
            finished[record.number] = CodedPosition(game, record.number)
            path.pop()
            del depths[record.number], line[-1:]
            continue
        child = record.following[move.number] or game.follow(record, move.number)
        if child.number in depths:
            if game.reference:
                depth = depths[child.number]
                raise _loop_fault(game, line[:depth], [*line[depth:], move])
        elif child.number not in finished:
            depths[child.number] = len(path)
            line.append(move)
            path.append((child, iter(child.moves)))
            if len(finished) + len(path) > MAX_STATES:
                return None
            ask_to_go_on()
            note_progress(len(finished) + len(path), "states")
    return list(reversed(finished.values()))


def _loop_fault(game: CodedGame, stem: list[NamedMove], loop: list[NamedMove]) -> InputError:
    """Refuse one of OpenSpiel's games. They all end, so a state that seems to return hides why."""
    moves = ", ".join(map(str, loop))
    problem = f"returns to an earlier state by {moves}, and does not show what ends such a game"
    advice = "bpevo can play it, but not solve it"
    return with_line(game.code.fault("play", f"{problem}; {advice}"), stem)


class _Lock:
    """A lock for which a thread waits only within its limits, and which a fork leaves open."""

    def __init__(self) -> None:
        self.reset()
        _locks.add(self)

    def reset(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        while not self._lock.acquire(timeout=0.05):
            ask_to_go_on()

    def __exit__(self, *details: object) -> None:
        self._lock.release()


def _open_locks() -> None:
    for lock in _locks:
        lock.reset()


_locks: weakref.WeakSet[_Lock] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open_locks)
