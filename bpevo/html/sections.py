"""What a page says about each kind of result. The template draws whichever keys are there."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from bpevo import diagrams, phrases
from bpevo.experiments.comparison import Comparison
from bpevo.experiments.conclusion import RUNTIME_STATES
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch
from bpevo.html import charts, controllers
from bpfiles import LimitReached
from games import SIDES, Side
from players import (
    AnyPlayer,
    Player,
    handwritten_for,
    load_player,
    rule_names,
    seats,
    sentence,
    strongest_first,
    ties_sentence,
)
from verification import (
    MAX_PLAYER_STATES,
    BothSeats,
    Explanation,
    Verification,
    decision_graph,
    each_seat,
    examine_mistake,
    explain_verified,
    is_walked_unsolved,
    stays_within,
    verify_seat,
)

Page = dict[str, Any]
# The kernel verifies the handwritten players, and affords more than the runtime engine.
_RIVAL_STATES = 4_000_000
# Without a solved graph, the oracle searches from every state.
_UNSOLVED_RIVAL_STATES = 200_000
# Rules times states. Nobody asked for a run's page, so it gets less than `explain` does.
_MEASURING_BUDGET = 100_000


def of_verification(result: Verification | BothSeats, player: AnyPlayer | None = None) -> Page:
    """Return the verdicts and, if the player is known, its counterexamples as boards."""
    page: Page = {"verdicts": each_seat(result), "mistakes": []}
    for figures in each_seat(result):
        if figures.counterexample and player is not None:
            mistake = examine_mistake(player, figures)
            page["mistakes"].append(
                {
                    "title": f"{figures.player}, {figures.first} opening",
                    "frames": diagrams.of_mistake(mistake),
                    "sentences": phrases.mistake_sentences(mistake),
                }
            )
    return page


def of_rules(player: AnyPlayer, explanation: Explanation | None = None) -> Page:
    """Return a card for each rule, the strongest first, with what it does if that was measured."""
    rules = player.rules
    names = rule_names(player) if rules or explanation else []
    cards: list[dict[str, Any]] = [{"index": i, "name": name} for i, name in enumerate(names)]
    for card, (context, thread) in zip(cards, rules, strict=False):
        card["sentence"] = sentence(context, thread, player.game)
        card["where"] = phrases.where(context, thread)
        card["diagram"] = diagrams.of_rule(player.game, context, thread)
    for card, rule in zip(cards, explanation.rules if explanation else (), strict=False):
        card["facts"] = phrases.rule_facts(rule)
    return {
        "rules": [cards[index] for index in strongest_first(rules)] or cards,
        "ties": ties_sentence(player.ties) if isinstance(player, Player) else None,
        "notes": [explanation.note] if explanation and explanation.note else [],
    }


def of_player(
    player: AnyPlayer, result: Verification | BothSeats, max_states: int = MAX_PLAYER_STATES
) -> Page:
    """Return all that there is to say about a verified player; of its rules, in `max_states`."""
    openers = [side for figures in each_seat(result) for side in seats(figures.first)]
    page = {"title": player.name or "player", **of_verification(result, player), "tables": []}
    for first, own in zip(openers, each_seat(result), strict=True):
        if rivals := list(_rivals(player, first, max_states)):
            table = phrases.seat_table([own, *rivals])
            page["tables"].append((f"Beside handwritten players, {first} opening", table, 2))
    if any(f.basis != "exhaustive" for f in each_seat(result)):
        return page | of_rules(player)
    try:
        explanation = explain_verified(player, result, max_states, _MEASURING_BUDGET)
    except LimitReached as limit:
        return page | of_rules(player) | {"notes": [f"Measuring what each rule does {limit}."]}
    page |= of_rules(player, explanation)
    is_three_by_three = len(player.game.cells) == 9 and [*map(len, player.game.layout)] == [3, 3, 3]
    if is_three_by_three and not explanation.note:
        page["play"] = {
            "cells": [cell for row in player.game.layout for cell in row],
            "graphs": {first: _playable(player, first, max_states) for first in openers},
        }
    return page


def of_run(run: Run) -> Page:
    """Return a champion's page, with how it was found."""
    page = controllers.of_champion(run) if run.config.plant else _of_champion(run)
    page["plots"] = charts.of_run(run)
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return page | {"summary": phrases.run_summary(run), "footer": versions}


def _of_champion(run: Run) -> Page:
    # Each rule is measured by a walk of its own, and a run should not wait minutes for its page.
    walks = 1 if run.champion.is_compilable else len(run.champion.rules) or 1
    page = of_player(run.champion, run.verification, RUNTIME_STATES // walks)
    if run.more_games:
        page["tables"].insert(0, ("In each of its games", phrases.family_table(run), 3))
    if run.front:
        page["tables"].append(
            ("The front: players that no other beats", phrases.front_table(run), 0)
        )
    return page


def of_batch(batch: Batch) -> Page:
    """Return a batch's summary, and its learning curves with bands."""
    for row in batch.runs:
        if not row["error"]:
            batch.load(row)  # It refuses a run whose verdict is no longer true.
    tables = batch.tables()
    successes = sum(row["success"] for row in batch.runs)
    return {
        "title": f"{batch.name} on {batch.plant}" if batch.plant else batch.name,
        "headline": f"{successes} of {len(batch.runs)} runs met the target with a proven "
        f"{'controller' if batch.plant else 'player'}.",
        "notes": phrases.failures(batch),
        "tables": [(one.caption, (one.headings, one.rows), one.left) for one in tables],
        "table_notes": {one.caption: one.note for one in tables},
        "plots": charts.of_batch(batch),
    }


def of_comparison(comparison: Comparison) -> Page:
    """Return the players side by side, with where they differ and where they err."""
    tables = [
        (
            f"{first} opens; each player is O, against a random X",
            phrases.seat_table(comparison.seat(first)),
            2,
        )
        for first in SIDES
    ]
    verdicts = [
        f"{figures.player}: {phrases.short_verdict(figures)}" for figures in comparison.seat("X")
    ]
    return {
        "title": f"{len(comparison.players)} players on {comparison.game}",
        "headline": f"With X opening, {'; '.join(verdicts)}.",
        "notes": phrases.comparison_notes(comparison),
        "tables": [*tables, ("Head to head", phrases.duel_table(comparison), 2)],
        "differences": [
            (diagrams.of_position(difference.position), phrases.difference_sentences(difference))
            for difference in comparison.shown_differences()
        ],
        "mistakes": [
            mistake
            for name, result in comparison.figures.items()
            for mistake in of_verification(result, comparison.players[name])["mistakes"]
        ],
    }


def _rivals(player: AnyPlayer, first: Side, max_states: int) -> Iterator[Verification]:
    """Yield the figures of those handwritten players which can be walked without a long wait."""
    for name in handwritten_for(player.game):
        if name == player.name:
            continue
        # They use no facts of the user's, and the kernel takes them only on the plain board.
        game = player.game.without_own_facts if player.game.cells else player.game
        rival, limit = load_player(name, game), max(max_states, _RIVAL_STATES)
        is_unsolved = is_walked_unsolved(player) or is_walked_unsolved(rival)
        if not is_unsolved or stays_within(rival, first, _UNSOLVED_RIVAL_STATES):
            yield verify_seat(rival, first, max_states=limit, solving=not player.reads_a_board)


def _playable(player: AnyPlayer, first: Any, max_states: int) -> list[list[Any]]:
    """Return the verifier's graph as rows of marks, status, and `[cell, next row, rules]` moves."""
    rows: list[list[Any]] = []
    for node in decision_graph(player, first, max_states):
        position: Any = node.position
        marks = "".join(position.mark(cell) or "." for cell in position.game.cells)
        status = (
            position.turn
            if node.following
            else {"X": "X wins", "O": "O wins", "draw": "draw"}.get(
                position.result() or "", "stall"
            )
        )
        moves = [
            [move.event.data, to, node.deciders.get(move, ())]
            for move, to in node.following.items()
        ]
        rows.append([marks, status, moves])
    return rows
