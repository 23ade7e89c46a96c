"""Recognising bpevo's own files in a run folder that has no record of them, as 0.1.0 wrote it."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from bpevo.experiments.checkpoint import read_checkpoint
from bpevo.experiments.conclusion import RUNTIME_STATES, final_champion, final_front
from bpevo.experiments.config_files import commented, stored_config
from bpevo.experiments.folder import CHAMPION, CHECKPOINT, CONFIG, RESULT
from bpevo.experiments.results import load_run
from bpfiles import Document, InputError, Outputs, json_text, read_json, read_text
from gp import Plugins, Records, make_problem

_COMMENTS_THEN = {
    "tournament, lexicase": "tournament, lexicase, or nsga2 for errors against size.",
    "What to prove": "optimal: stop at a proven optimal player. none: use up the limits.",
}
_NAMES_THEN = re.compile(
    r"(?m)^ +- name: (open|fill in|never decide|rule out a move|pop a disc|(make|prevent) a fork"
    r"|(complete|block|threaten|keep off) a line)( \d+)?$"
)
_ANY_NAME = re.compile(r"(?m)^ +- name: .*$")


def adopt_run(outputs: Outputs, subject: Any) -> None:
    """Make each file again, and record as ours those that come out the same, byte for byte."""
    folder = outputs.folder
    if outputs.knows(CONFIG) or not (folder / CONFIG).exists():
        return
    with contextlib.suppress(InputError):
        config = stored_config(document := Document.read(folder / CONFIG), subject)
        text = commented(config, like=document.data)
        for start, comment in _COMMENTS_THEN.items():
            text = re.sub(f"# {start}.*", f"# {comment}", text)
        outputs.adopt(CONFIG, text)
        problem = make_problem(config)
        memento = read_checkpoint(folder / CHECKPOINT, problem).memento
        best = memento.hall_of_fame[0]
        outputs.adopt(CHAMPION, problem.text(best, config.label))
        if (folder / RESULT).exists():
            records = Records(config, problem, Plugins())
            named = problem.text(
                final_champion(best, config, records), config.label, RUNTIME_STATES
            )
            outputs.adopt(CHAMPION, _with_names_of(read_text(folder / CHAMPION), named))
            for file, text, _ in final_front(memento.front, config, records):
                outputs.adopt(file, text)
            stored, expected = read_json(folder / RESULT), load_run(folder, subject).stored()
            # Later releases add figures to the verdict, which opening the run has checked.
            expected["verification"] = stored["verification"]
            outputs.adopt(RESULT, json_text(expected))


def _with_names_of(stored: str, text: str) -> str:
    """Return a champion with a file's names for its rules, if 0.1.0 can have given them."""
    names = [match[0] for match in _NAMES_THEN.finditer(stored)]
    if len(names) != len(_ANY_NAME.findall(text)):
        return text
    return _ANY_NAME.sub(lambda match: names.pop(0), text)
