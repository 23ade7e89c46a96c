"""The files of players and controllers, and the handwritten and baseline players."""

from players.catalogue import (
    TABLE_FILE,
    AnyPlayer,
    built_in_players,
    handwritten_for,
    load_player,
    names_its_game,
    read_any_player,
)
from players.coded import CodedPlayer
from players.conditions import COMPARISONS, MOVE, Condition, Fact, parse_condition
from players.exporting import export_player
from players.listing import strength, strongest_first, without_unused_slots
from players.model import ROLES, Context, Player, Step, Term, Thread, move_rule
from players.outside import Connection, OutsidePlayer, with_timeout
from players.programs import is_a_player, rule_names, with_rules
from players.reader import player_from, read_player
from players.regions import region_meeting, regions_of
from players.seats import Seat, seats
from players.spans import Span, spans_of
from players.tables import Table, write_table
from players.threads import readable_name
from players.ties import Tie, TieField, move_ranks, tie_bonuses
from players.validation import validate
from players.wording import sentence, ties_sentence, where_it_applies
from players.writer import player_data, write_player

__all__ = [
    "COMPARISONS",
    "MOVE",
    "ROLES",
    "TABLE_FILE",
    "AnyPlayer",
    "CodedPlayer",
    "Condition",
    "Connection",
    "Context",
    "Fact",
    "OutsidePlayer",
    "Player",
    "Seat",
    "Span",
    "Step",
    "Table",
    "Term",
    "Thread",
    "Tie",
    "TieField",
    "built_in_players",
    "export_player",
    "handwritten_for",
    "is_a_player",
    "load_player",
    "move_ranks",
    "move_rule",
    "names_its_game",
    "parse_condition",
    "player_data",
    "player_from",
    "read_any_player",
    "read_player",
    "readable_name",
    "region_meeting",
    "regions_of",
    "rule_names",
    "seats",
    "sentence",
    "spans_of",
    "strength",
    "strongest_first",
    "tie_bonuses",
    "ties_sentence",
    "validate",
    "where_it_applies",
    "with_rules",
    "with_timeout",
    "without_unused_slots",
    "write_player",
    "write_table",
]
