"""A run's history and its checkpoint, from which it is resumed.

The two are saved together. The checkpoint says how much of the history it vouches for, so a run
that was killed at any moment goes on as if it had never stopped.
"""

from __future__ import annotations

import csv
import hashlib
import io
import json
import math
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from bpevo.experiments.folder import HISTORY, require_format
from bpfiles.errors import InputError
from bpfiles.reading import read_json, read_text
from bpfiles.writing import Outputs, write_file, writing
from gp.evolution import Memento
from gp.problem import Problem

_CHECKPOINT_FORMAT = 2
_GENOME_LISTS = ("population", "hall_of_fame", "front")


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
