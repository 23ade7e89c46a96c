"""`bpevo check`."""

from __future__ import annotations

import os
import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bpevo.cli.options import AsJson, MaxMemory, MaxSeconds, MaxStates, ProgramArgument
from bpevo.cli.progress import say, working
from bpevo.cli.shell import NO_VERDICT, VIOLATION, emit, print_result
from bpevo.cli.tracing import save_counterexample, unwritten

if TYPE_CHECKING:
    from verification import CheckResult

_PREVENTABLE = ("deadlock", "assertion", "invariant")
_ADVICE = (
    "\nTo evolve b-threads that prevent this, name the events that they may block:\n"
    "  bpevo evolve controller --plant {} --controllable EVENT,..."
)


class Fairness(StrEnum):
    """What `--fairness` takes."""

    WEAK = "weak"
    STRONG = "strong"


def check(
    reference: ProgramArgument,
    deadlocks: Annotated[bool, typer.Option(help="Look for deadlocks and hangs.")] = True,
    liveness: Annotated[bool, typer.Option(help="Look for hot terminations and cycles.")] = True,
    hot_program: Annotated[
        bool,
        typer.Option(
            "--hot-program", help="Also cycles in which b-threads take turns at being hot."
        ),
    ] = False,
    fairness: Annotated[
        Fairness | None, typer.Option(help="Count only cycles that are fair to every event.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Work out the chance of each `sometimes`.")
    ] = False,
    all_violations: Annotated[
        bool, typer.Option("--all-violations", help="Go on, and list the distinct violations.")
    ] = False,
    max_states: MaxStates = None,
    max_depth: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Follow paths of N events at most.")
    ] = None,
    max_seconds: MaxSeconds = None,
    max_memory: MaxMemory = None,
    graph: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the state graph as .dot or .json.")
    ] = None,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Save the counterexample, to replay.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="PAGE.html", help="Write a page to step through the program."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Model-check a behavioral program."""
    import verification
    from bpevo.report.terminal.output import printable, text
    from bpfiles import InputError, limited, write_output
    from verification import DEFAULT_MAX_STATES
    from verification.loading import load_program

    for flag, is_given in [("--hot-program", hot_program), ("--fairness", fairness)]:
        if is_given and not liveness:
            raise InputError(f"{flag} is about hot cycles, which --no-liveness leaves out")
    if graph and graph.suffix.lower() not in (".dot", ".gv", ".json"):
        raise InputError(f"{graph}: a graph's file name ends in .dot, .gv or .json")
    if trace and trace.suffix.lower() != ".json":
        raise InputError(f"{trace}: a trace's file name ends in .json")
    if report:
        from bpevo.report.html import checks, templating

        templating.require_page_name(report)
    _require_a_file_each({"--graph": graph, "--trace": trace, "--report": report})
    with working("Checking") as status:
        with limited(max_seconds, max_memory):
            program = load_program(reference)
        options: dict[str, Any] = {
            "deadlocks": deadlocks,
            "liveness": liveness,
            "hot_program": hot_program,
            "fairness": fairness.value if fairness else None,
            "probabilities": probabilities,
            "all_violations": all_violations,
            "max_states": max_states or DEFAULT_MAX_STATES,
            "max_depth": max_depth,
            "max_seconds": max_seconds,
            "max_memory": max_memory,
            "graph": graph is not None,
            "progress": lambda at: status(
                f"{at.states:,} states, {at.waiting:,} to explore, "
                f"depth {at.depth:,}, {at.seconds:.0f} s"
            ),
        }
        if report:
            result, excerpt = verification.check_with_excerpt(program, **options)
        else:
            result = verification.check(program, **options)
    written = {"report": str(report)} if report else {}
    emit(as_json, lambda: result.to_json() | written, lambda: text(result))
    if not as_json and result.violation and result.violation.kind in _PREVENTABLE:
        # Apart from the result, whose lines are folded, so that the command can be copied.
        print_result(printable(_ADVICE.format(shlex.quote(reference))))
    if graph:
        _save_graph(result, graph, max_seconds, max_memory)
    if trace:
        save_counterexample(result.violations, trace)
    if report:
        page = checks.of_check(reference, result, excerpt)
        write_output(report, templating.filled("document.html", page))
        if not as_json:
            say(f"Wrote {report}")
    raise typer.Exit({"violated": VIOLATION, "incomplete": NO_VERDICT}.get(result.verdict, 0))


def _save_graph(
    result: CheckResult, path: Path, max_seconds: float | None, max_memory: float | None
) -> None:
    from bpfiles import LimitReached, json_text, limited, write_output

    if not result.graph:
        say(f"--graph: the search left no graph, so {path} {unwritten(path)}.")
        return
    try:
        with limited(max_seconds, max_memory):
            if path.suffix.lower() == ".json":
                content = json_text(result.graph.to_json())
            else:
                content = result.graph.to_dot()
    except LimitReached as limit:
        say(f"--graph: {limit}, so {path} {unwritten(path)}.")
        return
    write_output(path, content)


def _require_a_file_each(paths: dict[str, Path | None]) -> None:
    from bpfiles import InputError, require_writable

    options: dict[str, str] = {}
    for option, path in paths.items():
        if path:
            if (other := options.setdefault(os.path.realpath(path), option)) != option:
                raise InputError(f"{path}: {other} and {option} need a file each")
            require_writable(path)
