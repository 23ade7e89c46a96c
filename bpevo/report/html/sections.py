"""What a page says about each kind of result. The template draws whichever keys are there."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, cast

from bpevo.experiments.comparison import Comparison
from bpevo.experiments.conclusion import RUNTIME_STATES
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch
from bpevo.report import diagrams, phrases, terms
from bpevo.report.html import charts, controllers, playing
from bpevo.report.html.templating import Page
from bpevo.report.tables import batch_setting, duel_table, family_table, front_table, seat_table
from bpevo.report.terminal.output import printable
from bpfiles import LimitReached, counted
from games import Side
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
    each_seat,
    examine_mistake,
    explain_verified,
    is_walked_unsolved,
    stays_within,
    verify_seat,
    walk_rule_list,
)

# The kernel verifies the handwritten players, and affords more than the runtime engine.
_RIVAL_STATES = 4_000_000
# Without a solved graph, the oracle searches from every state.
_UNSOLVED_RIVAL_STATES = 200_000
# A game without cells is walked in Python, a position once for each length of line to it.
_RIVAL_STATES_IN_PYTHON = 100_000
# Rules times states. Nobody asked for a run's page, so it gets less than `explain` does.
_MEASURING_BUDGET = 100_000


def of_verification(result: Verification | BothSeats, player: AnyPlayer | None = None) -> Page:
    """Return the verdicts and, if the player is known, its counterexamples as boards."""
    page = {"verdicts": each_seat(result), "terms": [*terms.OF_PLAYERS, terms.ENGINES]}
    return page | _mistakes([(player, each_seat(result))] if player else [])


def _mistakes(players: list[tuple[AnyPlayer, list[Verification]]]) -> Page:
    mistakes = [
        _mistake(player, figures)
        for player, verdicts in players
        for figures in verdicts
        if figures.counterexample
    ]
    frames = [frame for mistake in mistakes for frame in mistake["frames"]]
    return {"mistakes": mistakes, "about_mistakes": terms.of_counterexamples(frames)}


def _mistake(player: AnyPlayer, figures: Verification) -> Page:
    mistake = examine_mistake(player, figures)
    frames = diagrams.of_mistake(mistake)
    up_to_it = [move for move, _ in mistake.boards] + ([mistake.move] if mistake.move else [])
    sequel = [move for move, _ in mistake.sequel]
    return {
        "title": f"{figures.player}, {figures.first} opening",
        "frames": [*frames, *diagrams.of_sequel(mistake)],
        "shown": len(frames) - 1,
        "sentences": phrases.mistake_sentences(mistake),
        "line": {
            "player": printable(player.name or "player"),
            "first": figures.first,
            "line": [printable(move) for move in (*up_to_it, *sequel)],
            "mistake": len(up_to_it),
            "right": list(map(printable, mistake.right_moves)),
        },
    }


def of_rules(player: AnyPlayer, explanation: Explanation | None = None) -> Page:
    """Return a card for each rule, the strongest first, with what it does if that was measured."""
    rules, pictures = player.rules, diagrams.of_rules(player)
    names = rule_names(player) if rules or explanation else []
    cards: list[Page] = [{"index": index, "name": name} for index, name in enumerate(names)]
    for card, (context, thread), picture in zip(cards, rules, pictures, strict=False):
        card["sentence"] = sentence(context, thread, player.game)
        card["where"] = phrases.where(context, thread)
        card["diagram"] = picture
    for card, rule in zip(cards, explanation.rules if explanation else (), strict=False):
        card["facts"] = phrases.rule_facts(rule)
    return {
        "rules": [cards[index] for index in strongest_first(rules)] or cards,
        "about_rules": " ".join(terms.of_rules(list(filter(None, pictures)), terms.IN_A_PAGE)),
        "ties": ties_sentence(player.ties) if isinstance(player, Player) else None,
        "notes": [explanation.note] if explanation and explanation.note else [],
    }


def of_player(
    player: AnyPlayer, result: Verification | BothSeats, max_states: int = MAX_PLAYER_STATES
) -> Page:
    """Return all that there is to say about a verified player; of its rules, in `max_states`."""
    verdicts = each_seat(result)
    page: Page = {"title": player.name or "player", "about": _about(player.game), "tables": []}
    page |= of_verification(result, player) | playing.playable([(player, verdicts)], max_states)
    for own in verdicts:
        if rivals := list(_rivals(player, seats(own.first)[0], max_states)):
            caption = f"Beside built-in players, {own.first} opening, against a random X"
            page["tables"].append((caption, seat_table([own, *rivals]), 2))
    if any(figures.basis != "exhaustive" for figures in verdicts):
        return page | of_rules(player)
    try:
        explanation = explain_verified(player, result, max_states, _MEASURING_BUDGET)
    except LimitReached as limit:
        return page | of_rules(player) | {"notes": [f"Measuring what each rule does {limit}."]}
    return page | of_rules(player, explanation)


def _about(game: Any) -> str:
    return f"The game is {game.name}. {game.in_words()}"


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
        page["tables"].insert(0, ("In each of its games", family_table(run), 3))
    if run.front:
        page["tables"].append(("The front: players that no other beats", front_table(run), 0))
    return page


def of_batch(batch: Batch) -> Page:
    """Return a batch's summary, and its learning curves with bands."""
    # Loading refuses a run whose verdict is no longer true.
    configs = {row["variant"]: batch.load(row).config for row in batch.runs if not row["error"]}
    games = {config.game.name: config.game for config in configs.values() if not batch.plant}
    tables = batch.tables()
    successes = sum(row["success"] for row in batch.runs)
    return {
        "title": f"{batch.name} on {batch.plant}" if batch.plant else batch.name,
        "about": _about(*games.values()) if len(games) == 1 else None,
        "headline": f"{successes} of {counted(len(batch.runs), 'run')} met the target with a "
        f"proven {'controller' if batch.plant else 'player'}.",
        "setting": batch_setting(batch, list(configs.values())),
        "terms": terms.of_a_batch(batch),
        "notes": phrases.failures(batch),
        "tables": [(one.caption, (one.headings, one.rows), one.left) for one in tables],
        # Tables of pairs grow with the square of the variants, and would bury the plots.
        "folded": [one.caption for one in tables if one.left == 2 and len(one.rows) > 6],
        "table_notes": {one.caption: one.note for one in tables},
        "plots": charts.of_batch(batch),
    }


def of_comparison(comparison: Comparison, first: str | None = None) -> Page:
    """Return the players side by side, with where they differ and err; by default in both seats."""
    openers = seats(first or "both")
    tables = [
        (
            f"{side} opens; each player is O, against a random X",
            seat_table(comparison.seat(side)),
            2,
        )
        for side in openers
    ]
    verdicts = [
        f"{figures.player}: {phrases.short_verdict(figures)}"
        for figures in comparison.seat(openers[0])
    ]
    players = [
        (player, [comparison.figures[name][side] for side in openers])
        for name, player in comparison.players.items()
    ]
    return {
        "title": f"{len(comparison.players)} players on {comparison.game}",
        "about": _about(comparison.game),
        "headline": f"With {openers[0]} opening, {'; '.join(verdicts)}.",
        "terms": [*terms.OF_PLAYERS, terms.FORFEIT],
        "notes": phrases.comparison_notes(comparison),
        "tables": [*tables, ("Head to head", duel_table(comparison), 2)],
        "leads_with_tables": True,
        "differences": [
            (diagrams.of_position(difference.position), phrases.difference_sentences(difference))
            for difference in comparison.shown_differences(openers)
        ],
        **_mistakes(players),
        **playing.playable(players, playing.MAX_STATES),
    }


def _rivals(player: AnyPlayer, first: Side, max_states: int) -> Iterator[Verification]:
    """Yield the figures of those handwritten players which can be walked without a long wait."""
    for name in handwritten_for(player.game):
        if name == player.name:
            continue
        # They use no facts of the user's, and the kernel takes them only on the plain board.
        game = player.game.without_own_facts if player.game.cells else player.game
        rival, limit = load_player(name, game), max(max_states, _RIVAL_STATES)
        if not game.cells:
            with contextlib.suppress(LimitReached):
                yield walk_rule_list(cast(Player, rival), first, _RIVAL_STATES_IN_PYTHON)
            continue
        is_unsolved = is_walked_unsolved(player) or is_walked_unsolved(rival)
        if not is_unsolved or stays_within(rival, first, _UNSOLVED_RIVAL_STATES):
            yield verify_seat(rival, first, max_states=limit, solving=not player.reads_a_board)
