"""The trace file."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bp import Event, Trace
from bp.lowlevel import Choice
from bpfiles import InputError, quoted, read_json, unknown, write_output
from verification.checker.results import Violation
from verification.traces.values import decode, details, encode, with_details

FORMAT = 1
_OUTCOMES = ("ended", "finished", "deadlock", "failed", "limit", "stopped", "running")
_KINDS = (
    *("assertion", "exception", "invariant", "deadlock", "hang"),
    *("hot-termination", "hot-cycle", "unreachable", "no-return"),
)
_NOUNS = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "keys with values",
}
_NEEDED: Any = object()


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
        (steps[after - 1] if after else data).setdefault("choices", []).append(choice)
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
            external += [index] * _field(step, "external", bool, False)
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
def _located(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
