"""Writing a config as YAML, with a comment on each key."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from bpfiles import Inline, Schema, to_yaml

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
