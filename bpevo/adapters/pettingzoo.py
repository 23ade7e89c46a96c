"""An agent as a policy for PettingZoo's tic-tac-toe and Connect Four."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bpevo.adapters.common import (
    checked_agent,
    choices_after,
    choices_among,
    is_same_board,
    library,
)
from bpfiles import InputError
from games import Move, Position, Side, load_game
from verification import Agent


class _Environment(NamedTuple):
    module: str
    shape: tuple[int, int, int]
    cells: tuple[int, ...]
    """Our cell for each place of a flattened plane of the observation."""
    actions: int


_ENVIRONMENTS = {
    # PettingZoo numbers this board column by column.
    "tic-tac-toe": _Environment("tictactoe.tictactoe", (3, 3, 2), (1, 4, 7, 2, 5, 8, 3, 6, 9), 9),
    "connect-four": _Environment("connect_four.connect_four", (6, 7, 2), tuple(range(1, 43)), 7),
}


class PettingZooPolicy:
    """Maps an observation of `tictactoe_v3` or `connect_four_v3` to the agent's action.

    A player can remember the order of moves, which an observation does not show. So the policy
    follows one game at a time in one seat. Where it has not seen each of its turns, it plays a
    move that is right whichever line led there, or raises `InputError`.
    """

    def __init__(self, agent: Agent) -> None:
        self.agent = checked_agent(agent)
        names = [name for name in _ENVIRONMENTS if is_same_board(agent.game, load_game(name))]
        if not names:
            raise InputError(
                f"the agent plays {agent.game}, but a PettingZoo policy needs tic-tac-toe, "
                "or connect-four on 7 by 6"
            )
        self._environment = _ENVIRONMENTS[names[0]]
        self._position: Position = agent.game.start("X")
        self._line: list[str] = []

    def make_environment(self, **options: Any) -> Any:
        """Return a new PettingZoo environment of the agent's game."""
        module = library(f"pettingzoo.classic.{self._environment.module}", "pettingzoo pygame-ce")
        return module.env(**options)

    def __call__(self, observation: Mapping[str, Any]) -> int | None:
        """Return an action, or `None` if the game is over or it is the other side's turn."""
        marks = self._marks(observation)
        if not np.any(observation["action_mask"]):
            return None
        board = Position(self.agent.game, "O", _bits(marks, "X"), _bits(marks, "O"), len(marks))
        if board.result() or board.lines("O"):
            return None
        if self._follow(marks):
            choices = choices_after(self.agent, self._line)
        else:
            choices = choices_among(self.agent, marks)
        move = board.parse(self.agent.pick(choices))
        return self._environment.cells.index(move.cell) % self._environment.actions

    def _marks(self, observation: Mapping[str, Any]) -> set[Move]:
        """Return the moves that show on the board. The first plane is the observer's, so O's."""
        shape, cells = self._environment.shape, self._environment.cells
        is_whole = isinstance(observation, Mapping) and "action_mask" in observation
        if not is_whole or np.shape(observation.get("observation", ())) != shape:
            raise InputError(
                f"for {self.agent.game}, expected a mapping with an action_mask and an observation "
                f"of shape {shape}, as env.last() gives"
            )
        places = np.argwhere(np.reshape(observation["observation"], (-1, 2)))
        return {Move("X" if plane else "O", cells[place]) for place, plane in places}

    def _follow(self, marks: set[Move]) -> bool:
        """Extend the line by the new marks, and return whether they follow from it.

        Our own marks are read too, for the caller may have played another move.
        """
        position, line = self._position, list(self._line)
        if all(move.side == "X" for move in marks):
            position, line = self.agent.game.start("X" if marks else "O"), []
        new = {move for move in marks if position.mark(move.cell) != move.side}
        while len(next_moves := [move for move in new if move.side == position.turn]) == 1:
            if (move := next_moves[0]) not in position.moves():
                break
            new.remove(move)
            line.append(str(move))
            position = position.after(move)
        if new or len(line) != len(marks) or position.turn != "O":
            self._position, self._line = self.agent.game.start("X"), []
            return False
        self._position, self._line = position, line
        return True


def _bits(marks: set[Move], side: Side) -> int:
    return sum(1 << (move.cell - 1) for move in marks if move.side == side)
