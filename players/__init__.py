"""The player file, and the handwritten and baseline players."""

from players.catalogue import load_player
from players.conditions import MOVE, Condition, Fact
from players.model import Context, Player, Step, Term, Thread, move_rule
from players.reader import read_player
from players.writer import write_player

__all__ = [
    "MOVE",
    "Condition",
    "Context",
    "Fact",
    "Player",
    "Step",
    "Term",
    "Thread",
    "load_player",
    "move_rule",
    "read_player",
    "write_player",
]
