"""A finished run, as its folder holds it."""

from __future__ import annotations

import dataclasses
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from bpevo.experiments.checkpoints import read_history
from bpevo.experiments.folder import HISTORY, RESULT, read_stored, require_format
from bpevo.subjects.choosing import stored_config
from bpevo.subjects.subject import CHAMPION, CONFIG, System
from bpevo.subjects.task import Config
from bpfiles.display import Displayable
from bpfiles.errors import InputError
from bpfiles.reading import read_json
from bpfiles.schema import Document
from verification.play.figures import Verification

FORMAT = 1
Rate = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Run(Displayable):
    """What an evolution left: its champion, the runtime engine's verdict on it, and the cost.

    >>> import bpevo, tempfile
    >>> game = "connect-four:columns=3,rows=3,connect=3"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     run = bpevo.evolve(game=game, generations=2, overrides="stop.target=none", out=folder)
    ...     run.stopped_by, len(run.history), run.verification.basis
    ('generations', 3, 'exhaustive')
    """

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
    operators: Mapping[str, Mapping[str, int]] = dataclasses.field(default_factory=dict, repr=False)
    """For each operator, the `children` that it made, and how many of them `improved`."""
    families: list[str] | None = None
    """With `grammar.families: drawn`: the families of tests from which the champion was made."""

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

    @property
    def is_incomplete(self) -> bool:
        """Whether a limit left the champion without a whole verdict."""
        return any(map(self.config.task().is_incomplete, [self.verification, *self.more_games]))

    def stored(self) -> dict[str, Any]:
        """Return the content of `result.json`, which names no path, so the folder can be moved."""
        data = {
            "format": FORMAT,
            "name": self.config.name,
            "seed": self.config.seed,
            "optimal": self.verification.optimal,
            **self.config.task().stored(self.champion, self.verification, vars(self)),
            "size": self.champion.size,
        }
        if self.cost is not None:
            data["cost"] = self.cost
        data |= {key: getattr(self, key) for key in _Effort.model_fields}
        data["operators"] = self.operators
        if self.families is not None:
            data["families"] = self.families
        if self.published_fitness is not None:
            data["published_fitness"] = self.published_fitness
        data["verification"] = self.verification.to_json()
        if self.more_games:
            data["more_games"] = [one.to_json() for one in self.more_games]
        return data


class _FrontRow(BaseModel):
    size: int
    errors: Annotated[float, Field(allow_inf_nan=False)]
    optimal_play_rate: Rate | None
    win_probability: float
    file: str
    cost: float | None = None
    objectives: list[float] = []


class _Effort(BaseModel):
    """What `result.json` says of the search, in this order. A `Run` has the same names."""

    stopped_by: str
    success: bool
    generations: int
    candidates: int
    restarts: int
    seconds: float
    front: list[_FrontRow]
    versions: dict[str, str]


class _OperatorCounts(BaseModel):
    children: int
    improved: int


class _StoredRun(_Effort):
    cost: Annotated[float, Field(allow_inf_nan=False)] | None = None
    operators: dict[str, _OperatorCounts] = {}
    families: list[str] | None = None


def load_run(folder: Path | str, system: System | None = None) -> Run:
    """Open a finished run's folder. Its verdict must still be true of its champion's file."""
    folder = Path(folder)
    if (folder / CONFIG).exists() and not (folder / RESULT).exists():
        raise InputError(f"{folder}: this run has not finished; continue it with --resume")
    require_format(folder / RESULT, read_json(folder / RESULT), FORMAT)
    config = stored_config(Document.read(folder / CONFIG), system)
    task = config.task()
    data = read_stored(folder / RESULT, FORMAT, _StoredRun, task.STORED)
    champion = task.read(folder / CHAMPION)
    if key := task.misfit(champion):
        raise _disagreement(folder, CONFIG, key)
    try:
        verdict, elsewhere, untrue = task.reopen(champion, data)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{folder / RESULT}: is damaged, or does not fit {CONFIG}") from None
    if untrue:
        raise _disagreement(folder, RESULT, untrue)
    keys = {*_StoredRun.model_fields, *task.STORED.model_fields} & data.keys()
    fields = {key: data[key] for key in keys}
    fields.update(verification=verdict, more_games=elsewhere)
    if not task.proves_target(verdict, elsewhere):  # The verdict may have been made anew.
        fields["success"] = False
    return Run(folder, config, champion, **fields)


def _disagreement(folder: Path, file: str, key: str) -> InputError:
    return InputError(
        f"{folder}: {CHAMPION} and {file} disagree on {key!r}, so one of them was changed after "
        f"the run; to judge the champion as it is now, name {folder / CHAMPION}"
    )


def present_versions() -> dict[str, str]:
    """Return the versions that a result can depend on."""
    libraries = {name: version(name) for name in ("bpevo", "deap", "numba", "numpy")}
    return {**libraries, "python": platform.python_version()}
