"""Saving a search between generations, as versioned JSON with a checksum."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from bpevo.experiments.folder import require_format
from bpfiles import InputError, read_json, write_file
from gp import Memento, Problem

FORMAT = 1
_GENOME_LISTS = ("population", "hall_of_fame", "front")


class Checkpoint(NamedTuple):
    """All that a run needs to go on as if it had never stopped."""

    memento: Memento
    seconds: float
    history_bytes: int
    improved: int
    """The generation that brought the champion."""


def write_checkpoint(path: Path, checkpoint: Checkpoint, problem: Problem) -> None:
    """Replace the checkpoint in one step."""
    state: dict[str, Any] = checkpoint.memento._asdict()
    pool, numbers = problem.write_parts([genome for key in _GENOME_LISTS for genome in state[key]])
    _share_out(numbers, state)
    state.update(contexts=pool, seconds=checkpoint.seconds, history_bytes=checkpoint.history_bytes)
    state["improved"] = checkpoint.improved
    text = json.dumps(state)
    write_file(path, f'{{"format": {FORMAT}, "sha256": "{_digest(text)}", "state": {text}}}\n')


def read_checkpoint(path: Path, problem: Problem) -> Checkpoint:
    """Return a checkpoint, or raise an `InputError` and leave the file alone."""
    advice = "nothing was changed. Restore it, or delete it to repeat the search from its start"
    try:
        data = read_json(path)
    except InputError as error:
        raise InputError(f"{error}. The checkpoint is damaged; {advice}") from None
    require_format(path, data, FORMAT)
    state = data.get("state")
    if _digest(json.dumps(state)) != data.get("sha256"):
        raise InputError(f"{path}: is damaged (its checksum is wrong); {advice}")
    numbers = [own for key in _GENOME_LISTS for own in state[key]]
    _share_out(problem.read_parts(state["contexts"], numbers, str(path)), state)
    memento = Memento(**{key: state[key] for key in Memento._fields if key in state})
    return Checkpoint(memento, state["seconds"], state["history_bytes"], state.get("improved", 0))


def _share_out(items: list[Any], state: dict[str, Any]) -> None:
    """Put the items, in order, in place of the entries of the lists of genomes."""
    remaining = iter(items)
    state.update({key: [next(remaining) for _ in state[key]] for key in _GENOME_LISTS})


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
