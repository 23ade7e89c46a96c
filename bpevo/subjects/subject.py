"""The protocol by which the API judges players and controllers alike, with what it passes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from bpevo.subjects.family import Family
from bpfiles.budget import LimitReached
from bpfiles.errors import InputError, unknown
from bpfiles.schema import plain_numbers
from games.arena import Arena
from gp.settings import SearchSettings
from verification.plants.plant import Plant

CHAMPION = "champion.yaml"
"""The file for which a run's folder stands."""
CONFIG = "config.yaml"
GAMES, SEED = 200, 1
"""The defaults for sampling."""
CLAIMS_OF_PLAYERS = ("optimal", "never-loses", "always-wins", "secures")
CLAIMS_OF_CONTROLLERS = ("safe", "nonblocking", "maximal")
"""Each includes those before it."""

System = Arena | Family | Plant
"""What a program plays or controls."""
_Verdict = TypeVar("_Verdict", covariant=True)


@dataclass(frozen=True)
class Options:
    """The keywords of one call, as `bpevo.verify`, `compare` and `explain` describe them."""

    game: object = None
    plant: object = None
    controllable: object = None
    first: str | None = None
    engine: str | None = None
    timeout: float | None = None
    faultless: bool = False
    line: str | Sequence[str] | None = None
    games: int = GAMES
    seed: int = SEED
    max_states: int | None = None
    max_seconds: float | None = None
    max_memory: float | None = None

    def __post_init__(self) -> None:
        for name in ("timeout", "games", "seed", "max_states", "max_seconds"):
            object.__setattr__(self, name, plain_numbers(getattr(self, name)))

    def given(self, *names: str) -> list[str]:
        """Return those of these options that are not at their defaults."""
        return [name for name in names if getattr(self, name) != getattr(Options, name)]


class NotProven(AssertionError):
    """`verify` did not prove what was required. `result` is what it found."""

    def __init__(self, claim: str, result: object) -> None:
        super().__init__(claim, result)
        self.claim, self.result = claim, result

    def __str__(self) -> str:
        return f"Not proven: {self.claim}."


@dataclass(frozen=True)
class Finding(Generic[_Verdict]):
    """A verdict, held against the claim that was required of it."""

    verdict: _Verdict
    claim: str | None
    holds: bool | None
    """Whether the claim is proven, or else what every program must do. `None` if that is open."""
    limit: str | None
    """What stopped the search, if it left open something that was asked."""
    views: Sequence[object]
    """Results that show the verdict, the fullest first. Only the last is sure to be quick."""

    def require_proof(self) -> None:
        """Raise `NotProven`, or `LimitReached` if there is no verdict, unless the claim holds."""
        if self.claim is None or self.holds:
            return
        if self.holds is None:
            raise LimitReached(self.limit or "no verdict")
        raise NotProven(self.claim, self.verdict)


class Subject(ABC):
    """A game or a plant, with the options of one call.

    A `reference` is whatever a user may give for a program: an object, a name, a file or a run.
    """

    def __init__(self, options: Options) -> None:
        self.options = options

    @abstractmethod
    def system(self) -> System | None:
        """Return the game or the plant, if the call names one."""

    @abstractmethod
    def config_keys(self) -> dict[str, object]:
        """Return the keys of a config that the call's options set. `None` leaves one as it is."""

    @abstractmethod
    def fits(self, settings: SearchSettings) -> bool:
        """Return whether a run with these settings has answered what the call asks."""

    @abstractmethod
    def verify(self, reference: object, require: str | None = None) -> Finding[object]:
        """Return the verdict on a program. At a limit, the verdict says so."""

    @abstractmethod
    def compare(self, references: Sequence[object]) -> object:
        """Return several programs side by side."""

    @abstractmethod
    def explain(self, reference: object) -> object:
        """Return what each of a program's rules does."""

    @abstractmethod
    def examine(self, reference: object) -> object:
        """Return all that the page of one program shows."""

    @abstractmethod
    def export(self, reference: object, to: str, folder: Path) -> str:
        """Return a program as source code for a file in `folder`, in the language `to`."""


def claim_named(name: str) -> str:
    """Return a claim in its usual spelling.

    >>> claim_named("Never_Loses")
    'never-loses'
    """
    claim = str(name).strip().lower().replace("_", "-")
    claims = CLAIMS_OF_PLAYERS + CLAIMS_OF_CONTROLLERS
    if claim not in claims:
        raise InputError(f"--require: {unknown('claim', claim, claims)}")
    return claim


def refuse_max_states(options: Options) -> None:
    """Refuse the limit where there is no search for it to stop."""
    if options.max_states is not None:
        raise InputError("here --max-states is only for proving a controller's file on its --plant")
