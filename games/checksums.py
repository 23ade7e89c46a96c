"""Cache files that end in a checksum, so that nothing parses a damaged or misplaced one."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeVar

from bpfiles import write_file

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_CHUNK_BYTES = 2**20

_Content = TypeVar("_Content")


def read_intact(path: Path, label: str, parse: Callable[[BinaryIO], _Content]) -> _Content | None:
    """Return `parse(file)` if the file is just as it was written under this label, else `None`."""
    with contextlib.suppress(Exception):
        if path.is_file():  # Opening a named pipe would wait for ever.
            with path.open("rb") as file:
                checksum, size = hashlib.sha256(label.encode()), os.fstat(file.fileno()).st_size
                for left in range(size - _CHECKSUM_BYTES, 0, -_CHUNK_BYTES):
                    checksum.update(file.read(min(left, _CHUNK_BYTES)))
                if file.read() == checksum.digest():
                    file.seek(0)
                    return parse(file)
    return None


def write_with_checksum(path: Path, label: str, dump: Callable[[BinaryIO], object]) -> None:
    """Replace the file with what `dump` writes, if the system allows it."""
    with contextlib.suppress(Exception):
        buffer = io.BytesIO()
        dump(buffer)
        checksum = hashlib.sha256(label.encode())
        checksum.update(buffer.getbuffer())
        buffer.write(checksum.digest())
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            path.rmdir()  # One that holds files is not ours to delete.
        write_file(path, buffer.getvalue())
