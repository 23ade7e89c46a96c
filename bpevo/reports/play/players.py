"""Players in words: their rules, what each rule does, and the bids along a line."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import math
from collections.abc import Iterator, Sequence

from bpevo.reports.blocks import (
    Block,
    Card,
    Cards,
    Definitions,
    Detail,
    Note,
    Paragraph,
    Rules,
    Title,
    Verbatim,
    Verdict,
    cell_numbering,
    with_formulas,
)
from bpevo.reports.play import diagrams, playable, verdicts
from bpfiles.budget import LimitReached
from games.arena import Action, Arena, Side
from games.board.game import Game
from games.catalogue import solution_of
from games.coded.game import CodedGame
from players.catalogue import AnyPlayer, handwritten_for, load_player, rule_names
from players.conditions.condition import tightened
from players.player import Player, seats
from players.words import (
    sentence,
    strength,
    strongest_first,
    ties_sentence,
)
from verification.explain.explanation import Explanation, Rule, is_walked_unsolved
from verification.explain.lines import Turn
from verification.explain.profiles import FIRST_MOVE
from verification.play.engines import MAX_PLAYER_STATES, stays_within, verify_seat
from verification.play.figures import BothSeats, Verification, each_seat, percent
from verification.play.oracles import without_search_oracle

_HOW_RULES_DECIDE = (
    "Of the moves that rules request and none blocks, one of the highest priority is played."
)
_WITHOUT_IT = {
    True: "Without it, the player still never loses.",
    False: "Without it, the player can lose or stall.",
    None: "Without it, the player reaches too many states to say whether it can lose.",
}
_PURPOSES_IN_FULL = {FIRST_MOVE: "make O's first move"}
"""The keys of an explanation's JSON that would mislead in a sentence."""
_LEAST_PURPOSE_SHOWN = 0.1
"""The share of a rule's moves from which on their purpose is named."""
_SILENCES_SHOWN = 12
"""Beyond these, a silent rule is shown only if it could have changed the move."""
_MEASURING_BUDGET = 100_000
"""Rules times states. Nobody asked for a run's page, so it gets less than `explain` does."""
_RIVAL_STATES = 4_000_000
"""The kernel verifies the handwritten players, and affords more than the runtime engine."""
_UNSOLVED_RIVAL_STATES = 200_000
"""Without a solved graph, the oracle searches from every state."""
_RIVAL_STATES_IN_PYTHON = 100_000
"""A game without cells is walked in Python, a position once for each length of line to it."""
_RIVAL_MOVES_IN_PYTHON = 40_000
"""In a game with more moves than this, walking a random player would take seconds."""


def of_player(player: Player, detail: Detail) -> Iterator[Block]:
    """Yield a player's rules, with nothing measured."""
    if detail >= Detail.FULL:
        yield Title(player.name or "player")
    yield _rules(player, detail)


def of_verified_player(
    player: AnyPlayer,
    result: Verification | BothSeats,
    detail: Detail,
    max_states: int = MAX_PLAYER_STATES,
) -> Iterator[Block]:
    """Yield a player's rules and verdict. What is measured for more detail gets `max_states`."""
    if detail is Detail.BRIEF:
        yield _rules(player, detail)
        yield from verdicts.of_verification(result, player, detail)
        return
    yield Title(player.name or "player", about(player.game))
    explanation, note = _measured(player, result, max_states)
    if note:
        yield Note(note)
    if detail is Detail.INTERACTIVE:
        yield from playable.against([(player, each_seat(result))], max_states)
    yield _rules(player, detail, explanation)
    yield from verdicts.of_verification(result, player, detail)
    for own in each_seat(result):
        # The rivals get no figures that the player lacks.
        with without_search_oracle() if own.optimal is None else contextlib.nullcontext():
            rivals = list(_rivals(player, seats(own.first)[0], max_states))
        if rivals:
            caption = f"Beside built-in players, {own.first} opening, against a random X"
            yield verdicts.seat_table(caption, [own, *rivals])


def about(game: Arena) -> str:
    """Say which game is played, its rules, and how a board's cells are numbered."""
    said = f"The game is {game.name}. {game.in_words()}"
    return f"{said} {cell_numbering(game.layout)}" if isinstance(game, Game) else said


def numbering(player: AnyPlayer, names_cells: bool = False) -> Iterator[str]:
    """Say how a board's cells are numbered if any are named, and its rows if a rule counts them."""
    if not isinstance(player.game, Game):
        return
    if names_cells or any(context.instances for context, _ in player.rules):
        yield cell_numbering(player.game.layout)
    facts = {tie.fact for tie in player.ties}
    for context, _ in player.rules:
        facts.update(fact.name for condition in context.conditions for fact in condition.facts())
    if facts & {"row", "odd_row", "column"}:
        yield "Rows count from 1 at the bottom, and columns from 1 at the left."


def _measured(
    player: AnyPlayer, result: Verification | BothSeats, max_states: int
) -> tuple[Explanation | None, str | None]:
    """Return what each rule does, if that can be measured, and any reason why it was not."""
    if any(figures.basis != "exhaustive" for figures in each_seat(result)):
        return None, None
    verification = BothSeats({figures.first: figures for figures in each_seat(result)})
    try:
        explanation = Explanation(
            player, verification, None, max_states, _MEASURING_BUDGET
        ).measured()
    except LimitReached as limit:
        return None, f"Measuring what each rule does {limit}. Try the command bpevo explain."
    return explanation, explanation.note


def _rivals(player: AnyPlayer, first: Side, max_states: int) -> Iterator[Verification]:
    """Yield the figures of those handwritten players which can be walked without a long wait."""
    game = player.game
    names = [name for name in handwritten_for(game) if name != player.name]
    if not isinstance(game, Game):
        if len(solution_of(game).opened_by(first).graph.edge_target) > _RIVAL_MOVES_IN_PYTHON:
            return
        for name in names:
            found = verify_seat(load_player(name, game), first, max_states=_RIVAL_STATES_IN_PYTHON)
            if found.basis != "incomplete":
                yield found
        return
    for name in names:
        # They use no facts of the user's, and the kernel takes them only on the plain board.
        rival = load_player(name, game.without_own_facts)
        is_unsolved = is_walked_unsolved(player) or is_walked_unsolved(rival)
        if not is_unsolved or stays_within(rival, first, _UNSOLVED_RIVAL_STATES):
            limit = max(max_states, _RIVAL_STATES)
            yield verify_seat(rival, first, max_states=limit, solving=not player.reads_a_board)


def _rules(player: AnyPlayer, detail: Detail, explanation: Explanation | None = None) -> Rules:
    """Return a card for each rule, the strongest first, with what it does if that was measured."""
    written = player.rules  # A player that is code has none, though its b-threads have names.
    names = rule_names(player) if written or explanation else []
    is_illustrated = detail >= Detail.FULL
    pictures = dict(enumerate(diagrams.of_rules(player))) if is_illustrated else {}
    cards = {}
    for index in strongest_first(written) or range(len(names)):
        lines, blocks = [], False
        if written:
            context, thread = written[index]
            blocks = strength(thread) == math.inf
            said = sentence(context, thread, player.game)
            lines.append(with_formulas(said, tightened(context.conditions)))
        if explanation:
            worth = _worth(explanation.rules[index], explanation.verification)
            lines += [Paragraph(fact, "quiet") for fact in worth]
        cards[index] = Card(names[index], lines, pictures.get(index), blocks)
    return Rules(
        owner=f"{player.name or 'player'}: {player.game}, size {player.size}",
        cards=cards,
        terms=[_HOW_RULES_DECIDE if is_illustrated else verdicts.SIZE, *numbering(player)],
        closing=ties_sentence(player.ties) or "",
        is_illustrated=is_illustrated,
        facts=_about_the_facts(player),
    )


def _about_the_facts(player: AnyPlayer) -> Verbatim | None:
    """Return the docstring of a game's `facts`, if it has one and the player's rules read any."""
    game = player.game
    if not isinstance(game, CodedGame) or not any(c.conditions for c, _ in player.rules):
        return None
    text = game.code.rules.facts.__doc__ if hasattr(game.code.rules, "facts") else None
    return Verbatim("The game says of its facts:", inspect.cleandoc(text)) if text else None


def _worth(rule: Rule, verification: BothSeats) -> Iterator[str]:
    """Say what a rule's moves do, how often it decides, and how the player fares without it."""
    if rule.decides is None:
        return
    deeds = [
        f"{_PURPOSES_IN_FULL.get(deed, deed)} {percent(share, 0)}"
        for deed, share in rule.purposes.items()
        if share >= _LEAST_PURPOSE_SHOWN
    ]
    if rule.decides:
        listing = f": {', '.join(deeds)}" if deeds else ""
        yield f"Decides {percent(rule.decides, 1)} of moves{listing}."
    else:
        yield "Never decides a move."
    if rule.optimal_play_rate_without is not None:
        caveat = ", but a won game need not end" if rule.makes_progress else ""
        yield f"Optimal play without it: {percent(rule.optimal_play_rate_without)}{caveat}."
    # Where never losing is the best that is proven, the reader asks whether that rests on the rule.
    if verification.never_loses and not verification.optimal:
        yield _WITHOUT_IT[rule.never_loses_without]


def of_explanation(result: Explanation) -> Iterator[Block]:
    """Yield each rule or, if a line was asked about, each of its moves. Diagrams are its point."""
    player = result.player
    for seat in result.verification.values():
        yield Verdict(verdicts.verdict(seat), is_a_pass=verdicts.is_a_pass(seat))
    terms = [verdicts.OPTIMAL, *verdicts.terms_for_loops(result.verification.values())]
    if result.line is None:
        yield Definitions(terms)
        yield _rules(player, Detail.FULL, result)
        if result.note:
            yield Note(result.note)
        return
    yield Definitions([*terms, *numbering(player, names_cells=True)])
    if facts := _about_the_facts(player):
        yield facts
    yield Cards("", [_turn(turn, player) for turn in result.line])
    if result.ties:
        yield Paragraph(result.ties)


def _turn(turn: Turn, player: AnyPlayer) -> Card:
    if turn.move is None:
        heading, diagram = "O to move", diagrams.of_position(turn.position)
    else:
        heading = str(turn.move)
        diagram = diagrams.of_position(turn.position.after(turn.move), turn.move)
    if turn.bids and (turn.move or turn.bids.ties):
        # A weaker rule than the one that wins has no say, whatever it reads.
        top = turn.bids.winning_priority
        read = [
            one for c, thread in player.rules if strength(thread) >= top for one in c.conditions
        ]
        values = diagrams.values(read, turn.position, turn.move or turn.bids.ties[0])
        diagram = dataclasses.replace(diagram, values=values)
    return Card(heading, list(_bids(turn, player)), diagram)


def _bids(turn: Turn, player: AnyPlayer) -> Iterator[Paragraph]:
    """Say what became of each request on one of O's turns, and why other rules made none."""
    bids = turn.bids
    if bids is None:
        return
    requests = [(turn.position.move_of(request.event), request) for request in bids.requests]
    top = bids.winning_priority
    for move, request in requests:
        if blockers := bids.blockers.get(move):
            fate = f"blocked by {', '.join(blockers)}"
        elif request.thread in bids.deciders(move):
            fate = _fate_of_a_tie(move, turn.move, bids.ties)
        elif move in bids.lost_on_ties and request.priority == top:
            fate = "lost by the order of ties"
        else:
            fate = "outranked"
        line = f"{move} at priority {request.priority}, by {request.thread}: {fate}"
        yield Paragraph(line, "quiet" if fate == "outranked" else "plain")
    yield from (Paragraph(line, "quiet") for line in _silences(turn, player, top))
    if not bids.ties:
        yield Paragraph("Nothing can be selected: O stalls.")
    elif turn.move is not None and turn.move not in bids.ties:
        yield Paragraph(f"This player never plays {turn.move} here, so the line ends.")


def _fate_of_a_tie(move: Action, played: Action | None, ties: Sequence[Action]) -> str:
    if move == played:
        return "won"
    return "tied" if played in ties else "selectable"


def _silences(turn: Turn, player: AnyPlayer, top: float) -> Iterator[str]:
    rules, hidden = player.rules, 0
    for rank, (rule, name, reason) in enumerate(turn.silent):
        if rank < _SILENCES_SHOWN or not rules or strength(rules[rule][1]) >= top:
            yield f"{name} is silent: {reason}"
        else:
            hidden += 1
    if hidden:
        yield f"Silent rules of lower priority: {hidden} more."
