"""The built-in games, and the ways to name one."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo

from bp import Program
from bpfiles import (
    Document,
    InputError,
    Problem,
    Schema,
    Whole,
    is_python_reference,
    normal_key,
    normal_name,
    one_of,
    quoted,
    unknown,
)
from games import spiel
from games.arena import Arena, Side
from games.coded import AbsentGame, CodedGame, coded_game, game_in_file
from games.custom import custom_game
from games.game import Game

if TYPE_CHECKING:
    from games.solution import Solution

GAMES = {
    "tic-tac-toe": "Three in a row on a 3 by 3 board.",
    "misere-tic-tac-toe": "Completing a line loses.",
    "cumulative-tic-tac-toe": "Play fills the board, and more lines wins.",
    "mnk": "Any board and line length. Sizes: columns, rows, connect.",
    "connect-four": "Discs fall to the bottom. Sizes: columns, rows, connect.",
    "connect-four-pop": "You may pop your own bottom disc. Also: double, move_limit.",
}

_SUFFIXES = (".yaml", ".yml", ".json")
_Length = Annotated[Whole, Field(ge=1, le=20)]


class _Grid(Schema):
    columns: _Length = 3
    rows: _Length = 3
    connect: _Length = 3


class _Gravity(_Grid):
    columns: _Length = 7
    rows: _Length = 6
    connect: _Length = 4


class _Pops(_Gravity):
    double: Annotated[str, one_of("rule", "popper-wins", "popper-loses")] = "popper-wins"
    move_limit: Annotated[Whole, Field(ge=1, le=1000)] | None = None


_SIZES: dict[str, type[_Grid]] = {"mnk": _Grid, "connect-four": _Gravity, "connect-four-pop": _Pops}
_SCORING = {"misere-tic-tac-toe": "misere", "cumulative-tic-tac-toe": "most-lines"}


def load_game(game: Any, folder: Path | None = None) -> Any:
    """Return the `Arena` for a name such as `mnk:columns=4,rows=3`, a game file or a mapping.

    It also takes a game in Python, as an object or as `file.py:name`, and `openspiel:NAME`.
    A game file is looked for in `folder` first.
    """
    if isinstance(game, str | Path) and is_python_reference(str(game).strip()):
        return game_in_file(str(game).strip())
    if isinstance(game, Game | CodedGame | AbsentGame | Path | str | Mapping):
        return _described(game, folder)
    if not any(hasattr(game, method) for method in ("start", "moves", "play")):
        raise Problem(f"expected the name of a game, not {quoted(game)}")
    return coded_game(game)


def _described(game: Any, folder: Path | None) -> Any:
    """Return the game that data stands for. This runs none of a user's code."""
    if isinstance(game, Game | CodedGame | AbsentGame):
        return game
    if isinstance(game, str) and is_python_reference(game.strip()):
        raise Problem("a data file runs no code, so give a game in Python with --game or game=")
    if isinstance(game, str) and game.strip().lower().startswith(spiel.PREFIX):
        return spiel.spiel_game(game.strip()[len(spiel.PREFIX) :].strip())
    if isinstance(game, Mapping) and "fingerprint" in game:
        facts = game["facts"] if isinstance(game.get("facts"), list | tuple) else ()
        return AbsentGame(str(game.get("name")), str(game["fingerprint"]), tuple(map(str, facts)))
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
        return _built_in(name, sizes)
    if not isinstance(game, str):
        raise Problem(f"expected the name of a game, not {quoted(game)}")
    name, _, rest = game.partition(":")
    sizes = {}
    for part in filter(str.strip, rest.split(",")):
        key, equals, value = part.partition("=")
        if not equals or normal_key(key) in sizes:
            raise Problem(f"give each size once, as in mnk:columns=4,rows=3; not {quoted(part)}")
        sizes[normal_key(key)] = value
    return _built_in(name, sizes)


def rules(game: Any, first: Side = "X") -> Program:
    """Return a new program with a game's rules and no players."""
    arena: Arena = load_game(game)
    return arena.rules(first)


def solve(game: Any) -> Solution:
    """Return every position of a game with its value, or raise `InputError` if it is too large."""
    arena: Arena = load_game(game)
    return arena.solve()


def describe_game(game: Arena) -> Any:
    """Return what a file holds to name a game."""
    return game.description()


def _read_field(value: Any, info: ValidationInfo) -> Any:
    try:
        return _described(value, (info.context or {}).get("folder"))
    except InputError as error:
        raise Problem(str(error)) from None


GameField = Annotated[Game, PlainValidator(_read_field), PlainSerializer(describe_game)]


def _built_in(spelling: str, given: dict[str, Any]) -> Game:
    compact = {name.replace("-", ""): name for name in GAMES}
    name = compact.get(normal_name(spelling).replace("-", ""))
    if name is None:
        raise Problem(unknown("game", spelling.strip(), GAMES))
    if given and name not in _SIZES:
        raise Problem(f"{name} has no sizes; for other boards write: mnk:columns=4,rows=3")
    try:
        sizes = Document.of(given, name).validate(_SIZES.get(name, _Grid))
    except InputError as error:
        raise Problem(str(error)) from None
    if sizes.connect > max(sizes.columns, sizes.rows):
        raise Problem(f"no line of {sizes.connect} fits on {sizes.columns} by {sizes.rows} cells")
    return _grid_game(name, sizes)


@lru_cache(maxsize=64)
def _grid_game(name: str, sizes: _Grid) -> Game:
    columns, rows = sizes.columns, sizes.rows
    layout = tuple(tuple(range(row * columns + 1, (row + 1) * columns + 1)) for row in range(rows))
    gravity = isinstance(sizes, _Gravity)
    shown = sizes.model_dump(exclude_defaults=True)
    if shown.keys() & {"columns", "rows"}:
        shown = {"columns": columns, "rows": rows, **shown}
    suffix = ",".join(f"{key}={value}" for key, value in shown.items())
    pops: dict[str, Any] = {}
    if isinstance(sizes, _Pops):
        pops = {
            "pops": True,
            "popper_wins_double": sizes.double == "popper-wins",
            "move_limit": sizes.move_limit or 2 * columns * rows,
        }
    return Game(
        name=f"{name}:{suffix}" if suffix else name,
        layout=layout,
        lines=_lines(layout, sizes.connect),
        symmetries=_symmetries(layout, gravity),
        stacks=tuple(zip(*reversed(layout), strict=True)) if gravity else (),
        scoring=_SCORING.get(name, "first-line"),
        **pops,
    )


def _lines(layout: tuple[tuple[int, ...], ...], length: int) -> tuple[tuple[int, ...], ...]:
    rows, columns = range(len(layout)), range(len(layout[0]))
    lines = [
        tuple(layout[row + step * down][column + step * across] for step in range(length))
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1))
        for row in rows
        for column in columns
        if row + (length - 1) * down in rows and column + (length - 1) * across in columns
    ]
    return tuple(dict.fromkeys(lines))


def _symmetries(layout: tuple[tuple[int, ...], ...], gravity: bool) -> tuple[tuple[int, ...], ...]:
    boards = [layout, tuple(row[::-1] for row in layout)]
    if not gravity:
        boards += [board[::-1] for board in boards]
        if len(layout) == len(layout[0]):
            boards += [tuple(zip(*board, strict=True)) for board in boards]
    return tuple(dict.fromkeys(tuple(cell for row in board for cell in row) for board in boards))
