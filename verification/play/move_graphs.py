"""A player's move graph: which moves it may pick after each line of play.

The player is O. Its *ties* are the moves that it ranks equal and best, any of which it may make.
The proof in `walk` and the `Agent` follow a move graph, whatever kind of player is behind it:

- `ThreadMoves` runs a player's b-threads beside the game's, under the model checker.
- `AskedMoves` asks an outside program.
- `PlaceMoves` calls a function of the position's *place*, which is its number in `Places`.
- `RuleMoves` reads a decision list.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, Protocol, TypeGuard

from bp import Context, ProgramError, where
from bp.statements import Sync
from bpfiles.budget import Budget, ask_to_go_on
from bpfiles.errors import InputError
from games.arena import RESULTS, Action, Side, State
from games.board.game import Move
from games.board.relations import answering_cells
from games.coded.game import CodedPosition
from players.catalogue import AnyPlayer, rule_names, with_rules
from players.outside import Connection, OutsidePlayer
from players.player import MoveRule, Player, decision_list
from verification.checker.audit.auditor import Auditor
from verification.checker.audit.searched import Listed
from verification.checker.check import collecting_seldom
from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.refusal import Refusal
from verification.checker.search import Search
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import Step
from verification.checker.violations import Inspections
from verification.play.oracles import Places


class MoveGraph(Protocol):
    """A graph of the game against every opponent. Lines that lead to one node go on alike.

    A node is whatever its graph makes it. To all other code it is only something to hash.
    """

    @property
    def start(self) -> object:
        """The node before the first move."""

    def options(self, node: Any) -> dict[int, Any]:
        """Map each move that can come next, by its number, to the node that it leads to.

        On X's turn those are all legal moves, and on O's turn the player's ties.
        """

    def result(self, node: Any) -> str | None:
        """Return the winner or `"draw"` where the game is over."""


class PlayerMoves(MoveGraph, Protocol):
    """The move graph of a player, with what a verdict has to say about its source."""

    @property
    def faults(self) -> dict[str, int] | None:
        """For an outside program, how often it has failed to give a move, by the cause."""

    def audit(self) -> list[str] | None:
        """Run a user's code in the plain runtime too, and return what the verdict rests on."""


class LiveMoves(PlayerMoves, Protocol):
    """The move graph of a player that runs, and so has to be closed."""

    def after(self, node: Any, move: Action) -> object:
        """Return the node after a legal move, even one that the player would not have made."""

    def close(self) -> None:
        """End the player's b-threads, or its program."""


class ThreadMoves:
    """The moves of a player's b-threads. A node is a state's number in the checker's graph.

    The program that is explored holds the player, the game's b-threads and an X that plays
    anything. Without `audited`, `audit` does nothing, which suits a caller that claims no proof.
    """

    faults = None

    def __init__(self, player: AnyPlayer, first: Side, audited: bool = True) -> None:
        program = with_rules(player, first)
        self._space = StateSpace(program, watched=not player.built_in)
        self._seen = Exploration(self._space)
        self._auditor = None
        if audited and not player.built_in:
            self._auditor = Auditor(program, self._space.monitor, Inspections())
        self._rules = {name: index for index, name in enumerate(rule_names(player))}
        self._options: dict[int, dict[int, int]] = {}
        self._results: dict[int, str] = {}
        try:
            ((_, self.start),) = self._edges(START, self._seen.steps(START))
        except BaseException:
            self.close()
            raise

    def options(self, node: int) -> dict[int, int]:
        if node not in self._options:
            position = Context(self._space.context(self._seen.states[node]))["board"].position
            moves = []
            for number, target in self._edges(node, self._seen.steps(node)):
                event = self._space.events[number]
                if event in RESULTS:
                    self._results[node] = RESULTS[event]
                else:
                    moves.append((position.move_of(event).number, target))
            self._options[node] = dict(sorted(moves))
        return self._options[node]

    def after(self, node: int, move: Action) -> int:
        if move.number in self._options.get(node, ()):
            return self._options[node][move.number]
        _, target = self._edges(node, self._space.force(self._seen.states[node], move.event))[0]
        return target

    def bids_by_rule(self, node: int) -> list[tuple[int, Sync]]:
        """Return the player's own bids, each with the index of its rule in `rule_names`."""
        found, space, state = [], self._space, self._seen.states[node]
        thread_states = state[1:]
        for number, (name, bid) in zip(thread_states, space.bids(state).items(), strict=True):
            # A live copy is called `rule[entity]`. The game's b-threads belong to no rule.
            rule = self._rules.get(name, self._rules.get(name.rpartition("[")[0]))
            if type(bid.block) is not tuple:  # It may depend on the context.
                blocked = where(
                    functools.partial(space.blocks, number, context=space.context(state))
                )
                bid = bid._replace(block=blocked)
            if rule is not None:
                found.append((rule, bid))
        return found

    def result(self, node: int) -> str | None:
        """Return the result that the game announces."""
        self.options(node)
        return self._results.get(node)

    def audit(self) -> list[str] | None:
        if self._auditor is None:
            return None
        seen = Exploration(self._space)
        violation = Search(seen, Budget(), Inspections()).run()
        ask_to_go_on()  # At a limit the search ends early, and what it saw is no ground to audit.
        if violation and violation.error:
            raise violation.error
        return self._auditor.audit(Listed(seen))

    def close(self) -> None:
        if self._auditor:
            self._auditor.close()
        self._space.threads.close()

    def _edges(self, node: int, steps: list[Step]) -> list[tuple[int, int]]:
        """Return each step's event and node, or raise the error of a step that fails.

        This never packs the graph. Each position is new to the tables, so that would only cost.
        """
        edges = []
        for event, target, _ in steps:
            if isinstance(target, ProgramError):
                raise target
            known = self._seen.numbers.get(target)
            edges.append((event, self._seen.add(target, node) if known is None else known))
        return edges


_Line = tuple[tuple[Action, ...], State]
"""The moves so far, and the position that they lead to."""


class AskedMoves:
    """An outside program's one answer to each line of play. A node is the line and its position."""

    def __init__(self, player: OutsidePlayer, first: Side) -> None:
        self.start: _Line = ((), player.game.start(first))
        self._connection = Connection(player)
        self._answers: dict[tuple[Action, ...], Action | None] = {}
        self.faults = self._connection.faults

    def options(self, node: _Line) -> dict[int, _Line]:
        line, position = node
        moves = position.moves()
        if moves and position.turn == "O":
            if line not in self._answers:
                self._answers[line] = self._connection.ask(position, line)
            moves = [move for move in moves if move == self._answers[line]]
        return {move.number: self.after(node, move) for move in moves}

    def after(self, node: _Line, move: Action) -> _Line:
        return (*node[0], move), node[1].after(move)

    def result(self, node: _Line) -> str | None:
        return node[1].result()

    def audit(self) -> None:
        """There is no code to audit."""

    def close(self) -> None:
        self._connection.close()


class PlaceMoves:
    """The moves of a player that remembers nothing, so that a node is the place of a position.

    `choose` is given a place at which O is to move, and returns the numbers of its ties in order.
    """

    start = 0
    faults = None

    def __init__(self, places: Places, choose: Callable[[int], Iterable[int]]) -> None:
        self.places = places
        self._choose = choose

    def options(self, node: int) -> dict[int, int]:
        legal = self.places.successors(node)
        if legal and self.places.turn(node) == "O":
            return {number: legal[number] for number in self._choose(node)}
        return legal

    def result(self, node: int) -> str | None:
        return self.places.result(node)

    def audit(self) -> None:
        """There is no code to audit."""


def is_decision_list(player: AnyPlayer) -> TypeGuard[Player]:
    """Return whether a player is a decision list without tie-breakers, as `RuleMoves` needs."""
    return decision_list(player) is not None and not player.ties


_Turn = tuple[int, int]
"""A place, and the cell of X's last move if a rule answers it there, or else 0."""


class RuleMoves:
    """The moves of a decision list, read from its conditions without running any b-thread."""

    start: _Turn = (0, 0)
    faults = None

    def __init__(self, player: Player, places: Places) -> None:
        self._places, self._player = places, player
        rules = decision_list(player) or []
        self._answering = [rule for rule in rules if rule.answers]
        self._blocking = [rule for rule in rules if rule.blocks]
        requesting = [rule for rule in rules if not rule.blocks]
        by_priority = groupby(requesting, key=lambda rule: rule.priority)
        self._levels = [list(level) for _, level in by_priority]
        # One position can come up after lines of many lengths.
        self._decision = functools.cache(self._decide)
        self._met_after: dict[int, dict[int, bool]] = {
            rule.number: {} for rule in rules if _reads_only_afterwards(rule)
        }
        """For each rule that reads facts only after the move, whether it holds in each state."""

    def options(self, node: _Turn) -> dict[int, _Turn]:
        place, _ = node
        legal = self._places.successors(place)
        if legal and self._places.turn(place) == "O":
            return {move.number: (legal[move.number], 0) for move in self.deciders(node)}
        if not self._answering:
            return {number: (to, 0) for number, to in legal.items()}
        return {number: self._after_x(number, to) for number, to in legal.items()}

    def result(self, node: _Turn) -> str | None:
        return self._places.result(node[0])

    def audit(self) -> None:
        """There is no code to audit."""

    def deciders(self, node: _Turn) -> dict[Action, tuple[int, ...]]:
        """Return O's ties at one of its turns, each with the rules that request it."""
        return self._decision(node)[0]

    def blockers(self, node: _Turn) -> tuple[int, ...]:
        """Return the rules that block a move which would otherwise have been a tie, or better."""
        return self._decision(node)[1]

    def _decide(self, node: _Turn) -> tuple[dict[Action, tuple[int, ...]], tuple[int, ...]]:
        place, last = node
        position = self._places.position(place)
        moves = position.moves()
        ties: dict[Action, tuple[int, ...]] = {}
        blockers: set[int] = set()
        for level in self._levels:
            for move in moves:
                if wanting := self._bidders(level, position, move, last):
                    denying = self._bidders(self._blocking, position, move, last)
                    blockers.update(denying)
                    if not denying:
                        ties[move] = wanting
            if ties:
                break
        return ties, tuple(sorted(blockers))

    def _after_x(self, number: int, place: int) -> _Turn:
        """Return the node after X's move, which is forgotten unless a rule answers it."""
        if not (last := Move.numbered("X", number)).pop:
            position = self._places.position(place)
            for move in position.moves():
                if self._bidders(self._answering, position, move, last.cell):
                    return place, last.cell
        return place, 0

    def _bidders(
        self, rules: list[MoveRule], position: State, move: Action, last: int
    ) -> tuple[int, ...]:
        """Return the numbers of those rules that bid on a legal move, after X's on this cell."""
        found = []
        for rule in rules:
            if rule.answers:
                cells = answering_cells(self._player.board, rule.answers).get(last, ())
                if move not in [Move("O", cell) for cell in cells]:
                    continue
            if self._meets(rule, position, move):
                found.append(rule.number)
        return tuple(found)

    def _meets(self, rule: MoveRule, position: State, move: Action) -> bool:
        """Return whether a legal move meets a rule's conditions."""
        met = self._met_after.get(rule.number)
        # A board's facts depend on the move too. Those of a game in Python are the state's alone.
        if met is None or not isinstance(position, CodedPosition):
            return _all_hold(rule, position, move)
        reached = position.after(move).number
        if reached not in met:
            met[reached] = _all_hold(rule, position, move)
        return met[reached]


def _all_hold(rule: MoveRule, position: State, move: Action) -> bool:
    return all(condition.holds(position, move) for condition in rule.conditions)


def _reads_only_afterwards(rule: MoveRule) -> bool:
    facts = [fact for condition in rule.conditions for fact in condition.facts()]
    return bool(facts) and all(fact.is_after for fact in facts)


def open_move_graph(player: AnyPlayer, first: Side, audited: bool = True) -> LiveMoves:
    """Start a player's b-threads or its program, and return its move graph."""
    if isinstance(player, OutsidePlayer):
        return AskedMoves(player, first)
    return ThreadMoves(player, first, audited)


@contextlib.contextmanager
def move_graph_of(player: AnyPlayer, first: Side) -> Iterator[LiveMoves]:
    """Give a running player's move graph, and turn the faults of its code into an `InputError`."""
    with (
        collecting_seldom(),
        faults_as_input_errors(player),
        contextlib.closing(open_move_graph(player, first)) as move_graph,
    ):
        yield move_graph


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
