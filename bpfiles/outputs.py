"""Writing results without losing a file that the user wrote or edited.

A record holds the checksums of what was written, and only a file that matches it is ever replaced
or removed. A record that is missing or damaged therefore costs a spare copy, and never a file.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import logging
import os
import tempfile
from pathlib import Path

import platformdirs

from bpfiles.errors import InputError
from bpfiles.storage import read_json, rename, write_file, write_json, writing

RECORD = ".written.json"
_FORMAT = 1


def require_writable(path: Path) -> None:
    """Refuse, before any work, a place in which no file can be written."""
    if os.path.isdir(path):
        raise InputError(f"{path}: cannot be written: is a directory")
    with writing(path):
        with contextlib.suppress(FileNotFoundError):
            os.lstat(path)
        tempfile.TemporaryFile(dir=path.parent).close()


def write_output(path: Path, content: str | bytes) -> None:
    """Write a file. One that the user wrote or edited is first renamed, with a notice."""
    Outputs(path.parent, ours=os.path.isfile(path.parent / RECORD)).write(path.name, content)


class Outputs:
    """The files that bpevo writes in one folder, by their paths from it."""

    def __init__(self, folder: Path, ours: bool = True) -> None:
        """A folder that is `ours` carries its record along; for any other it is in the cache."""
        self.folder = folder
        self._ours = ours

    def write(self, name: str, content: str | bytes) -> None:
        """Write a file in one step, having set aside one that is the user's."""
        path, data = self.folder / name, content.encode() if isinstance(content, str) else content
        old, new = _file_digest(path), hashlib.sha256(data).hexdigest()
        if old != new and not self.is_unedited(name):
            self.set_aside(name)
        # The old checksum stays for now, since a kill can come between the record and the file.
        self._note(name, [new, *filter(None, [old and _file_digest(path)])])
        if old != new:
            write_file(path, data)
            self._note(name, [new])

    def remove(self, name: str) -> None:
        """Remove a file if it is as bpevo wrote it."""
        if self.is_unedited(name):
            with writing(self.folder / name):
                (self.folder / name).unlink()

    def withdraw(self, name: str) -> None:
        """Free a name: remove bpevo's file, or set aside the user's."""
        self.remove(name)
        self.set_aside(name)

    def set_aside(self, name: str) -> None:
        """Give a file, if there is one, a free name beside its own, and say so."""
        path = self.folder / name
        if os.path.lexists(path):
            marks = (".kept" if n == 1 else f".kept-{n}" for n in itertools.count(1))
            names = (path.with_name(path.stem + mark + path.suffix) for mark in marks)
            kept = next(itertools.filterfalse(os.path.lexists, names))
            with writing(path):
                rename(path, kept)
            logging.getLogger("bpevo").warning(
                "%s may hold your own work, so it was kept as %s.", path, kept
            )

    def is_unedited(self, name: str) -> bool:
        """Return whether a file is there, exactly as bpevo wrote it."""
        return _file_digest(self.folder / name) in self._read(name).get(name, ())

    def _record(self, name: str) -> Path:
        if self._ours:
            return self.folder / RECORD
        cache = os.environ.get("BPEVO_CACHE") or platformdirs.user_cache_dir("bpevo")
        place = hashlib.sha256(os.fsencode(self.folder.resolve() / name)).hexdigest()
        return Path(cache, "written", f"{place[:32]}.json")

    def _read(self, name: str) -> dict[str, list[str]]:
        with contextlib.suppress(InputError, LookupError, TypeError, AttributeError):
            data = read_json(self._record(name))
            if data["format"] == _FORMAT:
                return {key: list(map(str, sums)) for key, sums in data["sha256"].items()}
        return {}

    def _note(self, name: str, digests: list[str]) -> None:
        record, known = self._record(name), self._read(name)
        if set(known.get(name, ())) != set(digests):
            with contextlib.suppress(InputError, OSError):
                record.parent.mkdir(parents=True, exist_ok=True)
                write_json(record, {"format": _FORMAT, "sha256": {**known, name: digests}})


def _file_digest(path: Path) -> str | None:
    """Return the checksum of a plain file. bpevo makes no links, so a link has none."""
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None
