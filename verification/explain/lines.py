"""One line of play on the real runtime, turn by turn.

`retrace` says who requested, blocked and won each move. `with_silences` adds why each other rule
had nothing to say. `examine_mistake` does the same for a counterexample, and plays it to its end.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from bp import Request, Run
from bp.statements import Sync
from bpfiles.errors import listed
from games.arena import SIDES, Action, Oracle, Side, State
from games.board.compiled.search import OutOfSteps
from games.board.game import Move, Position
from games.board.relations import answering_cells
from games.catalogue import referee_of
from games.solution import Solution
from players.catalogue import AnyPlayer, rule_names
from players.conditions import Condition
from players.contexts import Context
from players.live_copies import readable_name
from players.outside import OutsidePlayer
from players.player import seats
from players.words import strongest_first
from verification.play.agent import Agent
from verification.play.figures import Verification
from verification.play.move_graphs import ThreadMoves, faults_as_input_errors
from verification.play.oracles import oracle_for
from verification.play.sampling import start_game
from verification.tally import STALL

_EVENTS_NAMED = 4
"""Of the moves that a silent rule wants or waits for. The rest are only counted."""


class Decision(NamedTuple):
    """What the player's b-threads want on one of O's turns."""

    position: State
    requests: list[Request]
    """For legal moves only, the highest priority first."""
    blockers: dict[Action, tuple[str, ...]]
    ties: list[Action]

    def deciders(self, move: Action) -> list[str]:
        """Return the live copies whose request makes this move one of the ties."""
        own = [request for request in self.requests if request.event == move.event]
        return [r.thread for r in own if r.priority == own[0].priority and move in self.ties]

    @property
    def winning_priority(self) -> float:
        """The priority of the ties. At a stall it is below every other."""
        tied = [move.event for move in self.ties]
        return max((r.priority for r in self.requests if r.event in tied), default=-math.inf)

    @property
    def lost_on_ties(self) -> list[Action]:
        """The moves of the highest priority that the player's order of ties passes over."""
        top = self.winning_priority
        events = dict.fromkeys(r.event for r in self.requests if r.priority == top)
        level = map(self.position.move_of, events)
        return [move for move in level if move not in self.ties and move not in self.blockers]


class Silence(NamedTuple):
    """Why a rule, counted from 0 as the player lists them, bids for no legal move."""

    rule: int
    name: str
    reason: str


class Turn(NamedTuple):
    """One move of a line, or `None` for O's turn after its end. X's turns have no bids."""

    position: State
    move: Action | None
    bids: Decision | None
    silent: tuple[Silence, ...] = ()
    """In an explanation, the strongest rule first."""

    @property
    def won_by(self) -> list[str]:
        """The live copies whose request was played."""
        return self.bids.deciders(self.move) if self.bids and self.move else []

    def to_json(self) -> dict[str, Any]:
        """Return the turn as plain data."""
        bids = self.bids or Decision(self.position, [], {}, [])
        return {
            "move": self.move and str(self.move),
            "won_by": self.won_by,
            "selectable": list(map(str, bids.ties)),
            "requests": [
                {"move": str(self.position.move_of(event)), "priority": priority, "thread": thread}
                for event, priority, thread in bids.requests
            ],
            "blocked_by": {str(move): list(names) for move, names in bids.blockers.items()},
            "lost_on_ties": list(map(str, bids.lost_on_ties)),
            "silent": [silence._asdict() for silence in self.silent],
        }


class Mistake(NamedTuple):
    """A counterexample, ready to be drawn."""

    boards: list[tuple[Action, State]]
    """Each move before the mistake, and the position that it leads to."""
    position: State
    move: Action | None
    responsible: list[str]
    right_moves: list[Action]
    value_before: str | None
    """`None` if no oracle knows. The line then leads to a stall, or `move` ends the game."""
    value_after: str | None
    sequel: Sequence[tuple[Action, State]] = ()
    """As `boards`, from the mistake to the end of a game in which X plays its best."""


def decision(run: Run, player: AnyPlayer) -> Decision:
    """Return the bids of a game in which O is to move."""
    position: State = run.context["board"].position
    reasons = {move: run.why_not(move.event) for move in position.moves()}
    requests = [
        request._replace(thread=readable_name(request.thread))
        for reason in reasons.values()
        for request in reason.requested_by
    ]
    requests.sort(key=lambda request: -request.priority)
    if player.ties:  # The fraction is only how ties are broken.
        requests = [r._replace(priority=math.floor(r.priority)) for r in requests]
    return Decision(
        position,
        requests,
        {
            move: tuple(map(readable_name, r.blocked_by))
            for move, r in reasons.items()
            if r.blocked_by
        },
        [move for move, reason in reasons.items() if reason.selectable],
    )


def retrace(player: AnyPlayer, first: Side, line: Sequence[str]) -> list[Turn]:
    """Play a line, up to any move that the player would not make, and add a last turn of O's."""
    position, turns = player.game.start(first), []
    with start_game(player, first) as run:
        for text in line:
            move = position.parse(text)
            bids = decision(run, player) if move.side == "O" else None
            turns.append(Turn(position, move, bids))
            if bids and move not in bids.ties:
                return turns
            run.step(move.event)
            position = position.after(move)
        if position.turn == "O" and not position.result():
            turns.append(Turn(position, None, decision(run, player)))
    return turns


def examine_mistake(player: AnyPlayer, figures: Verification) -> Mistake:
    """Replay a counterexample, to find the b-threads behind it and the moves that were right."""
    *line, last = figures.counterexample or []
    (first,) = seats(figures.first)
    position, boards = player.game.start(first), []
    for text in line:
        played = position.parse(text)
        position = position.after(played)
        boards.append((played, position))
    move = None if last == STALL else position.parse(last)
    responsible = []
    if position.turn == "O" and not isinstance(player, OutsidePlayer):
        bids = retrace(player, first, line)[-1].bids
        responsible = _responsible(bids, move) if bids else []
    found = Mistake(boards, position, move, responsible, [], None, None)
    oracle = None if figures.optimal is None else oracle_for(player, first)
    if oracle is None:
        return found
    with contextlib.suppress(OutOfSteps):
        found = found._replace(
            right_moves=list(oracle.optimal_moves(position)),
            value_before=oracle.value(position),
            value_after=oracle.value(position.after(move)) if move else None,
        )
        if move:
            sequel = _played_on(player, first, [*line, last], position.after(move), oracle)
            found = found._replace(sequel=list(sequel))
    return found


def _responsible(bids: Decision, move: Action | None) -> list[str]:
    """Return the live copies behind a move. Behind a stall are those that block a request."""
    if move:
        return bids.deciders(move)
    requested = [bids.position.move_of(request.event) for request in bids.requests]
    blockers = [name for wanted in requested for name in bids.blockers.get(wanted, ())]
    return list(dict.fromkeys(blockers))


def _played_on(
    player: AnyPlayer, first: Side, line: list[str], position: State, oracle: Oracle
) -> Iterator[tuple[Action, State]]:
    """Yield optimal moves of X's, and of the player's ties one that holds out if any does.

    It stops where play returns to a position.
    """
    best_moves = oracle.best_moves if isinstance(oracle, Solution) else oracle.optimal_moves
    met = set()
    with Agent(player, first) as agent:
        while position.moves() and position not in met:
            met.add(position)
            best = moves = list(best_moves(position))
            if position.turn == "O":
                moves = list(map(position.parse, agent.choices(line)))
            if not moves:
                return
            move = max(moves, key=partial(_force_of, position, best))
            position, line = position.after(move), [*line, str(move)]
            yield move, position


def _force_of(position: State, optimal: list[Action], move: Action) -> tuple[bool, ...]:
    """Return a move's rank. Among optimal ones, a win or a threat ends the game soonest."""
    after = position.after(move)
    is_safe = after.turn == move.side or not after.can_win()
    return move in optimal, after.result() == move.side, is_safe, after.is_threatened()


def with_silences(player: AnyPlayer, turns: Sequence[Turn]) -> list[Turn]:
    """Return a line in which O's turns list each rule that bids for no legal move."""
    if not turns:
        return []
    names, rules, found = rule_names(player), player.rules, []
    order = strongest_first(rules) or range(len(names))
    with faults_as_input_errors(player):
        move_graph = ThreadMoves(player, turns[0].position.turn, audited=False)
        with contextlib.closing(move_graph):
            node, previous = move_graph.start, None
            for turn in turns:
                if previous:
                    node = move_graph.after(node, previous)
                silent = []
                if turn.bids:
                    bids = move_graph.bids_by_rule(node)
                    for rule in order:
                        own = [bid for bidder, bid in bids if bidder == rule]
                        context = rules[rule][0] if rules else None
                        if reason := _why_silent(turn.position, previous, own, context):
                            silent.append(Silence(rule, names[rule], reason))
                found.append(turn._replace(silent=tuple(silent)))
                previous = turn.move
    return found


def _why_silent(
    position: State, last: Action | None, bids: list[Sync], context: Context | None
) -> str | None:
    """Return why a rule's bids after the `last` move touch no legal one, or `None` if they do."""
    legal = [move.event for move in position.moves()]
    if any(event in bid.request or event in bid.block for bid in bids for event in legal):
        return None
    if context and context.answers and isinstance(position, Position):
        return _why_no_answer(position, last, context.answers, context.conditions)
    if not bids:
        return _why_no_copy(position, context) if context else "it has finished, or is not live"
    reasons = []
    wanted = [position.move_of(event) for bid in bids for event in bid.request]
    if wanted and all(_is_taken(position, move) for move in wanted):
        reasons.append("its cells are taken")
    elif wanted:
        reasons.append(f"{_some(wanted)} cannot be played now")
    events = [event for side in SIDES for event in referee_of(position.game).events(side)]
    waiting = [bid for bid in bids if not bid.request]
    awaited = [position.move_of(e) for e in events if any(e in bid.wait_for for bid in waiting)]
    if isinstance(position, Position) and not position.game.pops:
        awaited = [move for move in awaited if not _is_taken(position, move)]
    if awaited:
        reasons.append(f"still waiting for {_some(awaited)}")
    return "; ".join(reasons) or "it waits for, or blocks, only what cannot happen now"


def _why_no_answer(
    position: Position, last: Action | None, relation: str, conditions: Sequence[Condition]
) -> str:
    if not isinstance(last, Move):
        return "still waiting for X's first move"
    if last.pop:
        return f"{last} is a pop, which it does not answer"
    answers = [Move("O", cell) for cell in answering_cells(position.game, relation)[last.cell]]
    if not answers:
        return f"it has no cell with which to answer {last}"
    legal = [move for move in answers if move in position.moves()]
    if not legal:
        return f"it would answer {last} with {_some(answers)}, which cannot be played now"
    return f"no answer to {last} meets {_unmet(position, legal, conditions)}"


def _is_taken(position: State, move: Action) -> bool:
    """Return whether a move would put a mark on a cell that has one."""
    if not (isinstance(position, Position) and isinstance(move, Move)):
        return False
    return not move.pop and bool(position.mark(move.cell))


def _why_no_copy(position: State, context: Context) -> str:
    if not (isinstance(position, Position) and context.instances):
        return f"no legal move meets {_unmet(position, position.moves(), context.conditions)}"

    def holds(kind: str, cell: int) -> bool:
        if kind == "playable":
            return bool(position.playable(cell))
        return (position.mark(cell) or "empty") == kind

    for cells in context.all_instances(position.game):
        if all(holds(kind, cells[slot]) for kind, slot in context.when):
            return "it has finished"
    return f"no instance meets {' and '.join(map(context.spell, context.when))}"


def _unmet(position: State, moves: Sequence[Action], conditions: Sequence[Condition]) -> str:
    """Name conditions that none of the moves meets together, and none of which can be left out."""

    def can_be_met(some: Sequence[Condition]) -> bool:
        return any(all(c.holds(position, move) for c in some) for move in moves)

    if alone := [condition for condition in conditions if not can_be_met([condition])]:
        return str(alone[0])
    needed = list(conditions)
    for index in reversed(range(len(needed))):
        fewer = needed[:index] + needed[index + 1 :]
        if not can_be_met(fewer):
            needed = fewer
    return f"{' and '.join(map(str, needed))} at once"


def _some(moves: Sequence[Action]) -> str:
    names = list(dict.fromkeys(map(str, moves)))
    if len(names) > _EVENTS_NAMED:
        return listed([*names[:_EVENTS_NAMED], f"{len(names) - _EVENTS_NAMED} more"], "or")
    return " or ".join(names)
