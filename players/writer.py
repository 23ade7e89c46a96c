"""Writing a player file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from bpfiles import Inline, to_yaml, write_file
from players.model import EVERY_MOVE, ROLES, Context, Player, Step
from players.plain_numbers import with_plain_numbers


def write_player(player: Player, path: Path | str) -> None:
    """Save a player so that `read_player` gives an equal one back."""
    write_file(Path(path), to_yaml(player_data(player)))


def player_data(player: Player) -> dict[str, Any]:
    """Return a player file's content as plain data."""
    player = with_plain_numbers(player)
    return {
        # The oldest that can hold it, so that more releases can read it.
        "format": 1 if player.game.cells and not player.reads_a_board else 2,
        **_given(name=player.name, game=player.game.description(), first=player.first),
        **_given(ties=tuple(map(str, player.ties))),
        "contexts": [_context(context) for context in player.contexts],
    }


def _context(context: Context) -> dict[str, Any]:
    return _given(
        name=context.name,
        slots=context.slots,
        instances=context.instances or EVERY_MOVE,
        symmetric=context.symmetric,
        when=tuple(map(context.spell, context.when)) or list(map(str, context.conditions)),
        threads=[
            _given(
                name=thread.name,
                repeat=thread.repeat,
                steps=[_step(step, context) for step in thread.steps],
            )
            for thread in context.threads
        ],
    )


def _step(step: Step, context: Context) -> dict[str, Any]:
    roles = {role: tuple(map(context.spell, getattr(step, role))) for role in ROLES}
    data = _given(**roles, priority=step.priority)
    return Inline(data) if len(data) > 1 else data


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
