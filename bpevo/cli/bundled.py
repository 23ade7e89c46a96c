"""Commands for what comes with bpevo: list, examples and --version."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bpevo.cli.options import AsJson
from bpevo.cli.shell import emit, say


class Shipped(StrEnum):
    """What `bpevo list` takes."""

    configs = "configs"
    games = "games"
    players = "players"
    learners = "learners"


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"bpevo {version('bpevo')}")
        raise typer.Exit


def global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Take the options that come before a command."""


def list_names(
    kind: Annotated[Shipped | None, typer.Argument(case_sensitive=False)] = None,
    as_json: AsJson = False,
) -> None:
    """List the bundled configs, games, players and learners."""
    from rich.console import Group

    from bpevo.experiments.config_files import TRAINING, bundled_configs
    from bpevo.reports.media.terminal import table, text
    from games.board.grids import GAMES
    from players.catalogue import built_in_players

    lists = {"configs": bundled_configs(), "games": GAMES, "players": built_in_players()}
    lists["learners"] = bundled_configs(TRAINING)
    chosen = {key: names for key, names in lists.items() if kind in (None, key)}
    tables = [table([key, ""], names.items(), left=2) for key, names in chosen.items()]
    spaced = [part for entry in tables for part in (text(), entry)][1:]
    emit(as_json, lambda: chosen, lambda: Group(*spaced))


def examples(
    folder: Annotated[Path, typer.Argument(help="Where to put them.")] = Path("examples"),
    as_json: AsJson = False,
) -> None:
    """Copy the example programs, games and models into a folder."""
    from bpevo.examples import copy_examples
    from bpevo.reports.media.terminal import table

    copies = copy_examples(folder)
    for copy in copies:
        if copy.is_edited:
            say(f"{copy.path} is not bpevo's example, so it was left as it is.")
    found = {str(copy.path): copy.description for copy in copies if not copy.is_edited}
    emit(
        as_json, lambda: {"examples": found}, lambda: table(["examples", ""], found.items(), left=2)
    )
