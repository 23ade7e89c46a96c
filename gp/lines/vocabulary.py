"""The tests that the search may make of a move. Each asks whether a fact reaches a constant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from games import FIXED_FACTS, SIDES, Game, Lacking
from players import Condition, Fact

MOST_TESTS = 64
_NEIGHBOURS = {"under": 1, "beside": 2, "around": 3}
_LONGEST_LACK = 5

_Ranked = Iterator[tuple[int, Condition]]
"""Tests with a rank, which is low for those that are quick to explain."""


def tests_for(games: Sequence[Game]) -> list[Condition]:
    """Return the tests for some boards, the plainest first."""
    kinds = (_of_lines, _of_the_site, _of_the_board)
    ranked = [test for game in games for kind in kinds for test in kind(game)]
    ranked.sort(key=lambda test: test[0])
    return list(dict.fromkeys(test for _, test in ranked))[:MOST_TESTS]


def is_kept(game: Game, fact: str, image: Sequence[int]) -> bool:
    """Return whether a fact is the same for a move and for its image under a symmetry."""
    where = fact if fact in FIXED_FACTS else fact[2:] if fact[2:] in _NEIGHBOURS else None
    for cell in game.cells if where else ():
        own, theirs = (getattr(game.sites[c], str(where)) for c in (cell, image[cell - 1]))
        if where in _NEIGHBOURS:
            own = sum(1 << image[other - 1] - 1 for other in game.cells if own >> other - 1 & 1)
        if own != theirs:
            return False
    return True


def _at_least(name: object, least: int, time: str = "now") -> Condition:
    return Condition.on(Fact(str(name), time), ">=", least)


def _of_lines(game: Game) -> _Ranked:
    longest = max(map(len, game.lines))
    through = max(site.lines_through for site in game.sites.values())
    for height in range(3 if game.stacks else 1):
        # A line that lacks all its marks is open for both sides, and above a cell it says little.
        for marks in range(1, min(longest, _LONGEST_LACK) + (not height)):
            most = max(3 - height - (marks in (1, longest)), 1) if marks > 1 or not height else 1
            for least in range(1, min(most, through) + 1):
                for side in SIDES[::-1][: 1 + (marks < longest)]:
                    yield height + least + marks, _at_least(Lacking(side, marks, height), least)


def _of_the_site(game: Game) -> _Ranked:
    """A built-in board gets only what holds in its mirror images too, and on larger boards.

    The lines of a user's own board may say too little, so it gets the rest as well.
    """

    def is_given(name: str) -> bool:
        is_general = name != "column" and bool(game.stacks or "row" not in name)
        is_general = is_general and all(is_kept(game, name, image) for image in game.symmetries)
        return is_general or bool(game.definition)

    for name in filter(is_given, FIXED_FACTS):
        values = sorted({getattr(site, name) for site in game.sites.values()})
        for rank, value in enumerate(values[1 : 2 if name == "room_above" else None]):
            yield 2 if name == "odd_row" else 3 + rank // 2, _at_least(name, int(value))
    for where, most in _NEIGHBOURS.items():
        if any(getattr(site, where) for site in game.sites.values()) and is_given(f"O_{where}"):
            for least in range(1, most + 1):
                yield from ((3 + least, _at_least(f"{side}_{where}", least)) for side in "OX")


def _of_the_board(game: Game) -> _Ranked:
    """A pop changes lines far from its cell, and under misère, cells to avoid count."""
    if game.pops:
        yield 0, _at_least("pop", 1)
        yield from ((2, _at_least(f"{side}_lines", 1, "after")) for side in "OX")
    if game.pops or game.definition or game.scoring == "misere":
        for least in range(1, 3 if game.pops else 4):
            yield from ((3 + least, _at_least(f"{side}_threats", least, "after")) for side in "OX")
    if game.definition:
        yield from (
            (5 + marks // 4, _at_least("marks", marks))
            for marks in range(2, len(game.cells) - 1, 2)
        )
