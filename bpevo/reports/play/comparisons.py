"""Players side by side: which is best, their figures, their duels, and where they differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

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
    cell_numbering,
)
from bpevo.reports.play import diagrams, playable, verdicts
from bpevo.reports.play.players import about
from bpevo.subjects.game import Comparison
from bpevo.subjects.ranking import CLAIMS, Ranking, best_in_all, ranking_of
from bpfiles.errors import counted, listed
from games.board.game import Game
from players.player import seats
from verification.play.duels import Difference
from verification.play.figures import Verification, percent
from verification.play.sampling import MOVES_AFTER_A_RETURN

_FORFEIT = "A forfeit is a path that ends in a stall."
_RANKING = "Players are ranked by their verdicts, then by optimal play, and then by their wins."
_SAMPLED_RANKING = "Players are ranked by their wins, and are level if their intervals overlap."
_CLAIMED = {
    "optimal": "makes only optimal moves",
    "always_wins": "always wins",
    "never_loses": "never loses",
    "secures": "never stalls",  # It decides only in a seat in which any player can lose.
}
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
    yield _answer(comparison, openers)
    yield from map(Note, dict.fromkeys(_caveats(comparison)))
    for side in openers:
        caption = f"{side} opens; each player is O, against a random X"
        if detail is Detail.BRIEF:  # No title names the game.
            caption = f"{comparison.game}, {caption}"
        yield verdicts.seat_table(caption, comparison.seat(side))
        if side == openers[0]:
            ranking = _SAMPLED_RANKING if comparison.seat(side)[0].intervals else _RANKING
            of_loops = verdicts.terms_for_loops(comparison.seat(side))
            yield Definitions([*verdicts.TERMS, *of_loops, verdicts.SIZE, _FORFEIT, ranking])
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
        if detail is Detail.BRIEF and isinstance(comparison.game, Game):  # Else the title says it.
            yield Definitions([cell_numbering(comparison.game.layout)])


def _answer(comparison: Comparison, openers: Sequence[str]) -> Verdict:
    """Say which player is best in these seats, and why."""
    unknown = [
        name
        for name, both in comparison.figures.items()
        if any(both[side].basis == "incomplete" for side in openers)
    ]
    known = [both for name, both in comparison.figures.items() if name not in unknown]
    missing = f"There is no verdict on {listed(unknown, 'or')}"
    if len(known) < 2:
        return Verdict(f"{missing}, so no player can be called best.")
    rankings = {side: ranking_of([both[side] for both in known]) for side in openers}
    text = _conclusion(rankings)
    if unknown:
        text = f"{missing}. Among the others: {text}"
    foremost = dict.fromkeys(one.player for seat in rankings.values() for one in seat.leaders)
    facts = [
        [f"{side} opens", _evidence(seat, [comparison.figures[name][side] for name in foremost])]
        for side, seat in rankings.items()
    ]
    return Verdict(text, [*facts, *_meetings(comparison, list(rankings.values()))])


def _conclusion(rankings: dict[str, Ranking]) -> str:
    """Name the best player, or say why there is none."""
    best = best_in_all(list(rankings.values()))
    first_seat = next(iter(rankings.values()))
    is_sampled = first_seat.leaders[0].basis == "sampled"
    where = "whoever opens" if len(rankings) > 1 else f"with {listed(rankings)} opening"
    if not best:
        leads = [f"With {side} opening, {_lead(seat)}." for side, seat in rankings.items()]
        return " ".join(["Which is best depends on who opens.", *leads])
    if len(best) > 1 and is_sampled:
        return (
            f"No player is clearly best against a random X: {where}, the sampled wins of "
            f"{listed(best)} may differ by chance."
        )
    if len(best) > 1:
        return f"{listed(best)} tie for best {where}, by their verdicts, optimal play and wins."
    [name] = best
    reasons = {side: _reason(name, seat) for side, seat in rankings.items()}
    if any(len(seat.leaders) > 1 for seat in rankings.values()):
        where = "overall"
    claim = f"{name} {'did' if is_sampled else 'is'} best {where}"
    if len(set(reasons.values())) == 1:
        return f"{claim}: it {_reason(name, first_seat)}."
    why = [f"With {side} opening, it {reason}." for side, reason in reasons.items()]
    return " ".join([f"{claim}.", *why])


def _lead(seat: Ranking) -> str:
    """Say who has first place in a seat, and why."""
    names = [one.player for one in seat.leaders]
    if len(names) > 1:
        return f"{listed(names)} are level"
    return f"{names[0]} {_reason(names[0], seat)}"


def _reason(name: str, seat: Ranking) -> str:
    """Return what sets one of a seat's leaders above the rest, as the predicate of a sentence."""
    if len(seat.leaders) > 1 or seat.runner_up is None:
        return f"is level with {listed(one.player for one in seat.leaders if one.player != name)}"
    [leader], rival = seat.leaders, seat.runner_up.player
    if seat.measure == "optimal_play_rate":
        return f"plays optimally more often than {rival}"
    if seat.measure == "win_probability":
        if leader.basis == "sampled":
            return f"won more of the sampled games against a random X than {rival}"
        if leader.optimal and seat.runner_up.optimal:
            return f"is optimal like {rival}, and beats a random X more often"
        return f"plays optimally as often as {rival}, and beats a random X more often"
    if leader.basis == "assumed":
        return f"alone {_CLAIMED[str(seat.measure)]}, as far as it was asked"
    return f"alone {_CLAIMED[str(seat.measure)]}"


def _evidence(seat: Ranking, foremost: Sequence[Verification]) -> str:
    """Return the figures by which a seat's leaders are level, or ahead of the next player.

    The `foremost` lead in some seat, so the reader needs to see how they fare in this one.
    """
    shown = seat.leaders
    if len(shown) == 1 and seat.runner_up:
        shown = [*shown, seat.runner_up]
    shown = [*shown, *(one for one in foremost if one not in shown)]
    measure = seat.measure if len(seat.leaders) == 1 else "win_probability"
    return "; ".join(f"{one.player}: {_figure(one, measure)}" for one in shown)


def _figure(figures: Verification, measure: str | None) -> str:
    verdict = verdicts.short_verdict(figures)
    if measure in CLAIMS:
        return verdict
    if measure == "optimal_play_rate":
        return f"{verdict}, optimal in {percent(figures.optimal_play_rate)} of games"
    return f"{verdict}, wins {verdicts.rate_cell(figures, 'win_probability')}"


def _meetings(comparison: Comparison, rankings: Sequence[Ranking]) -> Iterator[list[str]]:
    """Yield how the two foremost players fare against each other, which may tell another story."""
    ranked = [*best_in_all(rankings), *(one.player for seat in rankings for one in seat.leaders)]
    ranked += [seat.runner_up.player for seat in rankings if seat.runner_up]
    name, rival, *_ = dict.fromkeys(ranked)
    duels = {(duel.opener, duel.second): duel for duel in comparison.head_to_head}
    if (name, rival) not in duels or (rival, name) not in duels:
        return
    opening, answering = duels[name, rival], duels[rival, name]
    wins = percent((opening.win_probability + answering.loss_probability) / 2, 1)
    losses = percent((opening.loss_probability + answering.win_probability) / 2, 1)
    games = "sampled games" if opening.basis == "sampled" else "games"
    text = f"{name} wins {wins} and {rival} {losses} of their {games}, if each opens half"
    if opening.draw_probability == answering.draw_probability == 1:
        text = f"{name} and {rival} draw all their {games}"
    yield ["head to head", text]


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
