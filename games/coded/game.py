"""The rules of a game in Python as b-threads.

Beside `"board"`, the context holds one entity of kind `turn`, and on O's turn one of kind `move`
for each legal move (`move`, `position`). The rules only ever block moves.

A game in Python as an arena. It keeps its code's answers, for as long as they stay true.
"""

from __future__ import annotations

import os
import re
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from bp import Behaviour, Constant, Context, Entity, Event, Program, named, sync
from bpfiles import InputError, activity, ask_to_go_on, quoted
from games.arena import MOVES, RESULTS, Side, Value
from games.coded.contents import Holdings
from games.coded.examination import examine, examine_briefly
from games.coded.position import CodedPosition, NamedMove, StateRecord
from games.coded.user_code import CheckedRules

if TYPE_CHECKING:
    from games.coded.solution import CodedSolution


_ENDINGS = {result: event for event, result in RESULTS.items()}


def rules(start: Any) -> Program:
    """Return a new program that referees a game from a position."""
    program = Program()
    program.entity("board", "board", position=start)
    for id, kind, attributes in _entities(start):
        program.entity(id, kind, **attributes)
    program.effect(named("X", "O"), make_move)
    program.end_on(list(RESULTS))
    program.query("the turn", kind="turn")
    program.bind("the turn", allow_legal_moves, name="allow legal moves")
    return program


def add_free_player(program: Program, side: Side) -> None:
    """Add a side that requests each of its legal moves."""
    program.bind("the turn", play_anything, side, name=f"{side} plays anything")


def make_move(context: Context, event: Event) -> None:
    before = context["board"].position
    after = before.after(before.move_of(event))
    context.update("board", position=after)
    for id, _, _ in _entities(before):
        context.remove(id)
    for id, kind, attributes in _entities(after):
        context.add(id, kind, **attributes)


def allow_legal_moves(turn: Entity) -> Behaviour:
    if result := turn.position.result():
        yield sync(request=_ENDINGS[result], block=MOVES)
    else:
        yield sync(block=MOVES & ~(named() | [move.event for move in turn.position.moves()]))


def play_anything(turn: Entity, side: Side) -> Behaviour:
    yield sync(request=[move.event for move in turn.position.moves() if move.side == side])


def _entities(position: Any) -> Iterator[tuple[str, str, dict[str, Any]]]:
    # The id is the position's, so that each turn gets new live copies.
    yield f"turn {position.number}", "turn", {"position": position}
    for move in position.moves() if position.turn == "O" else ():
        yield str(move), "move", {"move": move, "position": position}


MAX_STATES = 300_000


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


class CodedGame(Constant):
    """An `Arena` around a user's object. Files name it by its `reference`, or by a fingerprint."""

    cells = own_fact_names = ()
    move_kind = "move"
    entity_kinds = ("board", "turn", "move")
    fits_a_bitboard = False
    fits_the_solver = True
    """Only trying tells how many states it has."""
    is_being_solved = False

    def __init__(self, rules: Any, reference: str | None = None) -> None:
        self.code = CheckedRules(rules, is_ours=reference is not None)
        self.name = self.code.name
        self.reference = reference
        self.known: list[StateRecord] = []
        self.solutions: dict[Side, Any] = {}
        self.starts: dict[Side, CodedPosition] = {}
        self.lock = _Lock()
        """Held while the user's code runs, and while its answers are filed."""
        self.holdings = None if reference else Holdings(rules).values
        """What the user's object held when it was last examined."""
        self._examined: set[int] = set()
        self._numbers: dict[Any, int] = {}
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
        if first not in self.starts:
            with self.lock:
                self.starts[first] = self.position(self.code.start(first), None)
        return self.starts[first]

    def position(
        self, state: Any, arrival: tuple[CodedPosition, NamedMove] | None
    ) -> CodedPosition:
        """Return the position of a state, asking the game about it if it is new."""
        if (number := self._numbers.get(state)) is None:
            depth = arrival[0].depth + 1 if arrival else 0
            known = StateRecord(state, self.code.contents(state), arrival, depth)
            if known.depth >= MAX_STATES:  # Or else sampling would follow this one game for ever.
                problem = f"has led to {known.depth:,} moves in a row, so a game might never end"
                raise self.code.fault("play", f"{problem}; end the game at a limit")
            if names := self.code.moves(state):
                side = self.code.turn(state)
                known.moves = tuple([NamedMove(side, *entry) for entry in enumerate(names)])
                known.following = [None] * len(names)
            else:
                known.result = self.code.winner(state)
            self.known.append(known)
            number = self._numbers[state] = len(self.known) - 1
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

    def examine(self, first: Side, positions: Sequence[CodedPosition]) -> None:
        """Raise `InputError` unless a proof can rest on all the positions that an opener has."""
        new = [position for position in positions if position.number not in self._examined]
        for position in new:
            ask_to_go_on()
            position.facts()
        examine(self, new, first)
        self._examined.update(position.number for position in new)

    def is_unchanged(self, near: CodedPosition | None = None) -> bool:
        """Return whether its code still gives all the kept answers, or those `near` a position."""
        with self.lock:
            try:
                if near is not None:
                    examine_briefly(near)
                elif self.known:
                    positions = [CodedPosition(self, number) for number in range(len(self.known))]
                    solved = [first for first, solution in self.solutions.items() if solution]
                    with activity(f"Asking {self} again"):
                        examine(self, positions, solved[0] if solved else None)
                return CheckedRules(self.code.rules).name == self.name
            except InputError:
                return False

    def rules(self, first: Side = "X") -> Program:
        """Return a new program with the rules and no players."""
        return rules(self.start(first))

    def add_free_player(self, program: Program, side: Side) -> None:
        """Add a side that requests each of its legal moves."""
        add_free_player(program, side)

    def solve(self) -> CodedSolution:
        """Return every position with its value, or raise `TooLarge`."""
        from games.coded.solution import solve_coded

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
        return CodedGame, (self.code.rules,)

    def __str__(self) -> str:
        return self.name
