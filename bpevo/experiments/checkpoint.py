"""Saving a search between generations, as versioned JSON with a checksum."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from bpevo.experiments.stored import require_format
from bpfiles import Document, InputError, read_json, write_file
from games import Game
from gp.evolution import Memento
from players import Context, Player
from players.reader import player_from
from players.writer import player_data

FORMAT = 1
_PLAYER_LISTS = ("population", "hall_of_fame", "front")


class Checkpoint(NamedTuple):
    """All that a run needs to go on as if it had never stopped."""

    memento: Memento
    seconds: float
    history_bytes: int


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Replace the checkpoint in one step."""
    memento = checkpoint.memento
    # Relatives share most of their contexts, so each is stored once.
    numbers: dict[int, int] = {}
    contexts: list[Context] = []
    state: dict[str, Any] = memento._asdict()
    for key in _PLAYER_LISTS:
        for player in state[key]:
            for context in player.contexts:
                if numbers.setdefault(id(context), len(contexts)) == len(contexts):
                    contexts.append(context)
        state[key] = [[numbers[id(c)] for c in player.contexts] for player in state[key]]
    pool = player_data(Player(memento.population[0].game, tuple(contexts)))["contexts"]
    state.update(contexts=pool, seconds=checkpoint.seconds, history_bytes=checkpoint.history_bytes)
    text = json.dumps(state)
    write_file(path, f'{{"format": {FORMAT}, "sha256": "{_digest(text)}", "state": {text}}}\n')


def read_checkpoint(path: Path, game: Game) -> Checkpoint:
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
    empty = Player(game, ())
    contexts = [
        player_from(Document.of({"game": game, "contexts": [entry]}, str(path))).contexts[0]
        for entry in state["contexts"]
    ]
    for key in _PLAYER_LISTS:
        state[key] = [
            dataclasses.replace(empty, contexts=tuple(contexts[number] for number in numbers))
            for numbers in state[key]
        ]
    memento = Memento(**{key: state[key] for key in Memento._fields})
    return Checkpoint(memento, state["seconds"], state["history_bytes"])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
