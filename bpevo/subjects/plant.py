"""A plant as a subject: its controllers loaded, proven in the closed loop, compared and explained.

`as_plant` is the one place that turns what a user names into a `Plant`.
"""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from bp import Program
from bp.threads import free_name
from bpevo.subjects.plant_export import export_guards
from bpevo.subjects.subject import (
    CHAMPION,
    CLAIMS_OF_CONTROLLERS,
    CONFIG,
    Finding,
    Options,
    Subject,
    claim_named,
    refuse_max_states,
)
from bpevo.subjects.task import value_in
from bpfiles.budget import Budget
from bpfiles.display import Displayable
from bpfiles.errors import InputError, quoted, unknown
from bpfiles.modules import is_python_reference, load_python
from bpfiles.reading import read_text
from bpfiles.schema import Document, normal_name
from gp.settings import SearchSettings
from players.catalogue import AnyPlayer, built_in_players
from players.controllers import (
    Controller,
    controller_from,
    is_controller_file,
)
from players.export import GUARD_TARGETS, TARGETS, export_controller
from players.guards import guards_of
from players.plants.hidden import names_that_fit
from players.plants.patterns import Pattern, respelled
from verification.checker.check import DEFAULT_MAX_STATES
from verification.loading import made_by
from verification.plants.plant import Plant, load_plant
from verification.plants.verdict import ControllerVerdict
from verification.plants.verifying import verify_controller

_ONLY_FOR_GAMES = ("line", "game", "first", "engine", "timeout", "faultless", "games", "seed")
_QUOTATION_OR_CHARACTER = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)


@dataclass(frozen=True)
class ControllerExplanation(Displayable):
    """A controller's rules and, if its plant was given, what each of them does there."""

    controller: Controller | None
    """`None` for b-threads in Python, which have no sentences."""
    verification: ControllerVerdict | None = None

    @property
    def rules(self) -> list[dict[str, Any]]:
        """For each rule its `name`, `sentence` and `size`, and the keys of its `RuleUse`."""
        rules = self.controller or Controller()
        sentences = rules.sentences(self._spellings)
        written = [
            {"name": name, "sentence": sentence, "size": rule.size}
            for name, sentence, rule in zip(rules.rule_names, sentences, rules.rules, strict=True)
        ]
        uses = self.verification.rules if self.verification is not None else ()
        facts = [use.to_json() for use in uses]
        # By order, since a b-thread is renamed if the plant has one of its name.
        return [
            {"name": None, "sentence": None, "size": None} | use | rule
            for rule, use in zip_longest(written, facts, fillvalue=dict[str, Any]())
        ]

    @property
    def guards(self) -> list[dict[str, list[str]]]:
        """The names of the rules, grouped by their `events`, and of those that apply `also`."""
        rules = self.controller or Controller()
        names = rules.rule_names
        return [
            {
                "events": self.in_words(guard.events or rules.controllable),
                "rules": [names[index] for index in guard.rules],
                "also": [names[index] for index in guard.also],
            }
            for guard in guards_of(rules)
        ]

    def in_words(self, events: Sequence[Pattern]) -> list[str]:
        """Return some of the rules' events as the plant spells them, if that was given."""
        return [respelled(event.in_words(), self._spellings) for event in events]

    @property
    def _spellings(self) -> dict[str, str]:
        return {} if self.verification is None else self.verification.spellings

    @property
    def name(self) -> str:
        """The controller's name."""
        if self.controller and self.controller.name:
            return self.controller.name
        return "controller" if self.verification is None else self.verification.controller

    @property
    def is_incomplete(self) -> bool:
        """Whether a limit left the controller without a whole verdict on its plant."""
        return self.verification is not None and self.verification.maximal is None

    def to_json(self) -> dict[str, Any]:
        """Return the explanation as plain data."""
        return {
            "controller": self.name,
            "size": self.controller.size if self.controller else None,
            "rules": self.rules,
            "guards": self.guards,
            "verification": None if self.verification is None else self.verification.to_json(),
        }


@dataclass(frozen=True)
class ControllerComparison(Displayable):
    """Several controllers of one plant: the verdict on each, by its name."""

    plant: str
    figures: dict[str, ControllerVerdict]

    @property
    def is_incomplete(self) -> bool:
        """Whether a limit left some controller without a whole verdict."""
        return any(verdict.maximal is None for verdict in self.figures.values())

    @property
    def best(self) -> list[str]:
        """The names of the safe, nonblocking controllers that give up least.

        It is empty if there are none, or if one without a whole verdict may be better.
        """
        if maximal := [name for name, one in self.figures.items() if one.maximal]:
            return maximal
        correct = {name: one.given_up or 0 for name, one in self.figures.items() if one.is_correct}
        if self.is_incomplete:
            return []
        return [name for name, share in correct.items() if share == min(correct.values())]

    def to_json(self) -> dict[str, Any]:
        """Return the comparison as plain data."""
        verdicts = [verdict.to_json() for verdict in self.figures.values()]
        return {"plant": self.plant, "best": self.best, "controllers": verdicts}


class ClosedLoop(NamedTuple):
    """A controller on its plant, with what it was found to do there."""

    controller: Controller | Program
    plant: Plant
    explanation: ControllerExplanation


class PlantSubject(Subject):
    """The plant that a call names. Without one, controllers can only be read and exported."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        if idle := options.given(*_ONLY_FOR_GAMES):
            raise InputError(
                f"--{idle[0]} is for games and players, not for plants and controllers"
            )
        self._max_states = DEFAULT_MAX_STATES if options.max_states is None else options.max_states
        self._plant = None
        if options.plant is not None:
            with Budget(seconds=options.max_seconds, megabytes=options.max_memory):
                self._plant = as_plant(options.plant, options.controllable)

    def system(self) -> Plant | None:
        return self._plant

    def config_keys(self) -> dict[str, object]:
        return {"plant": self._plant}

    def fits(self, settings: SearchSettings) -> bool:
        """A run on another plant is refused when it is opened, by its fingerprint."""
        return True

    def verify(self, reference: object, require: str | None = None) -> Finding[ControllerVerdict]:
        plant = self._plant_of([reference])
        claim = None if require is None else claim_named(require)
        if claim and claim not in (*CLAIMS_OF_CONTROLLERS, "optimal"):
            raise InputError(f"--require {claim} is for players, not for controllers")
        verdict = self._proven(*load_controller(reference), plant, _hidden_from(reference, plant))
        # A controller must be safe and nonblocking, whether or not that is required.
        holds = _proves(verdict, claim or "nonblocking")
        asked = [holds] if claim else [verdict.safe, verdict.nonblocking, verdict.maximal]
        limit = None
        if None in asked:
            limit = verdict.reason or "no verdict"
        return Finding(verdict, claim, holds, limit, [verdict])

    def compare(self, references: Sequence[object]) -> ControllerComparison:
        """Return the verdicts. Files with controllers of one name go by their paths."""
        plant = self._plant_of(references)
        if len(references) < 2:
            raise InputError("a comparison needs at least two controllers")
        loaded = [load_controller(reference) for reference in references]
        names = [name for _, name in loaded]
        figures: dict[str, ControllerVerdict] = {}
        for reference, (found, name) in zip(references, loaded, strict=True):
            if names.count(name) > 1 and isinstance(reference, str | Path):
                name = str(reference)
            name = free_name(name, figures)
            figures[name] = self._proven(found, name, plant, _hidden_from(reference, plant))
        return ControllerComparison(plant.name, figures)

    def explain(self, reference: object) -> ControllerExplanation:
        if self._plant is None:
            refuse_max_states(self.options)
            return ControllerExplanation(rules_in(reference))
        return self.examine(reference).explanation

    def examine(self, reference: object) -> ClosedLoop:
        plant = self._plant_of([reference])
        found, name = load_controller(reference)
        rules = found if isinstance(found, Controller) else None
        verdict = self._proven(found, name, plant, _hidden_from(reference, plant))
        return ClosedLoop(found, plant, ControllerExplanation(rules, verdict))

    def export(self, reference: object, to: str, folder: Path) -> str:
        rules, plant = rules_in(reference), self._plant
        if to not in (*TARGETS, *GUARD_TARGETS):
            raise InputError(unknown("target", to, (*TARGETS, *GUARD_TARGETS)))
        if to in TARGETS:
            if plant is not None:
                raise InputError(
                    f"--to {to} writes the rules alone, so it takes no --plant; "
                    "for guards with the plant's requirements, use --to cif, st or c"
                )
            refuse_max_states(self.options)
            return export_controller(rules, to)
        if plant is None:
            raise InputError(
                f"--to {to} needs the plant's events, values and requirements: "
                "name it with --plant FILE or plant="
            )
        options = self.options
        with Budget(seconds=options.max_seconds, megabytes=options.max_memory):
            return export_guards(
                rules,
                plant,
                to,
                prove=partial(self._proven, name=rules.name or "controller", plant=plant),
                max_states=self._max_states,
                folder=folder,
                hidden=_hidden_from(reference, plant),
            )

    def _plant_of(self, references: Sequence[object]) -> Plant:
        if self._plant is None:
            raise not_a_player(next(filter(is_controller, references)))
        return self._plant

    def _proven(
        self, found: Controller | Program, name: str, plant: Plant, hidden: Sequence[str] = ()
    ) -> ControllerVerdict:
        return verify_controller(
            found,
            plant,
            name=name,
            hidden=hidden,
            max_states=self._max_states,
            max_seconds=self.options.max_seconds,
            max_memory=self.options.max_memory,
        )


def _hidden_from(reference: Any, plant: Plant) -> list[str]:
    """Return what a run hid from its rules, of a model. A controller's own file does not say."""
    if plant.model is None:
        return []
    names = []
    if hasattr(reference, "champion"):
        names = reference.config.grammar.hide
    elif isinstance(reference, str | Path) and os.path.isfile(config := Path(reference, CONFIG)):
        stored = value_in(Document.read(config), "grammar", "hide") or []
        names = stored if isinstance(stored, list) else [stored]
    return names_that_fit(list(map(str, names)), plant.model)


def _proves(verdict: ControllerVerdict, claim: str) -> bool | None:
    """Return whether a verdict proves a claim and all weaker ones, or `None` if that is open."""
    strongest = CLAIMS_OF_CONTROLLERS.index("maximal" if claim == "optimal" else claim)
    answers = [getattr(verdict, part) for part in CLAIMS_OF_CONTROLLERS[: strongest + 1]]
    if False in answers:
        return False
    return None if None in answers else True


def as_plant(plant: object, controllable: object = None) -> Plant:
    """Return the plant for a `Plant`, a `Program` or a file, with these controllable events.

    It is a copy for this call, so nothing that an earlier one found out about the plant is used.
    """
    events = split_at_commas(controllable)
    if isinstance(plant, str | Path):
        return load_plant(str(plant).strip(), events).afresh()
    if isinstance(plant, Plant):
        if not events:
            return plant.afresh()
        return Plant(plant.program, events, plant.marked, plant.name).afresh()
    if not isinstance(plant, Program):
        raise InputError(f"plant: expected a Plant, a Program or FILE.py, not {quoted(plant)}")
    if not events:
        raise InputError("plant: name the events that may be blocked, with controllable=")
    return Plant(plant, events).afresh()


def split_at_commas(controllable: object) -> Any:
    """Take text apart at the commas outside brackets and quotes. Leave event sets as they are.

    >>> split_at_commas(["take(0, _), drop", "wait"])
    ['take(0, _)', 'drop', 'wait']
    """
    if isinstance(controllable, list | tuple):
        parts = [
            split_at_commas(item) if isinstance(item, str) else [item] for item in controllable
        ]
        return [part for some in parts for part in some]
    if not isinstance(controllable, str):
        return controllable
    texts, depth = [""], 0
    for piece in _QUOTATION_OR_CHARACTER.findall(controllable):
        if piece in ("(", "["):
            depth += 1
        elif piece in (")", "]"):
            depth -= 1
        if piece == "," and not depth:
            texts.append("")
        else:
            texts[-1] += piece
    return [text.strip() for text in texts if text.strip()]


def controller(path: str | Path) -> Program:
    """Return the b-threads of a controller's file or run folder, for `program.include`."""
    return rules_in(path).program()


def is_controller(reference: object) -> bool:
    """Return whether something is a controller's rules, or their file or folder. Runs nothing."""
    reference = _champion_or_itself(reference)
    if isinstance(reference, str | Path) and os.path.isfile(file := _file(reference)):
        with contextlib.suppress(InputError):
            # A glance first, so that a large player is not parsed twice.
            may_be = re.search("rules|controllable", read_text(file))
            return bool(may_be) and is_controller_file(Document.read(file))
    return isinstance(reference, Controller)


def not_a_player(reference: object) -> InputError:
    """Return the error for a controller that was given where a player is needed."""
    name = _champion_or_itself(reference)
    if isinstance(name, Controller):
        name = name.name or "this"
    return InputError(
        f"{name} is a controller, not a player; verify, compare and report take it with its "
        "plant: --plant FILE.py[:name] or plant="
    )


def rules_in(reference: object) -> Controller:
    """Return the controller in a file or a run folder. This runs nothing."""
    reference = _champion_or_itself(reference)
    if isinstance(reference, Controller):
        return reference
    if isinstance(reference, AnyPlayer):
        raise _not_a_controller(reference.name or "this")
    if not isinstance(reference, str | Path) or is_python_reference(str(reference)):
        raise InputError(f"expected a controller's file or a run folder, not {quoted(reference)}")
    if not os.path.exists(reference) and normal_name(str(reference)) in built_in_players():
        raise _not_a_controller(reference)
    document = Document.read(file := _file(reference))
    if isinstance(document.data, dict) and document.data.keys() & {"contexts", "kind"}:
        raise _not_a_controller(reference)
    found = controller_from(document)
    return dataclasses.replace(found, name=found.name or file.stem)


def load_controller(reference: object) -> tuple[Controller | Program, str]:
    """Return rules, or b-threads in Python, with a name for them."""
    reference = _champion_or_itself(reference)
    found, name = reference, getattr(reference, "__name__", "controller")
    if isinstance(reference, str | Path) and is_python_reference(name := str(reference)):
        found = made_by(load_python(name, "controller", "program")[0], name)
    elif isinstance(reference, str | Path | AnyPlayer):
        found = rules_in(reference)
    if isinstance(found, Controller):
        return found, found.name or name
    if isinstance(found, Program):
        return found, name
    program = Program()
    for thread in found if isinstance(found, list | tuple) else [found]:
        if not inspect.isgeneratorfunction(thread):
            raise InputError(f"{name}: is a {type(thread).__name__}, not a bp.Program or b-thread")
        program.add(thread)
    return program, name


def _champion_or_itself(reference: object) -> object:
    """Return the champion of a `Run`, and anything else as it is."""
    return getattr(reference, "champion", reference)


def _file(path: str | Path) -> Path:
    return Path(path, CHAMPION) if os.path.isdir(path) else Path(path)


def _not_a_controller(name: object) -> InputError:
    return InputError(f"{name} is a game's player, not a controller, so it takes no plant")
