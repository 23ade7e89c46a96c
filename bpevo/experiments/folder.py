"""A run's folder: its name, its lock, and the files by which a run is resumed and read back.

The history and the checkpoint are saved together. The checkpoint says how much of the history it
vouches for, so a run that was killed at any moment goes on as if it had never stopped. All that is
read back may have been edited or damaged, and is checked.
"""

from __future__ import annotations

import contextlib
import csv
import hashlib
import io
import itertools
import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
from pydantic import BaseModel, ValidationError

from bpevo.subjects.subject import CHAMPION as CHAMPION
from bpevo.subjects.subject import CONFIG as CONFIG
from bpfiles.errors import InputError
from bpfiles.reading import read_json, read_text
from bpfiles.schema import complaint
from bpfiles.writing import RECORD, Outputs, is_draft, json_text, write_file, writing
from gp.evolution import Memento
from gp.problem import Problem

TESTS = "tests.txt"
HISTORY = "history.csv"
CHECKPOINT = "checkpoint.json"
RESULT = "result.json"
REPORT = "report.html"
FRONT = "front"
PLAN = "batch.json"
SUMMARY = "summary.json"
TABLES = ("runs.csv", "summary.csv", "summary.tex")
_LOCK = ".lock"
_OF_A_RUN = (CONFIG, TESTS, CHAMPION, HISTORY, CHECKPOINT, RESULT)
_WRITTEN = (*_OF_A_RUN, REPORT, PLAN, SUMMARY, *TABLES, RECORD)
# The last three appear when a folder is merely looked at, on macOS and Windows.
_NOT_CONTENT = (_LOCK, RECORD, ".DS_Store", "Thumbs.db", "desktop.ini")
_TYPE_NAME = re.compile(r"\[|^[A-Z][a-z]|^(int|float|str|bool)$")
_PLAN_FORMAT = 1
_CHECKPOINT_FORMAT = 2
_GENOME_LISTS = ("population", "hall_of_fame", "front")
_LONGEST_NAME = 100


def folder_name(name: str) -> str:
    """Return a name that is safe as one part of a path."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip("-.")[-_LONGEST_NAME:] or "run"


def default_folder(name: str, resume: bool) -> Path:
    """Create a new folder under `runs`, or return the latest of that name to resume."""
    if resume and (latest := latest_folder(name)):
        return latest
    for path in _numbered(name):
        with writing(path):
            path.parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                return path
    raise AssertionError


def latest_folder(name: str) -> Path | None:
    """Return the last folder of that name under `runs`."""
    existing = list(itertools.takewhile(os.path.exists, _numbered(name)))
    return existing[-1] if existing else None


def _numbered(name: str) -> Iterator[Path]:
    stem = folder_name(name)
    return (Path("runs", stem if n == 1 else f"{stem}-{n}") for n in itertools.count(1))


@contextlib.contextmanager
def claimed(folder: Path, resume: bool, marker: str | None) -> Iterator[None]:
    """Hold a folder for this process. It must be empty or, to resume, have the file `marker`."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        # The system drops the lock when its process dies, so a kill leaves nothing to clear.
        lock = filelock.FileLock(folder / _LOCK, timeout=0)
        try:
            _require_usable(folder, resume, marker, locked=False)
            lock.acquire()
        except filelock.Timeout:
            raise InputError(f"{folder}: another process is using this folder") from None
    try:
        _require_usable(folder, resume, marker, locked=True)
        with writing(folder):
            for name in os.listdir(folder):
                if is_draft(name, _WRITTEN):
                    (folder / name).unlink()
        yield
    finally:
        lock.release()


def _require_usable(folder: Path, resume: bool, marker: str | None, locked: bool) -> None:
    names = {name for name in os.listdir(folder) if not is_draft(name, _WRITTEN)}
    names.difference_update(_NOT_CONTENT)
    if names and (marker not in names or (marker == CONFIG and not _is_a_run(folder, names))):
        raise InputError(f"{folder}: holds other files; choose an empty or new folder")
    if names and locked and not resume:
        raise InputError(f"{folder}: holds an earlier run; add --resume, or choose another folder")


def _is_a_run(folder: Path, names: set[str]) -> bool:
    """Tell a run from a user's own folder with a `config.yaml`, which resuming would overwrite."""
    if CHECKPOINT in names:
        return True
    # Before its first checkpoint, a run writes its whole config, its tests and its history.
    return (names <= {CONFIG, TESTS} or HISTORY in names) and "\nplugins:" in read_text(
        folder / CONFIG
    )


def read_stored(path: Path, latest: int, *shapes: type[BaseModel]) -> dict[str, Any]:
    """Return a file's data as it is, having made sure of its version and its shape."""
    data: dict[str, Any] = read_json(path)
    require_format(path, data, latest)
    try:
        for shape in shapes:
            shape.model_validate_json(json.dumps(data), strict=True)
    except ValidationError as error:
        detail = error.errors()[0]
        # Within a union, pydantic also lists the type that it tried.
        keys = [str(key) for key in detail["loc"] if not _TYPE_NAME.search(str(key))]
        where = ".".join(keys) or "its content"
        raise InputError(f"{path}: is damaged: {where}: {complaint(detail)}") from None
    return data


def require_format(path: Path, data: Any, latest: int) -> None:
    """Refuse stored JSON that has no version, or a later one."""
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int:
        raise InputError(f"{path}: is damaged: it has no format number")
    if version > latest:
        raise InputError(
            f"{path}: format {version} comes from a later bpevo; this one reads up to {latest}"
        )


class _StoredPlan(BaseModel):
    seeds: list[int]
    variants: dict[str, dict[str, Any]]


def write_plan(outputs: Outputs, seeds: Sequence[int], variants: dict[str, Any]) -> None:
    """Store a batch's seeds, and each variant's config as plain data."""
    outputs.write(PLAN, json_text({"format": _PLAN_FORMAT, "seeds": seeds, "variants": variants}))


def read_plan(folder: Path) -> dict[str, Any]:
    """Return the `seeds` and `variants` that `write_plan` stored."""
    return read_stored(folder / PLAN, _PLAN_FORMAT, _StoredPlan)


class History:
    """One CSV row for each generation, kept on disk so that memory stays flat."""

    def __init__(self, outputs: Outputs, length: int, rows: int) -> None:
        """Continue after the `rows` that a checkpoint vouches for, which took `length` bytes."""
        self._outputs = outputs
        self._path = outputs.folder / HISTORY
        self._pending = io.StringIO()
        self._digest = hashlib.sha256()
        self._rows = rows
        self._columns: list[str] = []
        self.length = length
        if self._size() < length:
            raise InputError(f"{self._path}: is shorter than the checkpoint says; it was damaged")

    def add(self, row: dict[str, Any]) -> None:
        """Note a row, to be written at the next `save`."""
        writer = csv.writer(self._pending, lineterminator="\n")
        if not self._rows and not self._pending.tell():
            writer.writerow(row)
        # A history keeps the columns that it began with, whichever release began it.
        writer.writerow([row.get(column, 0) for column in self._columns or row])

    def drop_other_lines(self) -> None:
        """Leave only the rows that are vouched for. A file that the user edited is kept beside."""
        if os.path.lexists(self._path):
            with writing(self._path):
                lines = self._path.read_bytes().splitlines() if self._rows else []
            rows = [line for line in lines if re.match(rb"\W*generation,|\d+,\d", line)]
            content = b"".join(row + b"\n" for row in rows[: self._rows + 1])
            self._columns = re.findall(r"[a-z_]+", content.partition(b"\n")[0].decode("latin-1"))
            self._outputs.write(HISTORY, content)
            self._digest, self.length = hashlib.sha256(content), len(content)

    def save(self) -> None:
        """Put the noted rows on disk."""
        if self._size() != self.length:
            self.drop_other_lines()
        content, before = self._pending.getvalue().encode(), self._digest.hexdigest()
        self._digest.update(content)
        self._outputs.note(HISTORY, [before, self._digest.hexdigest()])
        with writing(self._path), self._path.open("ab") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if content and not self._rows:
            self._rows -= 1  # The first line is the header.
        self._rows += content.count(b"\n")
        self.length += len(content)
        self._pending = io.StringIO()

    def _size(self) -> int:
        with writing(self._path):
            return self._path.stat().st_size if self._path.exists() else 0


def read_history(path: Path) -> list[dict[str, float]]:
    """Return the rows of a history file."""
    rows = csv.DictReader(io.StringIO(read_text(path, 2**30)))
    try:
        history = [{key: _number(text) for key, text in row.items()} for row in rows]
    except (ValueError, AttributeError, OverflowError, csv.Error):
        raise InputError(f"{path}:{rows.line_num}: is not a row of numbers") from None
    if not history or not history[0].keys() >= {"generation", "errors", "size"}:
        raise InputError(f"{path}: is damaged: it has no generations with their errors and size")
    return history


def _number(text: str) -> float:
    number = int(text) if text.isdigit() else float(text)
    if not math.isfinite(number):
        raise ValueError(text)
    return number


class Checkpoint(NamedTuple):
    """All that a run needs to go on as if it had never stopped."""

    memento: Memento
    seconds: float
    history_bytes: int
    improved: int
    """The generation that brought the champion."""


def write_checkpoint(path: Path, checkpoint: Checkpoint, problem: Problem[Any]) -> None:
    """Replace the checkpoint in one step."""
    state: dict[str, Any] = checkpoint.memento._asdict()
    pool, numbers = problem.write_parts([genome for key in _GENOME_LISTS for genome in state[key]])
    _share_out(numbers, state)
    state.update(contexts=pool, seconds=checkpoint.seconds, history_bytes=checkpoint.history_bytes)
    state["improved"] = checkpoint.improved
    text = json.dumps(state)
    write_file(
        path, f'{{"format": {_CHECKPOINT_FORMAT}, "sha256": "{_digest(text)}", "state": {text}}}\n'
    )


def read_checkpoint(path: Path, problem: Problem[Any]) -> Checkpoint:
    """Return a checkpoint, or raise an `InputError` and leave the file alone."""
    advice = "nothing was changed. Restore it, or delete it to repeat the search from its start"
    try:
        data = read_json(path)
    except InputError as error:
        raise InputError(f"{error}. The checkpoint is damaged; {advice}") from None
    require_format(path, data, _CHECKPOINT_FORMAT)
    state = data.get("state")
    if _digest(json.dumps(state)) != data.get("sha256"):
        raise InputError(f"{path}: is damaged (its checksum is wrong); {advice}")
    numbers = [own for key in _GENOME_LISTS for own in state[key]]
    _share_out(problem.read_parts(state["contexts"], numbers, str(path)), state)
    memento = Memento(**{key: state[key] for key in Memento._fields if key in state})
    return Checkpoint(memento, state["seconds"], state["history_bytes"], state.get("improved", 0))


def _share_out(items: list[Any], state: dict[str, Any]) -> None:
    """Put the items, in order, in place of the entries of the lists of genomes."""
    remaining = iter(items)
    state.update({key: [next(remaining) for _ in state[key]] for key in _GENOME_LISTS})


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
