"""The example files that the docs use, which come with every install."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bpfiles.reading import read_text
from bpfiles.writing import write_file, writing

# A wheel has the examples inside the package, and a checkout at its top.
_PACKED = Path(__file__).parent / "bundled_examples"
_FOLDER = _PACKED if _PACKED.is_dir() else Path(__file__).parents[1] / "examples"
_FIRST_SENTENCE = re.compile(r'(?:"""|# |// |<!-- )(.+?)\.\s', re.DOTALL)


class Copy(NamedTuple):
    """An example in a user's folder."""

    path: Path
    description: str
    is_edited: bool
    """Whether something else had this name already."""


def copy_examples(folder: Path) -> list[Copy]:
    """Put each example into a folder, unless its name is taken there."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    copies = []
    for example in _examples():
        path, content = folder / example.name, example.read_bytes()
        if not os.path.lexists(path):
            write_file(path, content)
        with writing(path):
            is_edited = not path.is_file() or path.read_bytes() != content
        copies.append(Copy(path, _description(example), is_edited))
    return copies


def names_a_missing_example(arguments: Iterable[str]) -> bool:
    """Return whether a command's arguments name an example that has not been copied here."""
    text = " ".join(arguments).replace(os.sep, "/")
    paths = (f"examples/{example.name}" for example in _examples())
    return any(path in text and not os.path.lexists(path) for path in paths)


def _examples() -> list[Path]:
    return sorted(path for path in _FOLDER.iterdir() if path.is_file())


def _description(example: Path) -> str:
    """Return the first sentence of a file's docstring or opening comment."""
    found = _FIRST_SENTENCE.search(read_text(example))
    return " ".join(found[1].split()) if found else ""
