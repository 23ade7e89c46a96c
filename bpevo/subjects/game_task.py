"""Evolving a player: a game's config, and how its champion is written, confirmed and reopened.

`GameConfig` holds the keys of the search. Its `task()` is the `GameTask` through which a run does
all that is particular to games; `Task` says what each of its methods is for.

A config's `kind` is `cells` for rules that list cells, or `lists` for decision lists over facts.
The *founders* are the players in `start_from`. *Elsewhere* means in the config's `more_games`.
The player is always O, so a *seat* only says which side opens.
"""

from __future__ import annotations

import contextlib
import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    BaseModel,
    Field,
    model_validator,
)

from bpevo.subjects.family import Family, PlayerVerdict, by_game, one_or_both, told_apart
from bpevo.subjects.named_players import NamedPlayer, PlayerField, game_for_reading
from bpevo.subjects.subject import System
from bpevo.subjects.task import Config, Need, Reopened, Task
from bpfiles.budget import LimitReached
from bpfiles.errors import InputError, InvalidValue
from bpfiles.schema import OneOrMore
from bpfiles.writing import to_yaml
from games.arena import Arena, Oracle, Side, TooLarge
from games.board.compiled.search import OutOfSteps, SearchOracle
from games.board.game import Game
from games.catalogue import AbsentGame, is_plain_board, needs_code, solution_of, solve
from gp.evolution import make_problem
from gp.problem import Problem
from gp.sections import setting
from gp.settings import GameSettings
from players.files import player_data, read_player
from players.player import Player, seats
from verification.explain.naming import with_telling_names
from verification.play.confirmation import confirm
from verification.play.engines import fits_the_kernel, unverified, verify_seat
from verification.play.figures import BothSeats, Verification, each_seat
from verification.play.oracles import search_oracle, without_search_oracle

log = logging.getLogger("bpevo")

PROOFS = {
    "optimal": "optimal",
    "secure": "secures",
    "never-loses": "never_loses",
    "always-wins": "always_wins",
}
"""For each goal, the attribute of a verdict that proves it."""
_VALUES_THAT_ALLOW = {"never-loses": ("O", "draw"), "always-wins": ("O",)}
"""For the goals that not every game allows, the values of the games that do."""
_MOST_LIVE_COPIES = 100_000
"""The live copies that confirming may start, in a game that is no board: a few seconds' worth."""
_STATES_TO_REFUTE = (500_000, 4_000_000)
"""Without an oracle, a champion's walk ends at the first of these within which it loses."""
_STEPS_FOR_A_GLANCE = 2_000_000
"""What an oracle may search to rule out a target, where the search will do without it."""
_KEYS_OF_CELLS = (
    "grammar.instances grammar.slots grammar.threads grammar.waits grammar.events "
    "grammar.priorities grammar.symmetry grammar.conditions grammar.repeats grammar.draws "
    "variation.levels"
)
"""The config keys that only a search for rules that list cells reads."""
_KEYS_OF_LISTS = "variation.greedy grammar.without fitness.size_in_wins fitness.enough_wins"
_KEYS_OF_BOARDS = "grammar.answers grammar.families fitness.horizon"


class GameConfig(GameSettings, Config):
    """A search for a player, with its name and its limits.

    >>> config = GameConfig(name="trial", seed=7, stop={"target": "never-loses"})
    >>> config.label, config.goal, config.game.name
    ('trial-7', 'never-loses', 'tic-tac-toe')
    """

    FOREIGN: ClassVar = GameSettings.FOREIGN | {"stop.patience": 0}

    start_from: OneOrMore[PlayerField] = setting((), "Player files to join the first generation.")
    opponents: OneOrMore[PlayerField] = setting(
        (NamedPlayer("random"),), "Who plays X in sampled games."
    )

    def task(self) -> GameTask:
        return GameTask(self)

    @property
    def seeks_wins(self) -> bool:
        """Whether the fitness or the target asks for wins."""
        return super().seeks_wins or bool(self.stop.win_probability)

    @property
    def enough_wins(self) -> float:
        return self.stop.win_probability or super().enough_wins

    @property
    def games(self) -> Family:
        """All the games that the champion has to play."""
        return Family((self.game, *self.more_games))

    @property
    def horizon(self) -> int:
        """How many of X's moves the search looks ahead; 0 if an oracle judges all its games."""
        return max(map(self.horizon_on, self.games))

    @model_validator(mode="after")
    def _games_fit(self) -> Self:
        for index, game in enumerate(self.more_games):
            if isinstance(game, AbsentGame):
                raise InvalidValue(game.advice, "more_games", index)
        if difference := self.games.why_unlike():
            raise InvalidValue(difference, "game")
        return self

    @model_validator(mode="after")
    def _players_fit(self) -> Self:
        if not self.opponents:
            raise InvalidValue("opponents: needs at least 1", "opponents")
        for key in ("start_from", "opponents"):
            for index, given in enumerate(getattr(self, key)):
                try:
                    if key == "start_from":
                        make_problem(self).genome(given.on(self.game))
                    elif given.is_for(self.game) and given.on(self.game).reads_a_board:
                        raise InputError("only players that list cells can play sampled games")
                except InputError as error:
                    raise InvalidValue(f"{key}: {error}", key, index) from None
        return self._with_founders_ties()

    @property
    def lists_a_boards_facts(self) -> bool:
        """Whether the search is for decision lists over the facts that every board has."""
        return self.kind == "lists" and is_plain_board(self.game)

    def _with_founders_ties(self) -> Self:
        """Unless the config says how ties are broken, they are broken as in `start_from`."""
        if not self.lists_a_boards_facts or "ties" in self.grammar.model_fields_set:
            return self
        for given in self.start_from:
            if ties := given.on(self.game).ties:
                grammar = self.grammar.model_copy(update={"ties": ties})
                return self.model_copy(update={"grammar": grammar})
        return self


class _StoredPlayer(BaseModel):
    """The keys of `result.json` that only a game's run has."""

    verification: Verification | dict[str, Verification]
    more_games: list[Verification] = []
    published_fitness: Annotated[float, Field(le=100, allow_inf_nan=False)] | None = None


class GameTask(Task[Player, PlayerVerdict]):
    """The task of evolving a player of O, for each seat and each game that the config lists."""

    MEASURE = "optimal_play_rate"
    STORED = _StoredPlayer

    def __init__(self, config: GameConfig) -> None:
        self._config = config
        self._game = config.game
        self._openers = seats(config.first)

    @property
    def system(self) -> Arena | Family:
        return self._config.games if self._config.more_games else self._game

    def code(self) -> dict[str, System]:
        if not any(map(needs_code, self._config.games)):
            return {}
        return {"game": self._game, "more_games": Family(self._config.more_games)}

    def needs(self) -> Iterator[Need]:
        config = self._config
        lists_cells = config.kind == "cells"
        on_a_plain_board = "on a board without facts of your own"
        yield Need(_KEYS_OF_CELLS, lists_cells, f"rules that list cells, {on_a_plain_board}")
        yield Need(_KEYS_OF_LISTS, not lists_cells, "grammar.rules: facts")
        over_a_boards_facts = f"grammar.rules: facts, {on_a_plain_board}"
        can_have_floor = config.lists_a_boards_facts or not config.fitness.floor
        yield Need("fitness.floor", can_have_floor, over_a_boards_facts)
        yield Need(_KEYS_OF_BOARDS, config.lists_a_boards_facts, over_a_boards_facts)
        has_floor = config.lists_a_boards_facts and config.fitness.floor > 0
        yield Need("fitness.below_floor", has_floor, f"fitness.floor above 0, {on_a_plain_board}")
        has_table = not is_plain_board(self._game)
        yield Need("grammar.formulas", has_table, "a game in Python, or facts of your own")
        can_stall = lists_cells or (has_table and config.grammar.blocks)
        yield Need("fitness.stall_cost", can_stall, "rules that can stall, as those over cells can")
        rewards_wins = config.fitness.win_reward > 0 and not config.stop.win_probability
        yield Need("fitness.enough_wins", rewards_wins, "win_reward, and no stop.win_probability")
        is_polished = config.simplify and config.stop.target != "none"
        yield Need("fitness.size_in_wins", is_polished, "a stop.target, and simplify: true")
        is_sampled = config.fitness.method != "exhaustive"
        yield Need("fitness.games opponents", is_sampled, "fitness.method: sampled or paper")
        are_for_it = all(opponent.is_for(self._game) for opponent in config.opponents)
        yield Need("opponents", are_for_it, f"players that were made for {self._game}")

    def lost_of_founders(self) -> str | None:
        grammar = self._config.grammar
        for player in self.founders():
            if player.ties and player.ties != grammar.ties:
                return "a player has ties of its own, which need the same grammar.ties"
            if self._config.kind == "lists":
                # Room is kept for the last rule, which takes any move.
                rules = len([context for context in player.contexts if context.conditions])
                if rules > max(grammar.contexts - 1, 1):
                    return f"a player needs grammar.contexts of {rules + 1} or more"
        return None

    def require_solvable(self, max_seconds: float | None, max_memory: float | None) -> None:
        obstacle = self._why_goal_fails() or make_problem(self._config).obstacle()
        if obstacle is None:
            return
        if self._config.stop.target != "none":
            raise InputError(f"{obstacle}\nFor the best player there is, set stop.target=none.")
        log.info("%s", obstacle)

    def problem(self) -> Problem[Any]:
        opponents = [given for given in self._config.opponents if given.is_for(self._game)]
        if len(opponents) < len(self._config.opponents):
            log.info("The opponents that were made for another game are left out.")
        playing = [given.on(self._game) for given in opponents or [NamedPlayer("random")]]
        return make_problem(self._config, playing)

    def founders(self) -> list[Player]:
        return [given.on(self._game) for given in self._config.start_from]

    def warm_up(self, program: Player) -> None:
        self.confirm(program, 0)

    def text(self, program: Player, max_states: int = 0) -> str:
        if max_states and program.lists_cells and not self._is_quick_to_walk(program, max_states):
            max_states = 0
        program = with_telling_names(program, self._openers, max_states)
        named = dataclasses.replace(program, name=self._config.label, first=self._config.first)
        return to_yaml(player_data(named))

    def read(self, path: Path) -> Player:
        return read_player(path, game_for_reading(self._game))

    def confirm(self, program: Player, max_states: int) -> PlayerVerdict:
        found = BothSeats()
        for first in self._openers:
            found[first] = self._confirmed(program, first, max_states)
        return one_or_both(found)

    def unconfirmed(self, program: Player, limit: LimitReached) -> PlayerVerdict:
        found = BothSeats({first: unverified(program, first, limit) for first in self._openers})
        return one_or_both(found)

    def confirm_elsewhere(self, program: Player, max_states: int) -> list[Verification]:
        return [self._confirmed(*case, max_states) for case in self._elsewhere(program)]

    def unconfirmed_elsewhere(self, program: Player, limit: LimitReached) -> list[Verification]:
        return [unverified(moved, first, limit) for moved, first in self._elsewhere(program)]

    def is_incomplete(self, verdict: PlayerVerdict) -> bool:
        return verdict.never_loses is None

    def proves_target(self, verdict: PlayerVerdict, elsewhere: Sequence[Verification] = ()) -> bool:
        return bool(getattr(by_game(verdict, elsewhere), PROOFS[self._config.goal]))

    def wins_enough(self, verdict: PlayerVerdict, elsewhere: Sequence[Verification] = ()) -> bool:
        wins = [seat.win_probability or 0 for seat in (*each_seat(verdict), *elsewhere)]
        return self._config.stop.accepts_wins(sum(wins) / len(wins))

    def optimal_play_rate(self, verdict: PlayerVerdict) -> float | None:
        return verdict.optimal_play_rate

    def measure(
        self, verdict: PlayerVerdict, elsewhere: Sequence[Verification] = ()
    ) -> float | None:
        return by_game(verdict, elsewhere).optimal_play_rate

    def figures(self, problem: Problem[Any], program: Player) -> dict[str, Any]:
        if self._config.fitness.method != "paper":
            return {}
        # The champion's games are replayed, since its cost in the search may be a user's own.
        [score] = problem.scorers(1)[0]([problem.genome(program)])
        return {"published_fitness": 0.0 - (score.penalty or 0.0)}  # A plain minus could give -0.0.

    def stored(
        self, program: Player, verdict: PlayerVerdict, figures: Mapping[str, Any]
    ) -> dict[str, Any]:
        verdicts = by_game(verdict, figures["more_games"])
        proven_on = verdicts.proven_on(PROOFS[self._config.goal])
        data: dict[str, Any] = {"optimal": verdicts.optimal, "proven_on": proven_on}
        # A stored run may have had an oracle whatever its config, and its verdict shows that.
        if self._config.horizon and verdicts.optimal_play_rate is None:
            data["horizon"] = self._config.horizon
        return data

    def reopen(self, program: Player, stored: Mapping[str, Any]) -> Reopened[PlayerVerdict]:
        by_seat = stored["verification"]
        if len(self._openers) == 1:
            by_seat = {self._openers[0]: by_seat}
        in_order = [*(by_seat[first] for first in self._openers), *stored.get("more_games", ())]
        verdicts, untrue = [Verification(**one) for one in in_order], None
        cases = [(program, first) for first in self._openers] + self._elsewhere(program)
        for index, (verdict, (player, first)) in enumerate(zip(verdicts, cases, strict=True)):
            if verdict.basis == "incomplete":  # It claims nothing.
                continue
            needs_values = verdict.optimal is not None or verdict.secures is not None
            with contextlib.nullcontext() if needs_values else without_search_oracle():
                fresh = verify_seat(player, first)
            if fresh.basis == "incomplete":
                raise LimitReached(f"checking the stored verdict on {fresh.player} {fresh.reason}")
            if untrue := verdict.disagreement(fresh):
                break
            verdicts[index] = dataclasses.replace(verdict, defeat=fresh.defeat)
        found = BothSeats(zip(self._openers, verdicts, strict=False))
        return Reopened(one_or_both(found), verdicts[len(self._openers) :], untrue)

    def misfit(self, program: Player) -> str | None:
        return None if program.game == self._game else "game"

    def _confirmed(self, player: Player, first: Side, max_states: int) -> Verification:
        if self._config.horizon_on(player.game):
            with without_search_oracle():
                return _refuted(player, first) or confirm(player, first, max_states)
        if max_states and not isinstance(player.game, Game):
            # Each move of a state starts b-threads for each move of the next.
            graph = solve(player.game).opened_by(self._openers[0]).graph
            moves_per_state = max(len(graph.edge_target) / len(graph.value), 1)
            max_states = min(max_states, int(_MOST_LIVE_COPIES / moves_per_state**2))
        return confirm(player, first, max_states)

    def _elsewhere(self, program: Player) -> list[tuple[Player, Side]]:
        moved = [dataclasses.replace(program, game=game) for game in self._config.more_games]
        return [(player, first) for player in moved for first in self._openers]

    def _is_quick_to_walk(self, program: Player, max_states: int) -> bool:
        return all(
            verify_seat(program, first, max_states=max_states).fits(max_states)
            for first in self._openers
        )

    def _why_goal_fails(self) -> str | None:
        """Say why no player at all can reach the goal, if a game's value rules that out."""
        goal = self._config.goal
        games = self._config.games
        for game, name in zip(games, told_apart(list(map(str, games))), strict=True):
            oracle = self._oracle(game)  # Whatever the goal, this refuses a game that is too large.
            if goal not in _VALUES_THAT_ALLOW:
                continue
            for first in self._openers:
                try:
                    value = oracle.value(game.start(first))
                except OutOfSteps:
                    break
                if value not in _VALUES_THAT_ALLOW[goal]:
                    result = "win" if value == "X" else "draw"
                    return (
                        f"No player meets the target {goal}: with {first} opening, X can force a "
                        f"{result} in {name}. The target secure asks for what can be had."
                    )
        return None

    def _oracle(self, game: Arena) -> Oracle:
        """Return what knows the game's value. Refuse a game that is too large for the search."""
        if self._config.kind == "cells":
            try:
                return solve(game)
            except TooLarge as error:
                advice = "Rules over facts need no solution: start from the config connect-four-6x6"
                error.args = (f"{error}. {advice}",)
                raise
        if not is_plain_board(game):
            return solution_of(game)
        if self._config.horizon_on(game):
            return SearchOracle(game, _STEPS_FOR_A_GLANCE)
        oracle = search_oracle(game, self._openers[0])
        if oracle is None:
            advice = "Set stop.target=never-loses or always-wins, which a look-ahead can judge"
            if self._config.fitness.horizon == 0:
                advice += ", and leave out fitness.horizon: 0"
            raise InputError(
                f"{game} is too large to solve, so no move can be called optimal. {advice}"
            )
        return oracle


def _refuted(player: Player, first: Side) -> Verification | None:
    """Return the unfinished walk of a player that loses, and is too large to be worth counting."""
    if not fits_the_kernel(player):
        return None
    for max_states in _STATES_TO_REFUTE:
        found = verify_seat(player, first, max_states=max_states)
        if found.basis != "incomplete":
            break
        if found.counterexample:
            return found
    return None
