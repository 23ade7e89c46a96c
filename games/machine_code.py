"""Numba's cache on disk, made safe: any fault in it means compiling again.

Numba's own unpickles and runs whatever it finds, and lets a failed write end the program. It has
no public way to change that, so this overrides its private methods.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from games.checksums import read_intact, write_with_checksum

_FILE_NAME = re.compile(r".+_(?P<sources>[0-9a-f]{12})-\d+\.py\w+(\.\d+)?\.nb[ci]")


def with_cache(function: Callable[..., Any], compiler: Callable[..., Any]) -> Any:
    """Return `compiler(function)`, with its machine code kept for later processes if possible."""
    # Numba looks only at a function's own file, so after an update of a helper it would go on
    # running the old code. It names the cache after the function.
    sources = _digest(Path(function.__code__.co_filename).parent)
    function.__qualname__ += f"_{sources}"
    dispatcher = compiler(function)
    with contextlib.suppress(RuntimeError, OSError):  # No folder can be written.
        dispatcher._cache = _Cache(function, sources)
    return dispatcher


@functools.cache
def _digest(folder: Path) -> str:
    """Of the sources that compiled code in a folder can draw on: its own, and the games'."""
    folders = {folder, Path(__file__).parent / "board" / "compiled"}
    files = sorted(file for place in folders for file in place.rglob("[!.]*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any], sources: str) -> None:
        super().__init__(function)
        self._sources = sources
        self._cache_file = _FilesWithChecksums(self.cache_path, self._impl.filename_base, sources)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        with contextlib.suppress(Exception):
            # Numba's own first imports all that it could compile, and SciPy's linear algebra
            # with it. Finished code needs only the routines that manage memory.
            rtsys.initialize(target_context)
            return self._load_overload(signature, target_context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, result)
            # Each folder of sources has a cache folder to itself, so other digests are outdated.
            for file in Path(self.cache_path).iterdir():
                if (name := _FILE_NAME.fullmatch(file.name)) and name["sources"] != self._sources:
                    file.unlink(missing_ok=True)


class _FilesWithChecksums(IndexDataCacheFile):
    def save(self, key: Any, code: Any) -> None:
        super().save(key, (key, code))

    def load(self, key: Any) -> Any:
        # Two processes that compile at once can give one file to different signatures.
        saved_key, code = super().load(key) or (None, None)
        return code if saved_key == key else None

    def _load_index(self) -> dict[Any, str]:
        return self._load_data(self._index_name) or {}

    def _save_index(self, index: dict[Any, str]) -> None:
        self._save_data(self._index_name, index)

    def _load_data(self, name: str) -> Any:
        return read_intact(Path(self._data_path(name)), _label(name), pickle.load)

    def _save_data(self, name: str, data: Any) -> None:
        path = Path(self._data_path(name))
        write_with_checksum(path, _label(name), lambda file: file.write(self._dump(data)))


def _label(name: str) -> str:
    return f"{name} {numba.__version__}"
