"""A batch's tables in words and figures, for the terminal, the page and LaTeX alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bpevo.experiments.statistics import RESAMPLES, Row
from bpfiles import counted
from verification import percent

_LABELS = {
    "optimal_play_rate": "optimal play",
    "loss_probability": "losses",
    "given_up": "given up",
    "final_cost": "cost",
}
_DIRECTION = (
    "A is Vargha and Delaney's: the chance that a run of the first is better than a run of the "
    "second, with a tie as half. Above 0.5 favours the first."
)
_PARTIAL = (
    "PARTIAL: fitness.floor leaves out unlikely positions, fewer as a run improves, so errors "
    "above 0 are lower bounds that differ in what they count. Rest a claim on the final champions."
)


class Table(NamedTuple):
    """The first `left` columns are words, and the rest figures."""

    caption: str
    headings: list[str]
    rows: list[list[str]]
    left: int = 1
    note: str = ""


def spread(found: dict[str, float] | None, style: str) -> str:
    """Return a median with its quartiles."""
    if found is None:
        return "-"
    lower, median, upper = (
        percent(found[part]) if style == "%" else format(found[part], style)
        for part in ("lower", "median", "upper")
    )
    return f"{median} ({lower}{' to ' if '-' in lower + upper else '-'}{upper})"


def of_tests(tests: Sequence[Row]) -> Iterator[Table]:
    """Yield the table that compares what success cost, if there are several variants."""
    note = f"Less is better, and a run without success ranks last. {_DIRECTION}"
    yield from _pairs("Rank tests of reaching the target", tests, note)


def of_quality(quality: Row | None) -> Iterator[Table]:
    """Yield the champions' figures at the budget and at the end, each with its tests."""
    if quality is None:
        return
    measure, variants, final = quality["measure"], quality["variants"], quality["final"]
    budget = f"after {counted(quality['budget'], 'candidate')}"
    notes = ["Before simplifying. A run that met its target earlier keeps its last figures."]
    notes += [_PARTIAL] * quality["partial"]
    notes += [
        f"Not compared: {one['name']}, since the history of {one['without_value']} of its "
        f"{counted(one['runs'], 'run')} does not cover this budget."
        for one in variants
        if one["without_value"]
    ]
    label = f"partial {measure}" if quality["partial"] and measure == "errors" else measure
    yield Table(
        f"Champions {budget}: medians, with quartiles",
        ["variant", "runs", label, "size"],
        [
            [one["name"], str(one["runs"]), spread(one[measure], ".4g"), spread(one["size"], "g")]
            for one in variants
        ],
        note=" ".join(notes),
    )
    tests = [{**test, "measure": label} for test in quality["tests"] if test["measure"] == measure]
    better = "Fewer errors are" if measure == "errors" else "A lower cost is"
    note = f"{better} better, and then a smaller size. A above 0.5 favours the first."
    yield from _pairs(f"Rank tests {budget}", tests, note)
    styles = {key: ".4g" if key == "final_cost" else "%" for key in final}
    yield Table(
        "Final champions: medians, with quartiles",
        ["variant", *(_LABELS[key] for key in final)],
        [[one["name"], *(spread(one[key], styles[key]) for key in final)] for one in variants],
        note="The verifier's exact figures, each at its run's own end: the budgets are equal only "
        "if stop.candidates ended the runs without success. "
        + (
            "A champion that is unsafe or blocking has no figure, and ranks last."
            if "given_up" in final
            else "Each is that of the worst seat and game; losses are against a random X."
        ),
    )
    tests = [test for test in quality["tests"] if test["measure"] in final]
    yield from _pairs("Rank tests of the final champions", tests, "A above 0.5 favours the first.")


def _pairs(caption: str, tests: Sequence[Row], note: str) -> Iterator[Table]:
    if not tests:
        return
    measures = list(dict.fromkeys(test["measure"] for test in tests))
    rows: dict[tuple[str, str], list[str]] = {}
    for test in tests:
        pair, column = (test["first"], test["second"]), 2 + 2 * measures.index(test["measure"])
        row = rows.setdefault(pair, [*pair, *["-", "-"] * len(measures)])
        row[column : column + 2] = f"{test['first_better']:.2f}", f"{test['adjusted_p_value']:.2g}"
    is_exact = all(test.get("method") == "exact" for test in tests)
    method = "exact" if is_exact else f"from {RESAMPLES:,} seeded resamples"
    headings = [part for key in measures for part in (f"{_LABELS.get(key, key)}: A", "p")]
    note += f" p: two-sided Mann-Whitney permutation test, {method}, after Holm's correction."
    yield Table(caption, ["first", "second", *headings], list(rows.values()), 2, note)
