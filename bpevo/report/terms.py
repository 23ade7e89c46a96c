"""The definitions and keys that stand beside a result's figures and boards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bpevo.experiments.summary import Batch
from bpevo.report.controller_phrases import SIZE as CONTROLLER_SIZE
from bpevo.report.diagrams import TAKEN, Diagram

OPTIMAL = (
    "A move is optimal if it keeps the best result that O can still force; "
    "a player is optimal if all its moves are."
)
PATH = (
    "A path is one whole game, with any moves of X's and any of those that tie for O. "
    "Paths are not equally likely."
)
RATES = "A rate is a chance, in games in which X picks any legal move at random and O any tied one."
STALL = "A stall is a turn on which O offers no legal move."
SIZE = "Size is the number of cells, facts and events that a player's rules name."
ENGINES = (
    "An exhaustive basis is a walk of every path. "
    "The runtime engine runs the b-threads, and the kernel is a compiled copy of their rules."
)
FORFEIT = "A forfeit is a path that ends in a stall."
OF_PLAYERS = (OPTIMAL, PATH, STALL, RATES, SIZE)


class Keys(NamedTuple):
    """How a medium draws requested cells, blocked ones, counted lines, and any side's mark."""

    requested: str
    blocked: str
    on_lines: str
    taken: str


IN_A_PAGE = Keys("framed", "striped", "yellow", "A grey dot")
IN_A_TERMINAL = Keys("in [ ]", "in < >", "drawn with + where they are empty", TAKEN)


def of_rules(diagrams: Sequence[Diagram], keys: Keys) -> list[str]:
    """Say how rules decide, and how to read these pictures of them."""
    boards = [diagram for diagram in diagrams if diagram.text is None]
    rule = "Of the moves that rules request and none blocks, one of the highest priority is played."
    instance = "A board with names is one instance of a rule, and images are its turns and mirrors."
    position = "A board without names is one position in which the rule applies."
    example = "Beside a rule is one position in which it applies, with its moves there."
    said = [
        (rule, True),
        (instance, any(board.names for board in boards)),
        (position, any(not board.names for board in boards)),
        (example, len(boards) < len(diagrams)),
        (f"Requested cells are {keys.requested}.", any(board.highlighted for board in boards)),
        (f"Blocked cells are {keys.blocked}.", any(board.blocked for board in boards)),
        (f"The lines that it counts are {keys.on_lines}.", any(b.on_lines for b in boards)),
        (f"{keys.taken} is a mark of either side.", any(TAKEN in b.marks.values() for b in boards)),
    ]
    return [sentence for sentence, applies in said if applies]


def of_counterexamples(frames: Sequence[Diagram]) -> str:
    """Say what a page's counterexamples are."""
    green = " The right moves are green." if any(frame.right for frame in frames) else ""
    return f"Each is a shortest game in which O errs, and opens at the error.{green}"


def of_a_batch(batch: Batch) -> list[str]:
    """Return the terms of a batch's tables."""
    candidate = "A candidate is one program that the search tried, and a champion is a run's best."
    if batch.plant:
        return [
            candidate,
            CONTROLLER_SIZE,
            "Given up is the share of the best controller's transitions that are never taken.",
        ]
    rate = "Optimal play is the chance that all its moves are, in a game against a random X."
    return [candidate, SIZE, OPTIMAL, rate]
