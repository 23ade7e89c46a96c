"""The players that a config names, under `start_from` and `opponents`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import (
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
)

from bpfiles.errors import InputError, InvalidValue, quoted
from bpfiles.modules import is_python_reference
from bpfiles.schema import Document, normal_name
from games.arena import Arena
from games.catalogue import is_plain_board
from players.catalogue import (
    AnyPlayer,
    built_in_players,
    load_player,
    names_its_game,
    read_any_player,
)
from players.files import player_data, player_from
from players.player import Player


class NamedPlayer(NamedTuple):
    """A player as a config gives it: a built-in name, or the content of a player file.

    The content is kept in place of the path, so that a run's stored config stands alone.
    """

    source: str | Player

    def is_for(self, game: Arena) -> bool:
        """Return whether the player was made for this game, or for any."""
        return not names_its_game(self.source) or load_player(self.source).game == game

    def on(self, game: Arena) -> Player:
        """Return the player for a game, without names, which would not fit its offspring."""
        player = load_player(self.source, game)
        if not isinstance(player, Player) or not player.contexts:
            raise InputError(f"{player.name} is not a player file with at least one context")
        return Player(game, player.contexts, ties=player.ties)


def _read_player(value: object, info: ValidationInfo) -> NamedPlayer:
    """Validate one entry of `start_from` or `opponents`, for pydantic."""
    if isinstance(value, NamedPlayer):
        return value
    game = game_for_reading((info.data or {}).get("game"))
    folder = (info.context or {}).get("folder", ".")
    try:
        # A run stands for its champion.
        return NamedPlayer(_player_source(getattr(value, "champion", value), game, folder))
    except InputError as error:
        raise InvalidValue(str(error)) from None


def _player_source(value: object, game: Arena | None, folder: str | Path) -> str | Player:
    if isinstance(value, Player):
        return value
    if isinstance(value, AnyPlayer):
        raise InvalidValue(f"{value.name} is not a player file")
    if isinstance(value, dict):
        return player_from(Document.of(value, "the player"), game)
    if not isinstance(value, str) or is_python_reference(value):
        raise InvalidValue(f"expected a player file or a built-in name, not {quoted(value)}")
    beside = Path(folder, value)
    is_a_file = os.path.isfile(beside) or os.path.isfile(value)
    if not is_a_file and normal_name(value) in built_in_players():
        return normal_name(value)
    player = read_any_player(beside if os.path.exists(beside) else Path(value), game)
    if not isinstance(player, Player):
        raise InvalidValue(f"{value} is a table, not a player file")
    return player


def game_for_reading(game: Arena | None) -> Arena | None:
    """Return the game to read a player's file for: `None` for a board that the file describes."""
    return None if game is None or is_plain_board(game) else game


def _written_player(given: NamedPlayer) -> object:
    return given.source if isinstance(given.source, str) else player_data(given.source)


PlayerField = Annotated[NamedPlayer, PlainValidator(_read_player), PlainSerializer(_written_player)]
