"""Reading text in any common encoding, and JSON, with errors that name the line and the cause."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from bpfiles.errors import InputError, quoted, system_cause

MAX_FILE_BYTES = 4 * 1024 * 1024
_JSON_TOKEN = re.compile(
    r'[{}]|(?P<text>"(?:[^"\\]|\\.)*+")(?P<colon>\s*:)?'
    r"|(?P<number>0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?"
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
        line, cause = _json_fault(error)
        raise InputError(f"{path}:{line}: is not valid JSON: {cause}") from None
    except ValueError:
        position, cause = _refused_token(text)
        line = text.count("\n", 0, position) + 1
        raise InputError(f"{path}:{line}: {cause}") from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, of which `json` would silently keep the last value."""
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError
    return mapping


def _refused_token(text: str) -> tuple[int, str]:
    """Return the position and the cause of a fault for which the parser gives no position."""
    open_objects: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token["colon"]:
            if (key := json.loads(token["text"])) in open_objects[-1]:
                return token.start(), f"the key {quoted(key)} is repeated"
            open_objects[-1].add(key)
        elif token[0] == token["number"] and 0 < sys.get_int_max_str_digits() < len(token[0]):
            return token.start(), "holds a number with too many digits"
    raise AssertionError("the parser refused JSON for another reason")


def _json_fault(error: json.JSONDecodeError) -> tuple[int, str]:
    """Return the line and the cause. The parser only says what it expected instead."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and rest.startswith(("]", "}")):
        return before.count("\n") + 1, "a comma comes before the closing bracket; delete it"
    if not (before or rest):
        return 1, "the file is empty"
    causes = (cause for start, cause in _NOT_JSON.items() if rest.startswith(start))
    return error.lineno, next(causes, error.msg)
