"""An experiment's config: finding it, overriding its keys and writing it out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, model_validator

from bpevo.experiments.named_players import NamedPlayer, NamedPlayerField
from bpfiles import (
    Document,
    Flag,
    Inline,
    InputError,
    Number,
    OneOrMore,
    Problem,
    Schema,
    Versioned,
    Whole,
    first_comment,
    is_python_reference,
    normal_name,
    one_of,
    quoted,
    to_yaml,
    unknown,
)
from games import load_game
from gp import Settings, make_problem, setting
from verification import Plant

# A wheel has the bundled configs inside the package, and a checkout at its top.
_PACKED = Path(__file__).parent / "bundled"
EVOLUTION = _PACKED if _PACKED.is_dir() else Path(__file__).parents[2] / "experiments"
TRAINING = EVOLUTION / "training"
TARGETS = ("never-loses", "secure", "always-wins", "optimal", "none")
"""A run can be resumed with a later one."""
_SAID_OF_A_PLANT = {
    "start_from": "Controller files to join the first generation.",
    "rules": "Rules that block a plant's events.",
    "contexts": "The most rules in a controller.",
    "size_cost": "The cost of each unit of size, against that of wrong decisions.",
    "greedy": "The share of repairs that are chosen greedily.",
    "target": "optimal: a controller that is safe, nonblocking and maximal. none: go on.",
}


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


class _Heading(Versioned):
    name: str = setting("experiment", "Names the run folder and the champion.")


class Config(Settings, _Heading):
    """A search, with its name and its limits."""

    ONLY_FOR_GAMES: ClassVar = (*Settings.ONLY_FOR_GAMES, "opponents", "stop.win_probability")
    ONLY_FOR_PLANTS: ClassVar = (*Settings.ONLY_FOR_PLANTS, "stop.patience")

    generations: Whole = setting(5000, "Stop after this many generations.", 0)
    checkpoint_seconds: Number = setting(5, "How often the search is saved.", 0)
    simplify: Flag = setting(True, "Take out of the champion all that it does not need.")
    start_from: OneOrMore[NamedPlayerField] = setting(
        (), "Player files to join the first generation."
    )
    opponents: OneOrMore[NamedPlayerField] = setting(
        (NamedPlayer("random"),), "Who plays X in sampled games."
    )
    plugins: OneOrMore[str] = setting((), "Set by a run: the functions plugged in from Python.")
    stop: Stop = Stop()

    @model_validator(mode="after")
    def _players_fit(self) -> Config:
        if self.plant:
            if self.goal != "optimal":
                raise Problem("a plant's stop.target is optimal or none", "stop", "target")
            return self
        if not self.opponents:
            raise Problem("opponents: needs at least 1", "opponents")
        if self.stop.win_probability and self.grammar.rules == "facts" and self.game.cells:
            raise Problem(
                "stop.win_probability needs grammar.rules: cells", "stop", "win_probability"
            )
        for key in ("start_from", "opponents"):
            for index, given in enumerate(getattr(self, key)):
                try:
                    if key == "start_from":
                        make_problem(self).genome(given.on(self.game))
                    elif given.is_for(self.game) and given.on(self.game).reads_a_board:
                        raise InputError("only players that list cells can play sampled games")
                except InputError as error:
                    raise Problem(f"{key}: {error}", key, index) from None
        return self

    @property
    def label(self) -> str:
        """The name of the run's champion."""
        return f"{self.name}-{self.seed}"

    @property
    def seeks_wins(self) -> bool:
        """Whether the fitness or the target asks for wins."""
        return super().seeks_wins or bool(self.stop.win_probability)

    @property
    def goal(self) -> str:
        return "optimal" if self.stop.target == "none" else self.stop.target

    @property
    def subject(self) -> Any:
        """The plant, or else the game."""
        return self.plant or self.game

    @property
    def python_game(self) -> Any:
        """The game, if it is code that a file cannot hold."""
        return self.game if self.game.needs_code else None

    def data(self) -> dict[str, Any]:
        """Return every key and value as plain data."""
        return self.model_dump(mode="json")


def stored_config(document: Document, subject: Any) -> Config:
    """Read a config that a run wrote. If it names a plant or a game in Python, give that one."""
    if isinstance(subject, Plant):
        return _with_plant(document, subject)
    if subject is not None and needs_game(document):
        stored = document.data["game"]
        if subject.description() != stored:
            raise InputError(
                f"{document.root.value['game'].place}: the run was made for another game, or for "
                f"{quoted(stored.get('name'))} with other moves, results or facts "
                f"(fingerprint {stored['fingerprint']})"
            )
        document = document.with_value("game", subject, "option game")
    return document.validate(Config)


def _with_plant(document: Document, plant: Plant) -> Config:
    """Only its behaviour must be the same, so its file may be moved or tidied."""
    stored = document.data.get("plant") if isinstance(document.data, dict) else None
    if not isinstance(stored, dict):
        raise InputError(f"{document.root.place}: the run was made for a game, not for a plant")
    config = document.with_value("plant", plant, "option plant").validate(Config)
    graph = plant.best_controller(max_states=config.max_states).graph
    if graph.fingerprint != stored.get("fingerprint"):
        raise InputError(
            f"{document.root.value['plant'].place}: the run was made for another plant, or for "
            f"{quoted(stored.get('name'))} with other behaviour, controllable events or goals "
            f"(fingerprint {stored.get('fingerprint')})"
        )
    return config


def is_for_plants(document: Document) -> bool:
    """Return whether a config says that it evolves controllers."""
    grammar = document.data.get("grammar") if isinstance(document.data, dict) else None
    return isinstance(grammar, dict) and normal_name(str(grammar.get("rules"))) == "blocks"


def needs_game(document: Document) -> bool:
    """Return whether a config holds only the name and fingerprint of its game."""
    return isinstance(document.data, dict) and _is_fingerprint(document.data.get("game"))


def _is_fingerprint(description: Any) -> bool:
    return isinstance(description, dict) and "fingerprint" in description


def as_setting(game: Any) -> Any:
    """Load a game in Python, which no config does. Leave other games for the config to find."""
    is_data = game is None or isinstance(game, str | Path | Mapping)
    return game if is_data and not is_python_reference(str(game).strip()) else load_game(game)


def bundled_configs(folder: Path = EVOLUTION) -> dict[str, str]:
    """Return each bundled config's name and description."""
    return {path.stem: first_comment(path) for path in sorted(folder.glob("*.yaml"))}


def find_config(
    source: str | Path | Mapping[str, Any] | Config, folder: Path = EVOLUTION
) -> Document:
    """Return the document for a path, a bundled name, or data from Python."""
    if isinstance(source, Config):
        code = {"plant": source.plant, "game": source.python_game}
        source = source.data() | {key: value for key, value in code.items() if value}
    if isinstance(source, Mapping):
        return Document.of(source, "config")
    path = Path(source)
    if isinstance(source, str) and not os.path.isfile(source):
        if normal_name(source) in bundled_configs(folder):
            path = folder / f"{normal_name(source)}.yaml"
        elif not os.path.exists(source) and not path.suffix and os.sep not in source:
            raise InputError(unknown("config", source, bundled_configs(folder)))
    document = Document.read(path)
    if isinstance(document.data, dict) and not document.data.get("name"):
        return document.with_value("name", path.stem, str(path))
    return document


def overridden(
    document: Document, assignments: Iterable[str] | Mapping[str, Any], options: Mapping[str, Any]
) -> Document:
    """Apply `key=value` assignments, and then the options that are not `None`."""
    if isinstance(assignments, Mapping):
        options = {**assignments, **{k: v for k, v in options.items() if v is not None}}
        assignments = ()
    else:
        options = {key: value for key, value in options.items() if value is not None}
    for assignment in [assignments] if isinstance(assignments, str) else assignments:
        document = document.with_assignment(assignment, f"--set {assignment}")
    for key, value in options.items():
        document = document.with_value(key, value, f"option {key}")
    return document


def commented(config: Schema, like: Any = None) -> str:
    """Return a config as YAML, with what each key means. It has all keys, or those of `like`."""
    data = config.model_dump(mode="json")
    said = _SAID_OF_A_PLANT if "plant" in data else {}
    return "\n".join(_lines(config, with_keys_of(like or data, data), "", said)).lstrip() + "\n"


def with_keys_of(like: Any, data: Any) -> Any:
    """Return a config's data without the keys that another's lacks."""
    if not isinstance(like, dict) or not isinstance(data, dict):
        return data
    return {key: with_keys_of(like[key], value) for key, value in data.items() if key in like}


def _lines(
    section: BaseModel, data: dict[str, Any], indent: str, said: dict[str, str]
) -> Iterator[str]:
    fields = type(section).model_fields
    for key in sorted(data, key=lambda key: isinstance(getattr(section, key), Schema)):
        value = getattr(section, key)
        if isinstance(value, Schema):
            yield f"\n{indent}# {(type(value).__doc__ or '').splitlines()[0]}\n{indent}{key}:"
            yield from _lines(value, data[key], indent + "  ", said)
        else:
            shown = Inline(data[key]) if isinstance(data[key], dict) else data[key]
            entry = (
                indent + to_yaml({key: tuple(shown) if isinstance(shown, list) else shown}).rstrip()
            )
            comment = f"# {said.get(key, fields[key].description)}"
            yield f"{indent}{comment}\n{entry}" if "\n" in entry else f"{entry:<28} {comment}"
