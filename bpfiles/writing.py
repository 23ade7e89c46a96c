"""Writing files that are never half there, and never cost a file that the user wrote or edited.

A file is written as a draft, which then replaces the old one in one step. `Outputs` keeps a record
of the checksums of what was written, and only a file that matches it is ever replaced or removed.
A record that is missing or damaged therefore costs a spare copy, and never a file. `to_yaml`,
`to_csv` and `json_text` give plain data as the text of such files.
"""

from __future__ import annotations

import contextlib
import csv
import hashlib
import io
import itertools
import json
import logging
import os
import re
import tempfile
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from bpfiles.errors import InputError, system_cause
from bpfiles.reading import read_json


def write_file(path: Path, content: str | bytes) -> None:
    """Replace a file in one step: a crash or a full disk leaves the old one as it was."""
    draft = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        with writing(path):
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def is_draft(name: str, files: Container[str]) -> bool:
    """Return whether a name is one that `write_file` leaves, if killed, for a file of `files`."""
    match = re.fullmatch(r"\.(.+)\.\d+\.part", name)
    return match is not None and match[1] in files


def write_new_file(path: Path, content: str) -> None:
    """Like `write_file`, for a file that the user may go on to edit: it never replaces one."""
    require_new(path)
    write_file(path, content)


def require_new(path: Path) -> None:
    """Refuse a name that is taken."""
    if os.path.lexists(path):
        raise InputError(f"{path}: exists already; choose another name")


def write_json(path: Path, data: object) -> None:
    """Replace a file with `data` as indented JSON."""
    write_file(path, json_text(data))


def json_text(data: object) -> str:
    """Return `data` as the text of a JSON file."""
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {system_cause(error)}") from None


class Inline(dict[str, Any]):
    """A mapping that is written on one line."""


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    # Only double quotes can escape the characters that a reader would refuse or fold.
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, None if text.isprintable() else '"'
    )


_Dumper.add_representer(str, _text)
_Dumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)
_Dumper.add_representer(
    Inline, lambda dumper, items: dumper.represent_mapping("tag:yaml.org,2002:map", items, True)
)


def to_yaml(data: Any) -> str:
    """Write `data` in its own order: tuples and `Inline` on one line, lists one item a line."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """Write rows under the first one's keys. Text that a spreadsheet would run gets a `'`."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(
            [f"'{value}" if _looks_like_formula(value) else value for value in row.values()]
        )
    return buffer.getvalue()


def _looks_like_formula(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))


RECORD = ".written.json"
_FORMAT = 1
# A RuntimeError says that the user has no home folder, and so no cache.
_NO_RECORD = (InputError, OSError, RuntimeError)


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
        path = self.folder / name
        old, new = _file_digest(path), _digest(content)
        if old != new and not self.is_unedited(name):
            self.set_aside(name)
        # Both checksums for now, since a kill can come between the record and the file.
        self.note(name, [new, old] if old and path.exists() else [new])
        if old != new:
            write_file(path, content)
            self.note(name, [new])

    def adopt(self, name: str, content: str | bytes) -> None:
        """Record a file as bpevo's own, if it holds exactly this."""
        if _file_digest(self.folder / name) == _digest(content):
            self.note(name, [_digest(content)])

    def tidy(self, subfolder: str, keep: Container[str]) -> None:
        """Remove bpevo's other files from a subfolder. The user's stay where they are."""
        for path in (self.folder / subfolder).glob("*"):
            if (name := f"{subfolder}/{path.name}") not in keep:
                self.remove(name)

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
                os.replace(path, kept)
            logging.getLogger("bpevo").warning(
                "%s may hold your own work, so it was kept as %s.", path, kept
            )

    def is_unedited(self, name: str) -> bool:
        """Return whether a file is there, exactly as bpevo wrote it."""
        return any(
            digest == _file_digest(self.folder / name) for digest in self._read(name).get(name, ())
        )

    def note(self, name: str, digests: list[str]) -> None:
        """Record the SHA-256 checksums by which a file is known to be bpevo's own."""
        known = self._read(name)
        if set(known.get(name, ())) != set(digests):
            with contextlib.suppress(*_NO_RECORD):
                record = self._record(name)
                record.parent.mkdir(parents=True, exist_ok=True)
                write_json(record, {"format": _FORMAT, "sha256": {**known, name: digests}})

    def _record(self, name: str) -> Path:
        if self._ours:
            return self.folder / RECORD
        cache = os.environ.get("BPEVO_CACHE") or platformdirs.user_cache_dir("bpevo")
        key = hashlib.sha256(os.fsencode(self.folder.resolve() / name)).hexdigest()
        return Path(cache, "written", f"{key[:32]}.json")

    def _read(self, name: str) -> dict[str, list[str]]:
        with contextlib.suppress(*_NO_RECORD, LookupError, TypeError, AttributeError):
            data = read_json(self._record(name))
            if data["format"] == _FORMAT:
                return {key: list(map(str, sums)) for key, sums in data["sha256"].items()}
        return {}


def _digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def _file_digest(path: Path) -> str | None:
    """Return the checksum of a plain file. bpevo makes no links, so a link has none."""
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None
