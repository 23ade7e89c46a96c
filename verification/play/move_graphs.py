"""A player's move graph: which moves it may pick after each line of play."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any, Protocol

from bp import Context, ProgramError, where
from bp.lowlevel import Sync
from bpfiles import InputError, LimitReached, ask_to_go_on, seconds_left
from games import RESULTS, Action, Side, State
from players import AnyPlayer, Connection, OutsidePlayer, rule_names, with_rules
from verification.checker.audit.auditor import Auditor
from verification.checker.audit.processes import OutOfTime
from verification.checker.graph import Exploration
from verification.checker.limits import Limits
from verification.checker.properties.endings import Inspections
from verification.checker.refusal import Refusal
from verification.checker.search import Search
from verification.checker.space.state_space import State as Node
from verification.checker.space.state_space import StateSpace, Step


class MoveGraph(Protocol):
    """A graph of the game against every opponent. Lines that lead to one node go on alike."""

    start: Hashable

    def options(self, node: Any) -> dict[int, Any]:
        """Map each move that can come next, by its number, to the node that it leads to.

        On X's turn those are all legal moves, and on O's turn the player's ties.
        """

    def result(self, node: Any) -> str | None:
        """Return the winner or `"draw"` where the game is over."""


class CheckedMoves:
    """The model checker's state space of the rules, the player and an X that plays anything."""

    faults = None

    def __init__(self, player: AnyPlayer, first: Side, audited: bool = True) -> None:
        program = with_rules(player, first)
        self._space = StateSpace(program, watched=not player.built_in)
        is_audited = audited and not player.built_in
        self._auditor = Auditor(program, self._space.monitor, Inspections()) if is_audited else None
        self._rules = {name: index for index, name in enumerate(rule_names(player))}
        self._options: dict[Node, dict[int, Node]] = {}
        try:
            ((_, self.start),) = self._unfailed(self._space.start())
        except BaseException:
            self.close()
            raise

    def options(self, node: Node) -> dict[int, Node]:
        if node not in self._options:
            steps = self._unfailed(self._space.successors(node))
            position = Context(self._space.context(node))["board"].position
            moves = [(position.move_of(e).number, to) for e, to in steps if e not in RESULTS]
            self._options[node] = dict(sorted(moves))
        return self._options[node]

    def after(self, node: Node, move: Action) -> Node:
        """Return the node after a legal move, even one that the player would not have made."""
        known = self._options.get(node, {}).get(move.number)
        return known or self._unfailed(self._space.force(node, move.event))[0][1]

    def bids_by_rule(self, node: Node) -> list[tuple[int, Sync]]:
        """Return the player's own bids, each with the index of its rule in `rule_names`."""
        found, space = [], self._space
        for number, (name, bid) in zip(node[1:], space.bids(node).items(), strict=True):
            rule = self._rules.get(name, self._rules.get(name.rpartition("[")[0]))
            if type(bid.block) is not tuple:  # It may depend on the context.
                blocked = where(partial(space.blocks, number, context=space.context(node)))
                bid = bid._replace(block=blocked)
            if rule is not None:
                found.append((rule, bid))
        return found

    def result(self, node: Node) -> str | None:
        results = {RESULTS[event] for event, _ in self._unfailed(self._space.successors(node))}
        return results.pop() if results else None

    def audit(self) -> list[str] | None:
        """Hold a user's code against the plain runtime, and return what its figures rest on."""
        if self._auditor is None:
            return None
        seen = Exploration(self._space)
        violation = Search(seen, Limits(), Inspections()).run()
        ask_to_go_on()  # At a limit the search ends early, and what it saw is no ground to audit.
        if violation and violation.error:
            raise violation.error
        self._auditor.deadline = time.monotonic() + seconds_left()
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


class AskedMoves:
    """An outside program's one answer to each line of play. A node is the line and its position."""

    def __init__(self, player: OutsidePlayer, first: Side) -> None:
        self.start: Hashable = ((), player.game.start(first))
        self._connection = Connection(player)
        self._answers: dict[tuple[Action, ...], Action | None] = {}
        self.faults = self._connection.faults

    def options(self, node: tuple[tuple[Action, ...], State]) -> dict[int, Any]:
        line, position = node
        moves = position.moves()
        if moves and position.turn == "O":
            if line not in self._answers:
                self._answers[line] = self._connection.ask(position, line)
            moves = [move for move in moves if move == self._answers[line]]
        return {move.number: self.after(node, move) for move in moves}

    def after(self, node: tuple[tuple[Action, ...], State], move: Action) -> Any:
        """Return the node after a legal move."""
        return (*node[0], move), node[1].after(move)

    def result(self, node: tuple[tuple[Action, ...], State]) -> str | None:
        return node[1].result()

    def audit(self) -> None:
        """There is no code to audit."""

    def close(self) -> None:
        """End the program."""
        self._connection.close()


def open_move_graph(player: Any, first: Side, audited: bool = True) -> CheckedMoves | AskedMoves:
    """Return a player's move graph, which has to be closed."""
    return CheckedMoves(player, first, audited) if player.has_threads else AskedMoves(player, first)


@contextlib.contextmanager
def faults_as_input_errors(player: AnyPlayer) -> Iterator[None]:
    """Turn what is wrong with a player's code, or a game's, into an `InputError`."""
    try:
        yield
    except ProgramError as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(error.summary) from error
    except Refusal as refusal:
        raise InputError(f"{player.name} cannot be verified: {refusal}") from None
