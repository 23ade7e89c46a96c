"""A finished batch, as its summary holds it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat, model_validator

from bpevo.experiments.batch.statistics import Row, compare_quality, measures_in, rank_tests
from bpevo.experiments.batch.winner import Contest, contest
from bpevo.experiments.folder import PLAN, SUMMARY, TABLES, read_plan, read_stored
from bpevo.experiments.results import Rate, Run, load_run
from bpevo.subjects.subject import System
from bpevo.subjects.task import value_in
from bpfiles.display import Displayable
from bpfiles.errors import InputError
from bpfiles.schema import Document, plain_numbers
from bpfiles.writing import Outputs, json_text, to_csv

FORMAT = 1


@dataclass(frozen=True)
class Batch(Displayable):
    """Many runs: a row for each in `runs`, one for each variant in `variants`, and rank `tests`."""

    folder: Path
    name: str
    variants: list[Row]
    tests: list[Row]
    runs: list[Row]
    code: System | None = field(default=None, repr=False, compare=False)
    """The plant or the game in Python, if its runs need one to be opened."""
    plant: str | None = None
    """The name of the plant, if its runs evolved controllers."""
    quality: Row | None = field(default=None, repr=False)
    """The champions compared after the same number of candidates, and at the end."""

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def is_incomplete(self) -> bool:
        """Whether some run failed."""
        return any(row["error"] for row in self.runs)

    @cached_property
    def configs(self) -> list[Document]:
        """Each variant's config as plain data, which needs neither its game nor its plant."""
        variants = read_plan(self.folder)["variants"]
        return [Document.of(data, str(self.folder / PLAN)) for data in variants.values()]

    @property
    def stops_at_success(self) -> bool:
        """Whether every variant has a target, so that a run's effort is what its success cost."""
        return all(value_in(config, "stop", "target") != "none" for config in self.configs)

    @cached_property
    def contest(self) -> Contest | None:
        """How the leading variant stands against each other one, if there are several."""
        if len(self.variants) < 2:
            return None
        cost = "candidates" if self.stops_at_success else "size"
        try:
            return contest(self.runs, self.tests, self.quality, cost)
        except (LookupError, TypeError, ValueError):
            cause = "its tests do not fit its runs"
            raise InputError(f"{self.folder / SUMMARY}: is damaged: {cause}") from None

    @property
    def winner(self) -> str | None:
        """The name of the variant that beats every other one by more than chance, if any does."""
        return self.contest.winner if self.contest else None

    def at_budget(self, candidates: int) -> Batch:
        """Return the batch with its `quality` taken after this many candidates."""
        candidates = plain_numbers(candidates)
        if type(candidates) is not int or candidates < 1:
            raise InputError(f"a budget is a number of candidates from 1 up, not {candidates!r}")
        return replace(self, quality=compare_quality(self.folder, self.runs, candidates))

    def load(self, row: Row) -> Run:
        """Open the run behind one row of `runs`."""
        return load_run(self.folder / row["folder"], self.code)

    def confirmed_runs(self) -> list[Run]:
        """Open each run that finished, and refuse one that is no longer as the summary says."""
        rows = [row for row in self.runs if not row["error"]]
        runs = list(map(self.load, rows))
        for row, run in zip(rows, runs, strict=True):
            if (row["success"], row["size"]) != (run.success, run.champion.size):
                raise InputError(
                    f"{run.folder}: is no longer as {self.folder / SUMMARY} says; "
                    "to sum the runs up again, repeat the batch's command with --resume"
                )
        return runs

    def to_json(self) -> dict[str, Any]:
        """Return the summary as plain data."""
        return {"folder": str(self.folder), **self._stored()}

    def save(self, latex: Callable[[Batch], str]) -> None:
        """Write the tables and, last, the summary into the folder. `latex` draws the tables."""
        outputs = Outputs(self.folder)
        variants = [_flat(variant) for variant in self.variants]
        tables = to_csv(self.runs), to_csv(variants), latex(self)
        for name, content in zip(TABLES, tables, strict=True):
            outputs.write(name, content)
        outputs.write(SUMMARY, json_text(self._stored()))

    def _stored(self) -> dict[str, Any]:
        keys = ("name", "plant", "variants", "tests", "runs", "quality")
        data = {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
        if self.contest:  # For other readers. An opened batch works it out again.
            data["contest"] = self.contest.to_json()
        return {"format": FORMAT, **data}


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
    measure: str
    first: str
    second: str
    first_better: Rate
    p_value: Rate
    adjusted_p_value: Rate


class _RunRow(BaseModel):
    variant: str
    seed: int
    success: bool
    seconds: FiniteFloat | None
    candidates: int | None
    size: int | None
    folder: str
    error: str | None


class _QualityOfVariant(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, _Quartiles | None]
    name: str
    runs: int
    without_value: int
    size: _Quartiles | None


class _Quality(BaseModel):
    budget: int
    measure: Literal["errors", "cost"]
    partial: bool
    final: list[Literal["final_cost", "optimal_play_rate", "loss_probability", "given_up"]]
    variants: list[_QualityOfVariant]
    tests: list[_Test]
    runs: list[dict[str, Any]]

    @model_validator(mode="after")
    def _has_its_measures(self) -> _Quality:
        if any({self.measure, *self.final} - set(one.model_extra or ()) for one in self.variants):
            raise ValueError("a variant lacks a measure")
        return self


class _StoredBatch(BaseModel):
    name: str
    plant: str | None = None
    variants: list[_Variant]
    tests: list[_Test]
    runs: list[_RunRow]
    quality: _Quality | None = None


def load_batch(folder: Path, code: System | None = None) -> Batch:
    """Open a finished batch's folder."""
    if not (folder / SUMMARY).exists():
        raise InputError(f"{folder}: this batch has not finished; continue it with --resume")
    data = read_stored(folder / SUMMARY, FORMAT, _StoredBatch)
    tests, runs, quality = data["tests"], data["runs"], data.get("quality")
    if quality is None:
        # A summary without it has p from an approximation that ties make wrong.
        tests = rank_tests(runs)
        with contextlib.suppress(InputError):
            quality = compare_quality(folder, runs)
    parts = data["name"], data["variants"], tests, runs
    return Batch(folder, *parts, code, data.get("plant"), quality)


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
