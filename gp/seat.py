"""What the problems of all games share: a player's file, and its verdict in each seat."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from bpfiles import Document, InputError, to_yaml
from games import Side
from gp.settings import Settings
from players import Context, Player, player_data, player_from, read_player, seats, validate
from verification import (
    FINISHED,
    BothSeats,
    Verification,
    each_seat,
    verify_seat,
    with_telling_names,
)

Verdict = Verification | BothSeats
_Part = TypeVar("_Part")


class SeatProblem:
    """Playing a game as O. Nothing is solved before it is needed."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.game, self.seats = settings, settings.game, seats(settings.first)

    def program(self, genome: Any) -> Player:
        player: Player = genome
        return player

    def genome(self, program: Any) -> Any:
        if not isinstance(program, Player) or not program.contexts:
            raise InputError("expected a Player with at least one context")
        return validate(Player(self.game, program.contexts))

    def text(self, genome: Any, name: str, max_states: int = 0) -> str:
        player = self.program(genome)
        if max_states and all(
            _fits(self._verify_fast(player, first, max_states), max_states) for first in self.seats
        ):
            player = with_telling_names(player, self.seats, max_states)
        return to_yaml(
            player_data(dataclasses.replace(player, name=name, first=self.settings.first))
        )

    def read(self, path: Path) -> Player:
        return read_player(path, None if self.game.cells else self.game)

    def confirm(self, program: Player, max_states: int) -> Verdict:
        return self._joined([self._confirmed(program, first, max_states) for first in self.seats])

    def reopen(self, program: Player, stored: Any) -> tuple[Verdict, str | None]:
        by_seat = stored if len(self.seats) > 1 else {self.seats[0]: stored}
        verdicts = [Verification(**by_seat[first]) for first in self.seats]
        fresh = [self._verify_fast(program, first, None) for first in self.seats]
        untrue = filter(None, map(Verification.disagreement, verdicts, fresh))
        return self._joined(verdicts), next(untrue, None)

    def rates(self, verdict: Verdict) -> dict[str, Any]:
        wins = sum(seat.win_probability or 0 for seat in each_seat(verdict)) / len(self.seats)
        return {"optimal_play_rate": verdict.optimal_play_rate, "win_probability": wins}

    def _verify_fast(self, player: Player, first: Side, max_states: int | None) -> Verification:
        return verify_seat(player, first, max_states=max_states)

    def _confirmed(self, player: Player, first: Side, max_states: int) -> Verification:
        """Return the runtime engine's figures, which must be the fast one's, or else the latter."""
        fast = self._verify_fast(player, first, None)
        engines = {fast.engine: fast.reason or FINISHED}
        if not _fits(fast, max_states):
            engines["runtime"] = f"not run, since its budget is {max_states:,} states"
            return dataclasses.replace(fast, engines=engines)
        runtime = verify_seat(player, first, "runtime", max_states)
        if key := runtime.disagreement(fast):
            values = getattr(runtime, key), getattr(fast, key)
            raise RuntimeError(f"the engines disagree on {key} {values}")
        engines["runtime"] = runtime.reason or FINISHED
        return dataclasses.replace(fast if runtime.reason else runtime, engines=engines)

    def _joined(self, verdicts: list[Verification]) -> Verdict:
        return BothSeats(zip(self.seats, verdicts, strict=True)) if verdicts[1:] else verdicts[0]

    def _write_contexts(self, contexts: Iterable[Context]) -> Any:
        return player_data(Player(self.game, tuple(contexts)))["contexts"]

    def _read_contexts(self, entries: Any, source: str) -> list[Context]:
        files = [Document.of({"game": self.game, "contexts": [e]}, source) for e in entries]
        return [player_from(file).contexts[0] for file in files]


def pooled(wholes: Sequence[Sequence[_Part]]) -> tuple[list[_Part], list[list[int]]]:
    """Return each part once, since relatives share most, and the numbers of each whole's parts."""
    parts = {id(part): part for whole in wholes for part in whole}
    numbers = {key: number for number, key in enumerate(parts)}
    return list(parts.values()), [[numbers[id(part)] for part in whole] for whole in wholes]


def _fits(figures: Verification, max_states: int) -> bool:
    return figures.states is not None and figures.states <= max_states
