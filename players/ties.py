"""The order in which a player breaks ties, such as `most lines_through`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import PlainSerializer, PlainValidator

from bpfiles import Problem, quoted, unknown
from games import FIXED_FACTS, Game, Move

TIE_FACTS = ("pop", *FIXED_FACTS)
STEPS_IN_A_PRIORITY = 1000
"""A b-thread raises its priority by this fraction for each move that its own is preferred to."""


class Tie(NamedTuple):
    """Prefers the moves with the most, or the least, of a fact that never changes."""

    most: bool
    fact: str

    def __str__(self) -> str:
        return f"{'most' if self.most else 'least'} {self.fact}"


def parse_tie(text: Any) -> Tie:
    """Read one step of an order, or raise a `Problem`."""
    end, _, fact = " ".join(str(text).lower().split()).partition(" ")
    if end not in ("most", "least") or not fact:
        raise Problem(f"expected an order such as most lines_through, not {quoted(text)}")
    if (fact := fact.replace(" ", "_")) not in TIE_FACTS:
        raise Problem(unknown("fixed fact", fact, TIE_FACTS))
    return Tie(end == "most", fact)


TieField = Annotated[Tie, PlainValidator(parse_tie), PlainSerializer(str)]


def move_ranks(ties: Sequence[Tie], game: Game) -> list[int]:
    """Return a rank for each move's number. Of tied moves, those of the lowest rank are played."""

    def key(move: Move) -> tuple[int, ...]:
        facts = game.sites[move.cell]._asdict() | {"pop": move.pop}
        return tuple(-facts[tie.fact] if tie.most else facts[tie.fact] for tie in ties)

    keys = [key(Move.numbered("O", number)) for number in range(2 * len(game.cells))]
    ranks = {found: rank for rank, found in enumerate(sorted(set(keys)))}
    return [ranks[found] for found in keys]


def tie_bonuses(ties: Sequence[Tie], game: Game) -> dict[Move, float]:
    """Return what each move adds to the priority of a request for it."""
    if not ties:
        return {}
    ranks = move_ranks(ties, game)
    return {m: (max(ranks) - ranks[m.number]) / STEPS_IN_A_PRIORITY for m in game.moves("O")}
