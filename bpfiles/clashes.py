"""Telling users that a file of theirs has the name of one of our packages."""

from __future__ import annotations

import logging
import multiprocessing
from importlib.machinery import PathFinder
from pathlib import Path

PACKAGES = ("bp", "bpfiles", "games", "players", "verification", "gp", "bpevo")
_HOME = Path(__file__).resolve().parents[1]
_reported: set[Path] = set()


def report_clash(name: str, file: str) -> None:
    """Say once that `import name` cannot reach the user's `file`.

    This is no error: the file can still be loaded by its path, and `import name` may mean ours.
    """
    path = Path(file).resolve()
    if path in _reported or path == _HOME / name / "__init__.py":
        return
    _reported.add(path)
    # A worker has the path of its parent, which has spoken already.
    if multiprocessing.current_process().name == "MainProcess":
        shown = Path(file).parent if Path(file).name == "__init__.py" else Path(file)
        logging.getLogger("bpevo").warning("%s", _message(name, shown))


def report_clashes_in(folder: Path) -> None:
    """Report each module or package in a folder that one of ours hides."""
    for name in PACKAGES:
        found = PathFinder.find_spec(name, [str(folder)])
        if found and found.origin:
            report_clash(name, found.origin)


def hidden_folder(error: BaseException, beside: Path) -> str | None:
    """Explain a failed `import games.mine`, if the user has a folder `games` that holds it.

    Without `__init__.py` such a folder usually just holds files, so only a failure brings it up.
    """
    if isinstance(error, ModuleNotFoundError) and error.name:
        name, _, module = error.name.partition(".")
        folder = beside / name
        if name in PACKAGES and module and PathFinder.find_spec(module, [str(folder)]):
            return _message(name, folder)
    return None


def _message(name: str, path: Path) -> str:
    return (
        f"{path} has the name of one of bpevo's packages, so `import {name}` gives bpevo's; "
        f"to import yours, rename it, for example to my_{path.name}"
    )
