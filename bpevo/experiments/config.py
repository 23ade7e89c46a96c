"""Players and controllers that a config names: as files, or with their content in place.

An experiment's config: a search, with its name, its founders and when to stop.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import PlainSerializer, PlainValidator, ValidationInfo, model_validator

from bpevo.plants.loading import rules_in
from bpfiles import (
    Document,
    Flag,
    InputError,
    Number,
    OneOrMore,
    Problem,
    Schema,
    Versioned,
    Whole,
    is_python_reference,
    normal_name,
    one_of,
    quoted,
)
from games import Game
from gp import Settings, make_problem, setting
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


TARGETS = ("never-loses", "secure", "always-wins", "optimal", "none")
"""A run can be resumed with a later one."""


class Stop(Schema):
    """When to stop, apart from `generations`. Whichever comes first ends the run."""

    target: Annotated[str, one_of("target", *TARGETS)] = setting(
        "optimal", "What to prove: optimal, secure, never-loses or always-wins; none to go on."
    )
    size: Whole | None = setting(None, "The target also needs this size or less.", 1)
    win_probability: Number | None = setting(None, "The target also needs this many wins.", 0, 1)
    patience: Whole = setting(
        0, "At the target, go on until this many generations gain nothing.", 0
    )
    candidates: Whole | None = setting(None, "Stop after this many programs were scored.", 1)
    seconds: Number | None = setting(None, "Stop after searching for this long.", 0)


class _Heading(Versioned):
    name: str = setting("experiment", "Names the run folder and the champion.")


class Config(Settings, _Heading):
    """A search, with its name and its limits."""

    ONLY_FOR_GAMES: ClassVar = (*Settings.ONLY_FOR_GAMES, "opponents", "stop.win_probability")
    ONLY_FOR_PLANTS: ClassVar = (*Settings.ONLY_FOR_PLANTS, "stop.patience")

    generations: Whole = setting(5000, "Stop after this many generations.", 0)
    checkpoint_seconds: Number = setting(5, "How often the search is saved.", 0)
    simplify: Flag = setting(True, "Take out of the champion all that it does not need.")
    start_from: OneOrMore[NamedPlayerField] = setting(
        (), "Player files to join the first generation."
    )
    opponents: OneOrMore[NamedPlayerField] = setting(
        (NamedPlayer("random"),), "Who plays X in sampled games."
    )
    plugins: OneOrMore[str] = setting((), "Set by a run: the functions plugged in from Python.")
    plugin_digests: OneOrMore[str] = setting((), "Set by a run: digests of those functions.")
    stop: Stop = Stop()

    @model_validator(mode="after")
    def _players_fit(self) -> Config:
        if self.plant:
            if self.goal != "optimal":
                raise Problem("a plant's stop.target is optimal or none", "stop", "target")
            return self
        if not self.opponents:
            raise Problem("opponents: needs at least 1", "opponents")
        if self.stop.win_probability and self.grammar.rules == "facts" and self.game.cells:
            raise Problem(
                "stop.win_probability needs grammar.rules: cells", "stop", "win_probability"
            )
        for key in ("start_from", "opponents"):
            for index, given in enumerate(getattr(self, key)):
                try:
                    if key == "start_from":
                        make_problem(self).genome(given.on(self.game))
                    elif given.is_for(self.game) and given.on(self.game).reads_a_board:
                        raise InputError("only players that list cells can play sampled games")
                except InputError as error:
                    raise Problem(f"{key}: {error}", key, index) from None
        return self._with_founders_ties()

    def _with_founders_ties(self) -> Config:
        """Unless the config says how ties are broken, they are broken as in `start_from`."""
        if self.kind != "lines" or "ties" in self.grammar.model_fields_set:
            return self
        for given in self.start_from:
            if ties := given.on(self.game).ties:
                grammar = self.grammar.model_copy(update={"ties": ties})
                return self.model_copy(update={"grammar": grammar})
        return self

    @property
    def label(self) -> str:
        """The name of the run's champion."""
        return f"{self.name}-{self.seed}"

    @property
    def seeks_wins(self) -> bool:
        """Whether the fitness or the target asks for wins."""
        return super().seeks_wins or bool(self.stop.win_probability)

    @property
    def goal(self) -> str:
        return "optimal" if self.stop.target == "none" else self.stop.target

    @property
    def subject(self) -> Any:
        """The plant, or else the game."""
        return self.plant or self.game

    @property
    def python_game(self) -> Any:
        """The game, if it is code that a file cannot hold."""
        return self.game if self.game.needs_code else None

    def data(self) -> dict[str, Any]:
        """Return every key and value as plain data."""
        return self.model_dump(mode="json")
