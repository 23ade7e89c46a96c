"""A player's rules in words, such as `Play a cell that completes a line of O's (priority 2).`

A board's facts have phrases of their own. In any other game a condition reads itself aloud, and a
formula is printed as it stands.
"""

from players.words.quantities import Quantity, quantities
from players.words.rules import (
    sentence,
    strength,
    strongest_first,
    ties_sentence,
    with_named_cells,
)
from players.words.spans import Span, region_meeting, regions_of, spans_of

__all__ = [
    "Quantity",
    "Span",
    "quantities",
    "region_meeting",
    "regions_of",
    "sentence",
    "spans_of",
    "strength",
    "strongest_first",
    "ties_sentence",
    "with_named_cells",
]
