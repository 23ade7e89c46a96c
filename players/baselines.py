"""Players to compare with: random, Michie's rule, minimax, a depth-limited search, a learned table.

All but the first two are *positional*: one b-thread requests the best moves of each position.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias

from bp import Behaviour, Constant, Entity, Program, sync
from bpfiles.errors import InputError, quoted
from bpfiles.schema import Document, Versioned
from bpfiles.writing import write_file
from games.arena import MOVES, Action, Arena, State, current_position
from games.board.game import Game, O, Position
from games.catalogue import GameField, require_present, solve
from players.coded import CodedPlayer
from players.contexts import Context, Step, Term, Thread, move_rule
from players.player import Player, Seat

_DEFAULT_DEPTH = 2
_MICHIE_WORTH = {"O": 6, None: 1, "X": -4}
_REMEMBERED_POSITIONS = 2**16


def random_player(game: Arena) -> Player:
    """Return the player for which all legal moves tie."""
    if not isinstance(game, Game):
        return Player(game, (move_rule((), 0, "play anything"),), "random")
    kinds = ("O", "pop_O") if game.pops else ("O",)
    step = Step(request=tuple(Term(kind, 0) for kind in kinds))
    thread = Thread((step,), repeat=game.pops, name="play anywhere")
    cells = tuple((cell,) for cell in game.cells)
    return Player(game, (Context(("a",), cells, (thread,), name="cell"),), "random")


def michie_score(position: Position, cell: int) -> int:
    """Return the sum, over the lines through a cell, of the product of their cells' worth."""
    return sum(
        math.prod(_MICHIE_WORTH[position.mark(member)] for member in line)
        for line in position.game.lines
        if cell in line
    )


def michie(game: Arena) -> CodedPlayer:
    """Return Michie's rule of 1961: each playable cell bids for itself with its score."""
    return CodedPlayer("michie", _board_for("michie", game), _michie_program, built_in=True)


def _board_for(player: str, game: Arena) -> Game:
    if not isinstance(game, Game):
        raise InputError(f"{player} plays on a board of cells, and {game} has none")
    return game


def _michie_program() -> Program:
    program = Program()
    program.query("cells to score", lambda cell: cell.playable, kind="cell")
    program.bind("cells to score", _bid_with_score, name="bid with the score")
    return program


def _bid_with_score(cell: Entity) -> Behaviour:
    while True:
        yield sync(request=O(cell.id), wait_for=MOVES, priority=_present_score(cell.id))


def _present_score(cell: int) -> int:
    position = current_position()
    assert isinstance(position, Position)
    return michie_score(position, cell)


# Positional players


class _Choice(Constant):
    """A choice of moves that depends on the position alone."""

    def __init__(self, choose: Callable[[State], Iterable[Action]]) -> None:
        # Remembered, because the checker replays a b-thread once for each of X's answers.
        self.choose: Callable[..., Iterable[Action]] = lru_cache(_REMEMBERED_POSITIONS)(choose)


def positional_player(
    name: str,
    game: Arena,
    choose: Callable[[Any], Iterable[Action]],
    first: str | None = None,
    size: int | None = None,
) -> CodedPlayer:
    """Return the player whose one b-thread requests the moves that `choose` gives a position."""
    build = partial(_policy_program, name, _Choice(choose))
    return CodedPlayer(name, game, build, first, size, built_in=True)


def _policy_program(name: str, policy: _Choice) -> Program:
    program = Program()
    program.add(_follow_policy, policy, name=name)
    return program


def _follow_policy(policy: _Choice) -> Behaviour:
    while True:
        yield sync(request=[move.event for move in _own_moves(policy)], wait_for=MOVES)


def _own_moves(policy: _Choice) -> Iterable[Action]:
    position = current_position()
    if position.turn != "O" or position.result():
        return ()
    return policy.choose(position)


def minimax(game: Arena) -> CodedPlayer:
    """Return the player for which all optimal moves tie, but for those that could loop in a win."""
    return positional_player("minimax", game, solve(game).best_moves)


def cps(game: Arena, depth: int = _DEFAULT_DEPTH) -> CodedPlayer:
    """Return the search on the Connection Potential Score, `depth` moves deep."""
    from players.connection_search import ConnectionSearch  # Only now: Numba is slow to load.

    search = ConnectionSearch(_board_for("cps", game), depth)
    name = "cps" if depth == _DEFAULT_DEPTH else f"cps:depth={depth}"
    return positional_player(name, game, search.best_moves)


# Learned tables

MoveValues: TypeAlias = dict[str, dict[str, float]]
"""The value of each move, by its position's `key`. The best ones tie; a missing one is worth 0."""


class _TableHeading(Versioned):
    kind: str
    name: str | None = None
    game: GameField
    first: Seat | None = None


def write_table(path: Path, table: MoveValues, game: Arena, first: str, name: str) -> None:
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


def table_player(data: dict[str, Any], path: Path, game: Arena | None) -> CodedPlayer:
    """Return the player that follows the table in a JSON file."""
    table = data.get("values")
    rest = {key: value for key, value in data.items() if key != "values"}
    heading = Document.of(rest, str(path)).validate(_TableHeading)
    game = game or heading.game
    require_present(game)
    if game != heading.game and game.description() != heading.game.description():
        alike = "another version of " if game.name == heading.game.name else ""
        raise InputError(f"{path}: was trained on {alike}{heading.game}, so it cannot play {game}")
    if not isinstance(table, dict):
        raise InputError(f"{path}: 'values' must map boards to the values of their moves")
    for key, moves in table.items():
        is_valid = isinstance(moves, dict) and all(map(_is_number, moves.values()))
        # Only a board has all its moves, and the form of its keys, at hand.
        if not is_valid or (isinstance(game, Game) and not _fits_the_board(key, moves, game)):
            raise InputError(
                f"{path}: the entry {quoted(key)} is not a board with values for O's moves"
            )

    def best_moves(position: State) -> list[Action]:
        known = table.get(position.key(), {})
        values = {move: known.get(str(move), 0) for move in position.moves()}
        return [move for move, value in values.items() if value == max(values.values())]

    size = sum(map(len, table.values()))
    return positional_player(heading.name or path.stem, game, best_moves, heading.first, size)


def _fits_the_board(key: str, moves: Iterable[str], game: Game) -> bool:
    marks = key.partition("@")[0]
    if len(marks) != len(game.cells) or not set(marks) <= set("XO."):
        return False
    return set(moves) <= _move_names(game)


@lru_cache(maxsize=1)
def _move_names(game: Game) -> set[str]:
    return set(map(str, game.moves("O")))


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))
