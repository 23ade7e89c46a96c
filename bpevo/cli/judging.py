"""Commands for players and controllers: verify, compare, explain, play, report, export."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bpevo.cli.options import (
    AsJson,
    Controllable,
    First,
    GameOption,
    GamesOption,
    MaxControllerStates,
    MaxMemory,
    MaxSeconds,
    MaxStates,
    PlantOption,
    PlayerArgument,
    Timeout,
    one_or_several,
)
from bpevo.cli.shell import (
    NO_VERDICT,
    VIOLATION,
    emit,
    loading_libraries,
    print_result,
    say,
    working,
)


class PlayEngine(StrEnum):
    """What `--engine` takes."""

    runtime = "runtime"
    kernel = "kernel"


class Requirement(StrEnum):
    """What `--require` takes."""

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
    games: GamesOption = None,
    plant: PlantOption = None,
    controllable: Controllable = None,
    engine: Annotated[
        PlayEngine | None,
        typer.Option(case_sensitive=False, help="Default: the quickest there is."),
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
        from bpevo.subjects.choosing import subject_for
        from bpevo.subjects.subject import Options

    options = Options(
        game=one_or_several(games),
        plant=plant,
        controllable=controllable,
        first=first,
        engine=engine.value if engine else None,
        timeout=timeout,
        faultless=faultless,
        max_states=max_states,
        max_seconds=max_seconds,
        max_memory=max_memory,
    )
    with working("Verifying"):
        finding = subject_for(options, player).verify(player, require.value if require else None)
        drawing = None if as_json else _drawing(finding.views, max_seconds)
    emit(as_json, finding.verdict.to_json, lambda: drawing)
    if finding.holds is False:
        if finding.claim:
            say(f"Not proven: {finding.claim}.")
        raise typer.Exit(VIOLATION)
    if finding.limit:
        raise typer.Exit(NO_VERDICT)


def _drawing(views: Sequence[object], max_seconds: float | None) -> object:
    """Return a verdict as text. A counterexample is played out only if there is time for that."""
    from bpevo.experiments.stopping import allowance
    from bpevo.reports.results import show
    from bpfiles.budget import Budget, LimitReached

    *fuller, plainest = views
    for view in fuller:
        try:
            with Budget(seconds=allowance(max_seconds)):
                return show(view)
        except LimitReached as limit:
            say(f"Drawing the counterexample {limit}.")
    return show(plainest)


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
    from bpevo.reports.results import show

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
    if result.is_incomplete:
        raise typer.Exit(NO_VERDICT)


def explain(
    player: PlayerArgument,
    line: Annotated[
        str | None, typer.Option(metavar="X1,O5,X9", help="Show the bids along this line of play.")
    ] = None,
    first: First = None,
    game: GameOption = None,
    plant: PlantOption = None,
    controllable: Controllable = None,
    max_states: MaxControllerStates = None,
    as_json: AsJson = False,
) -> None:
    """Show what each of a player's or a controller's rules does."""
    with loading_libraries():
        from bpevo import api
    from bpevo.reports.results import show

    with working("Explaining"):
        result = api.explain(
            player,
            line=line,
            first=first,
            game=game,
            plant=plant,
            controllable=controllable,
            max_states=max_states,
        )
    emit(as_json, result.to_json, lambda: show(result))
    if isinstance(result, api.ControllerExplanation) and result.is_incomplete:
        raise typer.Exit(NO_VERDICT)


def play(
    player: PlayerArgument,
    first: First = None,
    game: GameOption = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Breaks the player's ties.")] = None,
) -> None:
    """Play against a player, as X."""
    from bpevo.reports.media.terminal import console_for
    from bpevo.reports.play import keyboard
    from bpevo.subjects.choosing import game_for
    from bpevo.subjects.subject import Options
    from bpfiles.errors import InputError
    from players.player import seats

    if len(seats(first)) > 1:
        raise InputError("--first both: one game has one opener, so give X or O")
    loaded = game_for(Options(game=game), player).load(player)
    keyboard.play(loaded, seats(first or loaded.first)[0], seed, console_for(sys.stdout))


def report(
    subjects: Annotated[
        list[str],
        typer.Argument(
            metavar="SUBJECT...",
            help="A run or batch folder, a model file, or one or more players or controllers.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: report.html, in the folder if any."),
    ] = None,
    first: First = None,
    games: GamesOption = None,
    plant: PlantOption = None,
    controllable: Controllable = None,
    max_states: MaxControllerStates = None,
    budget: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Compare a batch's champions after N candidates."),
    ] = None,
    plots: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also save a run's or a batch's plots, and their data."),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="pdf|svg|png", help="Of the plots. Default: pdf."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML file that works offline."""
    with loading_libraries():
        from bpevo import api
    from bpevo.reports.media.terminal import text

    with working("Writing the report"):
        path = api.report(
            *subjects,
            out=out,
            first=first,
            game=one_or_several(games),
            plant=plant,
            controllable=controllable,
            max_states=max_states,
            budget=budget,
            plots=plots,
            format=formats or None,
        )
    written = {"report": str(path), **({"plots": str(plots)} if plots else {})}
    beside = f", and the plots with their data in {plots}" if plots else ""
    emit(as_json, lambda: written, lambda: text(f"Wrote {path}{beside}"))


def export(
    player: PlayerArgument,
    to: Annotated[
        str,
        typer.Option(
            metavar="bp|bppy|python|cif|st|c",
            help="Python; or, with --plant, guards in CIF, Structured Text or C.",
        ),
    ] = "bp",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file. Default: standard output.")
    ] = None,
    game: GameOption = None,
    plant: PlantOption = None,
    controllable: Controllable = None,
    max_states: MaxControllerStates = None,
    max_seconds: MaxSeconds = None,
    max_memory: MaxMemory = None,
    as_json: AsJson = False,
) -> None:
    """Write a player or a controller as Python, or a controller as CIF, Structured Text or C."""
    with loading_libraries():
        from bpevo import api
        from bpevo.subjects.plant_export import ExportWarning
    from bpevo.reports.media.terminal import text

    with working("Exporting"), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", ExportWarning)
        source = api.export(
            player,
            to=to,
            game=game,
            plant=plant,
            controllable=controllable,
            out=out,
            max_states=max_states,
            max_seconds=max_seconds,
            max_memory=max_memory,
        )
    for warning in warned:
        say(f"warning: {warning.message}")
    if out or as_json:
        emit(
            as_json,
            lambda: {"file": out and str(out), "source": source},
            lambda: text(f"Wrote {out}"),
        )
    else:
        # Python reads source as UTF-8, whatever the terminal's encoding is.
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        print_result(source.removesuffix("\n"))
