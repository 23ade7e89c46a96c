"""A batch's one summary, and its tables as CSV and LaTeX."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat

from bpevo.experiments.folder import SUMMARY, TABLES
from bpevo.experiments.results import Rate, Run, load_run
from bpevo.experiments.statistics import MEASURES, Row, measures_in
from bpevo.experiments.stored import read_stored
from bpfiles import Displayable, InputError, Outputs, json_text, to_csv
from verification import percent

FORMAT = 1
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "[": "{[}",
}


@dataclass(frozen=True)
class Batch(Displayable):
    """Many runs: a row for each in `runs`, one for each variant in `variants`, and rank `tests`."""

    folder: Path
    name: str
    variants: list[Row]
    tests: list[Row]
    runs: list[Row]
    game: Any = field(default=None, repr=False, compare=False)
    """The plant or the game in Python, if its runs need one to be opened."""
    plant: str | None = None
    """The name of the plant, if its runs evolved controllers."""

    def load(self, row: Row) -> Run:
        """Open the run behind one row of `runs`."""
        return load_run(self.folder / row["folder"], self.game)

    def to_json(self) -> dict[str, Any]:
        """Return the summary as plain data."""
        return {"folder": str(self.folder), **self._stored()}

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return the headings and rows of the variants' table: medians, with quartiles."""
        headings = ["variant", "success (95% CI)", "seconds", "candidates", "size"]
        headings.append("given up" if self.plant else "optimal play")
        rows = []
        for variant in self.variants:
            low, high = (percent(end, 0) for end in variant["success_interval"])
            success = f"{variant['successes']}/{variant['runs']} ({low}-{high})"
            rate = variant.get(measures_in(variant)[-1])
            spreads = [
                _spread(variant[key], ".1f" if key == "seconds" else ",.0f") for key in MEASURES[:3]
            ]
            rows.append([variant["name"], success, *spreads, percent(rate and rate["median"])])
        return headings, rows

    def save(self) -> None:
        """Write the summary and its tables into the batch's folder."""
        outputs = Outputs(self.folder)
        for name, content in self.files().items():
            outputs.write(name, content)

    def files(self) -> dict[str, str]:
        """Return the tables and, last, the summary, by their file names."""
        variants = [_flat(variant) for variant in self.variants]
        tables = to_csv(self.runs), to_csv(variants), _latex(*self.table())
        return {**dict(zip(TABLES, tables, strict=True)), SUMMARY: json_text(self._stored())}

    def _stored(self) -> dict[str, Any]:
        parts = {"variants": self.variants, "tests": self.tests, "runs": self.runs}
        plant = {"plant": self.plant} if self.plant else {}
        return {"format": FORMAT, "name": self.name, **plant, **parts}


class _Quartiles(BaseModel):
    lower: FiniteFloat
    median: FiniteFloat
    upper: FiniteFloat


class _Variant(BaseModel):
    name: str
    runs: int
    successes: int
    success_interval: tuple[FiniteFloat, FiniteFloat]
    seconds: _Quartiles | None
    candidates: _Quartiles | None
    size: _Quartiles | None
    optimal_play_rate: _Quartiles | None = None
    given_up: _Quartiles | None = None


class _Test(BaseModel):
    first: str
    second: str
    first_better: Rate
    adjusted_p_value: Rate


class _RunRow(BaseModel):
    variant: str
    seed: int
    success: bool
    folder: str
    error: str | None


class _Stored(BaseModel):
    name: str
    plant: str | None = None
    variants: list[_Variant]
    tests: list[_Test]
    runs: list[_RunRow]


def load_batch(folder: Path, game: Any = None) -> Batch:
    """Open a finished batch's folder."""
    if not (folder / SUMMARY).exists():
        raise InputError(f"{folder}: this batch has not finished; continue it with --resume")
    data = read_stored(folder / SUMMARY, FORMAT, _Stored)
    parts = data["name"], data["variants"], data["tests"], data["runs"]
    return Batch(folder, *parts, game, data.get("plant"))


def _spread(found: dict[str, float] | None, style: str) -> str:
    if found is None:
        return "-"
    return f"{found['median']:{style}} ({found['lower']:{style}}-{found['upper']:{style}})"


def _flat(variant: Row) -> Row:
    measures = measures_in(variant)
    row = {
        key: value for key, value in variant.items() if key not in (*measures, "success_interval")
    }
    row["success_low"], row["success_high"] = variant["success_interval"]
    for key in measures:
        row |= {
            f"{key}_{part}": (variant.get(key) or {}).get(part)
            for part in ("lower", "median", "upper")
        }
    return row


def _latex(headings: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        escaped = [
            re.sub(r"[\\~^<>\[&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), c) for c in cells
        ]
        return " & ".join(escaped) + r" \\"

    columns = "l" + "r" * (len(headings) - 1)
    head = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", line(headings), r"\hline"]
    return "\n".join([*head, *map(line, rows), r"\hline", r"\end{tabular}", ""])
