"""A learned player as data: the value of each move in each position that it can reach."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any, TypeAlias

from bpfiles import Document, InputError, Versioned, quoted, write_file
from games import Game, GameField, Move, Position
from players.baselines import positional_player
from players.coded import CodedPlayer
from players.player import Seat

Table: TypeAlias = dict[str, dict[str, float]]
"""The value of each move, by its position's `key`. The best ones tie; a missing one is worth 0."""


class _Heading(Versioned):
    kind: str
    name: str | None = None
    game: GameField
    first: Seat | None = None


def write_table(path: Path, table: Table, game: Game, first: str, name: str) -> None:
    """Save a table as JSON, one position a line."""
    heading = {
        "format": 1,
        "kind": "table",
        "name": name,
        "game": game.description(),
        "first": first,
    }
    rows = ",\n".join(f" {json.dumps(key)}: {json.dumps(moves)}" for key, moves in table.items())
    write_file(path, f'{json.dumps(heading)[:-1]}, "values": {{\n{rows}\n}}}}\n')


def table_player(data: dict[str, Any], path: Path, game: Game | None) -> CodedPlayer:
    """Return the player that follows the table in a JSON file."""
    table = data.get("values")
    rest = {key: value for key, value in data.items() if key != "values"}
    heading = Document.of(rest, str(path)).validate(_Heading)
    game = game or heading.game
    if game != heading.game and game.description() != heading.game.description():
        alike = "another version of " * (game.name == heading.game.name)
        raise InputError(f"{path}: was trained on {alike}{heading.game}, so it cannot play {game}")
    if not isinstance(table, dict):
        raise InputError(f"{path}: 'values' must map boards to the values of their moves")
    # Only a board has all its moves, and the form of its keys, at hand.
    names = set(map(str, game.moves("O"))) if game.cells else None
    for key, moves in table.items():
        board = key.partition("@")[0]
        is_board = not names or (len(board) == len(game.cells) and set(board) <= set("XO."))
        if not (
            is_board
            and isinstance(moves, dict)
            and moves.keys() <= (names or moves.keys())
            and all(map(_is_number, moves.values()))
        ):
            raise InputError(
                f"{path}: the entry {quoted(key)} is not a board with values for O's moves"
            )

    def best_moves(position: Position) -> list[Move]:
        known = table.get(position.key(), {})
        values = {move: known.get(str(move), 0) for move in position.moves()}
        return [move for move, value in values.items() if value == max(values.values())]

    size = sum(map(len, table.values()))
    return positional_player(heading.name or path.stem, game, best_moves, heading.first, size)


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))
