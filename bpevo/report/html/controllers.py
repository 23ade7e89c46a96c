"""What a page says about controllers. The template draws whichever keys are there."""

from __future__ import annotations

from typing import Any

from bp import Program
from bp.lowlevel import recipe_of
from bpevo.experiments.results import Run
from bpevo.plants import judging
from bpevo.plants.judging import ControllerComparison, ControllerExplanation
from bpevo.report import controller_phrases as phrases
from bpevo.report.html import explorer
from bpevo.report.html.templating import Page
from players.controllers import Controller
from verification import ControllerVerdict, Plant, closed_loop_excerpt

_FRONT = "The front: controllers that no other beats"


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
    page["table_notes"] = {phrases.SIZES: phrases.SIZES_NOTE, _FRONT: phrases.FRONT_NOTE}
    if run.verification.is_correct:
        page["tables"].append((phrases.SIZES, phrases.size_table(run), 1))
        page["listings"].append((phrases.USAGE, phrases.usage(run)))
    if run.front:
        page["tables"].append((_FRONT, phrases.front_table(run), 0))
    return page


def of_controller(
    controller: Controller | Program, name: str, plant: Plant, max_states: int | None
) -> Page:
    """Prove a controller, and return its whole page."""
    found = judging.measured(controller, name, plant, max_states)
    assert found.verification is not None
    return _of_explanation(found) | to_step_through(controller, plant, found.verification)


def to_step_through(
    controller: Controller | Program, plant: Plant, verdict: ControllerVerdict
) -> Page:
    """Return the closed loop, with the verdict's traces loaded."""
    rules = controller if isinstance(controller, Controller) else None
    program = controller.program() if isinstance(controller, Controller) else controller
    own, closed_loop = recipe_of(program), plant.under(program)
    whole = recipe_of(closed_loop)
    # The controller comes last, and is renamed where the plant has taken its names.
    threads = [thread.name for thread in whole.threads[len(whole.threads) - len(own.threads) :]]
    bindings = whole.bindings[len(whole.bindings) - len(own.bindings) :]
    said = ControllerExplanation(rules).rules or [{"name": t, "sentence": None} for t in threads]
    listed = [
        explorer.Rule(thread, rule["name"], rule["sentence"])
        for thread, rule in zip(threads, said, strict=True)
    ]
    listed += [explorer.Rule(t.name, t.name, None, is_bound=True) for _, t in bindings]
    excerpt = closed_loop_excerpt(closed_loop, verdict)
    found = explorer.of_excerpt(excerpt, verdict.violations, rules=listed)
    if excerpt.is_whole and excerpt.is_merged and verdict.states not in (None, excerpt.size):
        found["remarks"][0] += (
            f" The closed loop above has {verdict.states:,}, since it does not count what the "
            "controller remembers."
        )
    return {"explorer": found}


def _of_verdict(found: ControllerVerdict) -> Page:
    rows = phrases.figure_rows(found)
    return {
        "proof": {"heading": phrases.verdict(found), "is_a_pass": found.maximal, "rows": rows},
        "terms": phrases.verdict_terms(found),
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
    if found.controller:
        about += f" Together they have size {found.controller.size}."
    about = " ".join([about, *phrases.rule_terms(found)])
    return page | {"title": found.name, "rules": cards, "about_rules": about}


def _of_comparison(found: ControllerComparison) -> Page:
    verdicts = [f"{name}: {phrases.short_verdict(one)}" for name, one in found.figures.items()]
    return {
        "title": f"{len(verdicts)} controllers of {found.plant}",
        "headline": f"{'; '.join(verdicts)}.",
        "terms": phrases.comparison_terms(found),
        "notes": phrases.comparison_notes(found),
        "tables": [("Side by side", phrases.comparison_table(found), 1)],
        "listings": phrases.comparison_traces(found),
    }
