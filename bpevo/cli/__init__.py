"""The command line. Each command loads its heavy libraries only when it runs."""

from __future__ import annotations

import typer

from bpevo.cli import evolving, judging, programs
from bpevo.cli.shell import Command, run_app

__all__ = ["main"]

app = typer.Typer(
    help="Evolve small, readable behavioral programs, and prove what they do.",
    epilog="Exit status: 0 done; 1 a violation, or --require not met; 2 bad input; "
    "3 no verdict, because of a limit or an internal error.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(evolving.global_options)
app.command(cls=Command)(evolving.evolve)
app.command(cls=Command)(judging.verify)
app.command(cls=Command)(judging.compare)
app.command(cls=Command)(judging.explain)
app.command(cls=Command)(judging.play)
app.command(cls=Command)(judging.report)
app.command(cls=Command)(judging.export)
app.command(cls=Command)(programs.check)
app.command(cls=Command)(programs.replay)
app.command(cls=Command)(programs.runs)
app.command(cls=Command)(evolving.solve)
app.command(cls=Command)(evolving.train)
app.command(cls=Command)(evolving.init)
app.command("list", cls=Command)(evolving.list_names)


def main() -> None:
    """Run the command in `sys.argv`."""
    run_app(app)
