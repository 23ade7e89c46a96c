"""The command line. Each command loads its heavy libraries only when it runs."""

from __future__ import annotations

import typer

from bpevo.cli import evolving, judging, programs
from bpevo.cli.shell import run_app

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
app.command()(evolving.evolve)
app.command()(judging.verify)
app.command()(judging.compare)
app.command()(judging.explain)
app.command()(judging.play)
app.command()(judging.report)
app.command()(judging.export)
app.command()(programs.check)
app.command()(programs.replay)
app.command()(programs.runs)
app.command()(evolving.solve)
app.command()(evolving.train)
app.command()(evolving.init)
app.command("list")(evolving.list_names)


def main() -> None:
    """Run the command in `sys.argv`."""
    run_app(app)
