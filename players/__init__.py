"""The files of players and controllers, and the handwritten and baseline players."""

from players.catalogue import load_player
from players.conditions import Condition, parse_condition
from players.files import read_player, write_player
from players.player import Context, Player, Step, Term, Thread, answer_rule, block_rule, move_rule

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
