"""The page of a program's check: the verdict in words, and the explorer.

`bpevo check` imports this, so it loads neither games nor plots.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator

from bpevo.reports.blocks import (
    Block,
    Definitions,
    Note,
    Title,
    Verbatim,
    Verdict,
    big_count,
)
from bpevo.reports.explorer import VIOLATIONS, explorer
from bpevo.reports.media import html
from verification.checker.result import CheckResult
from verification.checker.violations import Violation
from verification.excerpts.building import Excerpt

_VERDICTS = {
    "holds": "HOLDS: no run of the program breaks anything that was checked",
    "violated": "VIOLATED: the program fails its check",
    "incomplete": "INCOMPLETE: the check did not finish, so it proves nothing",
}
_TERMS = (
    "A state is where each b-thread stands, with its variables and the shared context. "
    "A transition leads from one state to the next, by one event.",
)
_UNNAMED = ("deadlock", "unreachable")
"""The kinds whose culprits the page shows elsewhere."""
_COUNT = re.compile(r"\b[1-9]\d{0,2}(,\d{3})+\b")
_LONGEST_MESSAGE = 600
_LONGEST_LISTING = 8000


def check_page(title: str, result: CheckResult, excerpt: Excerpt) -> str:
    """Return the page of a check: its verdict, and the program to step through."""
    return html.document(_of_check(title, result, excerpt))


def _of_check(title: str, result: CheckResult, excerpt: Excerpt) -> Iterator[Block]:
    yield Title(title)
    yield Verdict(_VERDICTS[result.verdict], list(_facts(result)), is_a_pass=bool(result))
    yield Definitions(_TERMS)
    if result.reason:
        yield Note(result.reason)
    yield from (Note(one.message) for one in result.violations if one.kind == "unreachable")
    yield from map(Note, result.warnings)
    yield explorer(excerpt, result.violations, result.witnesses)
    yield Verbatim("As the terminal prints it", _shortened(str(result)))


def _facts(result: CheckResult) -> Iterator[tuple[str, str]]:
    by_kind: dict[str, list[Violation]] = {}
    for violation in result.violations:
        by_kind.setdefault(violation.kind, []).append(violation)
    for kind, (first, *others) in by_kind.items():
        title, meaning = VIOLATIONS[kind]
        if kind not in _UNNAMED:
            meaning += f" Here: {textwrap.shorten(in_one_line(first.message), _LONGEST_MESSAGE)}"
        if others:
            title += f" (the first of {len(others) + 1})"
        yield title.lower(), meaning
    yield from result.provisos
    extent = f"{big_count(result.states, 'state')}, {big_count(result.transitions, 'transition')}"
    yield "checked" if result else "seen before the check stopped", extent
    for name, probability in result.probabilities.items():
        yield f"probability of {name!r}", f"{probability:.10g}"
    if result.stopping:
        yield "stopping", result.stopping
    yield from grounds(result.rests_on)


def grounds(rests_on: Iterable[str]) -> list[tuple[str, str]]:
    """Return what a verdict rests on as labelled facts, with huge counts rounded."""

    def rounded(count: re.Match[str]) -> str:
        return big_count(int(count[0].replace(",", "")))

    return [("rests on", _COUNT.sub(rounded, ground)) for ground in rests_on]


def in_one_line(message: str) -> str:
    """Return a violation's message with its further lines in brackets."""
    cause, *details = (line.strip() for line in message.splitlines() or [""])
    return f"{cause} ({'; '.join(details)})" if details else cause


def _shortened(listing: str) -> str:
    if len(listing) <= _LONGEST_LISTING:
        return listing
    half = _LONGEST_LISTING // 2
    return f"{listing[:half]}…\n(The middle is left out.)\n…{listing[-half:]}"
