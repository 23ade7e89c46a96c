"""Controllers: rules that block a plant's events, as data, as b-threads and in words."""

from players.controllers.clauses import Clause, parse_clause
from players.controllers.controller import (
    BlockingRule,
    Controller,
    controller_data,
    controller_from,
    is_controller_file,
    read_controller,
)
from players.controllers.export import export_controller
from players.controllers.facts import (
    ANY,
    Pattern,
    Reading,
    is_number,
    parse_pattern,
    parts_of,
    spelled,
)
from players.controllers.words import rule_sentence

__all__ = [
    "ANY",
    "BlockingRule",
    "Clause",
    "Controller",
    "Pattern",
    "Reading",
    "controller_data",
    "controller_from",
    "export_controller",
    "is_controller_file",
    "is_number",
    "parse_clause",
    "parse_pattern",
    "parts_of",
    "read_controller",
    "rule_sentence",
    "spelled",
]
