"""`bpevo evolve` and `bpevo init`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from bpevo.cli.shell import (
    AsJson,
    GameOption,
    MaxSeconds,
    emit,
    say,
    status_line,
    users_prints_aside,
)

Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override any key; may be repeated."),
]


def evolve(
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="A file or a bundled name.")],
    seed: Annotated[int | None, typer.Option(metavar="N", help="The run's seed.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder. Default: a new one in runs/."),
    ] = None,
    generations: Annotated[
        int | None, typer.Option(metavar="N", help="Stop after N generations.")
    ] = None,
    max_seconds: MaxSeconds = None,
    game: GameOption = None,
    assignments: Assignments = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in DIR.")] = False,
    as_json: AsJson = False,
) -> None:
    """Evolve a player from a config, and verify it."""
    from bpevo import api
    from bpevo.terminal.results import show
    from experiments.stopping import Interrupted

    try:
        with status_line() as status, users_prints_aside():
            result = api.evolve(
                config,
                seed=seed,
                out=out,
                generations=generations,
                max_seconds=max_seconds,
                game=game,
                overrides=assignments or (),
                resume=resume,
                progress=lambda row: status(_progress(row)),
            )
    except Interrupted as stop:
        say(f"Stopped. {stop.folder} holds the best so far; add --resume to continue.")
        raise typer.Exit(128 + stop.number) from None
    emit(as_json, result.to_json, lambda: show(result))


def init(
    file: Annotated[Path, typer.Argument(metavar="FILE")] = Path("experiment.yaml"),
    source: Annotated[
        str | None, typer.Option("--from", metavar="CONFIG", help="Start from this config.")
    ] = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Write a config with every key explained."""
    from bpevo.terminal.output import text
    from bpfiles import InputError, write_file
    from experiments.config import Config, commented, find_config, overridden

    if os.path.lexists(file):
        raise InputError(f"{file}: exists already; choose another name")
    document = overridden(find_config(source or {}), {"name": file.stem}, {})
    write_file(file, commented(overridden(document, assignments or (), {}).validate(Config)))
    emit(
        as_json,
        lambda: {"file": str(file)},
        lambda: text(f"Wrote {file}. Next: bpevo evolve {file}"),
    )


def _progress(row: dict[str, Any]) -> str:
    return (
        f"generation {row['generation']:,}: {row['errors']:.4g} errors a game, size {row['size']}, "
        f"{row['candidates']:,} candidates, {row['seconds']:.0f} s"
    )
