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


_OF_CONTROLLERS = (Requirement.safe, Requirement.nonblocking, Requirement.maximal)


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
    from rich.console import Group

    with loading_libraries():
        from bpevo import api
    from bpevo.plants.loading import refuse_controllers
    from bpevo.terminal.results import faultless_tables, show, verdicts
    from bpfiles import InputError
    from players import load_player
    from verification import ControllerVerdict, each_seat

    if require not in (None, Requirement.optimal) and (require in _OF_CONTROLLERS) != bool(plant):
        cause = "is for players, not for controllers" if plant else "needs --plant FILE.py"
        raise InputError(f"--require {require} {cause}")
    if faultless and plant:
        raise InputError("--faultless is for players, not for controllers")
    limits: dict[str, Any] = {"max_states": max_states, "max_seconds": max_seconds}
    limits |= {"max_memory": max_memory, "timeout": timeout}
    with working("Verifying"):
        loaded: Any = player
        if plant is None:
            refuse_controllers(player)
            loaded, game = load_player(player, game), None
        result = api.verify(
            loaded,
            first=first,
            game=game,
            plant=plant,
            controllable=controllable,
            engine=engine and engine.value,
            **limits,
        )
        counts = api.faultless_paths(loaded, first=first, **limits) if faultless else {}
        if isinstance(result, ControllerVerdict):
            drawing = show(result)
        else:
            drawing = Group() if as_json else Group(*verdicts(result, loaded))
            drawing = Group(drawing, *faultless_tables(counts))
    emit(as_json, lambda: _with_counts(result.to_json(), counts), lambda: drawing)
    if isinstance(result, ControllerVerdict):
        raise typer.Exit(_status(result, require))
    unfinished = any(seat.basis == "incomplete" for seat in each_seat(result))
    met = getattr(result, require.name) if require else True
    if require and (met is False or (met is None and not unfinished)):
        say(f"Not proven: {require.value}.")
        raise typer.Exit(VIOLATION)
    if unfinished:
        raise typer.Exit(NO_VERDICT)


def _with_counts(data: dict[str, Any], counts: dict[str, Any]) -> dict[str, Any]:
    for first, count in counts.items():
        (data[first] if len(counts) > 1 else data)["faultless"] = count.to_json()
    return data


def _status(verdict: Any, require: Requirement | None) -> int:
    """Unless something else is required, a controller must be safe and nonblocking."""
    answers = [verdict.safe, verdict.nonblocking, verdict.maximal]
    needed = {Requirement.safe: 1, Requirement.nonblocking: 2, None: 2}.get(require, 3)
    if False in answers[:needed]:
        if require:
            say(f"Not proven: {require.value}.")
        return VIOLATION
    return NO_VERDICT if None in (answers[:needed] if require else answers) else 0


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
    from bpevo.terminal.results import show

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
