"""A family: several games that one player has to play unchanged, and its verdict in each."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

from bpfiles.display import Displayable
from bpfiles.errors import InputError, listed, quoted
from games.arena import Arena
from games.board.game import Game
from verification.play.figures import BothSeats, Verification, each_seat

PlayerVerdict = Verification | BothSeats


class Family(tuple[Arena, ...]):
    """Several games, in the order in which they were given."""

    @property
    def name(self) -> str:
        """The names of all its games."""
        return listed(told_apart([game.name for game in self]))

    def __str__(self) -> str:
        return self.name

    def why_unlike(self) -> str | None:
        """Say why one list of rules cannot be searched for all its games, if that is so."""
        first, *others = self
        names = list(map(quoted, told_apart([game.name for game in self])))
        for other, name in zip(others, names[1:], strict=True):
            if isinstance(first, Game) != isinstance(other, Game):
                return f"{names[0]} and {name} have different facts: only one of them is a board"
            if isinstance(first, Game):
                continue
            for fact in (*first.fact_names, *other.fact_names):
                kinds = first.kind_of_fact(fact), other.kind_of_fact(fact)
                if None in kinds:
                    owner = names[0] if kinds[0] else name
                    difference = f"only {owner} has {quoted(fact)}"
                elif kinds[0] != kinds[1]:
                    difference = f"{quoted(fact)} is another kind of value in each"
                else:
                    continue
                return f"{names[0]} and {name} have different facts: {difference}"
        return None


def games_in(given: object) -> list[Any]:
    """Return what was given for `game` as a list, be it one game or several."""
    if not is_several(given):
        return [given]
    assert isinstance(given, Sequence)
    if not given:
        raise InputError("the list of games is empty")
    return list(given)


def is_several(given: object) -> bool:
    """Return whether what was given for `game` is a list of games, however short."""
    # By its exact type, since a game in Python may itself be a named tuple.
    return type(given) in (list, tuple, Family)


def told_apart(names: Sequence[str]) -> list[str]:
    """Return the names of games, with its place in the list after each that is not unique.

    >>> told_apart(["nim", "kayles", "nim"])
    ['nim (game 1)', 'kayles', 'nim (game 3)']
    """
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} (game {number})"
        for number, name in enumerate(names, 1)
    ]


class EachGame(Displayable, list[PlayerVerdict]):
    """A player's verdict in each of several games. A claim holds only if it does in all."""

    @property
    def optimal(self) -> bool | None:
        """Whether it is proven optimal in each game; `None` if that is not known."""
        return self._together().optimal

    @property
    def never_loses(self) -> bool | None:
        """Whether it is proven never to lose in each game; `None` if that is not known."""
        return self._together().never_loses

    @property
    def always_wins(self) -> bool | None:
        """Whether it is proven always to win each game; `None` if that is not known."""
        return self._together().always_wins

    @property
    def secures(self) -> bool | None:
        """Whether its worst result is the value of each game; `None` if that is not known."""
        return self._together().secures

    @property
    def optimal_play_rate(self) -> float | None:
        """The rate in the worst game and seat."""
        return self._together().optimal_play_rate

    def seats(self) -> list[Verification]:
        """Return the figures of every seat of every game."""
        return [seat for verdict in self for seat in each_seat(verdict)]

    def names(self) -> list[str]:
        """Return a name for each game that no other one has."""
        return told_apart([each_seat(verdict)[0].game for verdict in self])

    def named_apart(self) -> EachGame:
        """Return the verdicts, with the `names` of their games."""
        renamed = EachGame()
        for one, name in zip(self, self.names(), strict=True):
            seats = {seat.first: dataclasses.replace(seat, game=name) for seat in each_seat(one)}
            renamed.append(one_or_both(BothSeats(seats)))
        return renamed

    def proven_on(self, claim: str) -> list[str]:
        """Return the names of the games in which a claim such as `never_loses` is proven."""
        return [name for one, name in zip(self, self.names(), strict=True) if getattr(one, claim)]

    def to_json(self) -> dict[str, Any]:
        """Return the claims and each game's figures as plain data."""
        claims = ("optimal", "never_loses", "always_wins", "secures")
        data = {claim: getattr(self, claim) for claim in claims}
        return {**data, "games": [verdict.to_json() for verdict in self]}

    def _together(self) -> BothSeats:
        """Return all seats of all games as one verdict, whose claims are those of the worst."""
        return BothSeats({str(number): seat for number, seat in enumerate(self.seats())})


def one_or_both(found: BothSeats) -> PlayerVerdict:
    """Return the verdicts on both seats together, or that on the only seat by itself."""
    return found if len(found) > 1 else each_seat(found)[0]


def by_game(verdict: PlayerVerdict, elsewhere: Sequence[Verification]) -> EachGame:
    """Return a run's verdicts by game. Those `elsewhere` come game by game, with the same seats."""
    count = len(each_seat(verdict))
    groups = [elsewhere[start : start + count] for start in range(0, len(elsewhere), count)]
    others = [one_or_both(BothSeats({seat.first: seat for seat in own})) for own in groups]
    return EachGame([verdict, *others])
