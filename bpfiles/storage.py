"""Writing files that are never half there."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from bpfiles.errors import InputError, system_cause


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
