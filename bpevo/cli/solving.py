"""`bpevo solve` and `bpevo train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from bpevo.cli.options import AsJson, Assignments, ConfigArgument, GameOption
from bpevo.cli.progress import working
from bpevo.cli.shell import emit, loading_libraries


def solve(
    game: Annotated[
        str, typer.Argument(metavar="GAME", help="A name, a game file, FILE.py or openspiel:NAME.")
    ],
    as_json: AsJson = False,
) -> None:
    """Count a game's positions and games, and find its value."""
    with working("Loading"):
        import games
        from bpevo.report.terminal.results import show
        from bpfiles import activity, limited

        with limited(), activity("Counting the games"):
            census = games.solve(game).census()
    emit(as_json, census._asdict, lambda: show(census))


def train(
    config: ConfigArgument,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The learner's seed.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder. Default: a new one in runs/.")
    ] = None,
    game: GameOption = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Train a tabular learner, and verify it."""
    with loading_libraries():
        from bpevo import api
    from bpevo.report.terminal.results import show
    from bpfiles import counted
    from verification import percent

    with working("Training") as status:
        result = api.train(
            config,
            seed=seed,
            out=out,
            game=game,
            overrides=assignments or (),
            progress=lambda row: status(
                f"{counted(row['games'], 'game')}: optimal play {percent(row['optimal_play_rate'])}"
            ),
        )
    emit(as_json, result.to_json, lambda: show(result))
