"""A player's conduct: which moves it may pick after each line of play."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Protocol

from bp import ProgramError
from bp.statements import Sync
from bpfiles.work import LimitReached
from games import Move, Position
from games.game import Side
from games.referee import RESULTS, play_anything
from players.catalogue import AnyPlayer, rule_names, with_rules
from players.coded import CodedPlayer
from players.outside import Connection, OutsidePlayer
from verification.checker.audit.auditor import Auditor
from verification.checker.audit.processes import OutOfTime
from verification.checker.endings import Inspections
from verification.checker.exploration import Exploration
from verification.checker.search import Limits, Search
from verification.checker.space import State, StateSpace, Step


class Conduct(Protocol):
    """A graph of the game against every opponent. Lines that lead to one node go on alike."""

    start: Hashable

    def options(self, node: Any) -> dict[int, Any]:
        """Map each move that can come next, by its number, to the node that it leads to.

        On X's turn those are all legal moves, and on O's turn the player's ties.
        """

    def result(self, node: Any) -> str | None:
        """Return the winner or `"draw"` where the game is over."""


class CheckedConduct:
    """The model checker's state space of the rules, the player and an X that plays anything."""

    def __init__(self, player: AnyPlayer, first: Side) -> None:
        program = with_rules(player, first)
        program.add(play_anything, player.game.events("X"), name="X plays anything")
        is_users = isinstance(player, CodedPlayer) and not player.built_in
        self._space = StateSpace(program, watched=is_users)
        self._auditor = Auditor(program, self._space.monitor, Inspections()) if is_users else None
        self._rules = {name: index for index, name in enumerate(rule_names(player))}
        self._options: dict[State, dict[int, State]] = {}
        try:
            ((_, self.start),) = self._unfailed(self._space.start())
        except BaseException:
            self.close()
            raise

    def options(self, node: State) -> dict[int, State]:
        if node not in self._options:
            steps = self._unfailed(self._space.successors(node))
            moves = [(Move.of(event).number, to) for event, to in steps if event not in RESULTS]
            self._options[node] = dict(sorted(moves))
        return self._options[node]

    def bids_by_rule(self, node: State) -> list[tuple[int, Sync]]:
        """Return the player's own bids, each with the index of its rule in `rule_names`."""
        found = []
        for name, bid in self._space.bids(node).items():
            rule = self._rules.get(name, self._rules.get(name.rpartition("[")[0]))
            if rule is not None:
                found.append((rule, bid))
        return found

    def result(self, node: State) -> str | None:
        results = {RESULTS[event] for event, _ in self._unfailed(self._space.successors(node))}
        return results.pop() if results else None

    def audit(self, deadline: float) -> list[str] | None:
        """Hold a user's code against the plain runtime, and return what its figures rest on."""
        if self._auditor is None:
            return None
        seen = Exploration(self._space)
        violation = Search(seen, Limits(), Inspections()).run()
        if violation and violation.error:
            raise violation.error
        self._auditor.deadline = deadline
        try:
            return self._auditor.audit(seen)
        except OutOfTime:
            raise LimitReached("stopped at the time limit, during the audit") from None

    def close(self) -> None:
        """End the player's b-threads."""
        if self._auditor:
            self._auditor.close()
        self._space.threads.close()

    def _unfailed(self, steps: list[Step]) -> list[tuple[Any, Any]]:
        for _, target, _ in steps:
            if isinstance(target, ProgramError):
                raise target
        events = self._space.events
        return [(events[event] if event >= 0 else None, target) for event, target, _ in steps]


class AskedConduct:
    """An outside program's one answer to each line of play. A node is the line and its position."""

    def __init__(self, player: OutsidePlayer, first: Side) -> None:
        self.start: Hashable = ((), Position(player.game, first))
        self._connection = Connection(player)
        self._answers: dict[tuple[Move, ...], Move | None] = {}
        self.faults = self._connection.faults

    def options(self, node: tuple[tuple[Move, ...], Position]) -> dict[int, Any]:
        line, position = node
        moves = position.moves()
        if moves and position.turn == "O":
            if line not in self._answers:
                self._answers[line] = self._connection.ask(position, line)
            moves = [move for move in moves if move == self._answers[line]]
        return {move.number: ((*line, move), position.after(move)) for move in moves}

    def result(self, node: tuple[tuple[Move, ...], Position]) -> str | None:
        return node[1].result()

    def close(self) -> None:
        """End the program."""
        self._connection.close()
