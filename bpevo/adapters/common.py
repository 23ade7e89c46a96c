"""What each adapter needs: its library, an agent, the same board, and a move."""

from __future__ import annotations

import importlib
from collections.abc import Sequence, Set
from typing import Any

from bpfiles import InputError
from games import Game, Move, Position, Side
from verification import Agent


def library(module: str, packages: str) -> Any:
    """Import a module of an optional library, or say which packages to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        problem = f"this adapter needs another library ({error})"
        raise InputError(f"{problem}; run: pip install {packages}") from error


def checked_agent(agent: object) -> Agent:
    """Return the agent, or show how to make one."""
    if not isinstance(agent, Agent):
        raise InputError(f"expected an agent, not {type(agent).__name__}; write: bpevo.agent(...)")
    return agent


def is_same_board(game: object, board: Game) -> bool:
    """Return whether a game has a board's rules, under whatever name."""
    return isinstance(game, Game) and _rules_of(game) == _rules_of(board)


def _rules_of(board: Game) -> tuple[object, ...]:
    return board.cells, set(map(frozenset, board.lines)), board.below, board.scoring, board.pops


def choices_after(agent: Agent, line: Sequence[str]) -> list[str]:
    """Return the agent's choices. A stall is an error, since these libraries let nobody pass."""
    if choices := agent.choices(line):
        return choices
    where = f"after {', '.join(line)}" if line else 'at the start, or was made with first="X"'
    raise InputError(f"{agent.player.name or 'the player'} stalls {where}")


def choices_among(agent: Agent, marks: Set[Move]) -> list[str]:
    """Return the agent's choices on a board with these marks, which came in an unknown order."""

    def may_lead_there(position: Position) -> bool:
        return sum(position.mark(move.cell) == move.side for move in marks) == position.plies

    def is_there(position: Position) -> bool:
        return position.plies == len(marks) and not position.result()

    opener: Side = "X" if len(marks) % 2 else "O"  # It is O's turn.
    return agent.choices_at(opener, is_there, may_lead_there)
