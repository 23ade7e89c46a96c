"""The page of a check. `bpevo check` imports this, so it loads neither games nor plots."""

from __future__ import annotations

import textwrap

from bpevo.report.html import explorer
from bpevo.report.html.templating import Page
from bpfiles import counted
from verification import CheckResult, Excerpt, Violation

_VERDICTS = {
    "holds": "HOLDS: no run of the program breaks anything that was checked",
    "violated": "VIOLATED: the program fails its check",
    "incomplete": "INCOMPLETE: the check did not finish, so it proves nothing",
}
_TERMS = (
    "A state is where each b-thread stands, with its variables and the shared context. "
    "A transition leads from one state to the next, by one event.",
)
_LONGEST_LISTING = 8000
_UNNAMED = ("deadlock", "unreachable")
"""The kinds whose culprits the page shows elsewhere."""


def of_check(title: str, result: CheckResult, excerpt: Excerpt) -> Page:
    """Return a check's verdict, with the program to step through."""
    firsts: dict[str, Violation] = {}
    for violation in result.violations:
        firsts.setdefault(violation.kind, violation)
    rows = list(map(_row, firsts.values()))
    extent = f"{counted(result.states, 'state')}, {counted(result.transitions, 'transition')}"
    rows.append(("checked" if result else "seen before the check stopped", extent))
    rows += [(f"probability of {name!r}", f"{p:.10g}") for name, p in result.probabilities.items()]
    if result.stopping:
        rows.append(("stopping", result.stopping))
    rows += [("rests on", ground) for ground in result.rests_on]
    notes = [result.reason] if result.reason else []
    notes += [one.message for one in result.violations if one.kind == "unreachable"]
    return {
        "title": title,
        "proof": {"heading": _VERDICTS[result.verdict], "is_a_pass": bool(result), "rows": rows},
        "terms": _TERMS,
        "notes": [*notes, *result.warnings],
        "explorer": explorer.of_excerpt(excerpt, result.violations, result.witnesses),
        "listings": [("As the terminal prints it", _shortened(str(result)))],
    }


def _shortened(listing: str) -> str:
    if len(listing) <= _LONGEST_LISTING:
        return listing
    half = _LONGEST_LISTING // 2
    return f"{listing[:half]}…\n(The middle is left out.)\n…{listing[-half:]}"


def _row(violation: Violation) -> tuple[str, str]:
    title, meaning = explorer.VIOLATIONS[violation.kind]
    if violation.kind not in _UNNAMED:
        meaning += f" Here: {textwrap.shorten(violation.message, 200)}"
    return title.lower(), meaning
