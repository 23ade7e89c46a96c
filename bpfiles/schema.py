"""File schemas that accept input as people write it, and the `Document` that is held to one.

A `Schema` is a pydantic model. `Document.validate` turns its complaints into errors in our own
words, with the file and the line of the value.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from bpfiles.errors import InputError, InvalidValue, Location, counted, quoted, unknown
from bpfiles.reading import NAMED_BY_USERS, Node, normal_key, parse, read_json, read_text

_Item = TypeVar("_Item")
_EXPECTED = {
    "keys with values": ("model_type", "model_attributes_type", "dict_type", "dataclass_type"),
    "a list": ("tuple_type", "list_type"),
    "text": ("string_type", "string_unicode"),
    "true or false": ("bool_parsing", "bool_type"),
    "a number": ("float_parsing", "float_type"),
    "a whole number": ("int_parsing", "int_type", "int_from_float"),
    "a finite number": ("finite_number",),
}
"""For what a value should have been, pydantic's kinds of error."""
_BOUNDS = {
    "ge": "greater than or equal to",
    "gt": "greater than",
    "le": "less than or equal to",
    "lt": "less than",
}


class Schema(BaseModel):
    """A mapping in a file. Unknown keys are refused, and a key without a value gets its default."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, str_strip_whitespace=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise InvalidValue(unknown("key", str(key), cls.model_fields), key)
        return {key: value for key, value in data.items() if value is not None}


def complaint(detail: Mapping[str, Any]) -> str:
    """Say what is wrong, given one of pydantic's errors. Its own message is never shown."""
    kind, facts = detail["type"], detail.get("ctx", {})
    if kind in ("missing", "missing_argument"):
        return "is missing"
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        return "is an unknown key"
    if kind == "too_short":
        return f"needs at least {facts['min_length']:,}"
    if kind == "too_long":
        return f"has more than the limit of {counted(facts['max_length'], 'item')}"
    if isinstance(facts.get("error"), Exception):  # From a validator of ours.
        return str(facts["error"])
    found = quoted(detail["input"])
    if kind == "literal_error":
        return f"expected {facts['expected']}, not {found}"
    for expected, kinds in _EXPECTED.items():
        if kind in kinds:
            return f"expected {expected}, not {found}"
    for bound, words in _BOUNDS.items():
        if bound in facts:
            return f"must be {words} {facts[bound]:,.15g}, not {found}"
    return f"cannot be {found}"


def normal_name(name: str) -> str:
    """Spell a built-in name the standard way: `Tic Tac Toe` is `tic-tac-toe`."""
    return re.sub(r"[\s_-]+", "-", name.strip().lower().replace("è", "e"))


def one_of(what: str, *options: str) -> BeforeValidator:
    """Validate a word from a fixed list, in any letter case."""
    by_spelling = {normal_name(option): option for option in options}

    def match(value: Any) -> str:
        if normal_name(str(value)) not in by_spelling:
            raise InvalidValue(unknown(what, str(value), options))
        return by_spelling[normal_name(str(value))]

    return BeforeValidator(match)


def _whole_number(value: Any) -> int:
    """Read `12`, `"12"`, `012`, `12.0` or `1.2e1`."""
    try:
        number = Decimal(str(value).strip().replace("\N{MINUS SIGN}", "-"))
        if number.is_finite() and number.adjusted() < 30 and number == number.to_integral_value():
            return int(number)
    except InvalidOperation:
        pass
    raise InvalidValue(f"expected a whole number, not {quoted(value)}")


def plain_numbers(value: Any) -> Any:
    """Return a NumPy number or array as Python's number or list, and anything else as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


def _stripped(value: Any) -> Any:
    return value.strip().replace("\N{MINUS SIGN}", "-") if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Whole = Annotated[int, BeforeValidator(_whole_number)]
Number = Annotated[float, BeforeValidator(_stripped)]
Flag = Annotated[bool, BeforeValidator(_stripped)]
OneOrMore = Annotated[tuple[_Item, ...], BeforeValidator(_as_list)]
"""A list, for which a single item may stand."""


class Versioned(Schema):
    """The top of a file that carries the version of its format."""

    LATEST: ClassVar[int] = 1
    format: Annotated[Whole, Field(ge=1, description="The version of this file's format.")] = 1

    @model_validator(mode="before")
    @classmethod
    def _readable_version(cls, data: Any) -> Any:
        # Before the keys are checked, since a later format may well have new ones.
        if isinstance(data, dict) and data.get("format") is not None:
            try:
                version = _whole_number(data["format"])
            except InvalidValue:
                return data
            if version > cls.LATEST:
                raise InvalidValue(
                    f"format {version} comes from a later bpevo; this one reads up to format "
                    f"{cls.LATEST}",
                    "format",
                )
        return data


_Model = TypeVar("_Model", bound=BaseModel)

# JSON spells an emoji as two escapes, which YAML refuses. An escaped backslash begins none.
_ESCAPES = re.compile(r"(\\\\)|\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})")


class Document:
    """YAML data that remembers where each value came from."""

    def __init__(self, root: Node, folder: Path | None = None) -> None:
        self.folder = folder or Path()
        self.root = root if root.value is not None else root._replace(value={})

    @classmethod
    def read(cls, path: Path) -> Document:
        """Parse a YAML or JSON file."""
        text = read_text(path)
        if path.suffix.lower() != ".json":
            return cls(parse(text, str(path)), path.parent)
        text = _ESCAPES.sub(lambda found: found[1] or json.loads(f'"{found[0]}"'), text)
        try:
            return cls(parse(text, str(path)), path.parent)
        except InputError as error:
            if "is not valid YAML" in str(error):
                read_json(path)  # It names the fault in JSON's own terms.
            raise

    @classmethod
    def parse(cls, text: str, source: str) -> Document:
        """Parse YAML text; errors call it `source`."""
        return cls(parse(text, source))

    @classmethod
    def of(cls, data: Any, source: str) -> Document:
        """Wrap data that came from Python."""
        return cls(_node(data, source))

    @property
    def data(self) -> Any:
        """The content as lists, mappings and text."""
        return self.root.plain()

    def with_value(self, key: str, value: Any, source: str) -> Document:
        """Return a copy in which a dotted key, such as `grammar.symmetry`, has another value."""
        return self.with_node(key.split("."), _node(value, source, tuple(key.split("."))))

    def with_assignment(self, assignment: str, source: str) -> Document:
        """Like `with_value`, for `key=value` with the value in YAML."""
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{source}: expected key=value, as in population=200")
        return self.with_node(key.split("."), parse(text, source, numbered=False, under=key))

    def validate(self, schema: type[_Model]) -> _Model:
        """Return the content as `schema`, or raise an `InputError` for its first fault."""
        try:
            return schema.model_validate(self.data, context={"folder": self.folder})
        except ValidationError as error:
            raise self._explain(error.errors()[0]) from None

    @contextlib.contextmanager
    def locating(self, *location: str | int) -> Iterator[None]:
        """Give a file and line to each `InvalidValue` raised inside, from `location` down."""
        try:
            yield
        except InvalidValue as problem:
            raise self._error((*location, *problem.location), str(problem)) from None

    def origin_of(self, *location: str | int) -> str:
        """Return the file and line of a value, or of the nearest one above it that is there."""
        node = self.root
        for part in location:
            with contextlib.suppress(LookupError, TypeError):
                if isinstance(node.value, dict | list):
                    node = node.value[part]  # type: ignore[index]
        return node.origin

    def with_node(self, keys: Sequence[str], value: Node, merge: bool = False) -> Document:
        """Return a copy with a value at the end of `keys`; with `merge`, mappings are joined."""

        def replaced(node: Node, keys: Sequence[str], value: Node) -> Node:
            if keys:
                children = node.value if isinstance(node.value, dict) else {}
                child = children.get(keys[0], Node(None, value.origin))
                return node._replace(value={**children, keys[0]: replaced(child, keys[1:], value)})
            if not (merge and isinstance(node.value, dict) and isinstance(value.value, dict)):
                return value
            for key, child in value.value.items():
                node = replaced(node, [key], child)
            return node

        self._require_mapping()
        path = list(map(normal_key, keys))
        if len(path) > 1 and path[0] == NAMED_BY_USERS:
            path[1] = self._users_name(keys[1].strip())
        return Document(replaced(self.root, path, value), self.folder)

    def split(self, keys: Sequence[str]) -> tuple[Document, Document]:
        """Return one document with these top-level keys, and one with all the others."""
        self._require_mapping()
        chosen = {key: node for key, node in self.root.value.items() if key in keys}
        others = {key: node for key, node in self.root.value.items() if key not in keys}
        return (
            Document(self.root._replace(value=chosen), self.folder),
            Document(self.root._replace(value=others), self.folder),
        )

    def _users_name(self, name: str) -> str:
        """Return the name that is meant: this spelling, or else another one that is there."""
        section = self.root.value.get(NAMED_BY_USERS)
        names = section.value if section and isinstance(section.value, dict) else {}
        alike = (other for other in names if normal_key(other) == normal_key(name))
        return name if name in names else next(alike, name)

    def _require_mapping(self) -> None:
        if not isinstance(self.root.value, dict):
            raise self._error((), "expected keys with values")

    def _error(self, location: Location, message: str) -> InputError:
        return InputError(f"{self.origin_of(*location)}: {message}")

    def _explain(self, detail: Mapping[str, Any]) -> InputError:
        location, kind = detail["loc"], detail["type"]
        key = next((part for part in reversed(location) if isinstance(part, str)), "")
        is_named_by_its_origin = self.origin_of(*location) == f"option {key}"
        prefix = f"{key}: " if key and not is_named_by_its_origin else ""
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, InvalidValue):
            bare = cause.location or str(cause).startswith(("unknown", key))
            return self._error((*location, *cause.location), f"{'' if bare else prefix}{cause}")
        if isinstance(cause, InputError):
            return cause
        if kind == "missing":
            return self._error(location, f"the key {key!r} is missing")
        return self._error(location, f"{prefix}{complaint(detail)}")


def _node(data: Any, source: str, path: tuple[str, ...] = ()) -> Node:
    data = plain_numbers(data)
    if isinstance(data, Mapping):
        spell = str.strip if list(map(normal_key, path)) == [NAMED_BY_USERS] else normal_key
        nodes = {spell(str(key)): _node(data[key], source, (*path, str(key))) for key in data}
        return Node(nodes, source)
    if isinstance(data, list | tuple | range):
        return Node([_node(item, source, (*path, "")) for item in data], source)
    return Node(str(data) if isinstance(data, Path) else data, source)
