"""Reading text in any common encoding, and JSON, with errors that name the line and the cause."""

from __future__ import annotations

import bisect
import json
from collections import Counter
from pathlib import Path
from typing import Any

from bpfiles.errors import InputError, quoted, system_cause

MAX_FILE_BYTES = 4 * 1024 * 1024


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Return a file's text, with `\\n` line ends. It may be UTF-8, UTF-16 or UTF-32."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {system_cause(error)}") from None
    if len(content) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit // 2**20} MB")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}:{line}: is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def first_comment(path: Path) -> str:
    """Return the comment on a bundled file's first line, which describes it."""
    return read_text(path).partition("\n")[0].lstrip("# ")


def read_json(path: Path, limit: int = 1024 * 2**20) -> Any:
    """Return the content of a JSON file."""
    text = read_text(path, limit)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        found = text[error.pos :].partition("\n")[0]
        shown = f", at {quoted(found)}" if found else ""
        raise InputError(f"{path}:{error.lineno}: is not valid JSON: {error.msg}{shown}") from None
    except _RepeatedKey as repeated:
        cause = f"the key {quoted(repeated.key)} is repeated"
        # The parser notices only where the object ends.
        end = _end_of_refused_part(text)
        key_at = text.rfind(json.dumps(repeated.key), 0, end)
        position = end if key_at < 0 else key_at
    except ValueError:
        cause, position = "holds a number with too many digits", _end_of_refused_part(text)
    except RecursionError:
        cause, position = "is nested too deeply", _end_of_refused_part(text)
    line = text.count("\n", 0, position) + 1
    raise InputError(f"{path}:{line}: {cause}")


class _RepeatedKey(ValueError):
    def __init__(self, key: str) -> None:
        self.key = key


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, of which `json` would silently keep the last value."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise _RepeatedKey(key)
    return mapping


def _end_of_refused_part(text: str) -> int:
    """Find by bisection where the parser meets a fault for which it gives no position."""

    def is_refused(length: int) -> bool:
        try:
            json.loads(text[:length], object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            return not isinstance(error, json.JSONDecodeError)
        return False

    return bisect.bisect_left(range(len(text)), True, key=is_refused)
