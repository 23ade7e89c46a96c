"""The one place that asks "plant or game?". Everything else talks to what it returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bp import Program
from bpevo.subjects.family import Family, games_in
from bpevo.subjects.game import GameSubject
from bpevo.subjects.game_task import GameConfig
from bpevo.subjects.plant import PlantSubject, is_controller, not_a_player
from bpevo.subjects.plant_task import PlantConfig, stored_plant_config
from bpevo.subjects.subject import CHAMPION, Options, System
from bpevo.subjects.task import Config, value_in
from bpfiles.errors import InputError, quoted
from bpfiles.schema import Document, normal_name
from games.arena import Arena
from games.board.game import Game
from games.board.own_facts import FactFunction
from games.catalogue import load_game, with_facts
from verification.plants.plant import Plant

_ONE_BOARD = "facts are for one board, not for a plant or for several games"


def subject_for(options: Options, *references: object) -> GameSubject | PlantSubject:
    """Return the subject of a call: a plant if it names one or a controller, and else a game.

    >>> type(subject_for(Options(), "textbook")).__name__
    'GameSubject'
    """
    if options.plant is None and options.controllable:
        raise InputError("--controllable names a plant's events, so it needs --plant FILE.py")
    if options.plant is not None or any(map(is_controller, references)):
        return PlantSubject(options)
    return GameSubject(options)


def game_for(options: Options, reference: object) -> GameSubject:
    """Return the subject of a call that only games have, such as playing. Refuse a controller."""
    if is_controller(reference):
        raise not_a_player(reference)
    return GameSubject(options)


def config_of(document: Document) -> GameConfig | PlantConfig:
    """Validate a config as the kind that it is: a plant's if it has one, and else a game's.

    >>> config_of(Document.of({"population": 20}, "config")).task().MEASURE
    'optimal_play_rate'
    """
    if value_in(document, "plant") is not None:
        return document.validate(PlantConfig)
    return document.validate(GameConfig)


def stored_config(document: Document, system: System | None) -> Config:
    """Read a config that a run wrote. If it names a plant or a game in Python, give that one."""
    if isinstance(system, Plant):
        return stored_plant_config(document, system)
    return config_of(document if system is None else _with_games(document, system))


def needs_system(stored: Document) -> bool:
    """Return whether a run's config can be read only with its plant or its game in Python."""
    return value_in(stored, "plant") is not None or _needs_game(stored)


def as_it_is_now(system: System) -> System:
    """Return a plant or a game in Python without what was found out about it earlier."""
    if isinstance(system, Plant):
        return system.afresh()
    return Family(map(load_game, system)) if isinstance(system, Family) else load_game(system)


def code_of(config: Config) -> System | None:
    """Return a config's plant or games, if they are code that its files cannot hold."""
    task = config.task()
    return task.system if task.code() else None


def require_kind_of_bundled(name: str, bundled: Document, changed: Document) -> None:
    """Refuse a plant for a bundled config of games, and name the config that takes one."""
    if value_in(changed, "plant") is not None and not _is_for_plants(bundled):
        raise InputError(f"the config {name} is for games; for a plant, use the config controller")


def with_stand_in(document: Document) -> Document:
    """Return a config that can be validated before its plant is known, if it needs one.

    A plant decides the keys and their defaults, and any plant does so alike.
    """
    if not _is_for_plants(document):
        return document
    return document.with_value("plant", Plant(Program(), ()), "option plant")


def board_with(
    facts: Sequence[FactFunction] | Mapping[str, FactFunction], configs: Iterable[Config]
) -> Game:
    """Return the one board of these configs, with a user's facts."""
    games = []
    for config in configs:
        if not isinstance(config, GameConfig) or config.more_games:
            raise InputError(_ONE_BOARD)
        games.append(config.game)
    if any(game != games[0] for game in games):
        raise InputError(_ONE_BOARD)
    if isinstance(facts, Mapping):
        return with_facts(games[0], **facts)
    return with_facts(games[0], *(facts if isinstance(facts, list | tuple) else [facts]))


def _is_for_plants(document: Document) -> bool:
    return normal_name(str(value_in(document, "grammar", "rules"))) == "blocks"


def _needs_game(document: Document) -> bool:
    """Return whether a stored config holds only the name and fingerprint of a game."""
    return any(map(_is_absent, _stored_games(document)))


def _with_games(document: Document, given: Arena | Family) -> Document:
    """Return a run's config with its games in Python put back. Refuse other games."""
    if not _needs_game(document):
        return document
    games = _stored_games(document)
    for index, stored in enumerate(games):
        if not _is_absent(stored):
            continue
        matching = [game for game in games_in(given) if game.description() == stored]
        if not matching:
            name = quoted(stored.get("name"))
            if len(games_in(given)) < len(games):
                cause = f"{len(games)} games, among them {name}; give each with --game or in game="
            else:
                cause = (
                    f"another game, or for {name} with other moves, results or facts "
                    f"(fingerprint {stored['fingerprint']})"
                )
            origin = document.origin_of("more_games" if index else "game")
            raise InputError(
                f"{origin}: the run was made for {cause}. "
                f"To try its champion on any game, name its {CHAMPION}"
            )
        games[index] = matching[0]
    document = document.with_value("game", games[0], "option game")
    return document.with_value("more_games", games[1:], "option game")


def _stored_games(document: Document) -> list[Any]:
    more = value_in(document, "more_games") or []
    return [value_in(document, "game"), *(more if isinstance(more, list) else [more])]


def _is_absent(stored: object) -> bool:
    return isinstance(stored, dict) and stored.get("fingerprint") is not None
