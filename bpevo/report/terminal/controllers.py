"""Controllers, their verdicts, runs and comparisons, laid out for a terminal."""

from __future__ import annotations

from typing import Any

from bpevo.experiments.results import Run
from bpevo.plants.judging import ControllerComparison, ControllerExplanation
from bpevo.report import controller_phrases as phrases
from bpevo.report.terminal.output import Parts, definitions, indented, labelled, table, text
from players.controllers import Controller
from verification import ControllerVerdict


def run(found: Run) -> Parts:
    """Yield a run's champion, its proof and its size."""
    yield from _rules(found.champion)
    yield text()
    if found.front:
        yield table(*phrases.front_table(found), left=0)
        yield from definitions([phrases.FRONT_NOTE])
        yield text()
    yield from _verdict(found.verification, of_a_run=True)
    if found.obstacle:
        yield text(f"\n{found.obstacle}", "yellow")
    if found.verification.is_correct:
        yield text(f"\n{phrases.SIZES}", "bold")
        yield labelled(phrases.size_table(found)[1])
        yield from definitions([phrases.SIZES_NOTE])
        yield text(f"\n{phrases.USAGE}: ", "bold") + text(phrases.usage(found))


def _rules(controller: Controller) -> Parts:
    yield from _explanation(ControllerExplanation(controller))


def _explanation(found: ControllerExplanation) -> Parts:
    size = f": size {found.controller.size}" if found.controller else ""
    yield text(found.name + size, "bold")
    for rule in found.rules:
        said = f": {rule['sentence']}" if rule["sentence"] else ""
        yield indented(text(rule["name"], "bold") + text(said), 2)
        yield from (indented(text(fact, "dim"), 6) for fact in phrases.rule_facts(rule))
    if found.controller and not found.rules:
        yield indented(text(phrases.NO_RULES), 2)
    yield from definitions(phrases.rule_terms(found))
    if found.verification is not None:
        yield text()
        yield from _verdict(found.verification)


def _verdict(found: ControllerVerdict, of_a_run: bool = False) -> Parts:
    yield text(phrases.verdict(found), "bold green" if found.maximal else "bold yellow")
    if rows := phrases.figure_rows(found, of_a_run):
        yield labelled(rows)
    if terms := phrases.verdict_terms(found):
        yield text()
        yield from definitions(terms)
    yield from (text(f"Warning: {warning}", "yellow") for warning in found.warnings)
    yield from _traces(phrases.traces(found))


def _traces(traces: list[tuple[str, str]]) -> Parts:
    for heading, trace in traces:
        yield text(f"\n{heading}", "bold")
        yield indented(text(trace), 2)


def _comparison(found: ControllerComparison) -> Parts:
    yield text(f"Controllers of {found.plant}", "bold")
    yield table(*phrases.comparison_table(found), left=4)
    yield text()
    yield from definitions(phrases.comparison_terms(found))
    yield from (text(note, "yellow") for note in phrases.comparison_notes(found))
    yield from _traces(phrases.comparison_traces(found))


DRAWERS: dict[type, Any] = {
    Controller: _rules,
    ControllerVerdict: _verdict,
    ControllerExplanation: _explanation,
    ControllerComparison: _comparison,
}
