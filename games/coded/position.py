"""The moves and positions of a game in Python. Each reads the answers that its game has kept."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from bp import Event
from bpfiles import InputError, counted
from games.arena import Side, Value, other
from games.board.position import illegal_move

if TYPE_CHECKING:
    from games.coded.game import CodedGame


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
class StateRecord:
    """What a game has said about one state, and the first move that led there."""

    state: Any
    contents: Hashable
    arrival: tuple[CodedPosition, NamedMove] | None
    depth: int
    moves: tuple[NamedMove, ...] = ()
    result: str | None = None
    following: list[CodedPosition | None] = field(default_factory=list)
    facts: dict[str, Value] | None = None


class CodedPosition(NamedTuple):
    """A state of a game in Python, by its number."""

    game: CodedGame
    number: int

    @property
    def state(self) -> Any:
        """The state as the game's own code has it."""
        return self.record.state

    @property
    def depth(self) -> int:
        """The number of moves on the line that first led here."""
        return self.record.depth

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

    def after(self, move: NamedMove) -> CodedPosition:
        """Return the position after a legal move."""
        known = self.record
        if (position := known.following[move.number]) is None:
            with self._asking(move):
                state = self.game.code.play(known.state, move.name)
                position = known.following[move.number] = self.game.position(state, (self, move))
        return position

    def facts(self) -> dict[str, Value]:
        """Return what a player's conditions may look at."""
        if self.record.facts is None:
            with self._asking():
                self.record.facts = self.game.checked_facts(self.state)
        return self.record.facts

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
        return self.record.moves[number]

    def move_of(self, event: Event) -> NamedMove:
        """Return the legal move that an event stands for."""
        return self.parse(f"{event.name}:{event.data}")

    def parse(self, text: str) -> NamedMove:
        """Read a legal move such as `X:take 2` or `take 2`."""
        moves, (side, _, name) = self.record.moves, text.partition(":")
        names = [*[name.strip()] * (side.strip().upper() == self.turn), text.strip()]
        for spell in (str, lambda name: "".join(name.lower().split())):
            for name in names:
                if len(found := [move for move in moves if spell(move.name) == spell(name)]) == 1:
                    return found[0]
        raise illegal_move(text, moves)

    def line(self) -> list[NamedMove]:
        """Return moves that lead here from a start."""
        line, known = [], self.record
        while known.arrival:
            line.append(known.arrival[1])
            known = known.arrival[0].record
        return line[::-1]

    def rows(self) -> list[str]:
        """Return the position as lines of text."""
        with self._asking():
            return self.game.code.draw(self.state).rstrip().splitlines()

    def key(self) -> str:
        """Return the opener and the place in its graph, which the game's fingerprint pins down."""
        solution = self.game.solve()
        first = solution.opener_at(self)
        return f"{first}{solution.opened_by(first).index(self)}"

    def canonical(self) -> CodedPosition:
        """Return the position, since no symmetries are known."""
        return self

    def __str__(self) -> str:
        return "\n".join(self.rows())

    @property
    def record(self) -> StateRecord:
        """What the game has said about it."""
        return self.game.known[self.number]

    @contextlib.contextmanager
    def _asking(self, *last: NamedMove) -> Iterator[None]:
        """Have the game's code to this thread alone, and add the moves to any fault in it."""
        try:
            with self.game.lock:
                yield
        except InputError as error:
            raise InputError(
                f"{error}\n{moves_leading_there([*self.line(), *last])}"
            ) from error.__cause__


def moves_leading_there(line: list[NamedMove]) -> str:
    """Return the sentence that tells which moves lead to a fault."""
    earlier = f"({counted(len(line) - 40, 'earlier move')}), " if len(line) > 40 else ""
    return f"The moves that lead there: {earlier}{', '.join(map(str, line[-40:])) or 'none'}"
