"""A finished run, as its folder holds it."""

from __future__ import annotations

import dataclasses
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bpfiles import Document, InputError, read_json
from bpfiles.display import Displayable
from experiments.checkpoint import require_format
from experiments.config import Config
from experiments.folder import CHAMPION, CONFIG, HISTORY, RESULT, read_history
from players import Player, read_player
from verification.figures import BothSeats, Verification

FORMAT = 1


@dataclass(frozen=True)
class Run(Displayable):
    """What an evolution left: its champion, the runtime engine's verdict on it, and the cost."""

    folder: Path
    config: Config = dataclasses.field(repr=False)
    champion: Player = dataclasses.field(repr=False)
    verification: Verification | BothSeats
    stopped_by: str
    success: bool
    """Whether the champion is proven optimal, and as small and as winning as `stop` asks."""
    generations: int
    candidates: int
    restarts: int
    seconds: float
    """The time spent searching, without compiling, simplifying and confirming."""
    front: list[dict[str, Any]]
    """After NSGA-II, the best player of each size: its `file` and its figures."""
    versions: dict[str, str]

    @property
    def history(self) -> list[dict[str, float]]:
        """One row for each generation."""
        return read_history(self.folder / HISTORY)

    def to_json(self) -> dict[str, Any]:
        """Return the run as plain data."""
        paths = {"folder": str(self.folder), "champion": str(self.folder / CHAMPION)}
        return {**paths, **self.stored()}

    def stored(self) -> dict[str, Any]:
        """Return the content of `result.json`, which names no path, so the folder can be moved."""
        return {
            "format": FORMAT,
            "name": self.config.name,
            "seed": self.config.seed,
            "optimal": self.verification.optimal,
            "size": self.champion.size,
            **{key: getattr(self, key) for key in _PLAIN_FIELDS},
            "verification": self.verification.to_json(),
        }


_PLAIN_FIELDS = [field.name for field in dataclasses.fields(Run)][4:]


def load_run(folder: Path | str) -> Run:
    """Open a finished run's folder."""
    folder = Path(folder)
    if (folder / CONFIG).exists() and not (folder / RESULT).exists():
        raise InputError(f"{folder}: this run has not finished; continue it with --resume")
    data = read_json(folder / RESULT)
    require_format(folder / RESULT, data, FORMAT)
    config, champion = (
        Document.read(folder / CONFIG).validate(Config),
        read_player(folder / CHAMPION),
    )
    try:
        stored = data["verification"]
        verification: Verification | BothSeats = (
            BothSeats({first: Verification(**stored[first]) for first in stored})
            if config.first == "both"
            else Verification(**stored)
        )
        return Run(folder, config, champion, verification, **{k: data[k] for k in _PLAIN_FIELDS})
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / RESULT}: is damaged: {error}") from None


def present_versions() -> dict[str, str]:
    """Return the versions that a result can depend on."""
    libraries = {name: version(name) for name in ("bpevo", "deap", "numba", "numpy")}
    return {**libraries, "python": platform.python_version()}
