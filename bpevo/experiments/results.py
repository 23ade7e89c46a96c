"""A finished run, as its folder holds it."""

from __future__ import annotations

import dataclasses
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from bpevo.experiments.config import Config
from bpevo.experiments.config_files import stored_config
from bpevo.experiments.folder import (
    CHAMPION,
    CONFIG,
    HISTORY,
    RESULT,
    read_history,
    read_stored,
    require_format,
)
from bpfiles import Displayable, Document, InputError, read_json
from gp import make_problem
from players.controllers import rule_sentence
from verification import Verification

FORMAT = 1
_OF_A_PLANT = ("greedy_size", "obstacle")


@dataclass(frozen=True)
class Run(Displayable):
    """What an evolution left: its champion, the runtime engine's verdict on it, and the cost."""

    folder: Path
    config: Config = dataclasses.field(repr=False)
    champion: Any = dataclasses.field(repr=False)
    """A `Player` or, for a plant, a `Controller`."""
    verification: Any
    """A `Verification` or `BothSeats` or, for a plant, a `ControllerVerdict`."""
    stopped_by: str
    success: bool
    """Whether the champion is proven, and as small and as winning as `stop` asks."""
    generations: int
    candidates: int
    restarts: int
    seconds: float
    """The time spent searching, without compiling, simplifying and confirming."""
    front: list[dict[str, Any]]
    """After NSGA-II, each program on the front: its `file`, its figures, and any of the user's."""
    versions: dict[str, str]
    more_games: list[Verification] = dataclasses.field(default_factory=list)
    """The champion's verdict in each seat of each further game that the config lists."""
    greedy_size: int | None = None
    """For a plant: the size of a greedy cover of the table that the search was given."""
    obstacle: str | None = None
    """For a plant: the two states that no fact tells apart, if no rules can be maximal."""
    cost: float | None = None
    """The champion's cost by a plugged-in fitness function, or its published fitness negated."""
    published_fitness: float | None = None
    """With `fitness.method: paper`: the champion's, in the games that the search gave it."""

    def __fspath__(self) -> str:
        return str(self.folder)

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
        more_games = [one.to_json() for one in self.more_games]
        return {
            "format": FORMAT,
            "name": self.config.name,
            "seed": self.config.seed,
            "optimal": self.verification.optimal,
            **(self._of_a_controller() if self.config.plant else {}),
            "size": self.champion.size,
            **_unless_none(cost=self.cost),
            **{key: getattr(self, key) for key in _Search.model_fields},
            **_unless_none(published_fitness=self.published_fitness),
            "verification": self.verification.to_json(),
            **_unless_none(more_games=more_games or None),
        }

    def _of_a_controller(self) -> dict[str, Any]:
        proof = {key: getattr(self.verification, key) for key in ("safe", "nonblocking", "maximal")}
        rules = [rule_sentence(rule, self.champion.controllable) for rule in self.champion.rules]
        return proof | {"rules": rules} | {key: getattr(self, key) for key in _OF_A_PLANT}


def _unless_none(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


Rate = Annotated[float, Field(ge=0, le=1)]


class _FrontRow(BaseModel):
    size: int
    errors: Annotated[float, Field(allow_inf_nan=False)]
    optimal_play_rate: Rate | None
    win_probability: float
    file: str
    cost: float | None = None
    objectives: list[float] = []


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


class _WithCost(_Search):
    cost: Annotated[float, Field(allow_inf_nan=False)] | None = None


class _Stored(_WithCost):
    verification: Verification | dict[str, Verification]
    more_games: list[Verification] = []
    published_fitness: Annotated[float, Field(le=100, allow_inf_nan=False)] | None = None


class _StoredForAPlant(_WithCost):
    verification: dict[str, Any]
    greedy_size: int | None
    obstacle: str | None


def load_run(folder: Path | str, subject: Any = None) -> Run:
    """Open a finished run's folder. Its verdict must still be true of its champion's file."""
    folder = Path(folder)
    if (folder / CONFIG).exists() and not (folder / RESULT).exists():
        raise InputError(f"{folder}: this run has not finished; continue it with --resume")
    require_format(folder / RESULT, read_json(folder / RESULT), FORMAT)
    config = stored_config(Document.read(folder / CONFIG), subject)
    data = read_stored(folder / RESULT, FORMAT, _StoredForAPlant if config.plant else _Stored)
    problem = make_problem(config)
    champion = problem.read(folder / CHAMPION)
    if not config.plant and champion.game != config.game:
        raise InputError(
            f"{folder}: {CHAMPION} and {CONFIG} disagree on 'game', so one of them was changed "
            f"after the run; to judge the champion as it is now, name {folder / CHAMPION}"
        )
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
            f"changed after the run; to judge the champion as it is now, name {folder / CHAMPION}"
        )
    search = {key: data[key] for key in _Search.model_fields}
    search |= {key: data[key] for key in _OF_A_PLANT if config.plant}
    search |= {key: data.get(key) for key in ("cost", "published_fitness")}
    if config.plant and not problem.meets_goal(verdict):  # It may have been proven anew.
        search["success"] = False
    return Run(folder, config, champion, verdict, **search, more_games=elsewhere)


def present_versions() -> dict[str, str]:
    """Return the versions that a result can depend on."""
    libraries = {name: version(name) for name in ("bpevo", "deap", "numba", "numpy")}
    return {**libraries, "python": platform.python_version()}
