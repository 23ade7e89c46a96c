"""An agent as a player in OpenSpiel and PettingZoo. Importing this loads neither library.

A player can remember the order of moves, so each adapter works out the line of play from what its
library shows. Where that is only a position, the agent plays what is right after every such line.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from bpfiles.errors import InputError
from games.arena import Arena, Side, State
from games.board.facts import cell_mask
from games.board.game import Game, Move, Position
from games.catalogue import load_game
from games.coded.spiel import SpielGame, action_names, shown_by, spiel_name, state_key
from verification.play.agent import Agent

__all__ = ["PettingZooPolicy", "openspiel_bot"]


class _Environment(NamedTuple):
    module: str
    shape: tuple[int, int, int]
    cells: tuple[int, ...]
    """Our cell for each entry of a flattened plane of the observation."""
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
        self.agent = _checked_agent(agent)
        names = [name for name in _ENVIRONMENTS if _is_same_board(agent.game, load_game(name))]
        if not names or not isinstance(agent.game, Game):
            raise InputError(
                f"the agent plays {agent.game}, but a PettingZoo policy needs tic-tac-toe, "
                "or connect-four on 7 by 6"
            )
        self._environment = _ENVIRONMENTS[names[0]]
        self._game: Game = agent.game
        self._position = self._game.start("X")
        self._line: list[str] = []

    def make_environment(self, **options: Any) -> Any:
        """Return a new PettingZoo environment of the agent's game."""
        module = _library(f"pettingzoo.classic.{self._environment.module}", "pettingzoo pygame-ce")
        return module.env(**options)

    def __call__(self, observation: Mapping[str, Any]) -> int | None:
        """Return an action, or `None` if the game is over or it is the other side's turn."""
        marks = self._marks(observation)
        if not np.any(observation["action_mask"]):
            return None
        board = Position(self._game, "O", _bits(marks, "X"), _bits(marks, "O"), len(marks))
        if board.result() or board.lines("O"):
            return None
        if self._follow(marks):
            choices = _choices_after(self.agent, self._line)
        else:
            choices = _choices_among(self.agent, marks)
        move = board.parse(self.agent.pick(choices))
        return self._environment.cells.index(move.cell) % self._environment.actions

    def _marks(self, observation: Mapping[str, Any]) -> set[Move]:
        """Return the moves that show on the board. The first plane is the observer's, so O's."""
        shape, cells = self._environment.shape, self._environment.cells
        is_whole = isinstance(observation, Mapping) and "action_mask" in observation
        if not is_whole or np.shape(observation.get("observation", ())) != shape:
            raise InputError(
                f"for {self._game}, expected a mapping with an action_mask and an observation "
                f"of shape {shape}, as env.last() gives"
            )
        marked = np.argwhere(np.reshape(observation["observation"], (-1, 2)))
        return {Move("X" if plane else "O", cells[entry]) for entry, plane in marked}

    def _follow(self, marks: set[Move]) -> bool:
        """Extend the line by the new marks, and return whether they follow from it.

        Our own marks are read too, for the caller may have played another move.
        """
        position, line = self._position, list(self._line)
        if all(move.side == "X" for move in marks):
            position, line = self._game.start("X" if marks else "O"), []
        new = {move for move in marks if position.mark(move.cell) != move.side}
        while True:
            next_moves = [move for move in new if move.side == position.turn]
            if len(next_moves) != 1 or next_moves[0] not in position.moves():
                break
            move = next_moves[0]
            new.remove(move)
            line.append(str(move))
            position = position.after(move)
        if new or len(line) != len(marks) or position.turn != "O":
            self._position, self._line = self._game.start("X"), []
            return False
        self._position, self._line = position, line
        return True


def _bits(marks: set[Move], side: Side) -> int:
    return cell_mask(move.cell for move in marks if move.side == side)


def openspiel_bot(agent: Agent) -> Any:
    """Return a `pyspiel.Bot` that plays the agent's moves, in either seat.

    The agent's game is the same `openspiel:` game, or our board for `tic_tac_toe` or
    `connect_four`. Another game, or a stall, raises `InputError` when the bot is asked to move.
    So does a position that was set up, unless some move is right whichever line led to it.
    """
    return _bot_class(_library("pyspiel", "open-spiel"))(_checked_agent(agent))


@functools.cache
def _bot_class(pyspiel: Any) -> Any:
    """Define the class late, because its base is in an optional library."""

    class AgentBot(pyspiel.Bot):  # type: ignore[misc]  # OpenSpiel has no types.
        """Reads the line of play from each state's history, so it has nothing to reset."""

        def __init__(self, agent: Agent) -> None:
            super().__init__()
            self.agent = agent

        def step(self, state: Any) -> int:
            actions = _choices(pyspiel, self.agent, state)
            return actions[self.agent.pick(list(actions))]

        def provides_policy(self) -> bool:
            return True

        def get_policy(self, state: Any) -> list[tuple[int, float]]:
            actions = _choices(pyspiel, self.agent, state)
            return [(action, 1 / len(actions)) for action in actions.values()]

        def step_with_policy(self, state: Any) -> tuple[list[tuple[int, float]], int]:
            return self.get_policy(state), self.step(state)

        def restart_at(self, state: Any) -> None:
            """Accept any state, which the base class would refuse."""

    return AgentBot


def _choices(pyspiel: Any, agent: Agent, state: Any) -> dict[str, int]:
    """Map each of the agent's choices in a state, with its mover as O, to its action."""
    _require_same_game(pyspiel, agent.game, str(state.get_game()))
    if state.is_terminal():
        raise InputError("the game is over, so the bot has no move")
    opening_player = state.get_game().new_initial_state().current_player()
    opener: Side = "O" if state.current_player() == opening_player else "X"
    line = _line_to(agent.game, opener, state)
    if line is not None:
        choices = _choices_after(agent, line)
    elif isinstance(agent.game, SpielGame):
        key = state_key(state)
        choices = agent.choices_at(opener, lambda at: shown_by(at) == key, lambda at: True)
    else:
        choices = _choices_among(agent, _marks_in_text(state))
    return {move: _action(agent.game, state, move) for move in choices}


def _line_to(game: Arena, opener: Side, state: Any) -> list[str] | None:
    """Return a state's history as moves, or `None` if that does not lead to it from the start."""
    position, replayed, line = game.start(opener), state.get_game().new_initial_state(), []
    for action in state.history():
        actions = replayed.legal_actions()
        if action not in actions:
            return None
        if isinstance(game, SpielGame):
            move = position.move(actions.index(action))
        else:
            move = next(m for m in position.moves() if _action(game, state, str(m)) == action)
        line.append(str(move))
        position = position.after(move)
        replayed.apply_action(action)
        if isinstance(game, SpielGame) and shown_by(position) != state_key(replayed):
            raise InputError(
                f"{game} leaves a part of its state out of its text, so the bot cannot follow "
                f"the actions {replayed.history()}"
            )
    return line if state_key(replayed) == state_key(state) else None


def _marks_in_text(state: Any) -> set[Move]:
    """Read a board from its text, which has an `x`, `o` or `.` for each cell in our order."""
    own = "xo"[state.current_player()]
    cells = enumerate("".join(str(state).split()), 1)
    return {Move("O" if mark == own else "X", cell) for cell, mark in cells if mark != "."}


def _action(game: Arena, state: Any, move: str) -> int:
    if isinstance(game, SpielGame):
        return action_names(state)[move.removeprefix("O:")]
    # An action is a column under gravity, and otherwise a cell. Both count from 0.
    count: int = state.num_distinct_actions()
    return (int(move[1:]) - 1) % count


@functools.lru_cache(maxsize=16)
def _require_same_game(pyspiel: Any, game: Arena, name: str) -> None:
    """Raise `InputError` unless our game is the one that OpenSpiel has under this name."""

    def identity(text: str) -> tuple[str, dict[str, Any]]:
        loaded = pyspiel.load_game(text)  # This fills in the defaults.
        return loaded.get_type().short_name, loaded.get_parameters()

    kind, parameters = identity(name)
    if own := spiel_name(game):
        is_same = identity(own) == (kind, parameters)
    elif kind == "connect_four":
        sizes = {"columns": "columns", "rows": "rows", "x_in_row": "connect"}
        given = {ours: parameters[key] for key, ours in sizes.items() if key in parameters}
        is_same = _is_same_board(game, load_game({"name": "connect-four", **given}))
    else:
        is_same = kind == "tic_tac_toe" and _is_same_board(game, load_game("tic-tac-toe"))
    if not is_same:
        raise InputError(f"the agent plays {game}, which is not OpenSpiel's {name}")


def _library(module: str, packages: str) -> Any:
    """Import a module of an optional library, or say which packages to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        problem = f"this adapter needs another library ({error})"
        raise InputError(f"{problem}; run: pip install {packages}") from error


def _checked_agent(agent: object) -> Agent:
    """Return the agent, or show how to make one."""
    if not isinstance(agent, Agent):
        raise InputError(f"expected an agent, not {type(agent).__name__}; write: bpevo.agent(...)")
    return agent


def _is_same_board(game: Arena, another: Arena) -> bool:
    """Return whether two games are boards with the same rules, under whatever names."""
    if not isinstance(game, Game) or not isinstance(another, Game):
        return False
    return _rules_of(game) == _rules_of(another)


def _rules_of(board: Game) -> tuple[object, ...]:
    return board.cells, set(map(frozenset, board.lines)), board.below, board.scoring, board.pops


def _choices_after(agent: Agent, line: Sequence[str]) -> list[str]:
    """Return the agent's choices. A stall is an error, since these libraries let nobody pass."""
    if choices := agent.choices(line):
        return choices
    where = f"after {', '.join(line)}" if line else 'at the start, or was made with first="X"'
    raise InputError(f"{agent.player.name or 'the player'} stalls {where}")


def _choices_among(agent: Agent, marks: Set[Move]) -> list[str]:
    """Return the agent's choices on a board with these marks, which came in an unknown order."""

    def count_shared(position: State) -> int | None:
        """Return the number of a position's marks, or `None` if it has one that is not given."""
        assert isinstance(position, Position)
        shared = [move for move in marks if position.mark(move.cell) == move.side]
        return len(shared) if len(shared) == position.plies else None

    def may_lead_there(position: State) -> bool:
        return count_shared(position) is not None

    def is_there(position: State) -> bool:
        return count_shared(position) == len(marks) and not position.result()

    opener: Side = "X" if len(marks) % 2 else "O"  # It is O's turn.
    return agent.choices_at(opener, is_there, may_lead_there)
