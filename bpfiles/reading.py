"""Reading text, JSON and YAML, with errors that name the line and the cause.

YAML is parsed into `Node`s, which keep the line of every value. Every scalar stays text, and the
schema decides what it means. That avoids YAML's guesses, by which `no` is false, `010` is 8 and
`1e-3` is not a number. A file's size, depth and number of values are limited.
"""

from __future__ import annotations

import bisect
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from bpfiles.errors import InputError, quoted, system_cause

MAX_FILE_BYTES = 4 * 1024 * 1024
_MAX_JSON_BYTES = 2**30


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's content, unless it has more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {system_cause(error)}") from None
    if len(content) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit // 2**20} MB")
    return content


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Return a file's text, with `\\n` line ends. It may be UTF-8, UTF-16 or UTF-32."""
    content = read_bytes(path, limit)
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}:{line}: is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def first_comment(path: Path) -> str:
    """Return the comment on a bundled file's first line, which describes it."""
    return read_text(path).partition("\n")[0].lstrip("# ")


def read_json(path: Path) -> Any:
    """Return the content of a JSON file."""
    text = read_text(path, _MAX_JSON_BYTES)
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


MAX_DEPTH = 32
MAX_VALUES = 500_000

NAMED_BY_USERS = "variants"
"""Under this top-level key, the keys are a user's own names, and keep their spelling."""

_TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)")
_NULLS = ("", "~", "null", "Null", "NULL")
# Our conditions and events, such as `[take(0, "a")]` or `[belt.items[0] > 1]`.
_NEEDS_QUOTES = re.compile(r"""[:-] +\[(?!["']).*(\(.*, *["']|\w\[)""")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")


class Node(NamedTuple):
    """A value and where it stands. A list holds nodes, and so does a mapping."""

    value: Any
    origin: str
    weight: int = 1
    """The number of values in it once aliases are expanded."""
    height: int = 0

    def plain(self) -> Any:
        """Return the value without its origins."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value


def normal_key(key: str) -> str:
    """Spell a key the standard way: `Max Seconds` and `max-seconds` are `max_seconds`."""
    return re.sub(r"[\s_-]+", "_", key.strip().lower())


def parse(text: str, source: str, *, numbered: bool = True, under: str = "") -> Node:
    """Parse one YAML document. `source` and the line begin every error message.

    `under` is the top-level key whose value it is, if it is not a whole file.
    """
    parser = _Parser(source, numbered, normal_key(under))
    if found := _FORBIDDEN.search(text):
        line = text.count("\n", 0, found.start())
        raise parser.error(line, f"has the control character {found.group()!r}")
    try:
        return parser.document(yaml.parse(text, _LOADER))
    except yaml.MarkedYAMLError as error:
        raise parser.syntax_error(error, text.split("\n")) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise parser.error(0, f"is not valid YAML: {error}") from None


class _Parser:
    def __init__(self, source: str, numbered: bool, under: str) -> None:
        self._source = source
        self._numbered = numbered
        self._anchors: dict[str, Node] = {}
        self._values = 0
        self._section = under
        self._top = -1 if under else 0

    def origin(self, line: int) -> str:
        return f"{self._source}:{line + 1}" if self._numbered else self._source

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.origin(line)}: {message}")

    def syntax_error(self, error: yaml.MarkedYAMLError, lines: list[str]) -> InputError:
        line = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
        if _NEEDS_QUOTES.search(lines[line]):
            cause = "has a list in brackets that YAML cannot read"
            return self.error(line, f"{cause}; put each item on a line of its own, after a dash")
        if "nesting depth" in str(error.problem):  # The scanner looks ahead, and has its own limit.
            return self.error(line, _TOO_DEEP)
        context = ""
        if error.context and error.context_mark:
            context = f" ({error.context} that starts on line {error.context_mark.line + 1})"
        # Quoted, the line shows what an editor hides, such as a tab.
        shown = f", in {quoted(lines[line])}" if lines[line] else ""
        return self.error(line, f"is not valid YAML: {error.problem}{context}{shown}")

    def document(self, events: Iterator[Any]) -> Node:
        root = Node(None, self.origin(0))
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent) and event.start_mark:
                node = self._node(next(events), events, 0)
                if root.value is None:
                    root = node
                elif node.value is not None:
                    raise self.error(event.start_mark.line, "starts a second document")
        return root

    def _node(self, event: Any, events: Iterator[Any], depth: int) -> Node:
        line = event.start_mark.line
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self.error(line, f"the alias *{event.anchor} is not defined before this")
            node = self._anchors[str(event.anchor)]
            self._count(line, node.weight, depth + node.height)
            return node
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise self.error(line, f"the tag {quoted(event.tag)} is not allowed in a data file")
        before = self._values
        self._count(line, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and event.value in _NULLS
            node = Node(None if is_null else event.value, self.origin(line))
        else:
            value: Any
            if isinstance(event, yaml.SequenceStartEvent):
                value = children = list(self._children(events, depth))
            else:
                value = self._mapping(self._children(events, depth), depth)
                children = list(value.values())
            height = 1 + max((child.height for child in children), default=0)
            node = Node(value, self.origin(line), self._values - before, height)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _count(self, line: int, values: int, depth: int) -> None:
        self._values += values
        if depth > MAX_DEPTH:
            raise self.error(line, _TOO_DEEP)
        if self._values > MAX_VALUES:
            raise self.error(
                line, f"has more than the limit of {MAX_VALUES:,} values, aliases included"
            )

    def _children(self, events: Iterator[Any], depth: int) -> Iterator[Node]:
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            yield self._node(event, events, depth + 1)

    def _mapping(self, children: Iterator[Node], depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key in children:
            if depth == self._top:
                self._section = normal_key(str(key.value))
            value = next(children)
            if not isinstance(key.value, str):
                raise InputError(f"{key.origin}: a key must be a word")
            if key.value == "<<":
                for part in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(part.value, dict):
                        raise InputError(f"{key.origin}: '<<' merges mappings only")
                    merged = {**part.value, **merged}
                continue
            is_a_name = depth == self._top + 1 and self._section == NAMED_BY_USERS
            name = key.value.strip() if is_a_name else normal_key(key.value)
            if name in own:
                first = own[name].origin
                raise InputError(f"{key.origin}: the key {quoted(name)} is repeated; see {first}")
            own[name] = value._replace(origin=key.origin)
        return {**merged, **own}
