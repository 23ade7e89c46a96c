"""An agent: a player that can be asked for its moves, one position at a time.

It serves the Python API, the adapters to other libraries and the explanations. It follows the
player's move graph and keeps the last line of play, so a question costs only the moves that are
new. For a position that was *set up*, and so has no history, it tries every line that leads there.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from random import Random
from typing import Any

from bp.values import plain
from bpfiles.budget import ask_to_go_on
from bpfiles.errors import InputError
from games.arena import Action, Side, State, opener_of
from games.catalogue import require_unchanged
from players.catalogue import AnyPlayer
from players.player import seats
from verification.play.move_graphs import LiveMoves, faults_as_input_errors, open_move_graph

_STEPS_REMEMBERED = 200_000
"""After so many moves the graphs are started afresh, or they would grow without end."""
_STEPS_TO_A_POSITION = 10_000
"""How many moves are tried in search of the lines of play to a position that was set up."""


class Agent:
    """Answers for a player as O, whatever kind of player it is. It is not thread-safe.

    `first` says who opens: `X`, `O` or `both`. With `both`, or by default, a line's first move
    tells, and the empty line asks for O's opening.

    >>> from players import load_player
    >>> with Agent(load_player("classic")) as agent:
    ...     agent.choices(["X5"])
    ['O1', 'O3', 'O7', 'O9']
    """

    def __init__(
        self, player: AnyPlayer, first: str | None = None, seed: int | None = None
    ) -> None:
        self.player = player
        self.game = player.game
        self._openers = seats(first or "both")
        self.first: Side = seats(first or player.first)[0]
        """The opener that is assumed where a line could have been begun by either side."""
        self._random = Random(plain(seed))
        self._graphs: dict[Side, LiveMoves] = {}
        self._steps = 0
        self._opener: Side | None = None
        # The last line that was asked about, and where it stood before and after each move.
        self._line: list[str] = []
        self._path: list[tuple[State, object]] = []
        weakref.finalize(self, _close, self._graphs)

    def choices(self, moves: Iterable[object] | str = ()) -> list[str]:
        """Return all that the player can select after these moves.

        There are none if it stalls, if the game is over, or if it is X's turn. O's earlier moves
        need not be ones that it would have made.
        """
        with faults_as_input_errors(self.player):
            move_graph = self._go_to(self.game.split_line(moves))
            position, node = self._path[-1]
            require_unchanged(position)
            if position.result() or position.turn != "O":
                return []
            return [str(position.move(number)) for number in move_graph.options(node)]

    def choices_at(
        self, opener: Side, is_there: Callable[[Any], bool], may_lead_there: Callable[[Any], bool]
    ) -> list[str]:
        """Return what the player can select in a position, whichever line of play led to it.

        `is_there` recognises the position, and `may_lead_there` prunes the search for lines to it.
        A player can remember the order of moves, so each line is tried. It raises `InputError`
        unless the player can select some one move after all of them.
        """
        unknown = "this position was set up, so its line of play is not known"
        onward = None
        if opener in self._openers:
            onward = _moves_towards(self.game.start(opener), is_there, may_lead_there)
        if onward is None:
            raise InputError(f"{unknown}, and none was found; play its moves from the start")
        found: list[list[str]] = []
        with faults_as_input_errors(self.player):
            move_graph = self._graph(opener)
            pending = [(self.game.start(opener), move_graph.start)]
            met = set(pending)
            while pending:
                position, node = pending.pop()
                if not onward[position]:  # The line has arrived.
                    found.append([str(position.move(n)) for n in move_graph.options(node)])
                following = [
                    (position.after(m), move_graph.after(node, m)) for m in onward[position]
                ]
                pending += [pair for pair in following if pair not in met]
                met.update(following)
                self._steps += len(following)
                if len(met) > _STEPS_TO_A_POSITION:
                    raise InputError(
                        f"{unknown}, and there are too many; play its moves from the start"
                    )
        if shared := [move for move in found[0] if all(move in moves for moves in found)]:
            return shared
        name = self.player.name or "the player"
        problem = "has a move that depends on it" if any(found) else "stalls there"
        raise InputError(f"{unknown}, and {name} {problem}")

    def move(self, moves: Iterable[object] | str = ()) -> str | None:
        """Return one of the `choices` at random, or `None` if there are none."""
        choices = self.choices(moves)
        return self.pick(choices) if choices else None

    def pick(self, choices: list[str]) -> str:
        """Return one of some choices, by the agent's seed."""
        return self._random.choice(choices)

    def close(self) -> None:
        """End the player's b-threads, or its program. A later question starts them again."""
        _close(self._graphs)
        self._opener, self._steps = None, 0

    def __enter__(self) -> Agent:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _graph(self, opener: Side) -> LiveMoves:
        if self._steps > _STEPS_REMEMBERED:
            self.close()
        if opener not in self._graphs:
            self._graphs[opener] = open_move_graph(self.player, opener, audited=False)
        return self._graphs[opener]

    def _go_to(self, line: list[str]) -> LiveMoves:
        """Make `_path` follow a line, keeping the beginning that it shares with the last one."""
        opener = self._opener_of(line)
        move_graph = self._graph(opener)
        if opener != self._opener:
            self._opener, self._line = opener, []
            self._path = [(self.game.start(opener), move_graph.start)]
        shared = 0
        while shared < min(len(line), len(self._line)) and line[shared] == self._line[shared]:
            shared += 1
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


def _moves_towards(
    start: State, is_there: Callable[[Any], bool], may_lead_there: Callable[[Any], bool]
) -> dict[State, list[Action]] | None:
    """Map each position that can reach a goal of `is_there` to the moves by which it can.

    A goal has none. Return `None` if there is no way, or too many positions to look at.
    """
    arrivals: dict[State, list[tuple[State, Action]]] = {start: []}
    ways: dict[State, list[Action]] = {}
    pending = [start]
    while pending:
        ask_to_go_on()
        position = pending.pop()
        if is_there(position):
            ways[position] = []
            continue
        for move in position.moves():
            after = position.after(move)
            if may_lead_there(after):
                if after not in arrivals:
                    pending.append(after)
                arrivals.setdefault(after, []).append((position, move))
        if len(arrivals) > _STEPS_TO_A_POSITION:
            return None
    # Go back from the goals, which leaves out the dead ends.
    pending = list(ways)
    while pending:
        for position, move in arrivals[pending.pop()]:
            if position not in ways:
                pending.append(position)
            ways.setdefault(position, []).append(move)
    return ways or None


def _close(graphs: dict[Side, LiveMoves]) -> None:
    while graphs:
        graphs.popitem()[1].close()
