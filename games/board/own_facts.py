"""Facts of the user's own on a board, as a table of their functions' answers.

Each function is asked about every legal move of O's, and then again in the opposite order while a
`ChanceWatch` looks on. Only the answers are pickled, so the board needs no code in another process.
"""

from __future__ import annotations

import dataclasses
import hashlib
import inspect
import json
import keyword
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from types import CodeType
from typing import TYPE_CHECKING

from bp import Constant
from bpfiles.budget import LimitReached, activity, ask_to_go_on, note_progress
from bpfiles.errors import InputError, described, quoted
from bpfiles.modules import users_error
from games.arena import Value
from games.board.facts import is_board_fact
from games.board.game import Game, Move, Position, estimated_positions
from games.coded.answers import defined_at, passed_through
from games.coded.fact_values import change_of_kind, fact_value
from games.coded.inspection import Chance, ChanceWatch, Holdings

if TYPE_CHECKING:
    from games.board.solution import BoardSolution

FactFunction = Callable[[Position, Move], Value]
"""A user's own fact of a legal move of O's, in the position before it."""

MAX_POSITIONS = 200_000
_WORDS_OF_CONDITIONS = ("move", "now", "after", "true", "false")


class AskedFacts(Constant):
    """A board's `OwnFacts`, whichever side opens, with the functions that gave them."""

    def __init__(
        self, board: Game, columns: dict[str, list[Value]], facts: Sequence[_Fact] = ()
    ) -> None:
        self.board, self.columns, self.facts = board, columns, facts
        rules = [getattr(board, field.name) for field in dataclasses.fields(board) if field.compare]
        content = json.dumps([rules[1:], columns], sort_keys=True)
        self.fingerprint = hashlib.sha256(content.encode()).hexdigest()[:16]

    def value(self, name: str, position: Position, move: Move) -> Value:
        """Return a fact of a move."""
        # Queries also run over the free cells of a game that is over, where any value will do.
        return self.columns[name][self._rows.get(_key(position, move), 0)]

    def answers(self, name: str) -> Iterator[tuple[tuple[Position, Move], Value]]:
        """Yield each position and move, with a fact's value there."""
        return zip(_own_moves(self.board), self.columns[name], strict=True)

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {_key(*pair): row for row, pair in enumerate(_own_moves(self.board))}

    def __reduce__(self) -> tuple[type, tuple[Game, dict[str, list[Value]]]]:
        return AskedFacts, (self.board, self.columns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AskedFacts) and other.fingerprint == self.fingerprint

    def __hash__(self) -> int:
        return int(self.fingerprint, 16)


def add_facts(
    game: Game, functions: Sequence[FactFunction], named: Mapping[str, FactFunction]
) -> Game:
    """Return a board with more facts, which have their functions' names or the given ones."""
    columns: dict[str, list[Value]] = {}
    earlier: Sequence[_Fact] = ()
    if isinstance(game.own_facts, AskedFacts):
        columns, earlier = dict(game.own_facts.columns), game.own_facts.facts
    facts = [_Fact(getattr(function, "__name__", ""), function) for function in functions]
    facts += [_Fact(name, function) for name, function in named.items()]
    if not facts:
        raise InputError("with_facts needs at least one function, as in with_facts(board, forks)")
    for index, fact in enumerate(facts):
        fact.check([*columns, *[before.name for before in facts[:index]]])
    game = game.without_own_facts
    # The estimate spares solving a board that is far too large.
    if estimated_positions(game) > 10 * MAX_POSITIONS or _solved(game).positions > MAX_POSITIONS:
        raise InputError(
            f"{game} is too large for facts of your own: the limit is {MAX_POSITIONS:,} positions"
        )
    moves = list(_own_moves(game))
    columns |= {fact.name: fact.column(moves) for fact in facts}
    # In order of their names, so that the order of the arguments changes no run.
    own = AskedFacts(game, dict(sorted(columns.items())), [*earlier, *facts])
    return dataclasses.replace(game, name=f"{game} with {', '.join(own.columns)}", own_facts=own)


def asked_again(game: Game) -> Game:
    """Return a board itself, or a new one if a function of its own facts gives other answers."""
    own = game.own_facts
    if not isinstance(own, AskedFacts) or not own.facts:
        return game
    moves = list(_own_moves(own.board))
    changed = [fact for fact in own.facts if fact.disagreement(moves, own.columns[fact.name])]
    if not changed:
        return game
    columns = own.columns | {fact.name: fact.column(moves) for fact in changed}
    return dataclasses.replace(game, own_facts=AskedFacts(own.board, columns, own.facts))


@dataclasses.dataclass
class _Fact:
    """A user's function with checked answers. Each fault is an `InputError`."""

    name: str
    function: FactFunction

    def check(self, taken: list[str]) -> None:
        """Raise `InputError` unless this is a function with a name that a fact can have."""
        if not callable(self.function):
            problem = f"a fact is a function of a position and a move, not {quoted(self.function)}"
            raise InputError(problem)
        advice = "name it with a keyword, as in with_facts(board, my_fact=...)"
        if not (self.name.isascii() and self.name.isidentifier()) or keyword.iskeyword(self.name):
            raise self._fault(f"needs a name of ASCII letters, digits and _; {advice}")
        lower = self.name.lower()  # A file may spell the board's facts in any letter case.
        is_the_boards = is_board_fact(lower) or is_board_fact(lower.capitalize())
        if is_the_boards or lower in _WORDS_OF_CONDITIONS or self.name in taken:
            raise self._fault(f"has a name that is taken; {advice}")

    def column(self, moves: list[tuple[Position, Move]]) -> list[Value]:
        """Return the answer for each move, once asking again has confirmed them."""
        values: list[Value] = []
        with activity(f"Asking the fact {self.name}"):
            for pair in moves:
                values.append(self._ask(*pair))
                if cause := change_of_kind(values[0], values[-1]):
                    both = f"{quoted(values[0])} and {quoted(values[-1])}"
                    raise self._fault(f"gave both {both}; {cause}", pair)
                note_progress(len(values), "moves")
        if fault := self.disagreement(moves, values):
            raise fault
        return values

    def disagreement(
        self, moves: list[tuple[Position, Move]], values: list[Value]
    ) -> InputError | None:
        """Ask again, and return the fault if the function uses chance or gives other values."""
        watch = ChanceWatch(Holdings(self.function))
        try:
            with activity(f"Asking the fact {self.name} again"):
                watch.run(partial(self._confirm, watch, moves, values))
        except InputError as fault:
            return fault
        return None

    def _confirm(
        self, watch: ChanceWatch, moves: list[tuple[Position, Move]], values: list[Value]
    ) -> None:
        advice = "it may depend only on the position and the move"
        # Backwards, which also shows an answer that depends on the questions before it.
        for pair, value in zip(reversed(moves), reversed(values), strict=True):
            try:
                again = watch.call(self._ask, *pair)
            except Chance as chance:
                raise self._fault(f"{chance}; {advice}", pair) from None
            if again != value:
                raise self._fault(f"gave {quoted(value)} and then {quoted(again)}; {advice}", pair)

    def _ask(self, position: Position, move: Move) -> Value:
        ask_to_go_on()
        try:
            value = self.function(position, move)
        except (KeyboardInterrupt, MemoryError, LimitReached):
            raise
        except BaseException as error:
            if not self._code or not passed_through(error, self._code.co_filename):
                problem = f"cannot be used as {self.name}(position, move): {described(error)}"
                raise self._fault(problem) from error
            cause = users_error(error, self._code.co_filename)
            raise InputError(f"{cause}\n{self._asked(position, move)}") from error
        try:
            return fact_value(value)
        except ValueError as cause:
            raise self._fault(f"gave {quoted(value)}; {cause}", (position, move)) from None

    @property
    def _code(self) -> CodeType | None:
        function = inspect.unwrap(getattr(self.function, "func", self.function))
        return getattr(function, "__code__", getattr(type(function).__call__, "__code__", None))

    def _asked(self, position: Position, move: Move) -> str:
        return f"The fact {self.name} was asked about {move} in:\n{position}"

    def _fault(self, problem: str, asked: tuple[Position, Move] | None = None) -> InputError:
        name = self.name or quoted(self.function)
        message = f"{defined_at(self._code)}the fact {name} {problem}"
        return InputError(f"{message}\n{self._asked(*asked)}" if asked else message)


def _solved(board: Game) -> BoardSolution:
    from games.board.solution import solve_board  # It loads Numba, which is slow.

    return solve_board(board)


def _own_moves(board: Game) -> Iterator[tuple[Position, Move]]:
    """Yield each position in which O is to move, with each of its legal moves."""
    solution = _solved(board)
    for index, opener_moves in enumerate(solution.opener_moves.tolist()):
        ask_to_go_on()
        position = solution.position(index, "O" if opener_moves else "X")
        yield from ((position, position.move(number)) for number in solution.successors(index))


def _key(position: Position, move: Move) -> int:
    """Return one number for a position and a move. A solved board has fewer than 32 cells."""
    return ((position.plies << 32 | position.crosses) << 32 | position.noughts) << 6 | move.number
