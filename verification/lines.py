"""One line of play on the real runtime: who requested, blocked and won each move."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bp import Request, Run
from games import Move, Position, solve
from games.game import Side
from games.position import parse_move
from games.referee import play_anything
from players import with_rules
from players.catalogue import AnyPlayer
from players.outside import OutsidePlayer
from verification.figures import STALL, Verification


class Decision(NamedTuple):
    """What the player's b-threads want on one of O's turns."""

    position: Position
    requests: list[Request]
    """For legal moves only, the highest priority first."""
    blockers: dict[Move, tuple[str, ...]]
    ties: list[Move]

    def deciders(self, move: Move) -> list[str]:
        """Return the live copies whose request makes this move one of the ties."""
        own = [request for request in self.requests if request.event == move.event]
        return [r.thread for r in own if r.priority == own[0].priority and move in self.ties]


class Mistake(NamedTuple):
    """A counterexample, ready to be drawn."""

    boards: list[tuple[Move, Position]]
    """Each move before the mistake, and the position that it leads to."""
    position: Position
    move: Move | None
    responsible: list[str]
    right_moves: list[Move]
    value_before: str
    value_after: str | None


def start_game(player: AnyPlayer, first: Side, seed: int | None = None) -> Run:
    """Start the rules and the player, with an X that accepts any move given to `Run.step`."""
    program = with_rules(player, first)
    program.add(play_anything, player.game.events("X"), name="X plays anything")
    return program.start(seed=seed)


def decision(run: Run) -> Decision:
    """Return the bids of a game in which O is to move."""
    position: Position = run.context["board"].position
    reasons = {move: run.why_not(move.event) for move in position.moves()}
    requests = [request for reason in reasons.values() for request in reason.requested_by]
    return Decision(
        position,
        sorted(requests, key=lambda request: -request.priority),
        {move: reason.blocked_by for move, reason in reasons.items() if reason.blocked_by},
        [move for move, reason in reasons.items() if reason.selectable],
    )


def follow(start: Position, line: Iterable[str]) -> Iterator[tuple[Move, Position]]:
    """Yield each move of a line with the position after it. A final stall is left out."""
    for text in line:
        if text != STALL:
            move = parse_move(text, start)
            start = start.after(move)
            yield move, start


def examine_mistake(player: AnyPlayer, figures: Verification) -> Mistake:
    """Replay a counterexample, to find the b-threads behind it and the moves that were right."""
    first: Side = "X" if figures.first == "X" else "O"
    line = figures.counterexample or []
    solution, start = solve(player.game), Position(player.game, first)
    boards = list(follow(start, line))
    move, after = (None, None) if line[-1] == STALL else boards.pop()
    position = boards[-1][1] if boards else start
    bids = Decision(position, [], {}, [])
    if not isinstance(player, OutsidePlayer):
        with start_game(player, first) as run:
            for earlier, _ in boards:
                run.step(earlier.event)
            bids = decision(run)
    # A stall is the fault of whatever blocks the moves that were requested, if anything does.
    blockers = [name for r in bids.requests for name in bids.blockers.get(Move.of(r.event), ())]
    responsible = bids.deciders(move) if move else list(dict.fromkeys(blockers))
    return Mistake(
        boards,
        position,
        move,
        responsible,
        solution.optimal_moves(position),
        solution.value(position),
        after and solution.value(after),
    )
