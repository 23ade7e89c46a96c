"""The command line. Each command loads its heavy libraries only when it runs."""

from __future__ import annotations

import typer

from bpevo.cli import checking, evolving, judging, looking_up, showing, solving, tracing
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
app.callback()(looking_up.global_options)
app.command()(evolving.evolve)
app.command()(judging.verify)
app.command()(judging.compare)
app.command()(showing.explain)
app.command()(showing.play)
app.command()(showing.report)
app.command()(showing.export)
app.command()(checking.check)
app.command()(tracing.replay)
app.command()(tracing.runs)
app.command()(solving.solve)
app.command()(solving.train)
app.command()(evolving.init)
app.command("list")(looking_up.list_names)


def main() -> None:
    """Run the command in `sys.argv`."""
    run_app(app)
