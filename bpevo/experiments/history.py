"""A run's history: one CSV row for each generation."""

from __future__ import annotations

import csv
import hashlib
import io
import math
import os
import re
from pathlib import Path
from typing import Any

from bpevo.experiments.folder import HISTORY
from bpfiles import InputError, Outputs, read_text, writing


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
        # A history that an earlier release began may lack a column.
        writer.writerow([row[key] for key in row if key in (self._columns or row)])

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
        self._rows += content.count(b"\n") - bool(content and not self._rows)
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
