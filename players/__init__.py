"""The files of players and controllers, and the handwritten and baseline players."""

from players.catalogue import load_player
from players.conditions import Condition, parse_condition
from players.contexts import Context, Step, Term, Thread, answer_rule, block_rule, move_rule
from players.files import read_player, write_player
from players.player import Player

__all__ = [
    "Condition",
    "Context",
    "Player",
    "Step",
    "Term",
    "Thread",
    "answer_rule",
    "block_rule",
    "load_player",
    "move_rule",
    "parse_condition",
    "read_player",
    "write_player",
]
