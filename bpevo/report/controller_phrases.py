"""The words and figures about controllers that the terminal and the report have in common."""

from __future__ import annotations

import json
from typing import Any

from bpevo.experiments.folder import CHAMPION
from bpevo.experiments.results import Run
from bpevo.plants.judging import ControllerComparison, ControllerExplanation
from bpevo.report.tables import Rows, with_own_costs
from bpfiles import counted
from verification import ControllerVerdict, percent

SIZES = "Sizes"
USAGE = "To use it"
NO_RULES = "It has no rules, and blocks nothing."
SIZE = (
    "Size is the number of facts in a controller's conditions, plus the events that its rules "
    "single out from the controllable ones."
)
CASE = "A case is an event in a state."
SIZES_NOTE = (
    "The greedy cover is a quick, plain set of rules for the same task. "
    "The table has an entry wherever a state offers a controllable event."
)
FRONT_NOTE = (
    "A decision is to allow or block an event, and is wrong if the best controller differs."
)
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


def short_verdict(found: ControllerVerdict) -> str:
    """Return the verdict in a few words."""
    if found.maximal:
        return "proven safe, nonblocking and maximal"
    if found.safe is False:
        return "unsafe"
    if found.nonblocking is False:
        return "blocking"
    return "no verdict" if found.maximal is None else "safe and nonblocking, but not maximal"


def verdict(found: ControllerVerdict) -> str:
    """Return the verdict as a sentence."""
    reason = f": {found.reason}" if found.maximal is None else ""
    return f"{short_verdict(found).upper()}: {found.controller} on {found.plant}{reason}"


def figure_rows(found: ControllerVerdict, of_a_run: bool = False) -> list[list[str]]:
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
    if of_a_run and found.is_correct:
        rows.append(
            ["confirmed", f"by the general checker, on the plant with the saved {CHAMPION}"]
        )
    return rows + [["rests on", ground] for ground in found.rests_on]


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
    """A faulty controller that blocks nothing would give up nothing, and so look best."""
    return found.is_correct and found.given_up is not None and found.maximal is not None


def _given_up(found: ControllerVerdict) -> str:
    if not found.given_up:
        return "no transition for good, but it blocks some on certain runs"
    count = round(found.given_up * (found.best_transitions or 0))
    whole = counted(found.best_transitions or 0, "transition")
    return f"{count:,} of the best controller's {whole} ({percent(found.given_up)})"


def verdict_terms(found: ControllerVerdict) -> list[str]:
    """Define what `figure_rows` does not."""
    has_rows = found.safe is not None
    terms = {_CLOSED_LOOP: found.states is not None, _BEST: has_rows and found.best_states}
    return [term for term, appears in terms.items() if appears]


def comparison_terms(comparison: ControllerComparison) -> list[str]:
    """Define the headings of `comparison_table`."""
    terms = [f"A controller is {key} if {meaning}." for key, meaning in _MEANINGS.items()]
    terms += ["States and transitions are the plant's own, as far as the controller allows them."]
    terms += [_BEST, _GIVES_UP]
    if _AT_TIMES in map(_share_given_up, comparison.figures.values()):
        terms += [f"“{_AT_TIMES.capitalize()}” means none for good, but some on certain runs."]
    return [*terms, SIZE]


def _share_given_up(found: ControllerVerdict) -> str:
    if not _is_measured_against_the_best(found):
        return "-"
    return percent(found.given_up) if found.given_up or found.maximal else _AT_TIMES


def _extent(states: int, transitions: int | None) -> str:
    return f"{counted(states, 'state')}, {counted(transitions or 0, 'transition')}"


def traces(found: ControllerVerdict) -> list[tuple[str, str]]:
    """Return the shortest traces to a failure and to a needless block, each with a heading."""
    headings = {True: "Shortest needless block", False: "Shortest counterexample"}
    return [(headings[one.kind == "needless-block"], str(one)) for one in found.violations]


def rule_facts(rule: dict[str, Any]) -> list[str]:
    """Say what a rule blocks in the closed loop, if that was measured."""
    if "blocks" not in rule:
        return []
    if not rule["blocks"]:
        return ["Never blocks anything."]
    needless = f". There is no need to in {rule['needless']:,}" if rule["needless"] else ""
    when = f"after {', '.join(rule['trace'])}" if rule["trace"] else "at the start"
    return [
        f"Blocks in {counted(rule['blocks'], 'case')}, and is the only rule to do so in "
        f"{rule['alone']:,}{needless}.",
        f"For example, it blocks {rule['event']} {when}.",
    ]


def rule_terms(found: ControllerExplanation) -> list[str]:
    """Define what stands beside the rules."""
    terms = {SIZE: found.controller, CASE: any(rule.get("blocks") for rule in found.rules)}
    return [term for term, appears in terms.items() if appears]


def comparison_table(comparison: ControllerComparison) -> Rows:
    """Return a row for each controller, and one for the best there is."""
    rows = [
        [
            name,
            *[_ANSWERS[answer] for answer in (found.safe, found.nonblocking, found.maximal)],
            *map(_figure, (found.states, found.transitions)),
            _share_given_up(found),
            _figure(found.size),
        ]
        for name, found in comparison.figures.items()
    ]
    for best in [one for one in comparison.figures.values() if one.best_states][:1]:
        figures = map(_figure, (best.best_states, best.best_transitions))
        rows.append(["(the best controller)", *["yes"] * 3, *figures, percent(0), "-"])
    headings = ["safe", "nonblocking", "maximal", "states", "transitions", "gives up", "size"]
    return ["controller", *headings], rows


def comparison_notes(comparison: ControllerComparison) -> list[str]:
    """Say why a verdict is missing, and what else the checker warns of."""
    found = comparison.figures.values()
    notes = [verdict(one) for one in found if one.maximal is None]
    notes += [f"Not checked: {_left_out(one)}." for one in found if one.left_out]
    return list(dict.fromkeys([*notes, *[warning for one in found for warning in one.warnings]]))


def comparison_traces(comparison: ControllerComparison) -> list[tuple[str, str]]:
    """Return each controller's traces."""
    return [
        (f"{heading} of {name}", trace)
        for name, found in comparison.figures.items()
        for heading, trace in traces(found)
    ]


def _figure(count: int | None) -> str:
    return "-" if count is None else f"{count:,}"


def size_table(run: Run) -> Rows:
    """Return the champion's size beside a greedy cover's and the best controller's table."""
    found, champion = run.verification, run.champion
    rows = [
        [f"evolved, {counted(len(champion.rules), 'rule')}", _figure(champion.size)],
        ["greedy cover, on the same facts", _figure(run.greedy_size)],
    ]
    if found.best_states:
        table = f"best controller's table, {counted(found.best_states, 'state')}"
        entries = "entry" if found.best_decisions == 1 else "entries"
        rows.append([table, f"{_figure(found.best_decisions)} {entries}"])
    return ["controller", "size"], rows


def front_table(run: Run) -> Rows:
    """Return the best controller of each size."""
    rows = [[str(row["size"]), f"{row['errors']:,.0f}", row["file"]] for row in run.front]
    return with_own_costs(run, ["size", "wrong decisions", "file"], rows)


def usage(run: Run) -> str:
    """Return the line of Python that adds a run's champion to the user's program."""
    path = json.dumps((run.folder / CHAMPION).as_posix(), ensure_ascii=False)
    return f"program.include(bpevo.controller({path}))"
