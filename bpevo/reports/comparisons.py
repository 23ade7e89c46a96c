"""Players side by side: their figures, their games against each other, and where they differ."""

from __future__ import annotations

from collections.abc import Iterator

from bpevo.reports import diagrams, playable, verdicts
from bpevo.reports.blocks import (
    Block,
    Card,
    Cards,
    Definitions,
    Detail,
    Note,
    Paragraph,
    Table,
    Title,
    Verdict,
)
from bpevo.reports.players import about
from bpevo.subjects.game import Comparison
from bpfiles.errors import counted, listed
from players.player import seats
from verification.play.duels import Difference
from verification.play.figures import percent
from verification.play.sampling import MOVES_AFTER_A_RETURN

_FORFEIT = "A forfeit is a path that ends in a stall."
_NO_DUELS = (
    "There is no head to head. That needs a game that is the same with its sides swapped, "
    "and with loops, two players whose walks have finished."
)


def of_comparison(comparison: Comparison, detail: Detail, first: str | None) -> Iterator[Block]:
    """Yield the players side by side, with where they differ and err; by default in both seats."""
    openers = seats(first or "both")
    if detail >= Detail.FULL:
        yield Title(
            f"{len(comparison.players)} players on {comparison.game}", about(comparison.game)
        )
        leading = comparison.seat(openers[0])
        results = "; ".join(f"{one.player}: {verdicts.short_verdict(one)}" for one in leading)
        yield Verdict(f"With {openers[0]} opening, {results}.")
    yield from map(Note, dict.fromkeys(_caveats(comparison)))
    for side in openers:
        caption = f"{side} opens; each player is O, against a random X"
        if detail is Detail.BRIEF:  # No title names the game.
            caption = f"{comparison.game}, {caption}"
        yield verdicts.seat_table(caption, comparison.seat(side))
        if side == openers[0]:
            of_loops = verdicts.terms_for_loops(comparison.seat(side))
            yield Definitions([*verdicts.TERMS, *of_loops, verdicts.SIZE, _FORFEIT])
    if comparison.head_to_head:
        yield _duel_table(comparison)
    elif len(comparison.players) > 1:
        yield Paragraph(_NO_DUELS)
    judged = [
        (player, [comparison.figures[name][side] for side in openers])
        for name, player in comparison.players.items()
    ]
    if detail is Detail.INTERACTIVE:
        yield from playable.against(judged, playable.MAX_STATES)
    if detail >= Detail.FULL:
        for player, own in judged:
            faulty = [figures for figures in own if figures.counterexample]
            yield from (verdicts.counterexample(player, figures, detail) for figures in faulty)
    if differences := comparison.shown_differences(openers):
        yield Cards("Where they differ", list(map(_difference, differences)))


def _caveats(comparison: Comparison) -> Iterator[str]:
    """Say which figures are not exact, and how outside programs failed."""
    for name, both in comparison.figures.items():
        for first, seat in both.items():
            if seat.basis == "sampled":
                games = counted(seat.paths or 0, "game")
                yield f"SAMPLED: {games} for each figure, with 95% intervals. Nothing is proven."
            if seat.cut:
                yield f"{name}, {first} opening: {_cut_games(seat.cut)}"
            if seat.basis == "incomplete":
                yield f"NO VERDICT on {name}, {first} opening: {seat.reason}."
            if seat.basis == "assumed":
                yield f"ASSUMED: {name} was asked once for each line of play; its ties are unknown."
            if seat.faults and any(seat.faults.values()):
                yield f"{name}, {first} opening: {verdicts.faults(seat.faults)}."
    for duel in comparison.head_to_head:
        if duel.cut:
            yield f"{duel.opener} against {duel.second}: {_cut_games(duel.cut)}"


def _cut_games(count: int) -> str:
    return (
        f"{counted(count, 'game')} had not ended {MOVES_AFTER_A_RETURN} moves after a position "
        "came back. Such a game counts as a draw, and the intervals allow for any end."
    )


def _duel_table(comparison: Comparison) -> Table:
    headings = ["opener", "against", "wins", "draws", "losses", "paths", "forfeits"]
    has_loops = any(duel.endless_probability is not None for duel in comparison.head_to_head)
    rows = []
    for duel in comparison.head_to_head:
        rates = [verdicts.rate_cell(duel, f"{end}_probability") for end in ("win", "draw", "loss")]
        counts = map(verdicts.count_of_paths, (duel.paths, duel.forfeits))
        rows.append([duel.opener, duel.second, *rates, *counts])
        if has_loops:
            rows[-1].append(percent(duel.endless_probability))
    if not has_loops:
        return Table("Head to head", headings, rows, word_columns=2)
    note = "The draws include the games that never end."
    return Table("Head to head", [*headings, "never end"], rows, word_columns=2, note=note)


def _difference(difference: Difference) -> Card:
    """Say how likely a position is, what each player does there, and who is right."""
    share = percent(difference.probability, 1)
    lines = [f"Reached in {share} of games when {difference.first} opens."]
    for name, moves in zip(difference.players, difference.moves, strict=True):
        deed = f"plays {listed(map(str, moves), 'or')}" if moves else "stalls"
        wrong = [str(move) for move in moves if move in difference.wrong]
        if 0 < len(wrong) < len(moves):
            judgement = f"{listed(wrong)} {'is' if len(wrong) == 1 else 'are'} not optimal"
        else:
            judgement = "optimal" if name in difference.right else "not optimal"
        lines.append(f"{name} {deed}: {judgement}.")
    return Card("", list(map(Paragraph, lines)), diagrams.of_position(difference.position))
