"""The trace file: JSON, with a step to a line.

Event data and options are encoded alike in every process. Reading builds plain values only, and
never a user's class: an instance comes back as `Described`, and a replay finds the program's own.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bp import Event, Trace
from bp.spelling import DEEPEST, MOST_BITS, Described, described
from bp.trace import Choice
from bp.values import FrozenMap, plain
from bpfiles.errors import InputError, quoted, unknown
from bpfiles.reading import read_json
from bpfiles.writing import write_output
from verification.checker.violations import Violation

FORMAT = 1
_OUTCOMES = ("ended", "finished", "deadlock", "failed", "limit", "stopped", "running")
_KINDS = (
    *("assertion", "exception", "invariant", "deadlock", "hang"),
    *("hot-termination", "hot-cycle", "leads-to", "unreachable", "no-return"),
)
_NOUNS = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "keys with values",
}
_NEEDED: Any = object()


class DetailedEvent(Event):
    """Stands for an event with attributes that equality ignores, such as one of BPpy's."""


def details(event: Event) -> dict[str, Any]:
    """Return, as JSON data, what an event holds beyond its name and data."""
    return {name: encode(value) for name, value in sorted(getattr(event, "__dict__", {}).items())}


def with_details(event: Event, data: dict[str, Any]) -> Event:
    """Return the event with what `details` gave, or raise `ValueError`."""
    if not data:
        return event
    event = DetailedEvent(*event)
    vars(event).update({name: decode(value) for name, value in data.items()})
    return event


def detailed_form(event: Event) -> str:
    """Return `saved_form`, with the details that tell equal events apart."""
    return saved_form(event) + json.dumps(details(event), sort_keys=True)


def encode(value: Any, around: tuple[int, ...] = ()) -> Any:
    """Return JSON data that is the same in every process, and keeps `1`, `1.0` and `True` apart."""
    value = plain(value)
    kind = type(value)
    if kind is int and value.bit_length() > MOST_BITS:
        return {"integer": hex(value)}
    if kind is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is bytes:
        return {"bytes": value.hex()}
    if id(value) in around or len(around) > DEEPEST:
        return {"object": [kind.__name__, "..."]}
    around = (*around, id(value))
    if isinstance(value, Event):
        return {"event": [value.name, encode(value.data, around)]}
    if kind in (tuple, list):
        return [encode(item, around) for item in value]
    if isinstance(value, set | frozenset):
        return {"set": sorted([encode(item, around) for item in value], key=json.dumps)}
    if kind in (dict, FrozenMap):
        pairs = [[encode(key, around), encode(item, around)] for key, item in value.items()]
        return {"mapping": sorted(pairs, key=json.dumps)}
    found = described(value)
    content = found.content
    if not isinstance(content, str):
        content = {key: encode(item, around) for key, item in content.items()}
    return {"object": [found.kind, content]}


def saved_form(value: Any) -> str:
    """Return text that is equal for a value and for what is read back after saving it."""
    return json.dumps(encode(value), sort_keys=True)


def is_rebuilt(value: Any) -> bool:
    """Return whether a value that was read holds no `Described`."""
    if isinstance(value, Mapping):
        return all(map(is_rebuilt, value.items()))
    if isinstance(value, tuple | frozenset):
        return all(map(is_rebuilt, value))
    return not isinstance(value, Described)


def decode(data: Any, depth: int = 0) -> Any:
    """Return the value that `encode` wrote, or raise `ValueError`."""
    if depth > 2 * DEEPEST:
        raise ValueError("a value is nested too deeply")
    depth += 1
    match data:
        case None | bool() | int() | float() | str():
            return data
        case list():
            return tuple([decode(item, depth) for item in data])
        case dict() if len(data) != 1:
            pass
        case {"integer": str(digits)} if re.fullmatch("-?0x[0-9a-f]+", digits):
            return int(digits, 16)
        case {"float": "nan" | "inf" | "-inf" as name}:
            return float(name)
        case {"bytes": str(digits)} if re.fullmatch("([0-9a-f]{2})*", digits):
            return bytes.fromhex(digits)
        case {"event": [str(name), item]}:
            return Event(name, decode(item, depth))
        case {"set": list(items)}:
            return frozenset([decode(item, depth) for item in items])
        case {"mapping": list(pairs)} if all(type(p) is list and len(p) == 2 for p in pairs):
            return FrozenMap({decode(key, depth): decode(item, depth) for key, item in pairs})
        case {"object": [str(kind), str(text)]}:
            return Described(kind, text)
        case {"object": [str(kind), dict(fields)]}:
            return Described(kind, FrozenMap({k: decode(v, depth) for k, v in fields.items()}))
    raise ValueError(f"{quoted(data)} is not a value that a trace can hold")


@dataclass(frozen=True)
class SavedTrace:
    """A trace as read from `file`, with the violation that it was saved for, if any."""

    trace: Trace
    violation: Violation | None = None
    file: str = "the trace"


def save_trace(found: Trace | Violation, path: str | os.PathLike[str]) -> None:
    """Write a trace, or a violation with its trace. A user's file in the way is kept beside it."""
    data = trace_json(found)
    # A step to a line, so that a file can be read and compared as text.
    steps = ",".join(f"\n    {json.dumps(step)}" for step in data.pop("steps"))
    head = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in data.items())
    write_output(Path(path), f'{{\n{head}  "steps": [{steps}\n  ]\n}}\n')


def load_trace(path: str | os.PathLike[str]) -> SavedTrace:
    """Read a trace file. Nothing in it is run or imported."""
    return parse_trace(read_json(Path(path)), str(path))


def trace_json(found: Trace | Violation) -> dict[str, Any]:
    """Return the content of a trace file."""
    trace = found.trace if isinstance(found, Violation) else found
    if not isinstance(trace, Trace):
        raise TypeError(f"expected a bp.Trace or a Violation, not {type(found).__name__}")
    data: dict[str, Any] = {"format": FORMAT, "outcome": trace.outcome}
    if isinstance(found, Violation):
        keys = ("kind", "message", "source", "cycle_start")
        data["violation"] = {key: getattr(found, key) for key in keys}
    steps: list[dict[str, Any]] = [{"event": event.name} for event in trace]
    for index, (step, event) in enumerate(zip(steps, trace, strict=True)):
        if event.data is not None:
            step["data"] = encode(event.data)
        if more := details(event):
            step["details"] = more
        if index in trace.external:
            step["external"] = True
    for after, thread, option, value in trace.choices:
        choice = {"thread": thread, "option": option, "value": encode(value)}
        holder = steps[after - 1] if after else data
        holder.setdefault("choices", []).append(choice)
    return {**data, "steps": steps}


def parse_trace(data: Any, file: str) -> SavedTrace:
    """Return the trace in the content of a file, or raise an `InputError` for its first fault."""
    with _located(file):
        version = data.get("format") if isinstance(data, dict) else None
        if type(version) is int and version > FORMAT and "steps" in data:
            raise ValueError(f"has format {version}, from a later release; upgrade bpevo")
        if version is None or "steps" not in data:
            raise ValueError("is not a trace file, which has the keys 'format' and 'steps'")
        if type(version) is not int or version != FORMAT:
            raise ValueError(f"format: expected {FORMAT}, not {quoted(version)}")
        _require_keys(data, "format", "outcome", "violation", "choices", "steps")
        if (outcome := _field(data, "outcome", str, "running")) not in _OUTCOMES:
            raise ValueError(unknown("outcome", outcome, _OUTCOMES))
        steps, choices = _field(data, "steps", list), _choices(data, 0)
    events, external = [], []
    for index, step in enumerate(steps):
        with _located(f"{file}: step {index + 1}"):
            _require_keys(step, "event", "data", "details", "external", "choices")
            event = Event(_field(step, "event", str), decode(step.get("data")))
            events.append(with_details(event, _field(step, "details", dict, {})))
            if _field(step, "external", bool, False):
                external.append(index)
            choices += _choices(step, index + 1)
    trace = Trace(events, choices, external, outcome)
    with _located(f"{file}: violation"):
        claim = data.get("violation")
        return SavedTrace(trace, None if claim is None else _violation(claim, trace), file)


def _violation(data: Any, trace: Trace) -> Violation:
    _require_keys(data, "kind", "message", "source", "cycle_start")
    kind, start = _field(data, "kind", str), _field(data, "cycle_start", int, None)
    if kind not in _KINDS:
        raise ValueError(unknown("kind", kind, _KINDS))
    if (start is None and kind == "hot-cycle") or not (start is None or 0 <= start < len(trace)):
        raise ValueError(f"cycle_start: {start} is not the index of one of {len(trace)} steps")
    message, source = _field(data, "message", str, ""), _field(data, "source", str, None)
    return Violation(kind, message, source, trace, start)


def _choices(holder: dict[str, Any], step: int) -> list[Choice]:
    choices = []
    for data in _field(holder, "choices", list, []):
        _require_keys(data, "thread", "option", "value")
        if (option := _field(data, "option", int)) < 0:
            raise ValueError(f"option: expected an index from 0 up, not {option}")
        choices.append(Choice(step, _field(data, "thread", str), option, decode(data.get("value"))))
    return choices


def _require_keys(data: Any, *known: str) -> None:
    if not isinstance(data, dict):
        raise ValueError(f"expected keys with values, not {quoted(data)}")
    for key in data:
        if key not in known:
            raise ValueError(unknown("key", key, known))


def _field(data: dict[str, Any], key: str, kind: type, default: Any = _NEEDED) -> Any:
    if (value := data.get(key)) is None:
        if default is _NEEDED:
            raise ValueError(f"the key {key!r} is missing")
        return default
    if type(value) is not kind:
        raise ValueError(f"{key}: expected {_NOUNS[kind]}, not {quoted(value)}")
    return value


@contextlib.contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None
