"""Players and controllers that a config names: as files, or with their content in place."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from bpevo.plants.loading import rules_in
from bpfiles import Document, InputError, Problem, is_python_reference, normal_name, quoted
from games import Game
from players import (
    AnyPlayer,
    Player,
    built_in_players,
    load_player,
    names_its_game,
    player_data,
    player_from,
    read_any_player,
)
from players.controllers import Controller, controller_data, controller_from


class NamedPlayer(NamedTuple):
    """A built-in name, or a player whose content the resolved config holds so as to stand alone."""

    source: str | Player | Controller

    def is_for(self, game: Game) -> bool:
        """Return whether the player was made for this game, or for any."""
        return not names_its_game(self.source) or load_player(self.source).game == game

    def on(self, game: Game) -> Player:
        """Return the player for a game, without names, which would not fit its offspring."""
        player = load_player(self.source, game)
        if not isinstance(player, Player) or not player.contexts:
            raise InputError(f"{player.name} is not a player file with at least one context")
        return Player(game, player.contexts, ties=player.ties)


def _read(value: Any, info: ValidationInfo) -> NamedPlayer:
    if isinstance(value, NamedPlayer):
        return value
    value = getattr(value, "champion", value)  # A run stands for its champion.
    game, folder = (info.data or {}).get("game"), (info.context or {}).get("folder", ".")
    try:
        if (info.data or {}).get("plant") and info.field_name == "start_from":
            return NamedPlayer(_controller(value, folder))
        if isinstance(value, Player):
            return NamedPlayer(value)
        if isinstance(value, AnyPlayer):
            raise Problem(f"{value.name} is not a player file")
        # A player's file cannot bring a game in Python along, so it is read for the config's.
        game = None if game is None or (game.cells and not game.own_fact_names) else game
        if isinstance(value, dict):
            return NamedPlayer(player_from(Document.of(value, "the player"), game))
        if not isinstance(value, str) or is_python_reference(value):
            raise Problem(f"expected a player file or a built-in name, not {quoted(value)}")
        beside = Path(folder, value)
        if (
            not os.path.isfile(beside)
            and not os.path.isfile(value)
            and normal_name(value) in built_in_players()
        ):
            return NamedPlayer(normal_name(value))
        player = read_any_player(beside if os.path.exists(beside) else Path(value), game)
    except InputError as error:
        raise Problem(str(error)) from None
    if not isinstance(player, Player):
        raise Problem(f"{value} is a table, not a player file")
    return NamedPlayer(player)


def _controller(value: Any, folder: str | Path) -> Controller:
    if isinstance(value, dict):
        return controller_from(Document.of(value, "the controller"))
    is_beside = isinstance(value, str | Path) and os.path.exists(Path(folder, value))
    return rules_in(Path(folder, value) if is_beside else value)


def _write(given: NamedPlayer) -> Any:
    if isinstance(given.source, Controller):
        return controller_data(given.source)
    return given.source if isinstance(given.source, str) else player_data(given.source)


NamedPlayerField = Annotated[NamedPlayer, PlainValidator(_read), PlainSerializer(_write)]
