"""Reading text in any common encoding, and JSON, with errors that name the line and the cause."""

from __future__ import annotations

import codecs
import json
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from bpfiles.errors import InputError, quoted, system_cause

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
        raise InputError(f"{path}: cannot be read: {system_cause(error)}") from None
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
