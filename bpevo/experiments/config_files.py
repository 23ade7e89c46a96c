"""Finding a config's file, overriding its keys, and reading back the one that a run wrote.

Writing a config as YAML, with a comment on each key.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bpevo.experiments.config import Config
from bpevo.experiments.folder import CONFIG, PLAN
from bpfiles import (
    Document,
    Inline,
    InputError,
    Schema,
    first_comment,
    is_python_reference,
    normal_name,
    quoted,
    read_json,
    to_yaml,
    unknown,
)
from games import load_game
from verification import Plant

# A wheel has the bundled configs inside the package, and a checkout at its top.
_PACKED = Path(__file__).parent / "bundled"
EVOLUTION = _PACKED if _PACKED.is_dir() else Path(__file__).parents[2] / "experiments"
TRAINING = EVOLUTION / "training"


def stored_config(document: Document, subject: Any) -> Config:
    """Read a config that a run wrote. If it names a plant or a game in Python, give that one."""
    if isinstance(subject, Plant):
        return _with_plant(document, subject)
    if subject is not None and needs_game(document):
        stored = document.data["game"]
        if subject.description() != stored:
            raise InputError(
                f"{document.root.value['game'].place}: the run was made for another game, or for "
                f"{quoted(stored.get('name'))} with other moves, results or facts "
                f"(fingerprint {stored['fingerprint']})"
            )
        document = document.with_value("game", subject, "option game")
    return document.validate(Config)


def earlier_config(folder: Path) -> Document | None:
    """Return the config of the run in a folder, or of a batch's first variant.

    A folder that cannot be read has none; it gets its error when the run opens it.
    """
    with contextlib.suppress(InputError, LookupError, TypeError, AttributeError, StopIteration):
        if (folder / PLAN).exists():
            first = next(iter(read_json(folder / PLAN)["variants"].values()))
            return Document.of(first, str(folder / PLAN))
        return Document.read(folder / CONFIG)
    return None


def _with_plant(document: Document, plant: Plant) -> Config:
    """Only its behaviour must be the same, so its file may be moved or tidied."""
    stored = value_in(document, "plant")
    if not isinstance(stored, dict):
        is_for_a_game = isinstance(document.data, dict) and "game" in document.data
        cause = "was made for a game, not for a plant" if is_for_a_game else "names no plant"
        raise InputError(f"{document.root.place}: the run {cause}")
    config = document.with_value("plant", plant, "option plant").validate(Config)
    if not plant.has_fingerprint(stored.get("fingerprint"), config.max_states):
        raise InputError(
            f"{document.root.value['plant'].place}: the run was made for another plant, or for "
            f"{quoted(stored.get('name'))} with other behaviour, controllable events or goals "
            f"(fingerprint {stored.get('fingerprint')})"
        )
    return config


def is_for_plants(document: Document) -> bool:
    """Return whether a config says that it evolves controllers."""
    return normal_name(str(value_in(document, "grammar", "rules"))) == "blocks"


def needs_game(document: Document) -> bool:
    """Return whether a config holds only the name and fingerprint of its game."""
    return value_in(document, "game", "fingerprint") is not None


def value_in(document: Document, *keys: str) -> Any:
    """Return a value of a config that is not yet validated, or `None` if it is not there."""
    value = document.data
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_setting(game: Any) -> Any:
    """Load a game in Python, which no config does. Leave other games for the config to find."""
    is_data = game is None or isinstance(game, str | Path | Mapping)
    return game if is_data and not is_python_reference(str(game).strip()) else load_game(game)


def bundled_configs(folder: Path = EVOLUTION) -> dict[str, str]:
    """Return each bundled config's name and description."""
    return {path.stem: first_comment(path) for path in sorted(folder.glob("*.yaml"))}


def find_config(
    source: str | Path | Mapping[str, Any] | Config, folder: Path = EVOLUTION
) -> Document:
    """Return the document for a path, a bundled name, or data from Python."""
    if isinstance(source, Config):
        code = {"plant": source.plant and source.plant.afresh(), "game": source.python_game}
        source = source.data() | {key: value for key, value in code.items() if value}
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
    """Apply `key=value` assignments, and then the options that are not `None`."""
    if isinstance(assignments, Mapping):
        options = {**assignments, **{k: v for k, v in options.items() if v is not None}}
        assignments = ()
    else:
        options = {key: value for key, value in options.items() if value is not None}
    for assignment in [assignments] if isinstance(assignments, str) else assignments:
        document = document.with_assignment(assignment, f"--set {assignment}")
    for key, value in options.items():
        document = document.with_value(key, value, f"option {key}")
    return document


_SAID_OF_A_PLANT = {
    "start_from": "Controller files to join the first generation.",
    "rules": "Rules that block a plant's events.",
    "contexts": "The most rules in a controller.",
    "size_cost": "The cost of each unit of size, against that of wrong decisions.",
    "greedy": "For games only.",
    "target": "optimal: a controller that is safe, nonblocking and maximal. none: go on.",
}


def commented(config: Schema, like: Any = None) -> str:
    """Return a config as YAML, with what each key means. It has all keys, or those of `like`."""
    data = config.model_dump(mode="json")
    said = _SAID_OF_A_PLANT if "plant" in data else {}
    return "\n".join(_lines(config, with_keys_of(like or data, data), "", said)).lstrip() + "\n"


def with_keys_of(like: Any, data: Any) -> Any:
    """Return a config's data without the keys that another's lacks."""
    if not isinstance(like, dict) or not isinstance(data, dict):
        return data
    return {key: with_keys_of(like[key], value) for key, value in data.items() if key in like}


def _lines(
    section: BaseModel, data: dict[str, Any], indent: str, said: dict[str, str]
) -> Iterator[str]:
    fields = type(section).model_fields
    for key in sorted(data, key=lambda key: isinstance(getattr(section, key), Schema)):
        value = getattr(section, key)
        if isinstance(value, Schema):
            yield f"\n{indent}# {(type(value).__doc__ or '').splitlines()[0]}\n{indent}{key}:"
            yield from _lines(value, data[key], indent + "  ", said)
        else:
            shown = Inline(data[key]) if isinstance(data[key], dict) else data[key]
            entry = (
                indent + to_yaml({key: tuple(shown) if isinstance(shown, list) else shown}).rstrip()
            )
            comment = f"# {said.get(key, fields[key].description)}"
            yield f"{indent}{comment}\n{entry}" if "\n" in entry else f"{entry:<28} {comment}"
