"""Recognising bpevo's own files in a run folder that has no record of them, as 0.1.0 wrote it."""

from __future__ import annotations

import contextlib
from typing import Any

from bpevo.experiments.checkpoint import read_checkpoint
from bpevo.experiments.conclusion import final_champion, final_front
from bpevo.experiments.config import commented, stored_config
from bpevo.experiments.folder import CHAMPION, CHECKPOINT, CONFIG, RESULT
from bpevo.experiments.results import load_run
from bpfiles import Document, InputError, Outputs, json_text, read_json
from gp import make_problem


def adopt_run(outputs: Outputs, game: Any) -> None:
    """Make each file again, and record as ours those that come out the same, byte for byte."""
    folder = outputs.folder
    if outputs.knows(CONFIG) or not (folder / CONFIG).exists():
        return
    with contextlib.suppress(InputError):
        config = stored_config(Document.read(folder / CONFIG), game)
        outputs.adopt(CONFIG, commented(config))
        problem = make_problem(config)
        memento = read_checkpoint(folder / CHECKPOINT, problem).memento
        best = memento.hall_of_fame[0]
        outputs.adopt(CHAMPION, problem.text(best, config.label))
        if (folder / RESULT).exists():
            outputs.adopt(CHAMPION, final_champion(best, config, problem))
            for file, text, _ in final_front(memento.front, config, problem):
                outputs.adopt(file, text)
            stored, expected = read_json(folder / RESULT), load_run(folder, game).stored()
            # Later releases add figures to the verdict, which opening the run has checked.
            expected["verification"] = stored["verification"]
            outputs.adopt(RESULT, json_text(expected))
