"""`bpevo list` and `bpevo --version`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from bpevo.cli.options import AsJson
from bpevo.cli.shell import emit


class Kind(StrEnum):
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
    kind: Annotated[Kind | None, typer.Argument(case_sensitive=False)] = None,
    as_json: AsJson = False,
) -> None:
    """List the bundled configs, games, players and learners."""
    from rich.console import Group

    from bpevo.experiments.config_files import TRAINING, bundled_configs
    from bpevo.report.terminal.output import table, text
    from games import GAMES
    from players import built_in_players

    lists = {"configs": bundled_configs(), "games": GAMES, "players": built_in_players()}
    lists["learners"] = bundled_configs(TRAINING)
    chosen = {key: names for key, names in lists.items() if kind in (None, key)}
    tables = [table([key, ""], names.items(), left=2) for key, names in chosen.items()]
    spaced = [part for entry in tables for part in (text(), entry)][1:]
    emit(as_json, lambda: chosen, lambda: Group(*spaced))
