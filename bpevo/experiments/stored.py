"""Reading back the JSON that a run wrote, which may since have been edited or damaged."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bpfiles import InputError, read_json
from bpfiles.schema import complaint

_TYPE_NAME = re.compile(r"\[|^[A-Z][a-z]|^(int|float|str|bool)$")


def read_stored(path: Path, latest: int, shape: type[BaseModel]) -> dict[str, Any]:
    """Return a file's data as it is, having made sure of its version and its shape."""
    data: dict[str, Any] = read_json(path)
    require_format(path, data, latest)
    try:
        shape.model_validate_json(json.dumps(data), strict=True)
    except ValidationError as error:
        detail = error.errors()[0]
        # Within a union, pydantic also lists the type that it tried.
        keys = [str(key) for key in detail["loc"] if not _TYPE_NAME.search(str(key))]
        where = ".".join(keys) or "its content"
        raise InputError(f"{path}: is damaged: {where}: {complaint(detail)}") from None
    return data


def require_format(path: Path, data: Any, latest: int) -> None:
    """Refuse stored JSON that has no version, or a later one."""
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int:
        raise InputError(f"{path}: is damaged: it has no format number")
    if version > latest:
        raise InputError(
            f"{path}: format {version} comes from a later bpevo; this one reads up to {latest}"
        )
