"""A user's own board, from a short YAML file, and the search for its symmetries.

The symmetries are found by individualisation and refinement, as in nauty. Cells are coloured by
what can be told about them from the lines. Giving one cell a colour of its own tells more, until
all colours differ. Two such colourings then show a permutation.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Annotated

from pydantic import Field

from bpfiles.budget import ask_to_go_on
from bpfiles.errors import InvalidValue
from bpfiles.schema import Document, Flag, OneOrMore, Versioned, Whole, one_of
from games.board.game import Game

MAX_SYMMETRIES = 1000
_MAX_STEPS = 20_000_000
"""How often the search may look at a cell of a line: a few seconds' worth."""
_CELLS_IN_A_ROW = 10

_Colours = list[int]
_Permutation = tuple[int, ...]
_Groups = Sequence[Sequence[int]]
_CellLists = OneOrMore[Annotated[OneOrMore[Whole], Field(min_length=1, max_length=400)]]


class TooSymmetric(Exception):
    """A board's symmetries cannot be listed. The message says why."""


def symmetries(cells: int, lines: _Groups, stacks: _Groups) -> tuple[_Permutation, ...]:
    """Return the permutations of cells that keep the lines and what rests on what, sorted."""
    board = _Hypergraph(cells, lines, stacks)
    path = [board.refined([0] * cells)]
    while alike := _first_alike(path[-1]):
        path.append(board.singled_out(path[-1], alike[0]))
    group, generators = {tuple(range(cells))}, []
    # From the last choice to the first. The group so far holds all that keep the earlier choices.
    for depth in reversed(range(len(path) - 1)):
        chosen, *others = _first_alike(path[depth])
        for cell in others:
            if all(image[chosen] != cell for image in group):
                colours = board.singled_out(path[depth], cell)
                if found := next(board.matches(path, depth + 1, colours), None):
                    generators.append(found)
                    _close(group, generators)
    return tuple(sorted(tuple(cell + 1 for cell in image) for image in group))


class _Hypergraph:
    """A board's lines and supports, with its cells numbered from 0."""

    def __init__(self, cells: int, lines: _Groups, stacks: _Groups) -> None:
        self.lines = {frozenset(cell - 1 for cell in line) for line in lines}
        self.supports = {(low - 1, high - 1) for stack in stacks for low, high in pairwise(stack)}
        self._cells = cells
        self._steps_in_a_round = cells + sum(map(len, lines))
        self._steps = 0

    def refined(self, colours: _Colours) -> _Colours:
        """Colour each cell by the colours around it, until that tells no more cells apart."""
        while True:
            ask_to_go_on()
            self._steps += self._steps_in_a_round
            if self._steps > _MAX_STEPS:
                raise TooSymmetric("the game's symmetries are too hard to find")
            around: list[list[int]] = [[] for _ in range(self._cells)]
            for line in self.lines:
                colour = hash(tuple(sorted([colours[cell] for cell in line])))
                for cell in line:
                    around[cell].append(colour)
            for low, high in self.supports:
                around[low].append(hash((-3, colours[high])))
                around[high].append(hash((-4, colours[low])))
            finer = [hash((own, *sorted(near))) for own, near in zip(colours, around, strict=True)]
            if len(set(finer)) <= len(set(colours)):
                return finer
            colours = finer

    def singled_out(self, colours: _Colours, cell: int) -> _Colours:
        """Return the colours that follow from giving a cell one of its own."""
        return self.refined([*colours[:cell], hash((colours[cell], -5)), *colours[cell + 1 :]])

    def matches(
        self, path: list[_Colours], depth: int, colours: _Colours
    ) -> Iterator[_Permutation]:
        """Yield the symmetries that take the colouring `path[depth]` to `colours`."""
        if sorted(colours) != sorted(path[depth]):
            return
        if alike := _first_alike(path[depth]):
            for cell, colour in enumerate(colours):
                if colour == path[depth][alike[0]]:
                    yield from self.matches(path, depth + 1, self.singled_out(colours, cell))
            return
        cell_of = {colour: cell for cell, colour in enumerate(colours)}
        image = tuple(cell_of[colour] for colour in path[depth])
        lines = {frozenset(image[cell] for cell in line) for line in self.lines}
        supports = {(image[low], image[high]) for low, high in self.supports}
        if lines == self.lines and supports == self.supports:
            yield image


def _first_alike(colours: _Colours) -> list[int]:
    """Return the cells of the first colour that several cells have, if there is one."""
    counts = Counter(colours)
    shared = next((colour for colour in colours if counts[colour] > 1), None)
    return [cell for cell, colour in enumerate(colours) if colour == shared]


def _close(group: set[_Permutation], generators: list[_Permutation]) -> None:
    """Add all products with the generators to a group."""
    pending = list(group)
    while pending:
        image = pending.pop()
        for generator in generators:
            if (product := tuple([generator[cell] for cell in image])) not in group:
                group.add(product)
                pending.append(product)
        if len(group) > MAX_SYMMETRIES:
            raise TooSymmetric(f"the game has more than the limit of {MAX_SYMMETRIES:,} symmetries")


class _BoardFile(Versioned):
    name: str = "custom"
    cells: Annotated[Whole, Field(ge=1, le=400)]
    lines: Annotated[_CellLists, Field(min_length=1, max_length=5000)]
    gravity: _CellLists = ()
    scoring: Annotated[str, one_of("scoring", "first-line", "misere", "most-lines")] = "first-line"
    layout: Annotated[_CellLists, Field(max_length=400)] = ()
    symmetry: Flag = True


def custom_game(document: Document) -> Game:
    """Return the game in a parsed file."""
    file = document.validate(_BoardFile)
    with document.locating():
        _validate(file)
        return _build(file)


def _validate(file: _BoardFile) -> None:
    """Refuse a cell that the board lacks, a repeated cell or line, and a layout with too few."""
    for key in ("lines", "gravity", "layout"):
        seen: set[object] = set()
        for index, group in enumerate(getattr(file, key)):
            cells = [cell for cell in group if cell or key != "layout"]
            if wrong := [cell for cell in cells if not 1 <= cell <= file.cells]:
                raise InvalidValue(
                    f"the game has cells 1 to {file.cells}, not {wrong[0]}", key, index
                )
            entries: list[object] = [frozenset(cells)] if key == "lines" else [*cells]
            if len(set(cells)) < len(cells) or not seen.isdisjoint(entries):
                raise InvalidValue(f"{key}: {list(group)} repeats a cell or a line", key, index)
            seen.update(entries)
    if file.layout and len(seen) < file.cells:
        raise InvalidValue("the layout must show every cell once; 0 is a gap", "layout")


@lru_cache(maxsize=16)
def _build(file: _BoardFile) -> Game:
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


def _symmetries(file: _BoardFile) -> tuple[tuple[int, ...], ...]:
    try:
        return symmetries(file.cells, file.lines, file.gravity)
    except TooSymmetric as reason:
        raise InvalidValue(f"{reason}; to do without them, add: symmetry: false", "lines") from None
