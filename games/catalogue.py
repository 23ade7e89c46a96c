"""Loading a game from any of the ways to name one."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeGuard

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from bp import Program
from bpfiles import (
    Document,
    InputError,
    Problem,
    is_python_reference,
    normal_key,
    quoted,
)
from games.absent import AbsentGame
from games.arena import Arena, Side
from games.board.custom import custom_game
from games.board.game import Game
from games.board.grids import built_in_game
from games.coded import spiel
from games.coded.game import CodedGame
from games.coded.user_games import game_in_file, users_game

if TYPE_CHECKING:
    from games.solution import Solution

_SUFFIXES = (".yaml", ".yml", ".json")


def load_game(game: Any, folder: Path | None = None) -> Any:
    """Return the `Arena` for a name such as `mnk:columns=4,rows=3`, a game file or a mapping.

    It also takes a game in Python, as an object or as `file.py:name`, and `openspiel:NAME`.
    A game file is looked for in `folder` first. A game that was loaded earlier is returned as its
    code is now.
    """
    if isinstance(game, str | Path) and is_python_reference(str(game).strip()):
        return game_in_file(str(game).strip())
    if isinstance(game, Game | CodedGame | AbsentGame | Path | str | Mapping):
        return _from_data(game, folder)
    if not any(hasattr(game, method) for method in ("start", "moves", "play")):
        raise Problem(f"expected the name of a game, not {quoted(game)}")
    return users_game(game)


def _from_data(game: Any, folder: Path | None) -> Any:
    """Return the game that data stands for. No data can make this run a user's code."""
    if isinstance(game, Game | CodedGame):
        return users_game(game)
    if isinstance(game, AbsentGame):
        return game
    if isinstance(game, str) and is_python_reference(game.strip()):
        raise Problem("a data file runs no code, so give a game in Python with --game or game=")
    if isinstance(game, str) and game.strip().lower().startswith(spiel.PREFIX):
        return spiel.spiel_game(game.strip()[len(spiel.PREFIX) :].strip())
    if isinstance(game, Mapping) and "fingerprint" in game:
        facts = game["facts"] if isinstance(game.get("facts"), list | tuple) else ()
        name = game.get("name") or "unnamed"
        return AbsentGame(str(name), str(game["fingerprint"]), tuple(map(str, facts)))
    if isinstance(game, Path) or (
        isinstance(game, str) and game.strip().lower().endswith(_SUFFIXES)
    ):
        beside = Path(folder or ".", str(game).strip())
        return custom_game(
            Document.read(beside if os.path.exists(beside) else Path(str(game).strip()))
        )
    if isinstance(game, Mapping):
        if "lines" in game or "cells" in game:
            try:
                return custom_game(Document.of(game, "the game"))
            except InputError as error:
                raise Problem(str(error).removeprefix("the game: ")) from None
        sizes = {normal_key(str(key)): value for key, value in game.items()}
        if not isinstance(name := sizes.pop("name", None), str):
            raise Problem("a game needs a name, as in {name: mnk, columns: 4, rows: 3}")
        return built_in_game(name, sizes)
    if not isinstance(game, str):
        raise Problem(f"expected the name of a game, not {quoted(game)}")
    name, _, rest = game.partition(":")
    sizes = {}
    for part in filter(str.strip, rest.split(",")):
        key, equals, value = part.partition("=")
        if not equals or normal_key(key) in sizes:
            raise Problem(f"give each size once, as in mnk:columns=4,rows=3; not {quoted(part)}")
        sizes[normal_key(key)] = value
    return built_in_game(name, sizes)


def rules(game: Any, first: Side = "X") -> Program:
    """Return a new program with a game's rules and no players."""
    arena: Arena = load_game(game)
    return arena.rules(first)


def solve(game: Any) -> Solution:
    """Return every position of a game with its value, or raise `InputError` if it is too large."""
    arena: Arena = load_game(game)
    return arena.solve()


def solution_of(game: Arena) -> Solution:
    """Return every position of a loaded game with its value, or raise `TooLarge`."""
    return game.solve()


def referee_of(game: Arena) -> Arena:
    """Return a loaded game's rules as b-threads."""
    return game


def is_plain_board(game: Arena) -> TypeGuard[Game]:
    """Return whether a game is a board without facts of the user's own."""
    return isinstance(game, Game) and not game.own_facts


def needs_code(game: Arena) -> bool:
    """Return whether a file holds only a game's fingerprint, so that the user has to supply it."""
    return game.needs_code


def require_present(game: Arena) -> None:
    """Raise `InputError` for a game that a file only names, and the user has not supplied."""
    if isinstance(game, AbsentGame):
        raise InputError(game.advice)


def _read_field(value: Any, info: ValidationInfo) -> Any:
    try:
        return _from_data(value, (info.context or {}).get("folder"))
    except InputError as error:
        raise Problem(str(error)) from None


def _write_field(game: Arena) -> Any:
    return game.description()


GameField = Annotated[Game, PlainValidator(_read_field), PlainSerializer(_write_field)]
