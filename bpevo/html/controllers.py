"""What a page says about controllers. The template draws whichever keys are there."""

from __future__ import annotations

from typing import Any

from bpevo.experiments.results import Run
from bpevo.plants import phrases
from bpevo.plants.judging import ControllerComparison, ControllerExplanation
from players.controllers import Controller
from verification import ControllerVerdict

Page = dict[str, Any]


def page_of(result: Any) -> Page | None:
    """Return the page of a result, if it is about controllers."""
    if isinstance(result, Controller):
        return _of_explanation(ControllerExplanation(result))
    if isinstance(result, ControllerVerdict):
        return _of_verdict(result)
    if isinstance(result, ControllerExplanation):
        return _of_explanation(result)
    return _of_comparison(result) if isinstance(result, ControllerComparison) else None


def of_champion(run: Run) -> Page:
    """Return a run's rules, proof and sizes."""
    page = _of_explanation(ControllerExplanation(run.champion, run.verification))
    if run.obstacle:
        page["notes"].append(run.obstacle)
    page["proof"]["rows"] = phrases.figure_rows(run.verification, of_a_run=True)
    page["tables"] = []
    if run.verification.is_correct:
        page["tables"].append((phrases.SIZES, phrases.size_table(run), 1))
        page["listings"].append((phrases.USAGE, phrases.usage(run)))
    if run.front:
        page["tables"].append(
            ("The front: controllers that no other beats", phrases.front_table(run), 0)
        )
    return page


def _of_verdict(found: ControllerVerdict) -> Page:
    rows = phrases.figure_rows(found)
    return {
        "proof": {"heading": phrases.verdict(found), "is_a_pass": found.maximal, "rows": rows},
        "notes": list(found.warnings),
        "listings": phrases.traces(found),
    }


def _of_explanation(found: ControllerExplanation) -> Page:
    page = {} if found.verification is None else _of_verdict(found.verification)
    if found.controller and not found.rules:
        page["notes"] = [*page.get("notes", ()), phrases.NO_RULES]
    cards = [
        rule | {"index": index, "facts": phrases.rule_facts(rule)}
        for index, rule in enumerate(found.rules)
    ]
    about = "Each rule is a b-thread that only waits and blocks. Their order does not matter."
    return page | {"title": found.name, "rules": cards, "about_rules": about}


def _of_comparison(found: ControllerComparison) -> Page:
    verdicts = [f"{name}: {phrases.short_verdict(one)}" for name, one in found.figures.items()]
    return {
        "title": f"{len(verdicts)} controllers of {found.plant}",
        "headline": f"{'; '.join(verdicts)}.",
        "notes": phrases.comparison_notes(found),
        "tables": [("Side by side", phrases.comparison_table(found), 4)],
        "listings": phrases.comparison_traces(found),
    }
