"""The words and figures about controllers that the terminal and the report have in common."""

from __future__ import annotations

import json
from typing import Any

from bpevo.experiments.folder import CHAMPION
from bpevo.experiments.results import Run
from bpevo.plants.judging import ControllerComparison
from bpevo.tables import Rows, with_own_costs
from verification import ControllerVerdict, percent

SIZES = "Sizes"
USAGE = "To use it"
NO_RULES = "It has no rules, and blocks nothing."
_ANSWERS = {True: "yes", False: "no", None: "not known"}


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
    meanings = {
        "safe": "no failure and no deadlock can be reached",
        "nonblocking": "every goal of the plant stays within reach",
        "maximal": "it allows all that any such controller could",
    }
    rows = [
        [key, f"yes: {meaning}" if getattr(found, key) else _ANSWERS[getattr(found, key)]]
        for key, meaning in meanings.items()
    ]
    if found.states is not None:
        rows.append(["closed loop", _extent(found.states, found.transitions)])
    if found.best_states:
        rows.append(["best controller's", _extent(found.best_states, found.best_transitions)])
    if found.given_up:
        rows.append(["gives up", f"{percent(found.given_up)} of the best controller's transitions"])
    if of_a_run and found.is_correct:
        rows.append(
            ["confirmed", f"by the general checker, on the plant with the saved {CHAMPION}"]
        )
    return rows + [["rests on", ground] for ground in found.rests_on]


def _extent(states: int, transitions: int | None) -> str:
    return f"{_counted(states, 'state')}, {_counted(transitions or 0, 'transition')}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def traces(found: ControllerVerdict) -> list[tuple[str, str]]:
    """Return the shortest traces to a failure and to a needless block, each with a heading."""
    failure = None if found.counterexample == found.needless_block else found.counterexample
    both = {"Shortest counterexample": failure, "Shortest needless block": found.needless_block}
    return [(heading, str(violation)) for heading, violation in both.items() if violation]


def rule_facts(rule: dict[str, Any]) -> list[str]:
    """Say what a rule blocks in the closed loop, if that was measured."""
    if "blocks" not in rule:
        return []
    if not rule["blocks"]:
        return ["Never blocks anything."]
    needless = f", {rule['needless']:,} without need" if rule["needless"] else ""
    when = f"after {', '.join(rule['trace'])}" if rule["trace"] else "at the start"
    return [
        f"Blocks in {_counted(rule['blocks'], 'case')}, {rule['alone']:,} of them alone{needless}.",
        f"For example {rule['event']}, {when}.",
    ]


def comparison_table(comparison: ControllerComparison) -> Rows:
    """Return a row for each controller, and one for the best there is."""
    rows = [
        [
            name,
            *[_ANSWERS[answer] for answer in (found.safe, found.nonblocking, found.maximal)],
            *map(_figure, (found.states, found.transitions)),
            percent(found.given_up),
            _figure(found.size),
        ]
        for name, found in comparison.figures.items()
    ]
    for best in [one for one in comparison.figures.values() if one.best_states][:1]:
        figures = map(_figure, (best.best_states, best.best_transitions))
        rows.append(["(the best possible)", *["yes"] * 3, *figures, percent(0), "-"])
    headings = ["safe", "nonblocking", "maximal", "states", "transitions", "gives up", "size"]
    return ["controller", *headings], rows


def comparison_notes(comparison: ControllerComparison) -> list[str]:
    """Say why a verdict is missing, and what else the checker warns of."""
    found = comparison.figures.values()
    notes = [verdict(one) for one in found if one.maximal is None]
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
        [f"evolved, {_counted(len(champion.rules), 'rule')}", _figure(champion.size)],
        ["greedy cover, on the same facts", _figure(run.greedy_size)],
    ]
    if found.best_states:
        table = f"best controller's table, {_counted(found.best_states, 'state')}"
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
