"""Controllers in words: their rules, their verdicts, comparisons, and the closed loop."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from fractions import Fraction

from bp import Program
from bp.program import recipe_of
from bpevo.reports.blocks import (
    Block,
    Definitions,
    Detail,
    Explorer,
    Note,
    Table,
    Title,
    Verbatim,
    Verdict,
    big_count,
    count_cell,
)
from bpevo.reports.explorer import ControllerThread, explorer
from bpevo.reports.guards import SIZE, rules
from bpevo.reports.programs import grounds
from bpevo.subjects.plant import ClosedLoop, ControllerComparison, ControllerExplanation
from bpfiles.errors import listed
from players.controllers import Controller
from verification.excerpts.building import Script
from verification.excerpts.making import closed_loop_excerpt
from verification.plants.comparing import controllers_threads
from verification.plants.plant import Plant
from verification.plants.verdict import ControllerVerdict
from verification.play.figures import percent

_CLOSED_LOOP = (
    "The closed loop is the plant with the controller. Its states are the plant's own; "
    "an audit also counts what the controller remembers."
)
_BEST = "The best controller is a computed table that is safe, nonblocking and maximal."
_GIVES_UP = (
    "A safe, nonblocking controller gives up the best controller's transitions that it never takes."
)
_AT_TIMES = "at times"
_ANSWERS = {True: "yes", False: "no", None: "not known"}
_MEANINGS = {
    "safe": "no failure and no deadlock can be reached",
    "nonblocking": "each goal that the plant sets stays within reach",
    "maximal": "it allows all that a safe, nonblocking controller can",
}
_FAULTS = {
    "safe": "a failure or a deadlock can be reached",
    "nonblocking": "a goal that the plant sets can go out of reach",
    "maximal": "it blocks an event that a safe, nonblocking controller can allow",
}


def of_verdict(found: ControllerVerdict, confirmed_on: str = "") -> Iterator[Block]:
    """Yield a verdict with its figures. `confirmed_on` names a run's saved file."""
    facts = figure_rows(found, confirmed_on)
    yield Verdict(_verdict(found), facts, is_a_pass=bool(found.maximal))
    terms = []
    if found.states is not None:
        terms.append(_CLOSED_LOOP)
    if facts and found.best_states:
        terms.append(_BEST)
    yield Definitions(terms)
    yield from (Note(f"Warning: {warning}") for warning in found.warnings)


def traces(found: ControllerVerdict, owner: str = "") -> Iterator[Verbatim]:
    """Yield the shortest traces to a failure and to a needless block."""
    for violation in found.violations:
        noun = "needless block" if violation.kind == "needless-block" else "counterexample"
        heading = f"Shortest {noun} of {owner}" if owner else f"Shortest {noun}"
        yield Verbatim(heading, str(violation))


def _verdict(found: ControllerVerdict) -> str:
    """Return the verdict as a sentence."""
    reason = f": {found.reason}" if found.maximal is None else ""
    return f"{found.summary.upper()}: {found.controller} on {found.plant}{reason}"


def figure_rows(found: ControllerVerdict, confirmed_on: str = "") -> list[list[str]]:
    """Return the figures as labels and values."""
    if found.safe is None:
        return []
    rows = [[key, _answer(found, key)] for key in _MEANINGS]
    if found.left_out:
        rows.append(["not checked", _left_out(found)])
    if found.states is not None:
        rows.append(["closed loop", _extent(found.states, found.transitions)])
    if found.best_states:
        rows.append(["best controller's", _extent(found.best_states, found.best_transitions)])
    if _is_measured_against_the_best(found) and not found.maximal:
        rows.append(["gives up", _given_up(found)])
    if confirmed_on and found.is_correct:
        how = f"by the checker, on the plant with the saved {confirmed_on}"
        rows.append(["confirmed", how])
    return rows + list(map(list, grounds(found.rests_on)))


def _left_out(found: ControllerVerdict) -> str:
    return f"{'; '.join(found.left_out)}. Run `check` on the closed loop for those"


def _answer(found: ControllerVerdict, key: str) -> str:
    """Answer in words that define the term, whichever the answer is."""
    answer = getattr(found, key)
    if answer is None:
        return f"not known: whether {_MEANINGS[key]}"
    if key == "maximal" and False in (found.safe, found.nonblocking):
        return "no: it would have to be safe and nonblocking, and allow all that such a one can"
    if key == "nonblocking" and answer and not found.safe:
        return f"yes: {_MEANINGS[key]}; failures and deadlocks count only against safe"
    return f"yes: {_MEANINGS[key]}" if answer else f"no: {_FAULTS[key]}"


def _is_measured_against_the_best(found: ControllerVerdict) -> bool:
    # A faulty controller that blocks nothing would give up nothing, and so look best.
    return found.is_correct and found.given_up is not None and found.maximal is not None


def _given_up(found: ControllerVerdict) -> str:
    if not found.given_up:
        return "no transition for good, but it blocks some on certain runs"
    count = round(Fraction(found.given_up) * (found.best_transitions or 0))
    whole = big_count(found.best_transitions or 0, "transition")
    return f"{big_count(count)} of the best controller's {whole} ({percent(found.given_up)})"


def _extent(states: int, transitions: int | None) -> str:
    return f"{big_count(states, 'state')}, {big_count(transitions or 0, 'transition')}"


def of_explanation(found: ControllerExplanation, detail: Detail) -> Iterator[Block]:
    """Yield a controller's rules and, if it was proven on a plant, its verdict."""
    yield from rules(found, detail)
    if found.verification is not None:
        yield from of_verdict(found.verification)
        yield from traces(found.verification)


def of_closed_loop(loop: ClosedLoop, detail: Detail) -> Iterator[Block]:
    """Yield a controller's rules and verdict, and its plant to step through."""
    verdict = loop.explanation.verification
    assert verdict is not None
    yield from rules(loop.explanation, detail)
    yield from of_verdict(verdict)
    if detail is Detail.INTERACTIVE:
        yield closed_loop_explorer(loop.controller, loop.plant, verdict)
    yield from traces(verdict)


def closed_loop_explorer(
    controller: Controller | Program, plant: Plant, verdict: ControllerVerdict
) -> Explorer:
    """Return the closed loop to step through, with the verdict's traces and each rule's example."""
    if isinstance(controller, Controller):
        program, written = controller.program(), ControllerExplanation(controller, verdict).rules
        is_memoryless = not any(rule.memories() for rule in controller.rules)
    else:
        program, written, is_memoryless = controller, [], False
    closed_loop = plant.under(program)
    plain, copies = controllers_threads(program, recipe_of(closed_loop))
    threads = [ControllerThread(thread=one.name, name=one.name) for one in (*plain, *copies)]
    for index, rule in enumerate(written):
        threads[index] = threads[index]._replace(name=rule["name"], sentence=rule["sentence"])
    # A verdict has no figures for the rules if a limit was in the way.
    for index, use in enumerate(verdict.rules):
        threads[index] = threads[index]._replace(use=use)
    examples = [Script.of_rule(one.thread, one.use) for one in threads if one.use and one.use.event]
    is_a_model = is_memoryless and plant.model is not None
    excerpt = closed_loop_excerpt(closed_loop, verdict, examples, is_a_model)
    found = explorer(excerpt, verdict.violations, rules=threads)
    if excerpt.is_whole and excerpt.is_merged and verdict.states not in (None, excerpt.size):
        extent, *others = found.remarks
        extent += (
            f" The closed loop above has {big_count(verdict.states)}, since it does not count "
            "what the controller remembers."
        )
        return dataclasses.replace(found, remarks=[extent, *others])
    return found


def of_comparison(comparison: ControllerComparison, detail: Detail) -> Iterator[Block]:
    """Yield controllers side by side, and each one's traces."""
    figures = comparison.figures
    caption = f"Controllers of {comparison.plant}"
    if detail >= Detail.FULL:
        caption = "Side by side"
        yield Title(f"{len(figures)} controllers of {comparison.plant}")
    yield Verdict(
        _conclusion(comparison), [[name, _standing(one)] for name, one in figures.items()]
    )
    yield comparison_table(comparison, caption)
    terms = [f"A controller is {key} if {meaning}." for key, meaning in _MEANINGS.items()]
    terms += [
        "States and transitions are the plant's own, as far as the controller allows them.",
        _BEST,
        _GIVES_UP,
    ]
    if _AT_TIMES in map(_share_given_up, figures.values()):
        terms.append(f"“{_AT_TIMES.capitalize()}” means none for good, but some on certain runs.")
    yield Definitions([*terms, SIZE])
    notes = [_verdict(one) for one in figures.values() if one.maximal is None]
    notes += [f"Not checked: {_left_out(one)}." for one in figures.values() if one.left_out]
    notes += [warning for one in figures.values() for warning in one.warnings]
    yield from map(Note, dict.fromkeys(notes))
    for name, found in figures.items():
        yield from traces(found, name)


def _conclusion(comparison: ControllerComparison) -> str:
    """Say which controller is best, and why."""
    figures, best = comparison.figures, comparison.best
    unknown = [name for name, one in figures.items() if one.maximal is None]
    if not best and unknown:
        return f"No controller can be named best: there is no whole verdict on {listed(unknown)}."
    if not best:
        return "No controller is fit for use: each is unsafe or blocking."
    first = figures[best[0]]
    if len(best) > 1:
        why = f"each is {first.summary}"
        if not first.maximal:
            why = f"each is safe and nonblocking, and gives up {_given_up(first)}"
        return f"{listed(best)} tie: {why}.{_smallest({name: figures[name] for name in best})}"
    if first.maximal:
        rivals = f" With a whole verdict, {listed(unknown)} might tie with it." if unknown else ""
        return f"{best[0]} is best: it alone is {first.summary}.{rivals}"
    if sum(one.is_correct for one in figures.values()) == 1:
        return f"{best[0]} is best: it alone is safe and nonblocking, though it is not maximal."
    return (
        f"{best[0]} is best: of those that are safe and nonblocking it gives up least, "
        "though it is not maximal."
    )


def _smallest(tied: Mapping[str, ControllerVerdict]) -> str:
    """Name the smallest of some controllers, if each has a size and one is below all others."""
    sizes = {name: one.size for name, one in tied.items() if one.size is not None}
    if len(sizes) < len(tied):
        return ""
    first, second, *_ = sorted(sizes, key=sizes.__getitem__)
    if sizes[first] == sizes[second]:
        return ""
    return f" The smallest is {first}, {sizes[first]} against {sizes[second]}."


def _standing(found: ControllerVerdict) -> str:
    if _is_measured_against_the_best(found) and not found.maximal:
        return f"{found.summary}: it gives up {_given_up(found)}"
    return found.summary


def comparison_table(comparison: ControllerComparison, caption: str = "") -> Table:
    """Return a row for each controller, and one for the best there is."""
    rows = []
    for name, found in comparison.figures.items():
        answers = [_ANSWERS[answer] for answer in (found.safe, found.nonblocking, found.maximal)]
        extent = [count_cell(found.states), count_cell(found.transitions)]
        rows.append([name, *answers, *extent, _share_given_up(found), count_cell(found.size)])
    best = next((one for one in comparison.figures.values() if one.best_states), None)
    if best is not None:
        extent = [count_cell(best.best_states), count_cell(best.best_transitions)]
        rows.append(["(the best controller)", "yes", "yes", "yes", *extent, percent(0), "-"])
    headings = ["controller", *_MEANINGS, "states", "transitions", "gives up", "size"]
    return Table(caption, headings, rows, word_columns=4)


def _share_given_up(found: ControllerVerdict) -> str:
    if not _is_measured_against_the_best(found):
        return "-"
    return percent(found.given_up) if found.given_up or found.maximal else _AT_TIMES
