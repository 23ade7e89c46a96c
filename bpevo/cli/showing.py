"""`bpevo explain`, `play`, `report` and `export`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from bpevo.cli.options import (
    AsJson,
    Controllable,
    First,
    GameOption,
    MaxControllerStates,
    PlantOption,
    PlayerArgument,
)
from bpevo.cli.progress import working
from bpevo.cli.shell import NO_VERDICT, emit, loading_libraries, print_result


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
    from bpevo.report.terminal.results import show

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
    verdict = result.verification if isinstance(result, api.ControllerExplanation) else None
    if verdict is not None and verdict.maximal is None:
        raise typer.Exit(NO_VERDICT)


def play(
    player: PlayerArgument,
    first: First = None,
    game: GameOption = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Breaks the player's ties.")] = None,
) -> None:
    """Play against a player, as X."""
    from bpevo.plants.loading import refuse_controllers
    from bpevo.report.terminal import playing
    from bpevo.report.terminal.output import console_for
    from bpfiles import InputError
    from players import load_player, seats

    if len(seats(first)) > 1:
        raise InputError("--first both: one game has one opener, so give X or O")
    refuse_controllers(player)
    loaded = load_player(player, game)
    playing.play(loaded, seats(first or loaded.first)[0], seed, console_for(sys.stdout))


def report(
    subjects: Annotated[
        list[str],
        typer.Argument(
            metavar="SUBJECT...",
            help="A run or batch folder, or one or more players or controllers.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: report.html, in the folder if any."),
    ] = None,
    first: First = None,
    game: GameOption = None,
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
    from bpevo.report.terminal.output import text

    with working("Writing the report"):
        path = api.report(
            *subjects,
            out=out,
            first=first,
            game=game,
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
        typer.Option(metavar="bp|bppy|python", help="The library to write for; python needs none."),
    ] = "bp",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file. Default: standard output.")
    ] = None,
    game: GameOption = None,
    as_json: AsJson = False,
) -> None:
    """Write a player file or a controller file as Python source."""
    with loading_libraries():
        from bpevo import api
    from bpevo.report.terminal.output import text

    with working("Exporting"):
        source = api.export(player, to=to, game=game, out=out)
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
