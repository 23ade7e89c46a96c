"""A config as a file: finding it, overriding its keys, and writing it with a comment on each."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bpevo.experiments.folder import PLAN, read_plan
from bpevo.subjects.choosing import as_it_is_now
from bpevo.subjects.subject import CONFIG
from bpevo.subjects.task import Config
from bpfiles.errors import InputError, unknown
from bpfiles.reading import first_comment
from bpfiles.schema import Document, Schema, normal_name
from bpfiles.writing import Inline, to_yaml

# A wheel has the bundled configs inside the package, and a checkout at its top.
_PACKED = Path(__file__).parent / "bundled"
EVOLUTION = _PACKED if _PACKED.is_dir() else Path(__file__).parents[2] / "experiments"
TRAINING = EVOLUTION / "training"
_COMMENT_COLUMN = 28


def earlier_configs(folder: Path) -> list[Document]:
    """Return the config of the run in a folder, or those of a batch's variants, in order.

    A folder that cannot be read has none; it gets its error when the run opens it.
    """
    with contextlib.suppress(InputError):
        if (folder / PLAN).exists():
            variants = read_plan(folder)["variants"].values()
            return [Document.of(data, str(folder / PLAN)) for data in variants]
        return [Document.read(folder / CONFIG)]
    return []


def earlier_config(folder: Path) -> Document | None:
    """Return the config of the run in a folder, or of a batch's first variant."""
    return next(iter(earlier_configs(folder)), None)


def bundled_configs(folder: Path = EVOLUTION) -> dict[str, str]:
    """Return each bundled config's name and description."""
    return {path.stem: first_comment(path) for path in sorted(folder.glob("*.yaml"))}


def bundled_name(source: object) -> str | None:
    """Return the name of the bundled config of evolution that a user means, if it is one."""
    if not isinstance(source, str) or os.path.isfile(source):
        return None
    return normal_name(source) if normal_name(source) in bundled_configs() else None


def find_config(
    source: str | Path | Mapping[str, Any] | Config, folder: Path = EVOLUTION
) -> Document:
    """Return the document for a path, a bundled name, or data from Python."""
    if isinstance(source, Config):
        code = {key: as_it_is_now(system) for key, system in source.task().code().items()}
        source = source.data() | code
    if isinstance(source, Mapping):
        return Document.of(source, "config")
    path = Path(source)
    if isinstance(source, str) and not os.path.isfile(source):
        if normal_name(source) in bundled_configs(folder):
            path = folder / f"{normal_name(source)}.yaml"
        elif not os.path.exists(source) and not path.suffix and os.sep not in source:
            raise InputError(unknown("config", source, bundled_configs(folder)))
    document = Document.read(path)
    if isinstance(document.data, dict) and not document.data.get("name"):
        return document.with_value("name", path.stem, str(path))
    return document


def overridden(
    document: Document, assignments: Iterable[str] | Mapping[str, Any], options: Mapping[str, Any]
) -> Document:
    """Apply `key=value` assignments, and then the options that are not `None`.

    >>> overridden(find_config({"seed": 3}), ["population=20"], {"seed": None}).data
    {'seed': 3, 'population': '20'}
    """
    values = {key: value for key, value in options.items() if value is not None}
    if isinstance(assignments, Mapping):
        values = {**assignments, **values}
    else:
        for assignment in [assignments] if isinstance(assignments, str) else assignments:
            document = document.with_assignment(assignment, f"--set {assignment}")
    for key, value in values.items():
        document = document.with_value(key, value, f"option {key}")
    return document


def commented(config: Schema, without: Iterable[str] = ()) -> str:
    """Return a config as YAML, with what each key means."""
    data = config.model_dump(mode="json", exclude=set(without))
    comments = config.COMMENTS if isinstance(config, Config) else {}
    return "\n".join(_lines(config, data, "", comments)).lstrip() + "\n"


def _lines(
    section: BaseModel, data: dict[str, Any], indent: str, comments: Mapping[str, str]
) -> Iterator[str]:
    """Yield a section's plain keys, and then the sections inside it."""
    for key in sorted(data, key=lambda key: isinstance(getattr(section, key), Schema)):
        value = getattr(section, key)
        if isinstance(value, Schema):
            heading = (type(value).__doc__ or "").splitlines()[0]
            yield f"\n{indent}# {heading}\n{indent}{key}:"
            yield from _lines(value, data[key], indent + "  ", comments)
            continue
        entry = indent + to_yaml({key: _on_one_line(data[key])}).rstrip()
        comment = comments.get(key, type(section).model_fields[key].description)
        if "\n" in entry:
            yield f"{indent}# {comment}\n{entry}"
        else:
            yield f"{entry:<{_COMMENT_COLUMN}} # {comment}"


def _on_one_line(value: object) -> object:
    if isinstance(value, dict):
        return Inline(value)
    return tuple(value) if isinstance(value, list) else value
