"""An agent as an OpenSpiel bot."""

from __future__ import annotations

import functools
from typing import Any

from bpevo.adapters.common import checked_agent, is_same_board, library, required_move
from bpfiles import InputError
from games import Side, action_names, load_game, spiel_name
from verification import Agent


def openspiel_bot(agent: Agent) -> Any:
    """Return a `pyspiel.Bot` that plays the agent's moves, in either seat.

    The agent's game is the same `openspiel:` game, or our board for `tic_tac_toe` or
    `connect_four`. Another game, or a stall, raises `InputError` when the bot is asked to move.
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
            line, actions = _translate(pyspiel, self.agent.game, state)
            return actions[required_move(self.agent, line)]

        def provides_policy(self) -> bool:
            return True

        def get_policy(self, state: Any) -> list[tuple[int, float]]:
            line, actions = _translate(pyspiel, self.agent.game, state)
            ties = self.agent.choices(line) or [required_move(self.agent, line)]
            return [(actions[move], 1 / len(ties)) for move in ties]

        def step_with_policy(self, state: Any) -> tuple[list[tuple[int, float]], int]:
            return self.get_policy(state), self.step(state)

        def restart_at(self, state: Any) -> None:
            """Accept any state, which the base class would refuse."""

    return AgentBot


def _translate(pyspiel: Any, game: Any, state: Any) -> tuple[list[str], dict[str, int]]:
    """Return the line to a state, with its mover as O, and the action for each of O's moves."""
    _require_same_game(pyspiel, game, str(state.get_game()))
    if state.is_terminal():
        raise InputError("the game is over, so the bot has no move")
    opener: Side = "X" if state.current_player() else "O"
    position, replayed, line = game.start(opener), state.get_game().new_initial_state(), []
    for action in state.history():
        move = _moves_by_action(position, replayed)[action]
        line.append(str(move))
        position = position.after(move)
        replayed.apply_action(action)
    return line, {str(move): action for action, move in _moves_by_action(position, state).items()}


def _moves_by_action(position: Any, state: Any) -> dict[int, Any]:
    game = position.game
    if spiel_name(game):
        actions = action_names(state)
        return {actions[move.name]: move for move in position.moves()}
    # An action is a column under gravity, and otherwise a cell. Both count from 0.
    count = state.num_distinct_actions()
    return {(move.cell - 1) % count: move for move in position.moves()}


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
