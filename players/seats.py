"""Who opens the game. A player is always O, so this is all that tells its seats apart."""

from __future__ import annotations

from typing import Annotated

from bpfiles import InputError, one_of, unknown
from games import Side


def seats(first: str | None) -> tuple[Side, ...]:
    """Return the openers that `X`, `O` or `both` stands for. X opens by default."""
    openers: dict[str, tuple[Side, ...]] = {"x": ("X",), "o": ("O",), "both": ("X", "O")}
    spelling = str(first or "X").strip().lower()
    if spelling not in openers:
        raise InputError(unknown("opener", str(first), ("X", "O", "both")))
    return openers[spelling]


Seat = Annotated[str, one_of("opener", "X", "O", "both")]
