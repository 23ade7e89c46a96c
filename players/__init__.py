"""The player file, and the handwritten and baseline players."""

from players.catalogue import load_player
from players.model import Context, Player, Step, Term, Thread
from players.reader import read_player
from players.writer import write_player

__all__ = [
    "Context",
    "Player",
    "Step",
    "Term",
    "Thread",
    "load_player",
    "read_player",
    "write_player",
]
