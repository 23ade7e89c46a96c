"""Reading text in any common encoding, and writing files that are never half there."""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bpfiles.errors import InputError, quoted

MAX_FILE_BYTES = 4 * 1024 * 1024

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_JSON = {
    ("```",): "it has a Markdown code fence; delete the lines with ```",
    ("//", "/*", "#"): "it has a comment; delete that",
    ("'", "\u2018", "\u201c"): 'text needs straight double quotes, as in "event"',
    ("\N{NO-BREAK SPACE}",): "it has a no-break space; use plain spaces",
}
"""What people paste or type into JSON, by how it begins."""


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Return a file's text, with `\\n` line ends. It may be UTF-8, UTF-16 or UTF-32."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {_cause(error)}") from None
    if len(content) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit // 2**20} MB")
    encoding = _encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise InputError(f"{path}:{line}: is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def first_comment(path: Path) -> str:
    """Return the comment on a bundled file's first line, which describes it."""
    return read_text(path).partition("\n")[0].lstrip("# ")


def read_json(path: Path, limit: int = 1024 * 2**20) -> Any:
    """Return the content of a JSON file."""
    text = read_text(path, limit)
    try:
        return json.loads(text, object_pairs_hook=partial(_without_repeats, path))
    except json.JSONDecodeError as error:
        line, cause = _json_fault(error)
        raise InputError(f"{path}:{line}: is not valid JSON: {cause}") from None
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{path}: holds a number with too many digits") from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply") from None


def write_file(path: Path, content: str | bytes) -> None:
    """Replace a file in one step: a crash or a full disk leaves the old one as it was."""
    draft = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        with writing(path):
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            rename(draft, path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def rename(source: Path, target: Path) -> None:
    """Move a file over another. Windows refuses while either is open, so there we wait a little."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1) if sys.platform == "win32" else ():
        try:
            os.replace(source, target)
            return
        except PermissionError:
            time.sleep(pause)
    os.replace(source, target)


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
        raise InputError(f"{path}: cannot be written: {_cause(error)}") from None


def _without_repeats(path: Path, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, of which `json` would silently keep the last value."""
    if len(mapping := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"{path}: the key {quoted(key)} is repeated")
    return mapping


def _json_fault(error: json.JSONDecodeError) -> tuple[int, str]:
    """Return the line and the cause. The parser only says what it expected instead."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and rest.startswith(("]", "}")):
        return before.count("\n") + 1, "a comma comes before the closing bracket; delete it"
    if not (before or rest):
        return 1, "the file is empty"
    causes = (cause for start, cause in _NOT_JSON.items() if rest.startswith(start))
    return error.lineno, next(causes, error.msg)


def _encoding(content: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte of its first, ASCII, character.
    if content[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if content[:1] == b"\0" else "utf-8"


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
