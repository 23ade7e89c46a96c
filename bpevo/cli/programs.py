"""Commands for any behavioral program: replay, runs and check. None loads games or Numba."""

from __future__ import annotations

import itertools
import os
import shlex
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bpevo.cli.options import AsJson, MaxMemory, MaxSeconds, MaxStates, ProgramArgument
from bpevo.cli.shell import (
    NO_VERDICT,
    VIOLATION,
    emit,
    loading_libraries,
    print_result,
    say,
    working,
)

if TYPE_CHECKING:
    from bp import Program, Trace
    from verification.checker.result import CheckResult
    from verification.checker.violations import Violation
    from verification.traces.runs import Runs


_MOST_LISTED = 100_000
_PREVENTABLE = ("deadlock", "assertion", "invariant")
_ADVICE = (
    "\nTo evolve b-threads that prevent this, name the events that they may block:\n"
    "  bpevo evolve controller --plant {} --controllable EVENT,..."
)
_ADVICE_FOR_CIF = "\nTo evolve guards that prevent this:\n  bpevo evolve controller --plant {}"


def replay(
    reference: ProgramArgument,
    trace: Annotated[Path, typer.Argument(metavar="TRACE.json", help="A saved trace.")],
    priorities: Annotated[bool, typer.Option(help="Refuse an event that is outranked.")] = True,
    max_states: MaxStates = None,
    max_seconds: MaxSeconds = None,
    max_memory: MaxMemory = None,
    as_json: AsJson = False,
) -> None:
    """Repeat a saved trace, and show who requested and blocked what."""
    from bpevo.reports.media.terminal import IndentedText
    from bpfiles.budget import Budget
    from verification.checker.check import DEFAULT_MAX_STATES
    from verification.loading import load_program
    from verification.traces.files import load_trace
    from verification.traces.replaying import replay_trace

    with working("Replaying"):
        with Budget(seconds=max_seconds, megabytes=max_memory):
            saved, program = load_trace(trace), load_program(reference)
        result = replay_trace(
            program,
            saved,
            priorities=priorities,
            max_states=max_states or DEFAULT_MAX_STATES,
            max_seconds=max_seconds,
            max_memory=max_memory,
        )
    emit(as_json, result.to_json, lambda: IndentedText(result))
    raise typer.Exit(VIOLATION if result.violation else 0)


def runs(
    reference: ProgramArgument,
    list_all: Annotated[bool, typer.Option("--list", help="List every run.")] = False,
    first: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="List the first N runs.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Draw N runs, uniformly.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The seed for --sample. Default: 0.")
    ] = None,
    cover: Annotated[
        bool, typer.Option("--cover", help="Give a few runs that take every transition.")
    ] = False,
    max_steps: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Only runs of N events at most.")
    ] = None,
    keep_cut: Annotated[
        bool, typer.Option("--keep-cut", help="Also the runs that --max-steps cuts short.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save the runs there, as trace files.")
    ] = None,
    max_states: MaxStates = None,
    max_seconds: MaxSeconds = None,
    max_memory: MaxMemory = None,
    as_json: AsJson = False,
) -> None:
    """Count, list or sample a program's runs, or cover its transitions."""
    from bpevo.reports.media.terminal import text
    from bpfiles.budget import Budget
    from bpfiles.errors import InputError
    from verification.checker.check import DEFAULT_MAX_STATES
    from verification.loading import load_program
    from verification.traces.files import trace_json
    from verification.traces.runs import Unbounded, runs_of

    modes = {"list": list_all, "first": first, "sample": sample, "cover": cover}
    mode, *others = [name for name, given in modes.items() if given] or ["count"]
    if others:
        raise InputError(f"--{mode} and --{others[0]} cannot be combined")
    if keep_cut and max_steps is None:
        raise InputError("--keep-cut needs --max-steps")
    if keep_cut and cover:
        raise InputError("--keep-cut and --cover cannot be combined: a cover keeps cut runs anyway")
    if seed is not None and not sample:
        raise InputError("--seed needs --sample")
    seed = seed or 0
    if out and mode == "count":
        raise InputError("--out needs one of --list, --first, --sample and --cover")
    if out:
        _require_empty(out)
    with working("Searching") as status:

        def progress(states: int) -> None:
            if states and states % 1000 == 0:
                status(f"{states:,} states")

        with Budget(seconds=max_seconds, megabytes=max_memory):
            program = load_program(reference)
        found = runs_of(
            program,
            max_steps=max_steps,
            keep_cut=keep_cut,
            max_states=max_states or DEFAULT_MAX_STATES,
            max_seconds=max_seconds,
            max_memory=max_memory,
            progress=progress,
        )
        with Budget(seconds=max_seconds, megabytes=max_memory):
            try:
                traces = found.cover() if cover else _selected(found, list_all, first, sample, seed)
            except Unbounded:
                raise InputError(
                    f"{reference}: has a loop, so its runs have no greatest length; "
                    "bound it with --max-steps N, or use --cover"
                ) from None
            if out:
                _save(traces, out)
            if as_json:
                data = {**_figures(found, mode), "runs": list(map(trace_json, traces))}
            else:
                lines = [*_summary(found, mode, traces, seed), *_lines(traces, out)]
    emit(as_json, lambda: data, lambda: text("\n".join(lines)))


def _selected(
    found: Runs, list_all: bool, first: int | None, sample: int | None, seed: int
) -> list[Trace]:
    from bpfiles.errors import InputError

    size = sample or min(found.count, found.count if list_all else first or 0)
    if size > _MOST_LISTED:
        raise InputError(
            f"{_grouped(size)} runs are more than the {_MOST_LISTED:,} that can be listed; "
            "ask for fewer with --first N or --sample N, or use --cover"
        )
    return found.sample(size, seed) if sample else list(itertools.islice(found, size))


def _require_empty(folder: Path) -> None:
    """Refuse a folder with files, among which those of an earlier search would pass for new."""
    from bpfiles.errors import InputError
    from bpfiles.writing import require_writable, writing

    with writing(folder):
        if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder}: exists already, and is no empty folder; choose another")
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    require_writable(nearest / "run.json")


def _save(traces: list[Trace], folder: Path) -> None:
    from bpfiles.writing import writing
    from verification.traces.files import save_trace

    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for number, trace in enumerate(traces, 1):
        save_trace(trace, folder / f"run-{number:0{len(str(len(traces)))}}.json")


def _figures(found: Runs, mode: str) -> dict[str, Any]:
    figures = {
        "selection": mode,
        "states": found.states,
        "transitions": found.transitions,
        "max_steps": found.max_steps,
        "rests_on": list(found.rests_on),
    }
    if mode == "cover":
        return figures
    # As text, since most readers of JSON round a number above 2 ** 53.
    outcomes = {outcome: str(Decimal(count)) for outcome, count in found.outcomes.items()}
    count, cut = str(Decimal(found.count)), str(Decimal(found.cut))
    return {**figures, "count": count, "outcomes": outcomes, "cut": cut}


def _summary(found: Runs, mode: str, traces: list[Trace], seed: int) -> Iterable[str]:
    bound = "" if found.max_steps is None else f" of at most {_counted(found.max_steps, 'event')}"
    if mode == "cover":
        outcomes = Counter(sorted(trace.outcome for trace in traces))
        yield f"{_counted(len(traces), 'run')}{bound}{_tally(outcomes)}"
        within = " within that bound" if bound else ""
        yield f"They take every transition{within}: {found.transitions:,} in all."
        return
    yield f"{_counted(found.count, 'run')}{bound}{_tally(found.outcomes)}"
    if found.cut and "limit" not in found.outcomes:
        yield f"Left out: {_counted(found.cut, 'run')} that could go on. --keep-cut includes them."
    if mode == "sample":
        yield f"{len(traces):,} drawn with seed {seed}:"
    elif mode == "first" and len(traces) < found.count:
        yield f"The first {len(traces):,}:"


def _lines(traces: list[Trace], out: Path | None) -> Iterable[str]:
    if out:
        yield f"Saved in {out}."
        return
    for number, trace in enumerate(traces, 1):
        words = [[], *([str(event)] for event in trace)]
        for choice in trace.choices:
            words[choice.step].append(f"[{choice}]")
        shown = ", ".join(" ".join(step) for step in words if step) or "(no events)"
        yield f"{number:>3}. {trace.outcome}: {shown}"


def _tally(outcomes: dict[str, int]) -> str:
    parts = [f"{_grouped(count)} {outcome}" for outcome, count in outcomes.items()]
    return f": {', '.join(parts)}" if parts else ""


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{_grouped(count)} {noun}s"


def _grouped(count: int) -> str:
    return f"{Decimal(count):,}"  # An int refuses to be written with over 4,300 digits.


class CheckEngine(StrEnum):
    """What `--engine` takes."""

    EXPLICIT = "explicit"
    SYMBOLIC = "symbolic"


class Fairness(StrEnum):
    """What `--fairness` takes."""

    WEAK = "weak"
    STRONG = "strong"


def check(
    reference: ProgramArgument,
    engine: Annotated[
        CheckEngine | None, typer.Option(help="List the states, or hold sets of them as diagrams.")
    ] = None,
    deadlocks: Annotated[bool, typer.Option(help="Look for deadlocks and hangs.")] = True,
    liveness: Annotated[bool, typer.Option(help="Judge hot b-threads and `leads_to`.")] = True,
    hot_program: Annotated[
        bool,
        typer.Option(
            "--hot-program", help="Also cycles in which b-threads take turns at being hot."
        ),
    ] = False,
    fairness: Annotated[
        Fairness | None, typer.Option(help="Count only loops that are fair to each event.")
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
    # When NumPy is loaded, its idle threads would otherwise spin for a while on every core.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    with loading_libraries():
        import verification
        from bpevo.reports.blocks import printable
        from bpevo.reports.media.terminal import IndentedText
        from bpfiles.budget import Budget
        from bpfiles.errors import InputError
        from verification.checker.check import DEFAULT_MAX_STATES
        from verification.loading import load_program

    for flag, is_given in [("--hot-program", hot_program), ("--fairness", fairness)]:
        if is_given and not liveness:
            raise InputError(f"{flag} is about liveness, which --no-liveness leaves out")
    if graph and graph.suffix.lower() not in (".dot", ".gv", ".json"):
        raise InputError(f"{graph}: a graph's file name ends in .dot, .gv or .json")
    if trace and trace.suffix.lower() != ".json":
        raise InputError(f"{trace}: a trace's file name ends in .json")
    if report:
        from bpevo.reports.media.html import require_page_name
        from bpevo.reports.programs import check_page
        from bpfiles.writing import write_output

        require_page_name(report)
    if graph or trace or report:  # A check that writes nothing starts faster without that code.
        _require_a_file_each({"--graph": graph, "--trace": trace, "--report": report})
    with working("Checking") as status:
        with Budget(seconds=max_seconds, megabytes=max_memory):
            program = load_program(reference)
        options: dict[str, Any] = {
            "engine": engine.value if engine else None,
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
            from verification.excerpts.making import check_with_excerpt

            result, excerpt = check_with_excerpt(program, **options)
        else:
            result = verification.check(program, **options)
    written = {"report": str(report)} if report else {}
    emit(as_json, lambda: result.to_json() | written, lambda: IndentedText(result))
    if not as_json and result.violation and (advice := _advice(program, result.violation)):
        # Apart from the result, whose lines are folded, so that the command can be copied.
        print_result(printable(advice.format(shlex.quote(reference))))
    if graph:
        _save_graph(result, graph, max_seconds, max_memory)
    if trace:
        _save_counterexample(result.violations, trace)
    if report:
        write_output(report, check_page(reference, result, excerpt))
        if not as_json:
            say(f"Wrote {report}")
    raise typer.Exit({"violated": VIOLATION, "incomplete": NO_VERDICT}.get(result.verdict, 0))


def _advice(program: Program, violation: Violation) -> str | None:
    """Return how to evolve a controller, if one may prevent the violation."""
    from bpfiles.models.program import model_of

    if (model := model_of(program)) and any(model.events.values()):
        return _ADVICE_FOR_CIF
    return _ADVICE if violation.kind in _PREVENTABLE else None


def _save_counterexample(violations: Iterable[Violation], path: Path) -> None:
    """Save the first violation that has a trace."""
    from verification.traces.files import save_trace

    for violation in violations:
        if violation.kind != "unreachable":
            save_trace(violation, path)
            return
    say(f"There is no counterexample to save, so {path} {_unwritten(path)}.")


def _unwritten(path: Path) -> str:
    """Say what became of a file for which there was no content."""
    return "was left as it is" if os.path.lexists(path) else "was not written"


def _save_graph(
    result: CheckResult, path: Path, max_seconds: float | None, max_memory: float | None
) -> None:
    from bpfiles.budget import Budget, LimitReached
    from bpfiles.writing import json_text, write_output

    if not result.graph:
        say(f"--graph: the search left no graph, so {path} {_unwritten(path)}.")
        return
    try:
        with Budget(seconds=max_seconds, megabytes=max_memory):
            if path.suffix.lower() == ".json":
                content = json_text(result.graph.to_json())
            else:
                content = result.graph.to_dot()
    except LimitReached as limit:
        say(f"--graph: {limit}, so {path} {_unwritten(path)}.")
        return
    write_output(path, content)


def _require_a_file_each(paths: dict[str, Path | None]) -> None:
    from bpfiles.errors import InputError
    from bpfiles.writing import require_writable

    options: dict[str, str] = {}
    for option, path in paths.items():
        if path:
            if (other := options.setdefault(os.path.realpath(path), option)) != option:
                raise InputError(f"{path}: {other} and {option} need a file each")
            require_writable(path)
