"""A user's own placement game, from a short YAML file."""

from __future__ import annotations

import itertools
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from bpfiles import Document, Flag, OneOrMore, Problem, Versioned, Whole, one_of
from games.game import Game

MAX_SYMMETRIES = 1000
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
        symmetries=_automorphisms(file) if file.symmetry else (tuple(cells),),
        stacks=file.gravity,
        scoring=file.scoring,
        definition={"format": 1, **given},
    )


def _automorphisms(file: _File) -> tuple[tuple[int, ...], ...]:
    """Return the permutations of cells that keep the lines and what rests on what."""
    import networkx  # Slow to load.

    cells = range(1, file.cells + 1)
    graph = networkx.Graph()
    graph.add_nodes_from(cells, role="cell")
    for index, line in enumerate(file.lines):
        graph.add_node(-1 - index, role="line")
        graph.add_edges_from((-1 - index, cell) for cell in line)
    for stack in file.gravity:
        graph.add_edges_from(itertools.pairwise(stack))
        graph.add_nodes_from((cell, {"role": f"{n} up"}) for n, cell in enumerate(stack) if n)
    # Refined colours rule out most wrong pairings before the search meets them.
    colours = networkx.weisfeiler_lehman_subgraph_hashes(graph, node_attr="role", iterations=4)
    networkx.set_node_attributes(
        graph, {node: found[-1] for node, found in colours.items()}, "role"
    )
    mappings = networkx.vf2pp_all_isomorphisms(graph, graph, node_label="role")
    found = [
        tuple(m[cell] for cell in cells) for m in itertools.islice(mappings, MAX_SYMMETRIES + 1)
    ]
    if len(found) > MAX_SYMMETRIES:
        message = f"the game has more than the limit of {MAX_SYMMETRIES:,} symmetries"
        raise Problem(f"{message}; to do without them, add: symmetry: false", "lines")
    return tuple(sorted(found))
