"""A game as a subject: its players loaded, verified in each seat, compared and explained."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bp.threads import free_name
from bpevo.subjects.family import (
    EachGame,
    Family,
    PlayerVerdict,
    games_in,
    is_several,
    one_or_both,
)
from bpevo.subjects.ranking import best_in_all, ranking_of
from bpevo.subjects.subject import (
    CLAIMS_OF_PLAYERS,
    Finding,
    Subject,
    claim_named,
    refuse_max_states,
)
from bpfiles.budget import Budget, LimitReached, clock
from bpfiles.display import Displayable
from bpfiles.errors import InputError
from bpfiles.modules import is_python_reference
from games.arena import SIDES, Arena, Side, TooLarge, opener_of
from games.catalogue import load_game, solve
from gp.settings import GameSettings, SearchSettings
from players.catalogue import AnyPlayer, load_player, names_its_game
from players.export import GUARD_TARGETS, export_player
from players.outside import with_timeout
from players.player import Player, seats
from verification.explain.explanation import Explanation, explain_player
from verification.play.duels import Difference, Duel, compare_by_sampling, compare_exactly
from verification.play.engines import MAX_PLAYER_STATES, count_faultless, unverified, verify_seat
from verification.play.figures import BothSeats, FaultlessPaths, Verification, each_seat

log = logging.getLogger("bpevo")

_DIFFERENCES_SHOWN = 3
_TOO_SLOW = "stopped at the time limit"


class VerifiedPlayer(NamedTuple):
    """A verdict with its player, which is `None` if it could not be loaded in time."""

    player: AnyPlayer | None
    verdict: PlayerVerdict


class VerifiedInEachGame(NamedTuple):
    """The verdicts in several games, with the player as it was loaded for each."""

    players: Sequence[AnyPlayer | None]
    verdicts: EachGame


@dataclass(frozen=True)
class Comparison(Displayable):
    """Each player's figures in both seats, and a duel for each ordered pair."""

    game: Arena
    players: dict[str, AnyPlayer] = dataclasses.field(repr=False)
    figures: dict[str, BothSeats]
    head_to_head: list[Duel]
    differences: list[Difference] = dataclasses.field(default_factory=list)

    def seat(self, first: str) -> list[Verification]:
        """Return every player's figures with one side opening."""
        return [both[first] for both in self.figures.values()]

    @property
    def best(self) -> list[str]:
        """The players who have or share first place in both seats; none if a verdict is missing."""
        if self.is_incomplete:
            return []
        return best_in_all([ranking_of(self.seat(side)) for side in SIDES])

    def shown_differences(self, openers: Sequence[str] = SIDES) -> list[Difference]:
        """Return the most telling differences between the first player and each other one."""
        leader, *others = self.players
        # First those in which one of the two errs, and of these the likeliest.
        ranked = sorted(
            (one for one in self.differences if one.first in openers),
            key=lambda one: (len(one.right) == 2, -round(one.probability, 12)),
        )
        shown = []
        for name in others:
            of_this_pair = [one for one in ranked if one.players == (leader, name)]
            shown += of_this_pair[:_DIFFERENCES_SHOWN]
        return shown

    @property
    def is_incomplete(self) -> bool:
        """Whether a limit left some player without a verdict."""
        return any(seat.basis == "incomplete" for side in SIDES for seat in self.seat(side))

    def to_json(self) -> dict[str, Any]:
        """Return the comparison as plain data."""
        return {
            "game": self.game.name,
            "best": self.best,
            "players": [{"name": name, **both.to_json()} for name, both in self.figures.items()],
            "head_to_head": [entry.to_json() for entry in self.head_to_head],
            "differences": [entry.to_json() for entry in self.differences],
        }


class GameSubject(Subject):
    """The game that a call names, or else the one that each player was made for.

    >>> from bpevo.subjects.subject import Options
    >>> GameSubject(Options(first="X")).verify("textbook", require="never-loses").holds
    False
    """

    def system(self) -> Arena | Family | None:
        if self.options.game is None:
            return None
        games = Family(map(load_game, games_in(self.options.game)))
        return games if len(games) > 1 else games[0]

    def config_keys(self) -> dict[str, object]:
        game, *more = map(_for_a_config, games_in(self.options.game))
        return {"game": game, "more_games": more or None, "first": self.options.first}

    def fits(self, settings: SearchSettings) -> bool:
        game, first = self.system(), self.options.first
        if not isinstance(settings, GameSettings):
            return game is None and first is None
        if first is not None and seats(first) != seats(settings.first):
            return False
        if game is None:
            return True
        named = [one.description() for one in games_in(game)]
        own = [one.description() for one in (settings.game, *settings.more_games)]
        are_the_same = all(one in own for one in named) and all(one in named for one in own)
        return are_the_same or named == own[:1]

    def load(self, reference: object) -> AnyPlayer:
        """Return the player that a reference stands for."""
        player = load_player(reference, self.only_game())
        return with_timeout([player], self.options.timeout)[0]

    def only_game(self) -> object:
        """Return the game as it was given, for a call that cannot take several."""
        game, *more = games_in(self.options.game)
        if more:
            raise InputError("give one game here; only evolve, verify and report take several")
        return game

    def verify(
        self, reference: object, require: str | None = None
    ) -> Finding[PlayerVerdict | EachGame]:
        claim = None if require is None else claim_named(require)
        if claim and claim not in CLAIMS_OF_PLAYERS:
            raise InputError(f"--require {claim} needs --plant FILE.py")
        verdict: PlayerVerdict | EachGame
        views: list[object]
        # Without its player, a counterexample is not played out.
        if is_several(self.options.game):
            in_each = self._verified_in_each_game(reference)
            verdict, views = in_each.verdicts, [in_each, in_each.verdicts]
            walked = in_each.verdicts.seats()
        else:
            found = self._verified(reference)
            verdict, views = found.verdict, [found, found.verdict]
            walked = each_seat(found.verdict)
        limit = None
        if stopped := [seat for seat in walked if seat.basis == "incomplete"]:
            limit = stopped[0].reason or "no verdict"
        holds = True if claim is None else getattr(verdict, claim.replace("-", "_"))
        if holds is None and limit is None:  # The walk ended, and cannot show it.
            holds = False
        return Finding(verdict, claim, holds, limit, views)

    def faultless_paths(self, reference: object) -> dict[str, FaultlessPaths]:
        """Count a player's paths with no loss, stall or missed win, by who opens."""
        with self._budget():
            player = self.load(reference)
            return {
                side: count_faultless(player, side, self.options.max_states)
                for side in self._openers(player)
            }

    def compare(self, references: Sequence[object]) -> Comparison:
        """If the game is too large to solve, each figure comes from seeded games instead."""
        options = self.options
        refuse_max_states(options)
        if type(options.games) is not int or options.games < 1:
            raise InputError("the number of games is a whole number from 1 up")
        with Budget():
            players = self._named_players(references)
            game = next(iter(players.values())).game
            try:
                solution = solve(game)
            except TooLarge:
                log.info("This game is too large to solve, so it is sampled.")
                sampled = compare_by_sampling(players, options.games, options.seed)
                return Comparison(game, players, *sampled)
            if idle := options.given("games", "seed"):
                raise InputError(f"--{idle[0]} is for sampling, but {game} is compared exactly")
            return Comparison(game, players, *compare_exactly(players, solution))

    def explain(self, reference: object) -> Explanation:
        refuse_max_states(self.options)
        player, line = self.load(reference), self.options.line
        moves = None if line is None else player.game.split_line(line)
        openers = self._openers(player)
        if moves and not self.options.first:
            openers = (opener_of(player.game, moves, (openers[0], *SIDES)),)
        with Budget():
            return explain_player(player, openers, moves)

    def examine(self, reference: object) -> VerifiedPlayer | VerifiedInEachGame:
        refuse_max_states(self.options)
        if is_several(self.options.game):
            return self._verified_in_each_game(reference)
        player = self.load(reference)
        return VerifiedPlayer(player, self._verified(player).verdict)

    def export(self, reference: object, to: str, folder: Path) -> str:
        if to in GUARD_TARGETS:
            raise InputError(
                f"--to {to} is for a plant's controller; a player goes to bp, bppy or python"
            )
        refuse_max_states(self.options)
        player = self.load(reference)
        if not isinstance(player, Player):
            raise InputError(f"{player.name} is not a player file, so it cannot be exported")
        return export_player(player, to)

    def _verified_in_each_game(self, reference: object) -> VerifiedInEachGame:
        """Walk one game after another. They share the time that the call has."""
        began, found = clock(), list[VerifiedPlayer]()
        for game in games_in(self.options.game):
            options = dataclasses.replace(self.options, game=game)
            if found and options.max_seconds is not None:
                left = max(options.max_seconds - (clock() - began), 0)
                options = dataclasses.replace(options, max_seconds=left)
            try:
                found.append(GameSubject(options)._verified(reference))
            except InputError as error:
                error.args = (f"{error}\nThe game: {_name_of(game)}, number {len(found) + 1}",)
                raise
        players = [one.player for one in found]
        return VerifiedInEachGame(players, EachGame(one.verdict for one in found))

    def _verified(self, reference: object) -> VerifiedPlayer:
        """Walk each seat. Those that a limit keeps from ending get an incomplete verdict."""
        options, max_states = self.options, self.options.max_states
        if max_states is None and options.max_seconds is not None:
            max_states = MAX_PLAYER_STATES  # The time is limit enough, on any board.
        found, player = BothSeats(), None
        try:
            with self._budget():
                player = self.load(reference)
                for side in self._openers(player):
                    found[side] = verify_seat(player, side, options.engine, max_states)
                for side in self._openers(player):
                    if options.faultless and found[side].basis != "incomplete":
                        paths = count_faultless(player, side, max_states)
                        found[side] = dataclasses.replace(found[side], faultless=paths)
        except LimitReached as limit:
            openers = self._openers(player)
            if len(found) == len(openers):
                if options.faultless:  # A count has no way to say that it is incomplete.
                    raise
                found.clear()  # The user's code caught the interruption, so these are void.
            for side in openers[len(found) :]:
                if player:
                    found[side] = unverified(player, side, limit, options.engine)
                else:
                    names = _name_of(reference), _name_of(options.game or "-")
                    found[side] = Verification(*names, side, "-", "").stopped_by(limit)
        return VerifiedPlayer(player, one_or_both(found))

    def _named_players(self, references: Sequence[object]) -> dict[str, AnyPlayer]:
        """Load players on one game, by default the one that their files name."""
        if len(references) < 2:
            raise InputError("a comparison needs at least two players")
        game = _shared_game(references) if self.options.game is None else self.only_game()
        players: dict[str, AnyPlayer] = {}
        for reference in references:
            player = load_player(reference, game)
            name = free_name(player.name or "player", players)
            players[name] = dataclasses.replace(player, name=name)
        timed = with_timeout(list(players.values()), self.options.timeout)
        return dict(zip(players, timed, strict=True))

    def _openers(self, player: AnyPlayer | None) -> tuple[Side, ...]:
        usual = player.first if player else None
        return seats(self.options.first or usual)

    def _budget(self) -> Budget:
        seconds, megabytes = self.options.max_seconds, self.options.max_memory
        return Budget(seconds=seconds, megabytes=megabytes, too_slow=_TOO_SLOW)


def _for_a_config(game: object) -> object:
    """Return a game in Python loaded, since no config runs code. The config finds the others."""
    is_data = game is None or isinstance(game, str | os.PathLike | Mapping)
    if not is_data or is_python_reference(str(game).strip()):
        return load_game(game)
    return game


def _shared_game(references: Sequence[object]) -> Arena | None:
    players = [load_player(reference) for reference in references if names_its_game(reference)]
    if not players:
        return None
    first = players[0]
    for other in players:
        if other.game != first.game:
            raise InputError(
                f"{first.name} plays {first.game} but {other.name} plays {other.game}; "
                "choose one with --game"
            )
    return first.game


def _name_of(given: object) -> str:
    """Return what to call a player or a game that could not be loaded in time."""
    return str(given) if isinstance(given, str | os.PathLike) else type(given).__name__
