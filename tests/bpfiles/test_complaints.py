"""A file is refused in our own words, whichever of pydantic's checks it fails."""

import json
from pathlib import Path
from typing import Annotated, Literal, get_args

import pytest
from pydantic import BaseModel, Field
from pydantic_core.core_schema import ErrorType

from bpevo.experiments.folder import read_stored
from bpfiles import InputError
from bpfiles.schema import Document, OneOrMore, Schema, Whole, complaint
from players.controllers import controller_from


class Part(BaseModel):
    size: int


class Stored(BaseModel):
    part: Part | dict[str, Part] = Part(size=1)
    measure: Literal["errors", "cost"] = "cost"
    rows: list[int] = []


class Written(Schema):
    cells: Annotated[OneOrMore[Whole], Field(max_length=2)] = ()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"part": {"other": 1}}, "part.size: is missing"),
        ({"part": {"size": "7"}}, "part.size: expected a whole number, not '7'"),
        ({"measure": "luck"}, "measure: expected 'errors' or 'cost', not 'luck'"),
        ({"rows": 3}, "rows: expected a list, not 3"),
    ],
)
def test_stored_json(data, words):
    Path("result.json").write_text(json.dumps(data | {"format": 1}))
    with pytest.raises(InputError) as caught:
        read_stored(Path("result.json"), 1, Stored)
    assert str(caught.value) == f"result.json: is damaged: {words}"


def test_too_many_of_anything():
    with pytest.raises(InputError, match=r"^f:1: cells: has more than the limit of 2 items$"):
        Document.parse("cells: [1, 2, 3]", "f").validate(Written)
    with pytest.raises(InputError, match=r"rules: has more than the limit of 10,000 rules$"):
        controller_from(Document.of({"rules": [{"block": "go"}] * 10_001}, "f"))


def test_no_kind_of_error_shows_the_librarys_message():
    for kind in get_args(ErrorType):
        facts = {"min_length": 1, "max_length": 2, "expected": "1"}
        assert "theirs" not in complaint({"type": kind, "msg": "theirs", "input": 0, "ctx": facts})
