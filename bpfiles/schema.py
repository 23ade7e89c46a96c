"""Building blocks for file schemas that accept input as people write it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bpfiles.errors import Problem, counted, quoted, unknown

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
                raise Problem(unknown("key", str(key), cls.model_fields), key)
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
            raise Problem(unknown(what, str(value), options))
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
    raise Problem(f"expected a whole number, not {quoted(value)}")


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
            except Problem:
                return data
            if version > cls.LATEST:
                raise Problem(
                    f"format {version} comes from a later bpevo; this one reads up to format "
                    f"{cls.LATEST}",
                    "format",
                )
        return data
