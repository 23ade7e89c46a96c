"""`bpevo verify` and `bpevo compare`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated, Any

import typer

from bpevo.cli.options import (
    AsJson,
    Controllable,
    First,
    GameOption,
    MaxControllerStates,
    MaxMemory,
    MaxSeconds,
    MaxStates,
    PlantOption,
    PlayerArgument,
    Timeout,
)
from bpevo.cli.progress import say, working
from bpevo.cli.shell import NO_VERDICT, VIOLATION, emit, loading_libraries


class Engine(StrEnum):
    runtime = "runtime"
    kernel = "kernel"


class Requirement(StrEnum):
    optimal = "optimal"
    never_loses = "never-loses"
    always_wins = "always-wins"
    secures = "secures"
    safe = "safe"
    nonblocking = "nonblocking"
    maximal = "maximal"


def verify(
    player: PlayerArgument,
    first: First = None,
    game: GameOption = None,
    plant: PlantOption = None,
    controllable: Controllable = None,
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
    faultless: Annotated[
        bool, typer.Option("--faultless", help="Count paths with no loss, stall or missed win.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Walk every game that a player can play, and measure it; or prove a controller."""
    with loading_libraries():
        from bpevo.api import claims, judging
    from verification import ControllerVerdict, each_seat

    claim = require and claims.claim_named(require.value, plant is not None)
    with working("Verifying"):
        result, loaded = judging.verdict_and_player(
            player,
            first=first,
            game=game,
            plant=plant,
            controllable=controllable,
            engine=engine and engine.value,
            max_states=max_states,
            max_seconds=max_seconds,
            max_memory=max_memory,
            timeout=timeout,
            faultless=faultless,
        )
        drawing = None if as_json else _drawing(result, loaded, max_seconds)
    emit(as_json, result.to_json, lambda: drawing)
    if claim and claims.is_proven(result, claim) is False:
        say(f"Not proven: {claim}.")
        raise typer.Exit(VIOLATION)
    if not isinstance(result, ControllerVerdict):
        is_open = any(seat.basis == "incomplete" for seat in each_seat(result))
    elif claim:
        is_open = claims.is_proven(result, claim) is None
    elif claims.is_proven(result, "nonblocking") is False:  # It must be, whatever is required.
        raise typer.Exit(VIOLATION)
    else:
        is_open = None in (result.safe, result.nonblocking, result.maximal)
    if is_open:
        raise typer.Exit(NO_VERDICT)


def _drawing(result: Any, player: Any, max_seconds: float | None) -> Any:
    """Return a verdict as text. A counterexample is played out only if there is time for that."""
    from rich.console import Group

    from bpevo.experiments.stopping import allowance
    from bpevo.report.terminal.results import faultless_tables, show, verdicts
    from bpfiles import LimitReached, limited
    from verification import ControllerVerdict, each_seat

    if isinstance(result, ControllerVerdict):
        return show(result)
    try:
        with limited(allowance(max_seconds)):
            parts = list(verdicts(result, player))
    except LimitReached as limit:
        say(f"Drawing the counterexample {limit}.")
        parts = list(verdicts(result))
    counts = {seat.first: seat.faultless for seat in each_seat(result) if seat.faultless}
    return Group(*parts, *faultless_tables(counts))


def compare(
    players: Annotated[list[str], typer.Argument(metavar="PLAYER PLAYER...")],
    game: GameOption = None,
    plant: PlantOption = None,
    controllable: Controllable = None,
    max_states: MaxControllerStates = None,
    games: Annotated[
        int, typer.Option(min=1, metavar="N", help="Games for each figure, if sampled.")
    ] = 200,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed, if sampled.")] = 1,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Show players side by side in both seats, and head to head; or controllers."""
    with loading_libraries():
        from bpevo import api
    from bpevo.report.terminal.results import show

    with working("Comparing"):
        result = api.compare(
            *players,
            game=game,
            plant=plant,
            controllable=controllable,
            max_states=max_states,
            games=games,
            seed=seed,
            timeout=timeout,
        )
    emit(as_json, result.to_json, lambda: show(result))
    if isinstance(result, api.ControllerComparison):
        if any(verdict.maximal is None for verdict in result.figures.values()):
            raise typer.Exit(NO_VERDICT)
    elif any(
        seat.basis == "incomplete" for seats in result.figures.values() for seat in seats.values()
    ):
        raise typer.Exit(NO_VERDICT)
