"""A player that can be asked for its moves, one position at a time."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from random import Random
from typing import Any

from bp.lowlevel import plain
from bpfiles import InputError
from games import Side, State, opener_of
from players import AnyPlayer, seats
from verification.move_graphs import faults_as_input_errors, open_move_graph

_STEPS_REMEMBERED = 200_000


class Agent:
    """Answers for a player as O, whatever kind of player it is. Keep each to one thread.

    `first` says who opens: `X`, `O` or `both`. With `both`, or by default, a line's first move
    tells, and the empty line asks for O's opening.
    """

    def __init__(
        self, player: AnyPlayer, first: str | None = None, seed: int | None = None
    ) -> None:
        self.player = player
        self.game = player.game
        self._openers = seats(first or "both")
        self.first: Side = seats(first or player.first)[0]
        self._random = Random(plain(seed))
        self._graphs: dict[Side, Any] = {}
        self._steps = 0
        self._opener: Side | None = None
        # The last line that was asked about, and where it stood before and after each move.
        self._line: list[str] = []
        self._path: list[tuple[State, Any]] = []
        weakref.finalize(self, _close, self._graphs)

    def choices(self, moves: Iterable[object] | str = ()) -> list[str]:
        """Return all that the player can select after these moves.

        There are none if it stalls, if the game is over, or if it is X's turn. O's earlier moves
        need not be ones that it would have made.
        """
        with faults_as_input_errors(self.player):
            move_graph = self._go_to(self.game.split_line(moves))
            position, node = self._path[-1]
            if position.result() or position.turn != "O":
                return []
            return [str(position.move(number)) for number in move_graph.options(node)]

    def move(self, moves: Iterable[object] | str = ()) -> str | None:
        """Return one of the `choices` at random, or `None` if there are none."""
        choices = self.choices(moves)
        return self._random.choice(choices) if choices else None

    def close(self) -> None:
        """End the player's b-threads, or its program. A later question starts them again."""
        _close(self._graphs)
        self._opener, self._steps = None, 0

    def __enter__(self) -> Agent:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _go_to(self, line: list[str]) -> Any:
        if self._steps > _STEPS_REMEMBERED:
            self.close()
        opener = self._opener_of(line)
        if opener not in self._graphs:
            self._graphs[opener] = open_move_graph(self.player, opener, audited=False)
        move_graph = self._graphs[opener]
        if opener != self._opener:
            self._opener, self._line = opener, []
            self._path = [(self.game.start(opener), move_graph.start)]
        pairs = enumerate(zip(line, self._line, strict=False))
        shared = next((n for n, (new, old) in pairs if new != old), min(len(line), len(self._line)))
        del self._line[shared:], self._path[shared + 1 :]
        for text in line[shared:]:
            position, node = self._path[-1]
            try:
                move = position.parse(text)
            except InputError as error:
                raise InputError(f"move {len(self._line) + 1}: {error}") from None
            self._path.append((position.after(move), move_graph.after(node, move)))
            self._line.append(text)
            self._steps += 1
        return move_graph

    def _opener_of(self, line: list[str]) -> Side:
        """Return the usual opener, unless only the other side can have begun the line."""
        if not line:  # O is asked about the empty line only in a game that it opens.
            return self._openers[-1]
        return opener_of(self.game, line, (self.first, *self._openers))


def _close(graphs: dict[Side, Any]) -> None:
    while graphs:
        graphs.popitem()[1].close()
