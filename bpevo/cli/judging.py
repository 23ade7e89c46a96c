"""`bpevo verify` and `bpevo compare`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from bpevo.cli.progress import say, working
from bpevo.cli.shell import (
    NO_VERDICT,
    VIOLATION,
    AsJson,
    First,
    GameOption,
    MaxMemory,
    MaxSeconds,
    MaxStates,
    PlayerArgument,
    Timeout,
    emit,
    loading_libraries,
)


class Engine(StrEnum):
    runtime = "runtime"
    kernel = "kernel"


class Requirement(StrEnum):
    optimal = "optimal"
    never_loses = "never-loses"
    always_wins = "always-wins"
    secures = "secures"


def verify(
    player: PlayerArgument,
    first: First = None,
    game: GameOption = None,
    engine: Annotated[
        Engine | None, typer.Option(case_sensitive=False, help="Default: the kernel, for a file.")
    ] = None,
    require: Annotated[
        Requirement | None, typer.Option(case_sensitive=False, help="Exit with 1 unless proven.")
    ] = None,
    max_states: MaxStates = None,
    max_seconds: MaxSeconds = None,
    max_memory: MaxMemory = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Walk every game that a player can play, and measure it."""
    from rich.console import Group

    with loading_libraries():
        from bpevo import api
    from bpevo.terminal.results import verdicts
    from players import load_player
    from verification import each_seat

    with working("Verifying"):
        loaded = load_player(player, game)
        result = api.verify(
            loaded,
            first=first,
            engine=engine and engine.value,
            max_states=max_states,
            max_seconds=max_seconds,
            max_memory=max_memory,
            timeout=timeout,
        )
        drawing = None if as_json else Group(*verdicts(result, loaded))
    emit(as_json, result.to_json, lambda: drawing)
    unfinished = any(seat.basis == "incomplete" for seat in each_seat(result))
    met = getattr(result, require.name) if require else True
    if require and (met is False or (met is None and not unfinished)):
        say(f"Not proven: {require.value}.")
        raise typer.Exit(VIOLATION)
    if unfinished:
        raise typer.Exit(NO_VERDICT)


def compare(
    players: Annotated[list[str], typer.Argument(metavar="PLAYER PLAYER...")],
    game: GameOption = None,
    games: Annotated[
        int, typer.Option(min=1, metavar="N", help="Games for each figure, if sampled.")
    ] = 200,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed, if sampled.")] = 1,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Show players side by side in both seats, and head to head."""
    with loading_libraries():
        from bpevo import api
    from bpevo.terminal.results import show

    with working("Comparing"):
        result = api.compare(*players, game=game, games=games, seed=seed, timeout=timeout)
    emit(as_json, result.to_json, lambda: show(result))
    if any(
        seat.basis == "incomplete" for seats in result.figures.values() for seat in seats.values()
    ):
        raise typer.Exit(NO_VERDICT)
