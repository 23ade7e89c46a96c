"""Which of several players is best in a seat, and by what measure.

Exact figures are compared in the order of `MEASURES`, and the first that differs decides. Of a
sample only the wins count, and only where their confidence intervals do not overlap.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from verification.play.figures import Verification

CLAIMS = ("optimal", "always_wins", "never_loses", "secures")
MEASURES = (*CLAIMS, "optimal_play_rate", "win_probability")
"""Losses are no measure, since a player that stalls at once has none."""
_DIGITS = 10
"""Rates that agree so far differ only by the order in which their terms were added."""


class Ranking(NamedTuple):
    """The players who share first place in one seat, and what sets them above the next."""

    leaders: list[Verification]
    runner_up: Verification | None
    """`None` if all are level."""
    measure: str | None


def ranking_of(seat: Sequence[Verification]) -> Ranking:
    """Rank players by their figures in one seat. None of these may be incomplete."""
    ranked = sorted(seat, key=_merits, reverse=True)
    leaders = [one for one in ranked if _advantage(ranked[0], one) is None]
    others = [one for one in ranked if one not in leaders]
    if not others:
        return Ranking(leaders, None, None)
    return Ranking(leaders, others[0], _advantage(ranked[0], others[0]))


def best_in_all(rankings: Sequence[Ranking]) -> list[str]:
    """Return the names of the players who have or share first place in every seat."""
    first, *others = [[one.player for one in seat.leaders] for seat in rankings]
    return [name for name in first if all(name in leaders for leaders in others)]


def _merits(figures: Verification) -> list[float]:
    """Return a player's value for each of the `MEASURES`. More is better."""
    if figures.basis == "sampled":
        return [figures.win_probability or 0]
    # An outside program's claims are never proven, so it keeps those that nothing refuted.
    claims = [getattr(figures, claim) is not False for claim in CLAIMS]
    rates = [figures.optimal_play_rate or 0, figures.win_probability or 0]
    return [*claims, *(round(rate, _DIGITS) for rate in rates)]


def _advantage(leader: Verification, other: Verification) -> str | None:
    """Return the measure by which the first in the ranking is ahead of another, if any."""
    if leader.intervals and other.intervals:
        lowest, _ = leader.intervals["win_probability"]
        _, highest = other.intervals["win_probability"]
        return "win_probability" if lowest > highest else None
    pairs = zip(MEASURES, _merits(leader), _merits(other), strict=True)
    return next((measure for measure, own, others in pairs if own != others), None)
