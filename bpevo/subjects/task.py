"""What a run knows of its subject: the keys that every config has, and the protocol of a task.

The search proposes a program, and the task writes it to a file, reads it back and has it proven. So
no verdict comes from the search.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from bpevo.subjects.subject import System
from bpfiles.budget import LimitReached
from bpfiles.schema import Document, Flag, Number, OneOrMore, Schema, Versioned, Whole, one_of
from gp.problem import Problem
from gp.sections import setting
from gp.settings import SearchSettings
from verification.play.figures import Verification

TARGETS = ("never-loses", "secure", "always-wins", "optimal", "none")
"""A run can be resumed with a later one."""
_ROUNDING = 1e-12


class Sized(Protocol):
    """A program that a search makes."""

    @property
    def size(self) -> int:
        """How much there is to read in it."""


Champion = TypeVar("Champion", bound=Sized)
Verdict = TypeVar("Verdict")


class Need(NamedTuple):
    """What some keys of a config need in order to have an effect."""

    keys: str
    """Their names, with spaces between."""
    is_met: bool
    what: str


class Stop(Schema):
    """When to stop, apart from `generations`. Whichever comes first ends the run."""

    target: Annotated[str, one_of("target", *TARGETS)] = setting(
        "optimal", "What to prove: optimal, secure, never-loses or always-wins; none to go on."
    )
    size: Whole | None = setting(None, "The target also needs this size or less.", 1)
    win_probability: Number | None = setting(None, "The target also needs this many wins.", 0, 1)
    patience: Whole = setting(
        0, "At the target, go on until this many generations gain nothing.", 0
    )
    candidates: Whole | None = setting(None, "Stop after this many programs were scored.", 1)
    seconds: Number | None = setting(None, "Stop after searching for this long.", 0)

    def accepts_size(self, size: int) -> bool:
        """Return whether a program is as small as the target asks."""
        return self.size is None or size <= self.size

    def accepts_wins(self, win_probability: float) -> bool:
        """Return whether a player wins as often as the target asks."""
        return win_probability >= (self.win_probability or 0) - _ROUNDING


class _Heading(Versioned):
    name: str = setting("experiment", "Names the run folder and the champion.")


class Config(SearchSettings, _Heading):
    """A search, with its name and its limits. Games and plants each add keys of their own."""

    COMMENTS: ClassVar[Mapping[str, str]] = {}
    """For a key that means something else in this kind of config, its comment in a file."""

    generations: Whole = setting(5000, "Stop after this many generations.", 0)
    checkpoint_seconds: Number = setting(5, "How often the search is saved.", 0)
    simplify: Flag = setting(True, "Take out of the champion all that it does not need.")
    start_from: OneOrMore[object] = ()
    plugins: OneOrMore[str] = setting((), "Set by a run: the functions plugged in from Python.")
    plugin_digests: OneOrMore[str] = setting((), "Set by a run: digests of those functions.")
    stop: Stop = Stop()

    if not TYPE_CHECKING:  # Our own code must know which kind it has.

        def __getattr__(self, key: str) -> Any:
            """A config has an attribute for every key. One of the other kind has its default."""
            if key in self.FOREIGN:
                return self.FOREIGN[key]
            return super().__getattr__(key)

    @property
    @abstractmethod
    def kind(self) -> str:
        """The kind of search."""

    @abstractmethod
    def task(self) -> Task[Any, Any]:
        """Return what the config asks for."""

    @property
    def label(self) -> str:
        """The name of the run's champion."""
        return f"{self.name}-{self.seed}"

    @property
    def goal(self) -> str:
        return "optimal" if self.stop.target == "none" else self.stop.target

    def data(self) -> dict[str, Any]:
        """Return every key and value as plain data."""
        return self.model_dump(mode="json")


def value_in(document: Document, *keys: str) -> Any:
    """Return a value of a config that is not yet validated, or `None` if it is not there."""
    value = document.data
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class Reopened(NamedTuple, Generic[Verdict]):
    """The verdicts that a run stored, checked against its champion's file."""

    verdict: Verdict
    elsewhere: list[Verification]
    untrue: str | None
    """A key in which they are not true of the champion."""


class Task(ABC, Generic[Champion, Verdict]):
    """A subject with the config of one search for it. Making one takes no time."""

    MEASURE: ClassVar[str]
    """The name of the figure of a verdict by which a batch sums up its champions."""
    STORED: ClassVar[type[BaseModel]]
    """The shape of this kind's own keys in `result.json`."""

    # What is played or controlled.

    @property
    @abstractmethod
    def system(self) -> System:
        """The game, the family of games or the plant."""

    @abstractmethod
    def code(self) -> dict[str, System]:
        """Return the system under its config keys, if it is code that no file can hold."""

    def plant_name(self) -> str | None:
        """Return what a batch's summary has under `plant`."""
        return None

    # Before the search.

    def needs(self) -> Iterator[Need]:
        """Yield the needs of the keys that only this kind has."""
        yield from ()

    def lost_of_founders(self) -> str | None:
        """Say what the search would drop of the programs that it starts from."""
        return None

    @abstractmethod
    def require_solvable(self, max_seconds: float | None, max_memory: float | None) -> None:
        """Refuse a system that is too large, or a target that is out of reach."""

    @abstractmethod
    def problem(self) -> Problem[Any]:
        """Return what the search works on."""

    @abstractmethod
    def founders(self) -> Sequence[Champion]:
        """Return the programs that join the first generation."""

    def warm_up(self, program: Champion) -> None:
        """Compile what `confirm` needs, so that forked workers need not each do it."""

    # The champion's file.

    @abstractmethod
    def text(self, program: Champion, max_states: int = 0) -> str:
        """Return a program's file. Its rules are named, if `max_states` are enough to see how."""

    @abstractmethod
    def read(self, path: Path) -> Champion:
        """Return the program in a file."""

    # The verdict.

    @abstractmethod
    def confirm(self, program: Champion, max_states: int) -> Verdict:
        """Return the verdict, for which a second engine may walk `max_states` as a check."""

    @abstractmethod
    def unconfirmed(self, program: Champion, limit: LimitReached) -> Verdict:
        """Return what stands for the verdict where a limit has left none."""

    def confirm_elsewhere(self, program: Champion, max_states: int) -> list[Verification]:
        """Return a verdict for each further case that the config poses, such as another board."""
        return []

    def unconfirmed_elsewhere(self, program: Champion, limit: LimitReached) -> list[Verification]:
        """Return what stands for those verdicts where a limit has left none."""
        return []

    @abstractmethod
    def is_incomplete(self, verdict: Verdict) -> bool:
        """Return whether a limit left the verdict open."""

    @abstractmethod
    def proves_target(self, verdict: Verdict, elsewhere: Sequence[Verification] = ()) -> bool:
        """Return whether the verdicts prove the config's goal."""

    def wins_enough(self, verdict: Verdict, elsewhere: Sequence[Verification] = ()) -> bool:
        """Return whether the verdicts' mean `win_probability` is what the config asks for."""
        return True

    def obstacle(self, problem: Problem[Any]) -> str | None:
        """Say why even a program without faults in the search will not be proven."""
        return None

    # The figures.

    @abstractmethod
    def optimal_play_rate(self, verdict: Verdict) -> float | None:
        """Return how near to the goal a program on the front is, from 0 to 1."""

    @abstractmethod
    def measure(self, verdict: Verdict, elsewhere: Sequence[Verification] = ()) -> float | None:
        """Return the worst `MEASURE` of the verdicts, if it is fair to compare it."""

    @abstractmethod
    def figures(self, problem: Problem[Any], program: Champion) -> dict[str, Any]:
        """Work out the fields of a `Run` that only this kind has."""

    def stored(
        self, program: Champion, verdict: Verdict, figures: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Return this kind's own keys of `result.json`, given the fields of the `Run`."""
        return {}

    @abstractmethod
    def reopen(self, program: Champion, stored: Mapping[str, Any]) -> Reopened[Verdict]:
        """Return the verdicts in the data of `result.json`, checked against the champion."""

    def misfit(self, program: Champion) -> str | None:
        """Return a config key in which a champion's file does not fit the run."""
        return None
