"""The command line. Each command loads its heavy libraries only when it runs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable

import typer

from bpevo.cli import bundled, evolving, judging, programs
from bpevo.cli.shell import Command, run_app

__all__ = ["main"]

_COMMANDS: dict[str, Callable[..., None]] = {
    "evolve": evolving.evolve,
    "verify": judging.verify,
    "compare": judging.compare,
    "explain": judging.explain,
    "play": judging.play,
    "report": judging.report,
    "export": judging.export,
    "check": programs.check,
    "replay": programs.replay,
    "runs": programs.runs,
    "solve": evolving.solve,
    "train": evolving.train,
    "init": evolving.init,
    "list": bundled.list_names,
    "examples": bundled.examples,
}


def _app_with(names: Iterable[str]) -> typer.Typer:
    made = typer.Typer(
        help="Evolve small, readable behavioral programs, and prove what they do.",
        epilog="Exit status: 0 done; 1 a violation, or --require not met; 2 bad input; "
        "3 no verdict, because of a limit or an internal error.",
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    made.callback()(bundled.global_options)
    for name in names:
        made.command(name, cls=Command)(_COMMANDS[name])
    return made


app = _app_with(_COMMANDS)


def main() -> None:
    """Run the command in `sys.argv`."""
    # Typer builds the options of every command that it has, which takes longer than a small check.
    named = [name for name in sys.argv[1:2] if name in _COMMANDS]
    run_app(_app_with(named) if named else app)
