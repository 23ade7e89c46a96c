"""What verification says about a player: its figures, and the claims that they prove.

A `Verification` is made from the `Tally` of a finished walk. Every claim is decided on the graph of
play, never on a probability, and no rate is rounded to 0 or 1 unless the graph says so.
"""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from bpfiles.budget import LimitReached
from bpfiles.display import Displayable
from players.catalogue import AnyPlayer
from verification.tally import DRAWN, LOST, WON, Ending, Share, Tally

FINISHED = "finished"
"""In a verdict's `engines`: the engine walked every path."""

_OF_THE_WALK = ("player", "engine", "engines", "states", "rests_on", "faultless")
"""The keys in which two walks of one player may differ."""
_OF_THE_ORACLE = ("optimal", "optimal_play_rate", "optimal_move_rate", "optimal_paths", "secures")
"""The keys that are `None` if no oracle knows the values of the positions."""
_OF_LOOPS = ("endless", "endless_probability", "cycle_start")
"""The keys that only a game with loops has."""
_BELOW_ONE = math.nextafter(1, 0)


@dataclass(frozen=True)
class FaultlessPaths:
    """One player's paths in one seat, read in three ways. A missed block is no fault by itself."""

    player: str
    basis: str
    """`exhaustive`, or `assumed` for an outside program."""
    paths: int
    faultless: int
    probability: float
    """The chance of a faultless path, with X uniform over its moves and O over its ties."""
    games: int
    """All the games that the rules allow, whoever plays them."""
    baseline: FaultlessPaths | None = None
    """The same for a player that always takes the lowest free cell."""

    @property
    def share_of_paths(self) -> float:
        """The faultless paths as a share of the player's own."""
        return probability(self.faultless / self.paths, self.faultless, self.paths)

    @property
    def against_all_games(self) -> float:
        """1 - other paths / all games. It flatters any player that has few ties."""
        rest = self.games - (self.paths - self.faultless)
        return probability(rest / self.games, rest, self.games)

    def to_json(self) -> dict[str, Any]:
        """Return the figures as plain data."""
        return dataclasses.asdict(self) | {
            "baseline": self.baseline and self.baseline.to_json(),
            "share_of_paths": self.share_of_paths,
            "against_all_games": self.against_all_games,
        }


@dataclass(frozen=True)
class Verification(Displayable):
    """One player's figures in one seat. A figure that is not known is `None`.

    So is a count of paths that a loop makes endless.

    >>> from players import load_player
    >>> from verification.play.engines import verify_seat
    >>> figures = verify_seat(load_player("random"), "X")
    >>> figures.paths, figures.optimal, figures.counterexample
    (255168, False, ['X1', 'O2'])
    """

    player: str
    game: str
    first: str
    engine: str
    basis: str
    """`exhaustive`; `assumed` for an outside program; `sampled`; or `incomplete`."""
    optimal: bool | None = None
    never_loses: bool | None = None
    optimal_play_rate: float | None = None
    optimal_move_rate: float | None = None
    win_probability: float | None = None
    loss_probability: float | None = None
    wins_taken: float | None = None
    blocks_made: float | None = None
    paths: int | None = None
    optimal_paths: int | None = None
    wins: int | None = None
    draws: int | None = None
    losses: int | None = None
    stalls: int | None = None
    counterexample: list[str] | None = None
    size: int | None = None
    states: int | None = None
    reason: str | None = None
    """Why the basis is `incomplete`."""
    faults: dict[str, int] | None = None
    """For an outside program: its `illegal_moves`, `timeouts` and `crashes`. Each was a stall."""
    intervals: dict[str, tuple[float, float]] | None = None
    """On a sampled basis, the 95% confidence interval of each probability."""
    engines: dict[str, str] | None = None
    """For a run's champion: each engine, with `finished` or the reason that it did not."""
    rests_on: list[str] | None = None
    """For a player in Python: how its walk was audited, and what is taken on trust."""
    always_wins: bool | None = None
    secures: bool | None = None
    """Whether its worst result is the game's value. That is weaker than optimal play."""
    faultless: FaultlessPaths | None = None
    """The paths with no loss, stall or missed win, if they were asked for."""
    endless: bool | None = None
    """In a game with loops, whether the player can get into a game without end, which is a draw."""
    endless_probability: float | None = None
    cycle_start: int | None = None
    """If the counterexample never ends, its moves from this index on repeat for ever."""
    cut: int | None = None
    """On a sampled basis, how many of the draws are games that were cut short, if any."""
    defeat: list[str] | None = dataclasses.field(default=None, compare=False, repr=False)
    """A line to a loss or a stall, for a reader. It is no figure, and is not stored."""

    @classmethod
    def of(cls, player: AnyPlayer, first: str, engine: str) -> Verification:
        """Return the labels of a player's verdict, with no figures yet."""
        name = player.name or "player"
        return cls(name, player.game.name, first, engine, player.basis, size=player.size)

    def fits(self, max_states: int) -> bool:
        """Return whether the walk ended, within so many states."""
        return self.states is not None and self.states <= max_states

    def stopped_by(self, limit: LimitReached, defeat: list[str] | None = None) -> Verification:
        """Return these labels for a walk that a limit cut short, perhaps after it met a defeat."""
        reason = f"{limit}, but it fails after {' '.join(defeat)}" if defeat else str(limit)
        return dataclasses.replace(self, basis="incomplete", reason=reason, counterexample=defeat)

    def to_json(self) -> dict[str, Any]:
        """Return the figures as plain data."""
        data = dataclasses.asdict(self)
        data["faultless"] = self.faultless and self.faultless.to_json()
        absent = [key for key in ("rests_on", "faultless", "cut") if not data[key]]
        absent.append("defeat")
        if self.endless is None:
            absent += _OF_LOOPS
        return {key: value for key, value in data.items() if key not in absent}

    def disagreement(self, other: Verification) -> str | None:
        """Return the first key in which two exhaustive walks of one player differ, if any."""
        if self.basis != "exhaustive" or other.basis != "exhaustive":
            return None
        unknown = [*_OF_THE_WALK]
        if None in (self.optimal, other.optimal):
            unknown += [*_OF_THE_ORACLE, "counterexample"]
        if None in (self.always_wins, other.always_wins):  # Format 1 has results without them.
            unknown += ["always_wins", "secures"]
        tolerance = 1e-9 if self.endless else 1e-12
        for key, value in self.to_json().items():
            if key not in unknown and not _is_same(value, getattr(other, key), tolerance):
                return key
        return None

    def with_tally(self, tally: Tally) -> Verification:
        """Return these labels with the figures of a finished walk."""
        wins, draws, losses, stalls = [tally.paths(ending) for ending in Ending]
        figures = dataclasses.replace(
            self,
            always_wins=self._proven(draws == 0 and losses == 0 and stalls == 0),
            never_loses=self._proven(losses == 0 and stalls == 0),
            win_probability=_chance_of(tally, Ending.WIN),
            loss_probability=_chance_of(tally, Ending.LOSS),
            wins_taken=_rate(tally.wins),
            blocks_made=_rate(tally.blocks),
            paths=tally.paths(*Ending),
            wins=wins,
            draws=draws,
            losses=losses,
            stalls=stalls,
            states=tally.states,
            endless=tally.is_endless,
            endless_probability=_endless_chance(tally),
        )
        if tally.value is None:
            return dataclasses.replace(figures, counterexample=tally.defeat())

        played_out = Ending.WIN, Ending.DRAW, Ending.LOSS
        optimal_chance = _rounded(
            tally.chance(*played_out, only_right=True),
            can_happen=tally.has_a_chance(*played_out, only_right=True),
            can_fail=tally.has_a_chance_to_err,
        )
        counterexample, cycle_start = tally.mistake(), None
        move_rate = _rate(tally.decisions, is_ever_missed=True) if counterexample else 1.0
        if tally.lasso:
            counterexample = [*tally.lasso.stem, *tally.lasso.loop]
            cycle_start = len(tally.lasso.stem)
        worst = WON
        if draws != 0:
            worst = DRAWN
        if losses != 0:
            worst = LOST
        return dataclasses.replace(
            figures,
            optimal=self._proven(counterexample is None),
            secures=self._proven(worst == tally.value and stalls == 0),
            optimal_play_rate=optimal_chance,
            optimal_move_rate=move_rate,
            optimal_paths=tally.paths(*played_out, only_right=True),
            counterexample=counterexample,
            cycle_start=cycle_start,
            defeat=tally.defeat(),
        )

    def _proven(self, holds_on_every_path: bool) -> bool | None:
        """Return the verdict on a claim. Finding no fault proves it only if all ties were seen."""
        if not holds_on_every_path:
            return False
        return True if self.basis == "exhaustive" else None


class BothSeats(Displayable, dict[str, Verification]):
    """A player's figures under `X` and `O`, by who opens."""

    @property
    def optimal(self) -> bool | None:
        """Whether it is proven optimal in each seat; `None` if that is not known."""
        return _all([seat.optimal for seat in self.values()])

    @property
    def never_loses(self) -> bool | None:
        """Whether it is proven never to lose in each seat; `None` if that is not known."""
        return _all([seat.never_loses for seat in self.values()])

    @property
    def always_wins(self) -> bool | None:
        """Whether it is proven to win every game in each seat; `None` if that is not known."""
        return _all([seat.always_wins for seat in self.values()])

    @property
    def secures(self) -> bool | None:
        """Whether its worst result is the game's value in each seat; `None` if that is unknown."""
        return _all([seat.secures for seat in self.values()])

    @property
    def optimal_play_rate(self) -> float | None:
        """The rate in the worse seat."""
        rates = [seat.optimal_play_rate for seat in self.values()]
        return None if None in rates else min(rate or 0.0 for rate in rates)

    def to_json(self) -> dict[str, Any]:
        """Return the figures as plain data."""
        return {first: seat.to_json() for first, seat in self.items()}


def each_seat(result: Verification | BothSeats) -> list[Verification]:
    """Return the one or two verifications in a result."""
    return list(result.values()) if isinstance(result, BothSeats) else [result]


def _all(answers: list[bool | None]) -> bool | None:
    """Return whether all hold, or `None` if none is refuted and some are not known."""
    if False in answers:
        return False
    return None if None in answers else True


def _is_same(one: object, another: object, tolerance: float) -> bool:
    if isinstance(one, float) and isinstance(another, float):
        return math.isclose(one, another, abs_tol=tolerance)
    return one == another


def probability(computed: float, count: int, total: int) -> float:
    """Return exactly 0 or 1 where the counts say so, and never otherwise."""
    return _rounded(computed, can_happen=count != 0, can_fail=count != total)


def _rounded(computed: float, can_happen: bool, can_fail: bool) -> float:
    if not can_happen:
        return 0.0
    if not can_fail:
        return 1.0
    return min(max(computed, math.ulp(0)), _BELOW_ONE)


def _chance_of(tally: Tally, ending: Ending) -> float:
    others = [another for another in Ending if another != ending]
    return _rounded(tally.chance(ending), tally.has_a_chance(ending), tally.has_a_chance(*others))


def _endless_chance(tally: Tally) -> float | None:
    if tally.is_endless is None:
        return None
    return _rounded(tally.endless_chance, tally.endless_chance > 0, tally.can_end)


def percent(rate: float | None, digits: int = 2) -> str:
    """Format a rate so that nothing short of 1 reads as 100%, and nothing above 0 as 0%."""
    if rate is None:
        return "-"
    if rate in (0, 1):
        return f"{rate:.0%}"
    step = 10**-digits
    if 100 * rate < step:
        return f"<{step:.{digits}f}%"
    return f"{min(100 * rate, 100 - step):.{digits}f}%"


def _rate(share: Share, is_ever_missed: bool = False) -> float | None:
    """Return how often O does something when it has the occasion.

    It is `None` if O never has, or if it has endlessly many and takes only some.
    """
    if not share.done:
        return 0.0 if share.missed or is_ever_missed else None
    if not (share.missed or is_ever_missed):
        return 1.0
    if math.isinf(share.done + share.missed):
        return None
    return min(share.done / (share.done + share.missed), _BELOW_ONE)


def interval(successes: int, trials: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for a rate."""
    from scipy import stats  # Slow to load.

    low, high = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)
