"""What the problems of all games share: a player's file, and its verdict in each seat."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

from bpfiles import LimitReached, counted, to_yaml
from games import Arena, Oracle, Side
from gp import problem
from gp.problem import priority_of, ranked_conditions  # noqa: F401
from gp.score import Score
from gp.settings import Settings
from players import (
    Player,
    player_data,
    read_player,
)
from verification import (
    FINISHED,
    BothSeats,
    Verification,
    each_seat,
    is_rule_list,
    replay_sample,
    verify_noting_decisions,
    verify_seat,
    walk_rule_list,
    with_telling_names,
)

Verdict = Verification | BothSeats
_PROOFS = {
    "optimal": "optimal",
    "secure": "secures",
    "never-loses": "never_loses",
    "always-wins": "always_wins",
}
_RULES_IN_A_STATE = 2
"""The runtime's budget counts a state as several if more rules have to be asked about each move."""


class GameProblem(problem.GameProblem[Any]):
    """Playing a game as O. Nothing is solved before it is needed."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._achieved: tuple[Any, bool] = (None, False)

    @property
    def cases(self) -> int:
        return self.places

    def mate(self, parent: Any, donor: Any, random: Any) -> Any:
        return self.cross(parent.genome, parent.score, donor.genome, donor.score, random)

    def achieves(self, genome: Any, score: Score) -> bool:
        if self.settings.goal == "optimal":
            return score.optimal
        if self._achieved[0] is not genome:
            self._achieved = genome, self.meets_goal(self.confirm(self.program(genome), 0))
        return self._achieved[1]

    def meets_goal(self, verdict: Verdict) -> bool:
        return bool(getattr(verdict, _PROOFS[self.settings.goal]))

    def program(self, genome: Any) -> Player:
        player: Player = genome
        return player

    def genome(self, program: Any) -> Any:
        return self._player(program)

    def text(self, genome: Any, name: str, max_states: int = 0) -> str:
        player = self.program(genome)
        if max_states and all(
            _fits(self._verify_fast(player, first, max_states), max_states) for first in self.seats
        ):
            player = with_telling_names(player, self.seats, max_states)
        return self._file_of(player, name)

    def _file_of(self, player: Player, name: str) -> str:
        named = dataclasses.replace(player, name=name, first=self.settings.first)
        return to_yaml(player_data(named))

    def read(self, path: Path) -> Player:
        return read_player(
            path, None if self.game.cells and not self.game.own_fact_names else self.game
        )

    def confirm(self, program: Player, max_states: int) -> Verdict:
        return self._joined([self._confirmed(program, first, max_states) for first in self.seats])

    def confirm_elsewhere(self, program: Player, max_states: int) -> list[Verification]:
        moved = [dataclasses.replace(program, game=game) for game in self.settings.more_games]
        return [self._confirmed(one, first, max_states) for one in moved for first in self.seats]

    def reopen(self, program: Player, stored: Any) -> tuple[Verdict, str | None]:
        by_seat = stored if len(self.seats) > 1 else {self.seats[0]: stored}
        verdicts = [Verification(**by_seat[first]) for first in self.seats]
        for first, verdict in zip(self.seats, verdicts, strict=True):
            if verdict.basis == "incomplete":  # It claims nothing.
                continue
            fresh = self._verify_fast(program, first, None)
            if fresh.basis == "incomplete":
                raise LimitReached(f"checking the stored verdict on {fresh.player} {fresh.reason}")
            if untrue := verdict.disagreement(fresh):
                return self._joined(verdicts), untrue
        return self._joined(verdicts), None

    def rates(self, verdict: Verdict) -> dict[str, Any]:
        wins = sum(seat.win_probability or 0 for seat in each_seat(verdict)) / len(self.seats)
        return {"optimal_play_rate": verdict.optimal_play_rate, "win_probability": wins}

    def _why_goal_fails(self, game: Arena, oracle: Oracle) -> str | None:
        allowed = {"never-loses": ("O", "draw"), "always-wins": ("O",)}.get(self.settings.goal)
        for first in self.seats if allowed else ():
            if (value := oracle.value(game.start(first))) not in (allowed or ()):
                result = "win" if value == "X" else "draw"
                return (
                    f"No player meets the target {self.settings.goal}: with {first} opening, X can "
                    f"force a {result} in {game}. The target secure asks for what can be had."
                )
        return None

    def _verify_fast(self, player: Player, first: Side, max_states: int | None) -> Verification:
        return verify_seat(player, first, max_states=max_states)

    def _confirmed(self, player: Player, first: Side, max_states: int) -> Verification:
        """Return the runtime engine's figures, which must be the fast one's, or else the latter."""
        fast = self._verify_fast(player, first, None)
        engines = {fast.engine: fast.reason or FINISHED}
        if player.reads_a_board:
            max_states = max_states * _RULES_IN_A_STATE // max(len(player.rules), _RULES_IN_A_STATE)
        if not _fits(fast, max_states):
            if max_states and not player.game.cells and is_rule_list(player) and not fast.reason:
                _require_agreement(walk_rule_list(player, first), fast)
                engines["rules"] = FINISHED
            done = "not run"
            if max_states and player.is_compilable:
                done = f"only replayed {replay_sample(player, first):,} sampled games, which agree"
            engines["runtime"] = f"{done}, since its budget is {counted(max_states, 'state')}"
            return dataclasses.replace(fast, engines=engines)
        runtime = verify_noting_decisions(player, first, max_states)
        _require_agreement(runtime, fast)
        engines["runtime"] = runtime.reason or FINISHED
        return dataclasses.replace(fast if runtime.reason else runtime, engines=engines)

    def _joined(self, verdicts: list[Verification]) -> Verdict:
        return BothSeats(zip(self.seats, verdicts, strict=True)) if verdicts[1:] else verdicts[0]


def _require_agreement(second: Verification, fast: Verification) -> None:
    if key := second.disagreement(fast):
        values = getattr(second, key), getattr(fast, key)
        raise RuntimeError(f"the engines disagree on {key} {values}")


def _fits(figures: Verification, max_states: int) -> bool:
    return figures.states is not None and figures.states <= max_states
