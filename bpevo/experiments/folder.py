"""A run's folder: its name, the names of its files, and who may use it."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

import filelock

from bpfiles import RECORD, InputError, is_draft, read_text, writing

CONFIG = "config.yaml"
CHAMPION = "champion.yaml"
HISTORY = "history.csv"
CHECKPOINT = "checkpoint.json"
RESULT = "result.json"
REPORT = "report.html"
FRONT = "front"
PLAN = "batch.json"
SUMMARY = "summary.json"
TABLES = ("runs.csv", "summary.csv", "summary.tex")
_LOCK = ".lock"
_WRITTEN = (CONFIG, CHAMPION, HISTORY, CHECKPOINT, RESULT, REPORT, PLAN, SUMMARY, *TABLES, RECORD)
# The last three appear when a folder is merely looked at, on macOS and Windows.
_NOT_CONTENT = (_LOCK, RECORD, ".DS_Store", "Thumbs.db", "desktop.ini")


def folder_name(name: str) -> str:
    """Return a name that is safe as one part of a path."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip("-.")[-100:] or "run"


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
    return [None, *itertools.takewhile(os.path.exists, _numbered(name))][-1]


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
    # Before its first checkpoint, a run writes its config with every key, and then its history.
    return (names == {CONFIG} or HISTORY in names) and "\nplugins:" in read_text(folder / CONFIG)
