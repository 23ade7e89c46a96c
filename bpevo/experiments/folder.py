"""A run's or a batch's folder: its name, its lock, and the names and versions of its files.

All that is read back may have been edited or damaged, and is checked.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel, ValidationError

from bpevo.subjects.subject import CHAMPION, CONFIG
from bpfiles.errors import InputError
from bpfiles.reading import read_json, read_text
from bpfiles.schema import complaint
from bpfiles.writing import RECORD, Outputs, is_draft, json_text, writing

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
