"""The built-in boards: their names, their sizes, and the lines and symmetries of a grid."""

from __future__ import annotations

from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from bpfiles.errors import InputError, InvalidValue, unknown
from bpfiles.schema import Document, Schema, Whole, normal_name, one_of
from games.board.game import Game

GAMES = {
    "tic-tac-toe": "Three in a row on a 3 by 3 board.",
    "misere-tic-tac-toe": "Completing a line loses.",
    "cumulative-tic-tac-toe": "Play fills the board, and more lines wins.",
    "mnk": "Any board and line length. Sizes: columns, rows, connect.",
    "connect-four": "Discs fall to the bottom. Sizes: columns, rows, connect.",
    "connect-four-pop": "You may pop your own bottom disc. Also: double, move_limit.",
}

_Length = Annotated[Whole, Field(ge=1, le=20)]


class _Sizes(Schema):
    columns: _Length = 3
    rows: _Length = 3
    connect: _Length = 3


class _GravitySizes(_Sizes):
    columns: _Length = 7
    rows: _Length = 6
    connect: _Length = 4


class _PopSizes(_GravitySizes):
    double: Annotated[str, one_of("rule", "popper-wins", "popper-loses")] = "popper-wins"
    move_limit: Annotated[Whole, Field(ge=1, le=1000)] | None = None


_SIZES: dict[str, type[_Sizes]] = {
    "mnk": _Sizes,
    "connect-four": _GravitySizes,
    "connect-four-pop": _PopSizes,
}
_SCORING = {"misere-tic-tac-toe": "misere", "cumulative-tic-tac-toe": "most-lines"}


def built_in_game(spelling: str, given: dict[str, Any]) -> Game:
    """Return the board of this name, with the sizes that are given and defaults for the rest."""
    compact = {name.replace("-", ""): name for name in GAMES}
    name = compact.get(normal_name(spelling).replace("-", ""))
    if name is None:
        raise InvalidValue(unknown("game", spelling.strip(), GAMES))
    if given and name not in _SIZES:
        raise InvalidValue(f"{name} has no sizes; for other boards write: mnk:columns=4,rows=3")
    try:
        sizes = Document.of(given, name).validate(_SIZES.get(name, _Sizes))
    except InputError as error:
        raise InvalidValue(str(error)) from None
    if sizes.connect > max(sizes.columns, sizes.rows):
        raise InvalidValue(
            f"no line of {sizes.connect} fits on {sizes.columns} by {sizes.rows} cells"
        )
    return _grid_game(name, sizes)


@lru_cache(maxsize=64)
def _grid_game(name: str, sizes: _Sizes) -> Game:
    columns, rows = sizes.columns, sizes.rows
    layout = tuple(tuple(range(row * columns + 1, (row + 1) * columns + 1)) for row in range(rows))
    gravity = isinstance(sizes, _GravitySizes)
    shown = sizes.model_dump(exclude_defaults=True)
    if shown.keys() & {"columns", "rows"}:
        shown = {"columns": columns, "rows": rows, **shown}
    suffix = ",".join(f"{key}={value}" for key, value in shown.items())
    pops: dict[str, Any] = {}
    if isinstance(sizes, _PopSizes):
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
