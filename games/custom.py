"""A user's own placement game, from a short YAML file."""

from __future__ import annotations

from functools import lru_cache
from typing import Annotated

from pydantic import Field

from bpfiles import Document, Flag, OneOrMore, Problem, Versioned, Whole, one_of
from games.game import Game
from games.symmetries import TooSymmetric, symmetries

_CELLS_IN_A_ROW = 10

_Groups = OneOrMore[Annotated[OneOrMore[Whole], Field(min_length=1, max_length=400)]]


class _File(Versioned):
    name: str = "custom"
    cells: Annotated[Whole, Field(ge=1, le=400)]
    lines: Annotated[_Groups, Field(min_length=1, max_length=5000)]
    gravity: _Groups = ()
    scoring: Annotated[str, one_of("scoring", "first-line", "misere", "most-lines")] = "first-line"
    layout: Annotated[_Groups, Field(max_length=400)] = ()
    symmetry: Flag = True


def custom_game(document: Document) -> Game:
    """Return the game in a parsed file."""
    file = document.validate(_File)
    with document.locating():
        _validate(file)
        return _build(file)


def _validate(file: _File) -> None:
    for key in ("lines", "gravity", "layout"):
        seen: set[object] = set()
        for index, group in enumerate(getattr(file, key)):
            cells = [cell for cell in group if cell or key != "layout"]
            if wrong := [cell for cell in cells if not 1 <= cell <= file.cells]:
                raise Problem(f"the game has cells 1 to {file.cells}, not {wrong[0]}", key, index)
            entries: list[object] = [frozenset(cells)] if key == "lines" else [*cells]
            if len(set(cells)) < len(cells) or not seen.isdisjoint(entries):
                raise Problem(f"{key}: {list(group)} repeats a cell or a line", key, index)
            seen.update(entries)
    if file.layout and len(seen) < file.cells:
        raise Problem("the layout must show every cell once; 0 is a gap", "layout")


@lru_cache(maxsize=16)
def _build(file: _File) -> Game:
    cells = range(1, file.cells + 1)
    rows = [tuple(cells[at : at + _CELLS_IN_A_ROW]) for at in range(0, len(cells), _CELLS_IN_A_ROW)]
    given = file.model_dump(exclude_defaults=True)
    return Game(
        name=file.name or "custom",
        layout=file.layout or tuple(rows),
        lines=file.lines,
        symmetries=_symmetries(file) if file.symmetry else (tuple(cells),),
        stacks=file.gravity,
        scoring=file.scoring,
        definition={"format": 1, **given},
    )


def _symmetries(file: _File) -> tuple[tuple[int, ...], ...]:
    try:
        return symmetries(file.cells, file.lines, file.gravity)
    except TooSymmetric as reason:
        raise Problem(f"{reason}; to do without them, add: symmetry: false", "lines") from None
