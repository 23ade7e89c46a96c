"""Commands that search and that prepare a search: evolve, init, solve and train."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from bpevo.cli.options import (
    AsJson,
    Assignments,
    ConfigArgument,
    Controllable,
    GameOption,
    GamesOption,
    MaxMemory,
    MaxSeconds,
    PlantOption,
    one_or_several,
)
from bpevo.cli.shell import NO_VERDICT, VIOLATION, emit, loading_libraries, say, working


def evolve(
    config: ConfigArgument,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The run's seed.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder. Default: a new one in runs/."),
    ] = None,
    generations: Annotated[
        int | None, typer.Option(metavar="N", help="Stop after N generations.")
    ] = None,
    max_seconds: MaxSeconds = None,
    max_memory: MaxMemory = None,
    games: GamesOption = None,
    first: Annotated[
        str | None, typer.Option(metavar="X|O|both", help="Who opens. Default: as in the config.")
    ] = None,
    plant: PlantOption = None,
    controllable: Controllable = None,
    hide: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...", help="Entities and events that no rule may read; may be repeated."
        ),
    ] = None,
    max_states: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Give up on a plant with more states.")
    ] = None,
    assignments: Assignments = None,
    seeds: Annotated[str | None, typer.Option(metavar="1-30", help="Run a batch of seeds.")] = None,
    sweep: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="Run each value; may be repeated.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="Processes for a batch.")] = 1,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run a batch on this Dask scheduler.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in DIR.")] = False,
    as_json: AsJson = False,
) -> None:
    """Evolve a player, or a plant's controller, from a config, and verify it."""
    with loading_libraries():
        from bpevo import api
    from bpevo.experiments.stopping import Interrupted
    from bpevo.reports.media.terminal import text
    from bpevo.reports.results import show
    from gp.controllers.table import NoController

    try:
        with working("Evolving") as status:
            result = api.evolve(
                config,
                seed=seed,
                out=out,
                generations=generations,
                max_seconds=max_seconds,
                max_memory=max_memory,
                game=one_or_several(games),
                first=first,
                plant=plant,
                controllable=controllable,
                hide=hide,
                max_states=max_states,
                overrides=assignments or (),
                resume=resume,
                seeds=seeds,
                sweep=sweep or (),
                workers=workers,
                cluster=cluster,
                progress=lambda row: status(_progress(row, plant is not None)),
            )
    except Interrupted as stop:
        say(f"Stopped. {stop.kept}")
        raise typer.Exit(128 + stop.number) from None
    except NoController as none:
        emit(as_json, none.to_json, partial(text, none))
        raise typer.Exit(VIOLATION) from None
    emit(as_json, result.to_json, lambda: show(result))
    if result.is_incomplete:
        raise typer.Exit(NO_VERDICT)


def init(
    file: Annotated[Path, typer.Argument(metavar="FILE")] = Path("experiment.yaml"),
    source: Annotated[
        str | None, typer.Option("--from", metavar="CONFIG", help="Start from this config.")
    ] = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Write a config with every key explained."""
    from bpevo.experiments.batch.plans import BATCH_KEYS, make_plan
    from bpevo.experiments.config_files import commented, find_config, overridden
    from bpevo.experiments.idle_keys import refuse_idle_keys
    from bpevo.reports.media.terminal import text
    from bpevo.subjects.choosing import config_of, with_stand_in
    from bpfiles.writing import to_yaml, write_new_file

    named = overridden(find_config(source or {}), {"name": file.stem}, {})
    document = with_stand_in(overridden(named, assignments or (), {}))
    refuse_idle_keys(make_plan(document), None)  # It refuses what `evolve` would.
    batch_keys, common = document.split(BATCH_KEYS)
    batch = f"\n# The runs of a batch.\n{to_yaml(batch_keys.data)}" if batch_keys.data else ""
    config = config_of(common)
    code = config.task().code()  # No file holds it, so the command must name it.
    write_new_file(file, commented(config, without=code) + batch)
    needs = "".join(f" --{key} FILE.py" for key in code)
    emit(
        as_json,
        lambda: {"file": str(file)},
        lambda: text(f"Wrote {file}. Next: bpevo evolve {file}{needs}"),
    )


def _progress(row: dict[str, Any], is_for_a_plant: bool) -> str:
    from bpfiles.errors import counted

    if "done" in row:
        return f"{row['done']:,} of {counted(row['total'], 'run')} done"
    if is_for_a_plant:
        errors = counted(round(row["errors"]), "wrong decision")
    elif row["errors"] == 1:
        errors = "1 error a game"
    else:
        errors = f"{row['errors']:.4g} errors a game"
    return (
        f"generation {row['generation']:,}: {errors}, size {row['size']}, "
        f"{counted(row['candidates'], 'candidate')}, {row['seconds']:.0f} s"
    )


def solve(
    game: Annotated[
        str, typer.Argument(metavar="GAME", help="A name, a game file, FILE.py or openspiel:NAME.")
    ],
    as_json: AsJson = False,
) -> None:
    """Count a game's positions and games, and find its value."""
    with working("Loading"):
        import games
        from bpevo.reports.results import show
        from bpfiles.budget import Budget, activity

        with Budget(), activity("Counting the games"):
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
    from bpevo.reports.results import show
    from bpfiles.errors import counted
    from verification.play.figures import percent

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
