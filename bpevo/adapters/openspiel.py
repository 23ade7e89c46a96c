"""An agent as an OpenSpiel bot."""

from __future__ import annotations

import functools
from typing import Any

from bpevo.adapters.common import (
    checked_agent,
    choices_after,
    choices_among,
    is_same_board,
    library,
)
from bpfiles import InputError
from games import Move, Side, action_names, load_game, spiel_name, state_key
from verification import Agent


def openspiel_bot(agent: Agent) -> Any:
    """Return a `pyspiel.Bot` that plays the agent's moves, in either seat.

    The agent's game is the same `openspiel:` game, or our board for `tic_tac_toe` or
    `connect_four`. Another game, or a stall, raises `InputError` when the bot is asked to move.
    So does a position that was set up, unless some move is right whichever line led to it.
    """
    return _bot_class(library("pyspiel", "open-spiel"))(checked_agent(agent))


@functools.cache
def _bot_class(pyspiel: Any) -> Any:
    """Define the class late, because its base is in an optional library."""

    class AgentBot(pyspiel.Bot):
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
    if (line := _line_to(agent.game, opener, state)) is not None:
        choices = choices_after(agent, line)
    elif spiel_name(agent.game):
        key = state_key(state)
        choices = agent.choices_at(opener, lambda at: at.state.key == key, lambda at: True)
    else:
        choices = choices_among(agent, _marks(state))
    return {move: _action(agent.game, state, move) for move in choices}


def _line_to(game: Any, opener: Side, state: Any) -> list[str] | None:
    """Return a state's history as moves, or `None` if that does not lead to it from the start."""
    position, replayed, line = game.start(opener), state.get_game().new_initial_state(), []
    for action in state.history():
        if action not in (actions := replayed.legal_actions()):
            return None
        if spiel_name(game):
            move = position.move(actions.index(action))
        else:
            move = next(m for m in position.moves() if _action(game, state, str(m)) == action)
        line.append(str(move))
        position = position.after(move)
        replayed.apply_action(action)
        if spiel_name(game) and position.state.key != state_key(replayed):
            raise InputError(
                f"{game} leaves a part of its state out of its text, so the bot cannot follow "
                f"the actions {replayed.history()}"
            )
    return line if state_key(replayed) == state_key(state) else None


def _marks(state: Any) -> set[Move]:
    """Read a board from its text, which has an `x`, `o` or `.` for each cell in our order."""
    own = "xo"[state.current_player()]
    cells = enumerate("".join(str(state).split()), 1)
    return {Move("O" if mark == own else "X", cell) for cell, mark in cells if mark != "."}


def _action(game: Any, state: Any, move: str) -> int:
    if spiel_name(game):
        return action_names(state)[move.removeprefix("O:")]
    # An action is a column under gravity, and otherwise a cell. Both count from 0.
    count: int = state.num_distinct_actions()
    return (int(move[1:]) - 1) % count


@functools.lru_cache(maxsize=16)
def _require_same_game(pyspiel: Any, game: Any, name: str) -> None:
    def identity(text: str) -> tuple[str, dict[str, Any]]:
        loaded = pyspiel.load_game(text)  # This fills in the defaults.
        return loaded.get_type().short_name, loaded.get_parameters()

    kind, parameters = identity(name)
    if own := spiel_name(game):
        is_same = identity(own) == (kind, parameters)
    elif kind == "connect_four":
        sizes = {"columns": "columns", "rows": "rows", "x_in_row": "connect"}
        given = {ours: parameters[key] for key, ours in sizes.items() if key in parameters}
        is_same = is_same_board(game, load_game({"name": "connect-four", **given}))
    else:
        is_same = kind == "tic_tac_toe" and is_same_board(game, load_game("tic-tac-toe"))
    if not is_same:
        raise InputError(f"the agent plays {game}, which is not OpenSpiel's {name}")
