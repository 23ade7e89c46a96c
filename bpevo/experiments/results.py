"""A finished run, as its folder holds it."""

from __future__ import annotations

import dataclasses
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from bpevo.experiments.config import Config, stored_config
from bpevo.experiments.folder import CHAMPION, CONFIG, HISTORY, RESULT, read_history
from bpevo.experiments.stored import read_stored
from bpfiles import Displayable, Document, InputError
from gp import make_problem
from players import Player
from verification import BothSeats, Verification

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
    """Whether the champion is proven, and as small and as winning as `stop` asks."""
    generations: int
    candidates: int
    restarts: int
    seconds: float
    """The time spent searching, without compiling, simplifying and confirming."""
    front: list[dict[str, Any]]
    """After NSGA-II, the best player of each size: its `file` and its figures."""
    versions: dict[str, str]
    more_games: list[Verification] = dataclasses.field(default_factory=list)
    """The champion's verdict in each seat of each further game that the config lists."""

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
            **{key: getattr(self, key) for key in _Search.model_fields},
            "verification": self.verification.to_json(),
            **(
                {"more_games": [one.to_json() for one in self.more_games]}
                if self.more_games
                else {}
            ),
        }


Rate = Annotated[float, Field(ge=0, le=1)]


class _FrontRow(BaseModel):
    size: int
    errors: Annotated[float, Field(allow_inf_nan=False)]
    optimal_play_rate: Rate | None
    win_probability: float
    file: str


class _Search(BaseModel):
    """What `result.json` says of the search, in this order. A `Run` has the same names."""

    stopped_by: str
    success: bool
    generations: int
    candidates: int
    restarts: int
    seconds: float
    front: list[_FrontRow]
    versions: dict[str, str]


class _Stored(_Search):
    verification: Verification | dict[str, Verification]
    more_games: list[Verification] = []


def load_run(folder: Path | str, game: Any = None) -> Run:
    """Open a finished run's folder. Its verdict must still be true of its champion's file."""
    folder = Path(folder)
    if (folder / CONFIG).exists() and not (folder / RESULT).exists():
        raise InputError(f"{folder}: this run has not finished; continue it with --resume")
    data = read_stored(folder / RESULT, FORMAT, _Stored)
    config = stored_config(Document.read(folder / CONFIG), game)
    problem = make_problem(config)
    champion = problem.read(folder / CHAMPION)
    try:
        verdict, untrue = problem.reopen(champion, data["verification"])
        elsewhere = [Verification(**one) for one in data.get("more_games", ())]
        for stored, fresh in zip(elsewhere, problem.confirm_elsewhere(champion, 0), strict=True):
            untrue = untrue or stored.disagreement(fresh)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{folder / RESULT}: is damaged, or does not fit {CONFIG}") from None
    if untrue:
        raise InputError(
            f"{folder}: {CHAMPION} and {RESULT} disagree on {untrue!r}, so one of them was "
            f"changed after the run; to judge the player as it is now, name {folder / CHAMPION}"
        )
    search = {key: data[key] for key in _Search.model_fields}
    return Run(folder, config, champion, verdict, **search, more_games=elsewhere)


def present_versions() -> dict[str, str]:
    """Return the versions that a result can depend on."""
    libraries = {name: version(name) for name in ("bpevo", "deap", "numba", "numpy")}
    return {**libraries, "python": platform.python_version()}
