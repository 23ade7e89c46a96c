"""Depth-limited search on the Connection Potential Score, for Connect Four with or without pops.

Players to compare with that need no file: random, Michie's rule and minimax.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from math import prod

from bp import Behaviour, Constant, Entity, Program, sync
from bpfiles import InputError
from games import MOVES, Game, Move, O, Position, current_position, solve
from games.lowlevel import Board, board_of, compiled, first_move, move_cells, play_move
from players.coded import CodedPlayer
from players.player import Context, Player, Step, Term, Thread, move_rule

_WIN = 10**9
_MAX_CELLS = 63


class ConnectionSearch:
    """Minimax over `depth` moves. A quicker win is better, and equal moves tie."""

    def __init__(self, game: Game, depth: int) -> None:
        if not game.stacks or game.scoring != "first-line" or len(game.cells) > _MAX_CELLS:
            raise InputError(
                f"cps plays Connect Four on up to {_MAX_CELLS} cells, not {game}; "
                "try --game connect-four:columns=4,rows=4"
            )
        self._depth = depth
        self._board = board_of(game)

    def score(self, position: Position) -> int:
        """Return O's potential less X's, whoever is to move."""
        noughts, crosses = position.noughts, position.crosses
        return int(
            _potential(noughts, crosses, self._board) - _potential(crosses, noughts, self._board)
        )

    def best_moves(self, position: Position) -> list[Move]:
        """Return O's best moves."""
        best, moves = -math.inf, list[Move]()
        for move in position.moves():
            # Scores are whole numbers, so a bound just below the best still shows its ties.
            value = self._value(position.after(move), self._depth - 1, best - 1, math.inf)
            if value >= best:
                best, moves = value, [*moves, move] if value == best else [move]
        return moves

    def _value(self, position: Position, depth: int, low: float, high: float) -> float:
        if result := position.result():
            return {"O": _WIN + depth, "X": -_WIN - depth}.get(result, 0)
        if not depth:
            return self.score(position)
        for move in position.open_moves():
            value = self._value(position.after(move), depth - 1, low, high)
            low, high = (max(low, value), high) if position.turn == "O" else (low, min(high, value))
            if low >= high:
                break
        return low if position.turn == "O" else high


@compiled
def _potential(own: int, theirs: int, board: Board) -> int:
    """Score each way to connect in up to three moves in a row: 1000, 100 or 10 by its length."""
    total, pending = 0, [(own, theirs, 1000)]
    while pending:
        own, theirs, worth = pending.pop()
        cells = move_cells(board, own, theirs)
        while cells:
            new_own, new_theirs = play_move(board, own, theirs, first_move(cells, own))
            cells &= cells - 1
            connects = False
            for line in board.lines:
                connects |= new_own & line == line
            if connects:
                total += worth
            elif worth > 10:
                pending.append((new_own, new_theirs, worth // 10))
    return total


_MICHIE_WORTH = {"O": 6, None: 1, "X": -4}


def random_player(game: Game) -> Player:
    """Return the player for which all legal moves tie."""
    if not game.cells:
        return Player(game, (move_rule((), 0, "play anything"),), "random")
    kinds = ("O", "pop_O") if game.pops else ("O",)
    step = Step(request=tuple(Term(kind, 0) for kind in kinds))
    thread = Thread((step,), repeat=game.pops, name="play anywhere")
    cells = tuple((cell,) for cell in game.cells)
    return Player(game, (Context(("a",), cells, (thread,), name="cell"),), "random")


def michie_score(position: Position, cell: int) -> int:
    """Return the sum, over the lines through a cell, of the product of their cells' worth."""
    return sum(
        prod(_MICHIE_WORTH[position.mark(member)] for member in line)
        for line in position.game.lines
        if cell in line
    )


def michie(game: Game) -> CodedPlayer:
    """Return Michie's rule of 1961: each playable cell bids for itself with its score."""
    _require_board("michie", game)
    return CodedPlayer("michie", game, _michie_program, built_in=True)


def _require_board(player: str, game: Game) -> None:
    if not game.cells:
        raise InputError(f"{player} plays on a board of cells, and {game} has none")


def _michie_program() -> Program:
    program = Program()
    program.query("cells to score", lambda cell: cell.playable, kind="cell")
    program.bind("cells to score", _bid_with_score, name="bid with the score")
    return program


def _bid_with_score(cell: Entity) -> Behaviour:
    while True:
        yield sync(
            request=O(cell.id), wait_for=MOVES, priority=michie_score(current_position(), cell.id)
        )


def minimax(game: Game) -> CodedPlayer:
    """Return the player for which all optimal moves tie."""
    return positional_player("minimax", game, solve(game).optimal_moves)


class Policy(Constant):
    """A choice of moves that depends on the position alone."""

    def __init__(self, choose: Callable[[Position], Iterable[Move]]) -> None:
        self.choose = choose


def positional_player(
    name: str,
    game: Game,
    choose: Callable[[Position], Iterable[Move]],
    first: str | None = None,
    size: int | None = None,
) -> CodedPlayer:
    """Return the player whose one b-thread requests the moves that `choose` gives."""
    # Remembered, because the checker replays a b-thread once for each of X's answers.
    build = partial(_policy_program, name, Policy(lru_cache(maxsize=2**16)(choose)))
    return CodedPlayer(name, game, build, first, size, built_in=True)


def cps(game: Game, depth: int = 2) -> CodedPlayer:
    """Return the search on the Connection Potential Score, `depth` moves deep."""
    _require_board("cps", game)

    name = "cps" if depth == 2 else f"cps:depth={depth}"
    return positional_player(name, game, ConnectionSearch(game, depth).best_moves)


def _policy_program(name: str, policy: Policy) -> Program:
    program = Program()
    program.add(_follow_policy, policy, name=name)
    return program


def _follow_policy(policy: Policy) -> Behaviour:
    while True:
        yield sync(request=[move.event for move in _own_moves(policy)], wait_for=MOVES)


def _own_moves(policy: Policy) -> Iterable[Move]:
    position = current_position()
    return policy.choose(position) if position.turn == "O" and not position.result() else ()
